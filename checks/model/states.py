"""States of a model's variables at which to try a formula."""

import numpy as np

from checks.core.arrays import Array, Points, concatenate, count, rows, take
from checks.model.density import Density
from checks.model.near_mode import is_transformed, near_mode
from checks.model.starts import metropolis_warmup, starts

_EXTREME = 1e20
_WARMUP = 40
_BEYOND_TRANSFORMED, _BEYOND_REAL = np.log([3, 1e4]), np.array([0.5, 1e3])
"""How far past the prior's draws a variable is pushed: by a factor, or by their range. The short
step is for a formula that overflows at the long one."""
_RETREATS = np.array([1, 0.5, 0.2, 0, -0.5, -0.9])
"""Shares of that step, tried in turn where the model rules it out. Those below 0 fall short of
the prior's last draw."""


def states(density: Density, size: int, rng: np.random.Generator) -> Points:
    """Return test states: the first half near the posterior, and the rest overdispersed.

    None is degenerate, where that can be helped.
    """
    walkers, far = metropolis_warmup(density, rng, steps=_WARMUP), starts(density, rng)
    far = rng.permutation(far[: (len(far) + 1) // 2])
    half = (size + 1) // 2
    near = near_mode(density, walkers[0], half, rng)
    if density.space.discrete:  # Only the walkers differ in their discrete variables.
        near[1::2] = np.resize(walkers, near.shape)[1::2]
    points = density.space.constrain(np.concatenate([near, far, walkers]))
    possible = np.isfinite(density(points))
    ordinary = possible & is_ordinary(points, density)
    return take(points, np.flatnonzero(ordinary if ordinary.any() else possible)[:size])


def unlikely_states(density: Density, size: int) -> Points | None:
    """Return the prior draws that fit the data worst, or None if the prior cannot be drawn from."""
    if not (prior := density.prior_sample):
        return None
    order = np.argsort(density(prior))
    return take(prior, order[_is_usable(prior, density)[order]][:size])


@np.errstate(all="ignore")
def extreme_states(density: Density, name: str, usual: Points, rng: np.random.Generator) -> Points:
    """Return copies of the first `usual` state, with one variable far out in each of its tails.

    The variable goes beyond all the usual states and all the prior's draws. The elements of an
    array go up together, down together, and apart.
    """
    space, places = density.space, density.space.columns[name]
    seen = concatenate([usual, density.prior_sample or usual])
    seen = take(seen, is_ordinary(seen, density) | (np.arange(count(seen)) == 0))
    free = space.unconstrain(seen)
    row, low, high = free[0], free[:, places].min(axis=0), free[:, places].max(axis=0)
    own = row[places]
    # A latent variable whose sign the data fix can only move away from zero.
    apart = own > 0 if own.min() < 0 < own.max() else rng.permutation(len(own)) % 2 == 0
    steps = (
        _BEYOND_TRANSFORMED[:, None]
        if is_transformed(density, name)
        else np.outer(_BEYOND_REAL, np.maximum(high - low, 1))
    )
    paths = []
    for step in steps:
        for upward in (True, False, apart):
            edge, shares = np.where(upward, high, low), _RETREATS[:, None]
            beyond = np.where(shares < 0, edge - own, np.where(upward, step, -step))
            paths.append(np.tile(row, (len(shares), 1)))
            paths[-1][:, places] = edge + shares * beyond
    tried = np.concatenate(paths)
    tried = np.where(space.whole, np.round(tried), tried)
    points = space.constrain(tried)
    usable = _is_usable(points, density).reshape(len(paths), -1)
    chosen = (np.arange(len(paths)) * len(_RETREATS) + usable.argmax(axis=1))[usable.any(axis=1)]
    return take(points, np.sort(chosen[np.unique(tried[chosen], axis=0, return_index=True)[1]]))


def is_ordinary(points: Points, density: Density) -> Array:
    """Return False where a continuous value is huge or tiny, or has rounded onto a bound."""
    ordinary = np.isfinite(density.space.unconstrain(points)).all(axis=1)
    for name in set(density.names) - density.space.discrete:
        sizes = abs(rows(points[name]))
        ordinary &= ((sizes < _EXTREME) & ((sizes > 1 / _EXTREME) | (sizes == 0))).all(axis=1)
    return np.broadcast_to(ordinary, count(points))


def _is_usable(points: Points, density: Density) -> Array:
    """Return True at the ordinary points that the model allows."""
    usable = np.array(is_ordinary(points, density))
    if usable.any():
        usable[usable] = np.isfinite(density(take(points, usable)))
    return usable
