"""Points of positive density, and points near the posterior, found without compiling anything."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from checks.core.arrays import Array, Points, stack, take
from checks.core.progress import progress
from checks.model.density import Density
from checks.model.feasibility import repaired

_SCALES = (0.3, 1.0, 3.0, 10.0, 30.0)
"""The sds of the random starts around PyMC's initial point, on the unconstrained scale."""
_BESIDE = 0.03
"""The sd of a move that only breaks the ties and zeros of the initial point."""
_WALKERS = 16
STEPS = 120
_JITTERS, _PRIOR_BATCHES = 50, 200
_WORK = 40_000_000
"""The budget of a search, in evaluations of the density times the size of the data."""
_ASCENTS = 20
_LOG_SCALES = np.arange(-24.0, 25)
_FAR_BELOW = 20.0
"""Starts whose log density is this far below the point that an ascent reaches are replaced."""


class NoFeasiblePoint(ValueError):
    """The model's log density is -inf wherever it was tried."""


def start(density: Density, rng: np.random.Generator) -> Points:
    """Return one point of finite log density: PyMC's initial point, if that is one."""
    point = {name: value[None] for name, value in density.space.support_point(rng).items()}
    if not np.isfinite(density(point)[0]):
        point = density.space.constrain(starts(density, rng)[:1])
    return take(point, 0)


def starts(density: Density, rng: np.random.Generator) -> Array:
    """Return dispersed unconstrained rows of finite log density, the likeliest first.

    PyMC's initial point is among them only as a last resort: it is often degenerate, with
    coefficients that are exactly zero or equal.
    """
    space = density.space
    centre = _centre(density, rng)
    beside = centre + _BESIDE * ~space.whole * rng.normal(size=space.dim)
    prior = space.unconstrain(density.prior_sample) if density.prior_sample else beside
    parts = [beside, prior]
    for scale in _SCALES:
        moved = centre + scale * rng.normal(size=(_WALKERS, space.dim))
        labels = prior[rng.integers(len(prior), size=_WALKERS)]
        parts += [np.where(space.whole, labels, moved)]
        if space.discrete:
            parts += [np.where(space.whole, np.round(moved), moved)]
    rows = np.concatenate(parts)
    rows = rows[np.isfinite(rows).all(axis=1)]
    logp = density.unconstrained(rows)
    if not np.isfinite(logp).any():
        near = centre + ~space.whole * rng.normal(size=(_WALKERS, space.dim))
        rows = np.concatenate([_last_resorts(density, centre), repaired(density, near, rng)])
        logp = density.unconstrained(rows)
    if not np.isfinite(logp).any():
        density.strictly(space.constrain(centre))  # A broken graph speaks for itself.
        raise NoFeasiblePoint(
            f"the model's log density is -inf at every value of {', '.join(space.names)} that was "
            "tried: the data may be impossible under it (see model.debug()), or it needs an initval"
        )
    order = np.argsort(-logp, kind="stable")
    return np.asarray(rows[order[np.isfinite(logp[order])]])


def _last_resorts(density: Density, centre: Array) -> Array:
    """Return rows to try where the data have narrowed the support, as a uniform's do.

    They are the initial point, that point with a whole variable moved up or down, and with a
    whole variable set to a value from the data.
    """
    space, steps = density.space, np.outer([-1, 1], 2.0 ** np.arange(-2, 7)).reshape(-1, 1)
    point, parts = space.constrain(centre), [centre, centre + steps * ~space.whole]
    arrays = [a for a in density.constants if a.dtype.kind in "fi" and a.size][:_WALKERS]
    numbers = np.array([[a.min(), a.min() / 2 + a.max() / 2, 2 * a.max()] for a in arrays]).ravel()
    for name, places in space.columns.items():
        parts.append(centre + steps * np.isin(np.arange(space.dim), places))
        moved = take(point, np.zeros(len(numbers) + 1, dtype=int))
        moved[name] = np.multiply.outer([0.0, *numbers], np.ones(space.shapes[name]))
        parts.append(space.unconstrain(moved))
    rows = np.concatenate(parts)
    rows = np.where(space.whole, np.round(rows), rows)
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])


