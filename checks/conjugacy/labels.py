"""The conditional distribution of each element of a discrete variable, by enumeration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.model.density import Density

_MOST_VALUES = 1024
"""A variable with about this many values, or more, is taken to have no last one."""
_MOST_NUMBERS = 20_000_000
"""The most numbers in all the points that are tried, which then take 160 MB."""


@dataclass(frozen=True)
class LabelConditionals:
    """Each element's log probabilities, along the last axis, given the other elements."""

    values: Array
    logs: Array

    @classmethod
    def of(cls, density: Density, prior: Density) -> Self | None:
        """Try every value of the density's one variable, or return None if there are too many."""
        ((name, now),) = density.space.support_point().items()
        if now.size**2 > _MOST_NUMBERS:
            return None
        ends = [int(now.min()), int(now.max())]
        for side, direction in enumerate((-1, 1)):
            step = 1
            while np.isfinite(prior({name: _each(now, [ends[side] + direction])})).any():
                ends[side], step = ends[side] + direction * step, 2 * step
                if step > _MOST_VALUES:
                    return None
        values = np.arange(ends[0], ends[1] + 1)
        if len(values) * now.size**2 > _MOST_NUMBERS:
            return None
        tried = _each(now, values)
        # A label that the prior rules out may index past the end of an array, which is slow.
        logs = prior({name: tried})
        logs[logs > -np.inf] = density({name: tried[logs > -np.inf]})
        with np.errstate(invalid="ignore"):
            return cls(values, special.log_softmax(logs.reshape(*now.shape, -1), axis=-1))

    def spread(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw uniformly from the possible values, and give each draw's log probability."""
        places = ((self.logs > -np.inf) * rng.random((size, *self.logs.shape))).argmax(axis=-1)
        logs = np.take_along_axis(self.logs[None], places[..., None], axis=-1)
        return self.values[places], logs.reshape(size, -1).sum(axis=1)


def _each(now: Array, values: Array | list[int]) -> Array:
    """Return copies of `now` with one element changed, for each element and each value."""
    tried = np.tile(now.ravel(), (now.size, len(values), 1))
    tried[np.arange(now.size), :, np.arange(now.size)] = values
    return tried.reshape(-1, *now.shape)
