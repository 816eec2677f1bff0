"""States of a model's variables at which to try a formula."""

import numpy as np

from checks.core.arrays import Array, Points, count, rows, take
from checks.model.density import Density
from checks.model.starts import metropolis_warmup, starts

_EXTREME = 1e20


def states(density: Density, size: int, rng: np.random.Generator) -> Points:
    """Near the posterior for the first half, and then from the prior and further out.

    None is degenerate, where that can be helped.
    """
    near, far = metropolis_warmup(density, rng, steps=40), starts(density, rng)
    far = rng.permutation(far[: (len(far) + 1) // 2])
    half = (size + 1) // 2
    points = density.space.constrain(np.concatenate([near[:half], far, near[half:]]))
    possible = np.isfinite(density(points))
    ordinary = possible & is_ordinary(points, density)
    return take(points, np.flatnonzero(ordinary if ordinary.any() else possible)[:size])


def is_ordinary(points: Points, density: Density) -> Array:
    """False where a continuous value is huge or tiny, or has rounded onto a bound."""
    ordinary = np.isfinite(density.space.unconstrain(points)).all(axis=1)
    for name in set(density.names) - density.space.discrete:
        sizes = abs(rows(points[name]))
        ordinary &= ((sizes < _EXTREME) & ((sizes > 1 / _EXTREME) | (sizes == 0))).all(axis=1)
    return np.broadcast_to(ordinary, count(points))
