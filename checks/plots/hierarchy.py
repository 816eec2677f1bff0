"""Figures of hierarchical models: shrinkage, and where a sampler diverges."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import special

from checks.claims.laws import as_law
from checks.plots.style import ESTIMATE, EXACT, WRONG, labelled, legend
from closed_form.distributions.scalar import ScalarLaw

_MASS = 0.9
_GREY = "#A6A6A6"


def plot_shrinkage(
    estimates: ArrayLike,
    errors: ArrayLike,
    law: Any,
    ax: Axes | None = None,
    *,
    name: str,
    units: Sequence[str] | None = None,
) -> Axes:
    """Draw each unit's own estimate beside its posterior mean, both with 90% intervals.

    `errors` are the standard errors of the estimates, and `law` has one element for each unit.
    """
    own, exact = np.asarray(estimates, dtype=float), as_law(law, name)
    if not isinstance(exact, ScalarLaw) or own.ndim != 1 or exact.batch_shape != own.shape:
        raise ValueError(f"it takes a law of one number for each of the {own.size} estimates")
    ax, at = labelled(ax, "unit", name), np.arange(len(own))
    reach = special.ndtri((1 + _MASS) / 2) * np.asarray(errors)
    ax.errorbar(at - 0.12, own, reach, fmt="s", color=ESTIMATE, label="own estimate, 90%")
    ax.vlines(at + 0.12, *exact.interval(_MASS), color=EXACT)
    ax.plot(at + 0.12, exact.mean(), "o", color=EXACT, label="exact posterior, 90%")
    ax.set_xticks(at, list(units or map(str, at)), parse_math=False)
    legend(ax)
    return ax


def plot_divergences(
    draws: Mapping[str, ArrayLike],
    diverging: ArrayLike,
    ax: Axes | None = None,
    *,
    exact: Mapping[str, ArrayLike] | None = None,
) -> Axes:
    """Plot the draws of two variables, with the divergent ones marked, over any `exact` draws."""
    if len(draws) != 2 or set(draws) - set(exact or draws):
        raise ValueError(f"draws must name two variables, both of them in exact, not {[*draws]}")
    ax, marked = labelled(ax, *draws), np.ravel(diverging).astype(bool)
    x, y = map(np.ravel, draws.values())
    if marked.shape != x.shape:
        raise ValueError(f"diverging has {marked.size} values for {x.size} draws")
    if exact:
        cloud = (np.ravel(exact[name]) for name in draws)
        ax.plot(*cloud, ".", color=_GREY, ms=4, label="exact draws")
    ax.plot(x, y, ".", color=ESTIMATE, ms=2.5, label="draws")
    ax.plot(x[marked], y[marked], "X", color=WRONG, ms=6, mec="white", mew=0.4, label="divergent")
    legend(ax)
    return ax
