"""Several curves on one pair of axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from checks.claims.laws import as_law
from checks.plots.style import EXACT, LINE, labelled, legend, styles_of
from closed_form.distributions.scalar import ScalarLaw

type Span = tuple[float, float]

_POINTS = 400


def plot_curves(
    x: ArrayLike,
    curves: Mapping[str, ArrayLike],
    ax: Axes | None = None,
    *,
    xlabel: str,
    ylabel: str,
    exact: str | None = None,
    dots: bool = False,
) -> Axes:
    """Draw a line for each named curve. The one that `exact` names is black."""
    ax = labelled(ax, xlabel, ylabel)
    styles = styles_of(label for label in curves if label != exact)
    for label, y in curves.items():
        colour, dashes = (EXACT, "-") if label == exact else styles[label]
        marker = "o" if dots else ""
        ax.plot(x, y, color=colour, linestyle=dashes, linewidth=LINE, marker=marker, label=label)
    legend(ax)
    return ax


def plot_laws(
    laws: Mapping[str, Any], ax: Axes | None = None, *, name: str, span: Span | None = None
) -> Axes:
    """Draw the densities or probabilities of named distributions.

    The first is the answer: it sets the height.
    """
    scalars = {label: scalar_law(law, label) for label, law in laws.items()}
    label, first = next(iter(scalars.items()))
    low, high = span or span_of(*scalars.values())
    # The first law's own range is added, in case it is a spike within the others'.
    x = np.union1d(np.linspace(low, high, _POINTS), np.linspace(*span_of(first), _POINTS))
    x = np.unique(np.round(x)) if first.discrete else x
    x = x[(low <= x) & (x <= high)]
    curves = {label: law.pdf(x) for label, law in scalars.items()}
    ylabel = "probability" if first.discrete else "density"
    ax = plot_curves(x, curves, ax, xlabel=name, ylabel=ylabel, exact=label, dots=first.discrete)
    if first.discrete:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    # Heights where most of the mass is: a pole would flatten everything else.
    peaks = [np.max(law.pdf(law.ppf(np.linspace(0.1, 0.9, 33)))) for law in scalars.values()]
    top = 1.15 * min(max(filter(np.isfinite, peaks), default=0), 2 * peaks[0])
    ax.set_ylim(0, top if 0 < top < np.inf else None)
    return ax


def scalar_law(claim: Any, name: str) -> ScalarLaw:
    law = as_law(claim, name)
    if not isinstance(law, ScalarLaw) or law.batch_shape:
        raise ValueError(f"a plot takes the law of one number, and that of {name} is {law!r}")
    return law


def span_of(*laws: ScalarLaw) -> Span:
    """Return a range that holds nearly all the mass of every distribution, less any long tail."""
    low, first, third, high = np.transpose([law.ppf([5e-4, 0.25, 0.75, 1 - 5e-4]) for law in laws])
    reach = 5 * (third - first + laws[0].discrete)
    return float(np.maximum(low, first - reach).min()), float(np.minimum(high, third + reach).max())
