"""Points near the mode of a posterior, found by gradient ascent with nothing compiled."""

from contextlib import suppress

import numpy as np
from scipy import optimize

from checks.core.arrays import Array, rows, stack
from checks.interpreter.errors import DomainError
from checks.model.density import Density

_ROUNDS, _ITERATIONS = 2, 20
"""Few on purpose: the joint mode of a hierarchy lies in its funnel, far from the mass."""
_STEP = 1e-4
"""The step of the central differences that give each transform's derivatives."""
_WIDTHS = np.geomspace(1e-8, 1e4, 25)


@np.errstate(all="ignore")
def near_mode(density: Density, feasible: Array, size: int, rng: np.random.Generator) -> Array:
    """Return unconstrained rows scattered about a conditional mode, by about the posterior's sds.

    Discrete variables keep their values in the row `feasible`. Locations and scales are maximised
    in turn, since under vague priors a joint ascent explains distant data by a huge variance.
    """
    space = density.space
    initial = space.unconstrain(stack([space.support_point(rng)]))[0]
    row = np.where(space.whole, feasible, initial)
    row = row if np.isfinite(density.unconstrained(row[None])[0]) else feasible
    continuous = [name for name in space.names if name not in space.discrete]
    untied = [
        name for name in continuous if len(space.columns[name]) == np.prod(space.shapes[name])
    ]
    real = [name for name in untied if not is_transformed(density, name)]
    groups = [group for group in (real, [name for name in untied if name not in real]) if group]
    for names in groups * _ROUNDS if groups and density.differentiable else ():
        with suppress(DomainError):
            row = _maximised(density, row, names)
    widths = np.zeros(space.dim)
    for name in continuous:
        widths[space.columns[name]] = _width(density, row, space.columns[name], rng)
    return row + widths * rng.normal(size=(size, space.dim))


def is_transformed(density: Density, name: str) -> bool:
    """Return whether PyMC samples this variable on another scale, as it does a variance's log."""
    return density.model.rvs_to_transforms[density.model[name]] is not None


def _maximised(density: Density, row: Array, names: list[str]) -> Array:
    """Return the row with these variables moved uphill by L-BFGS, and the others held."""
    space = density.space
    places = np.concatenate([space.columns[name] for name in names])

    def depth_and_slope(values: Array) -> tuple[float, Array]:
        moved = np.tile(row, (3, 1))
        moved[:, places] = values + _STEP * np.array([[0], [-1], [1]])
        if not np.isfinite(height := density.unconstrained(moved[:1])[0]):
            return np.finfo(float).max, np.zeros(len(places))
        points = space.constrain(moved)
        gradient = density.gradient({name: value[:1] for name, value in points.items()})
        # The chain rule for an elementwise transform x(u), whose log Jacobian has slope x″ / x′.
        x, below, above = np.hstack([rows(points[name]) for name in names])
        first, second = (above - below) / (2 * _STEP), (above - 2 * x + below) / _STEP**2
        slope = np.hstack([gradient[name].ravel() for name in names]) * first
        slope += second / first if is_transformed(density, names[0]) else 0
        return -height, -np.nan_to_num(slope, posinf=0, neginf=0)

    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-6}
    both = np.tile(row, (2, 1))
    both[1, places] = optimize.minimize(
        depth_and_slope, row[places], jac=True, method="L-BFGS-B", options=options
    ).x
    return np.asarray(both[density.unconstrained(both).argmax()])


def _width(density: Density, row: Array, places: Array, rng: np.random.Generator) -> float:
    """Return the longest random step that lowers the log density by under 1 per element."""
    moved = np.tile(row, (1 + len(_WIDTHS), 1))
    moved[1:, places] += np.outer(_WIDTHS, rng.choice([-1, 1], len(places)))
    top, *heights = density.unconstrained(moved)
    kept = np.logical_and.accumulate(np.array(heights) > top - len(places))
    return float(_WIDTHS[kept].max(initial=0))
