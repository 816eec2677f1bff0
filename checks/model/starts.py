"""Find where a posterior is, with no claim to go by and nothing compiled."""

from collections.abc import Iterator

import numpy as np

from checks.core.arrays import Array, Points, stack, take
from checks.core.progress import progress
from checks.model.density import Density

_SCALES = (0.3, 1.0, 3.0, 10.0, 30.0)
_BESIDE = 0.03
_WALKERS = 16
STEPS = 120
_JITTERS, _PRIOR_BATCHES = 50, 200
_WORK = 40_000_000
"""Evaluations times data size."""


class NoFeasiblePoint(ValueError):
    """The model's log density is -inf wherever it was tried."""


def start(density: Density, rng: np.random.Generator) -> Points:
    """One point of finite density."""
    point = {name: value[None] for name, value in density.space.support_point(rng).items()}
    if not np.isfinite(density(point)[0]):
        point = density.space.constrain(starts(density, rng)[:1])
    return take(point, 0)


def starts(density: Density, rng: np.random.Generator) -> Array:
    """Unconstrained rows of finite density, the likeliest first.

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
        rows = _last_resorts(density, centre)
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
    """Rows for a posterior whose support the data have narrowed, as a uniform's do.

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
    """Rows to try as a chain's start: PyMC's jittered initial point, and then prior draws."""
    space = density.space
    (centre,) = _centre(density, rng)
    for _ in range(_JITTERS):
        yield centre + ~space.whole * rng.uniform(-1, 1, space.dim)
    # The data can rule out all of those, as a uniform's largest value does for its bound.
    for _ in range(_PRIOR_BATCHES):
        if points := density.prior_draws(_JITTERS, rng):
            yield from space.unconstrain(points)


def _centre(density: Density, rng: np.random.Generator) -> Array:
    """PyMC's initial point, as one unconstrained row."""
    point = stack([density.space.support_point(rng)])
    return np.nan_to_num(density.space.unconstrain(point), posinf=0, neginf=0)


def metropolis_warmup(density: Density, rng: np.random.Generator, steps: int = STEPS) -> Array:
    """Unconstrained rows near the posterior, the likeliest first. They are not draws from it.

    Metropolis walkers move one variable at a time, with steps that grow when they are taken.
    """
    space = density.space
    found = _reliable(density, starts(density, rng))
    rows = found[np.linspace(0, (len(found) - 1) * 0.7, _WALKERS).astype(int)]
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


def _reliable(density: Density, rows: Array) -> Array:
    """Drop any of the first rows that only rounding error makes look the likeliest."""
    first = rows[:_WALKERS]
    sound = first[~density.unreliable(density.space.constrain(first))]
    return np.concatenate([sound, rows[_WALKERS:]]) if len(sound) else rows
