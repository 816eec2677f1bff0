"""The states and data sets at which conditionals are tried."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from checks.core.arrays import Points, count, take
from checks.model.datasets import Datasets
from checks.model.density import Density
from checks.model.states import extreme_states, states, unlikely_states
from checks.model.variables import data_of

_UNLIKELY = 4
"""The prior draws that are tried among the far states: those that fit the data worst."""


class StatePool:
    """The test states of one model. Each is made when first needed, and serves every claim."""

    def __init__(self, full: Density, total: int, rng: np.random.Generator) -> None:
        self.full, self.rng, self.data, self._total = full, rng, data_of(full.model), total
        self._extremes: dict[str, list[Points]] = {}
        self._datasets: dict[frozenset[str], Datasets] = {}

    @cached_property
    def _usual(self) -> Points:
        return states(self.full, self._total, self.rng)

    def usual(self) -> list[Points]:
        """Return states near the posterior, and then overdispersed ones."""
        return _listed(self._usual)

    def far(self, names: Iterable[str]) -> list[Points]:
        """Return states with each of these variables far out in turn, and unlikely prior draws."""
        found = []
        for name in names:
            if name not in self._extremes:
                self._extremes[name] = _listed(
                    extreme_states(self.full, name, self._usual, self.rng)
                )
            found += self._extremes[name]
        return found + _listed(unlikely_states(self.full, _UNLIKELY)) if found else []

    def datasets(self, read: Collection[str]) -> Datasets:
        """Return a simulator of the data that a claim reads."""
        if (key := frozenset(read)) not in self._datasets:
            near = take(self._usual, slice((self._total + 1) // 2))
            self._datasets[key] = Datasets(self.full, read, self.rng, near)
        return self._datasets[key]


def _listed(points: Points | None) -> list[Points]:
    return [take(points, place) for place in range(count(points))] if points else []