def chain_starts(density: Density, rng: np.random.Generator) -> Iterator[Array]:
    """Yield rows to try as a chain's start: PyMC's jittered initial point, and then prior draws."""
    space = density.space
    (centre,) = _centre(density, rng)
    for _ in range(_JITTERS):
        yield centre + ~space.whole * rng.uniform(-1, 1, space.dim)
    # The data can rule out all of those, as a uniform's largest value does for its bound.
    for batch in range(_PRIOR_BATCHES):
        if points := density.prior_draws(_JITTERS, rng):
            yield from space.unconstrain(points)
        if not batch:
            yield from repaired(density, centre[None], rng)


def _centre(density: Density, rng: np.random.Generator) -> Array:
    """Return PyMC's initial point, as one unconstrained row."""
    point = stack([density.space.support_point(rng)])
    return np.nan_to_num(density.space.unconstrain(point), posinf=0, neginf=0)


def metropolis_warmup(density: Density, rng: np.random.Generator, steps: int = STEPS) -> Array:
    """Return unconstrained rows near the posterior, the likeliest first. They are not exact draws.

    Metropolis walkers move one variable at a time, with steps that grow when they are taken.
    """
    space = density.space
    found = _reliable(density, starts(density, rng))
    rows = found[np.linspace(0, (len(found) - 1) * 0.7, _WALKERS).astype(int)]
    logp = density.unconstrained(rows)
    peak = _ascent(density, rows[0])
    if density.unconstrained(peak)[0] > logp[0] + _FAR_BELOW:
        # A few walkers stay where they were, in case the ascent has found a minor mode.
        most = slice(-_WALKERS * 3 // 4, None)
        rows[most] = peak
        logp = density.unconstrained(rows)
    sizes = np.ones((len(space.names), _WALKERS, 1))
    steps = int(np.clip(_WORK // (_WALKERS * density.data_size), 20, steps))
    with progress("Finding the posterior", steps) as advance:
        for step in range(steps):
            turn = step % len(space.names)
            name = space.names[turn]
            places = space.columns[name]
            move = sizes[turn] * rng.normal(size=(_WALKERS, len(places)))
            if name in space.discrete:
                chosen = rng.integers(len(places), size=(_WALKERS, 1)) == np.arange(len(places))
                move = chosen * np.sign(move) * np.ceil(abs(move))
            proposed = rows.copy()
            proposed[:, places] += move
            there = density.unconstrained(proposed)
            taken = np.isfinite(there) & (there > logp - rng.exponential(size=_WALKERS))
            rows[taken], logp[taken] = proposed[taken], there[taken]
            sizes[turn] *= np.where(taken, 3.0, 0.55)[:, None]
            advance()
    return _reliable(density, rows[np.argsort(-logp, kind="stable")])


def _ascent(density: Density, row: Array) -> Array:
    """Return one row, reached by climbing in the unbounded variables and then in each scale.

    Under vague priors the data may lie thousands of steps from every start, and one variable
    cannot move there without the others. The scales are at first held at 1, or a hierarchical
    model would climb into the neck of its funnel.
    """
    space, transforms = density.space, density.model.rvs_to_transforms
    kinds = {rv.name: getattr(by, "name", by) for rv, by in transforms.items()}
    row, free = row.copy(), np.zeros(space.dim, dtype=bool)
    for name, places in space.columns.items():
        free[places] = kinds.get(name) is None and name not in space.discrete
        row[places] *= kinds.get(name) != "log"
    if not 0 < free.sum() * density.data_size * _ASCENTS < _WORK / 10:
        return row[None]

    def cost(x: Array) -> tuple[float, Array]:
        moves = 1e-6 * (1 + abs(x))
        points = np.tile(row, (len(x) + 1, 1))
        points[:, free] = np.vstack([x, x + np.diag(moves)])
        costs = np.minimum(-density.unconstrained(points), 1e100)
        return costs[0], (costs[1:] - costs[0]) / moves

    with np.errstate(all="ignore"):
        limits = {"maxfun": _ASCENTS, "ftol": 1e-5}
        found = optimize.minimize(cost, row[free], jac=True, method="L-BFGS-B", options=limits)
    row[free] = found.x
    for name in space.names:
        if kinds.get(name) == "log":
            points = np.tile(row, (len(_LOG_SCALES), 1))
            points[:, space.columns[name]] = _LOG_SCALES[:, None]
            row = points[density.unconstrained(points).argmax()]
    return row[None]


def _reliable(density: Density, rows: Array) -> Array:
    """Return the rows, less any that only rounding error makes look the likeliest."""
    first = rows[:_WALKERS]
    sound = first[~density.unreliable(density.space.constrain(first))]
    return np.concatenate([sound, rows[_WALKERS:]]) if len(sound) else rows
