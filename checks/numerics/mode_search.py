"""Find narrow modes, by climbing each hidden branch of the log density on its own.

The density gives no hint of a narrow mode until one is on it. But the branch that makes the mode,
such as one component of a mixture, slopes towards it from anywhere.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import optimize

from checks.core.arrays import Array, Points, count, take
from checks.interpreter.errors import DomainError, GraphError
from checks.model.branches import Branches, branches_of
from checks.model.density import Density
from checks.numerics.spacing import evenly_spaced

_CLIMBS, _CONDITIONAL_CLIMBS = 32, 4
"""The most branches of one term to climb. A full conditional is searched at many states."""
_WORK = 2_000_000
"""Points times data size, for one gradient."""
_STEP = 1e-4
"""Of a central difference, in widths."""
_ITERATIONS = 30
_ONWARD = np.array([0, 1e-6, 1e-4, 1e-2])
"""A climb stops at the edge of a condition, so it is carried on by these shares of its length."""


def hidden_modes(density: Density, row: Array, widths: Array, seen: Points) -> Array:
    """Climb from `row` to the top of the branches that have no effect at any point of `seen`.

    Returns unconstrained rows. `widths` are the posterior's spread along each axis.
    """
    space, found = density.space, [np.empty((0, len(row)))]
    most = max(8, _WORK // max(density.data_size, space.dim))
    axes = evenly_spaced(np.flatnonzero(~space.whole), most)
    for branches in branches_of(density) if len(axes) else ():
        scores = partial(_scores, branches, density)
        # The model's graph may refuse a point far from the mass.
        with suppress(DomainError, GraphError):
            at_seen = branches(
                space.of_model(take(seen, evenly_spaced(np.arange(count(seen)), most)))
            )
            hidden = np.flatnonzero(~(at_seen >= 0).any(axis=0))
            if not len(hidden):
                continue
            nudged = scores(_beside(row, widths, axes))
            hidden = hidden[np.isfinite(nudged[0, hidden])]
            for branch in evenly_spaced(
                hidden, _CONDITIONAL_CLIMBS if density.conditional else _CLIMBS
            ):
                moves = (nudged[1:, branch] != nudged[0, branch]).reshape(2, -1).any(axis=0)
                top = climb(partial(scores, column=branch), row, widths, axes[moves])
                found.append(top + _ONWARD[:, None] * (top - row))
    return np.concatenate(found)


@np.errstate(all="ignore")
def climb(height: Callable[[Array], Array], row: Array, widths: Array, axes: Array) -> Array:
    """Move `row` uphill along some axes, by L-BFGS. `height` takes many rows at once."""

    def at(offset: Array) -> Array:
        moved = row.copy()
        moved[axes] += offset * widths[axes]
        return moved

    def depth_and_slope(offset: Array) -> tuple[float, Array]:
        depths = -height(_beside(at(offset), widths, axes))
        if not np.isfinite(depths).all():
            return np.inf, np.zeros(len(axes))
        ahead, behind = depths[1:].reshape(2, -1)
        return depths[0], (ahead - behind) / (2 * _STEP)

    if not len(axes):
        return row
    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "gtol": 0, "ftol": 1e-14}
    start = np.zeros(len(axes))
    return at(
        optimize.minimize(depth_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    )


def _scores(
    branches: Branches, density: Density, rows: Array, column: int | slice = slice(None)
) -> Array:
    return branches(density.space.of_model(density.space.constrain(rows)))[:, column]


def _beside(row: Array, widths: Array, axes: Array) -> Array:
    """Return the row, then a small step up each of the axes, then a small step down each."""
    steps = _STEP * widths * (axes[:, None] == np.arange(len(row)))
    return np.concatenate([row[None], row + steps, row - steps])
