"""Plot a distribution. This module, and so Matplotlib, is imported only when one is drawn."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator

from closed_form.distributions.univariate import Univariate

MAX_CURVES = 500
_MAX_LEGEND, _POINTS = 12, 301
_PEAKS, _POINTS_A_SLOPE = 4, 12


def plot_law(law: Univariate, ax: Any = None, names: Sequence[str] = (), **style: Any) -> Any:
    """Draw a curve for each member of the batch, over the range that holds nearly all its mass."""
    count = int(np.prod(law.batch_shape))
    if count > MAX_CURVES:
        raise ValueError(f"a plot takes at most {MAX_CURVES} laws, not {count}: index the batch")
    ax = ax or plt.subplots(figsize=(5, 3.2), layout="constrained")[1]
    (low, high), (first, third) = law.interval(0.999), law.interval(0.5)
    # A heavy tail would otherwise squeeze the body into a pixel, or run off to infinity.
    low, high, first, third = np.clip([low, high, first, third], -1e300, 1e300)
    reach = 8 * (third - first + law.discrete)
    # Nor should a spike that holds the middle half hide its slab.
    shoulders = np.ptp(np.clip(law.interval(0.99), -1e300, 1e300), axis=0)
    reach = np.where(reach < shoulders / 20, np.where(_light_tailed(law), shoulders, reach), reach)
    x = np.linspace(np.fmax(low, first - reach), np.fmin(high, third + reach), _POINTS)
    if (peaks := law._peaks(_PEAKS)).size:  # a narrow component would fall between the points
        close = np.linspace(peaks[:2], peaks[1:], _POINTS_A_SLOPE).reshape(-1, *law.batch_shape)
        x = np.sort(np.concatenate([x, np.clip(close, x[0], x[-1])]), axis=0)
    x = np.round(x) if law.discrete else x
    columns = (np.reshape(values, (len(x), -1)).T for values in (x, law.pdf(x)))
    names = names or _names(law)
    label, lines, tops = style.pop("label", ""), [], []
    for name, xs, ys in zip(names, *columns, strict=True):
        xs, kept = np.unique(xs, return_index=True)
        dots = {"marker": "o", "markersize": 4, "linewidth": 0.6} if len(xs) <= 60 else {}
        text = f"{label} {name}".strip().replace("$", r"\$")  # not Matplotlib's mathematics
        lines += ax.plot(xs, ys[kept], label=text or None, **(dots | style))
        tops.append(ys.max() if law.discrete else min(ys.max(), 2 * ys[2:-2].max()))
    if np.isfinite(top := 1.05 * max(tops, default=np.nan)) and top > 0:  # a pole is cut short
        ax.set_ylim(0, top if ax.get_autoscaley_on() else max(top, ax.get_ylim()[1]))
    if law.discrete:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set_ylabel("probability" if law.discrete else "density")
    if (label or count > 1) and count <= _MAX_LEGEND:
        ax.legend(frameon=False)
    return ax


def _names(law: Univariate) -> list[str]:
    """Name each member of the batch by its labels, and by its places along unlabelled axes."""
    labels, names = law._labelled_axes(), []
    for index in np.ndindex(law.batch_shape):
        places = dict(enumerate(index, start=-len(index)))
        named = [str(labels[axis][place]) for axis, place in places.items() if axis in labels]
        rest = [place for axis, place in places.items() if axis not in labels]
        names.append(" ".join([*named, str(rest)] if rest else named))
    return names


def _light_tailed(law: Univariate) -> Any:
    try:
        return np.isfinite(law.var())
    except ValueError:  # Quadrature cannot find the moments of a very heavy tail.
        return False
