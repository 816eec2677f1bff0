"""A search for points that obey many constraints at once, such as the signs in a probit model."""

import numpy as np

from checks.core.arrays import Array, rows
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import vectorised
from checks.model.density import Density

_ROUNDS = 200
"""An element with a chance of 1 in 20 in each round is then mended in all but 1 of 30,000 cases."""
_SCALES = (0.3, 1.0, 1.0, 3.0, 10.0, 100.0)
"""The sds of the random moves, which take turns."""


def repaired(density: Density, flat: Array, rng: np.random.Generator) -> Array:
    """Return the unconstrained rows, each moved until no term of the density rules it out.

    No random point obeys a hundred constraints together, but each can be met by itself. So the
    elements of a variable are redrawn one by one where a term of the same shape is -inf, and a move
    is kept wherever it helps. A row that could not be mended is returned too.
    """
    space, flat = density.space, flat.copy()
    full = getattr(space, "full", space)
    terms = vectorised(full.values, list(density.terms.values()))

    def violations(candidates: Array) -> list[Array]:
        points = space.of_model(space.constrain(candidates))
        return [~np.isfinite(rows(term)) for term in terms(*(points[n] for n in full.names))]

    try:
        broken = violations(flat)
    except DomainError:
        return flat
    for turn in range(_ROUNDS):
        if not any(term.any() for term in broken):
            break
        for name, places in space.columns.items():
            proposed = flat.copy()
            proposed[:, places] = _proposal(density, name, flat[:, places], turn, rng)
            try:
                helps = _helps(broken, violations(proposed), len(places))
                if helps.any():
                    proposed[:, places] = np.where(helps, proposed[:, places], flat[:, places])
                    broken, flat = violations(proposed), proposed
            except DomainError:
                continue
    return flat


def _proposal(
    density: Density, name: str, values: Array, turn: int, rng: np.random.Generator
) -> Array:
    """Return new values of one variable: first beside data of its shape, and then at random."""
    size = values.shape[1]
    data = [a.ravel() for a in density.constants if a.dtype.kind in "fib" and a.size == size > 1]
    noise = rng.normal(size=values.shape)
    if turn < 3 * len(data):
        # A constraint that is summed into one number does not say which elements break it.
        known, gap = data[turn // 3].astype(float), abs(noise)
        moved = (np.where(known > 0, gap, -gap), known + gap, known - gap)[turn % 3]
    else:
        moved = values + _SCALES[turn % len(_SCALES)] * noise
    return np.round(moved) if name in density.space.discrete else moved


def _helps(before: list[Array], after: list[Array], size: int) -> Array:
    """Return, for each row and element of a variable, whether to keep its move."""
    gains = [old.astype(int) - new for old, new in zip(before, after, strict=True)]
    own = sum((gain for gain in gains if gain.shape[1] == size), np.zeros((1, size)))
    others = sum((g.sum(axis=1) for g in gains if g.shape[1] != size), np.zeros(len(gains[0])))
    return np.asarray(own + others[:, None] > 0)
