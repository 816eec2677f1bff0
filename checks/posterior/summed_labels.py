"""A density with a vector of discrete labels summed out, as in a mixture's observed likelihood."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from checks.core.arrays import Array, Points, count, rows, take
from checks.model.density import ConditionalDensity, Density
from checks.numerics.element_terms import element_terms

_REACH = 64
"""The labels' support must end within this many values of a given one."""
_AGREE = 1e-8


class LabelSum:
    """The sum of a density over every value of a variable whose elements are independent."""

    def __init__(self, density: Density, name: str, state: Points) -> None:
        self._given = ConditionalDensity(density, density.names, state)
        self._name, self._now = name, state[name]
        self.values = np.arange(self._now.min() - _REACH, self._now.max() + _REACH + 1)
        table = self._table({name: value[None] for name, value in state.items()})
        possible = np.zeros(1, bool) if table is None else rows(table > -np.inf).any(axis=1)
        self.values = (
            self.values[:0] if possible[[0, -1]].any() else self.values[: len(possible)][possible]
        )

    @np.errstate(all="ignore")
    def __call__(self, points: Points, rng: np.random.Generator | None = None) -> Array:
        """Return the log of the sum at each point of the other variables.

        It is log p(z, y) − log p(z | y) at the likeliest z, or with `rng` at a random one.
        """
        if (table := self._table(points)) is None:
            return np.full(count(points), np.nan)
        chosen = (table if rng is None else (table > -np.inf) * rng.random(table.shape)).argmax(0)
        logs = np.take_along_axis(table, chosen[None], axis=0)[0] - special.logsumexp(table, axis=0)
        joint = self._given(points | {self._name: self.values[chosen]})
        return np.where(joint > -np.inf, joint - rows(logs).sum(axis=1), -np.inf)

    def holds_at(self, points: Points, rng: np.random.Generator) -> bool:
        """Return whether every choice of labels gives the same sum, as independence implies."""
        if not len(self.values):
            return False
        sums = np.array([self(points, source) for source in (None, rng, rng, rng)])
        return bool(np.all(np.ptp(sums, axis=0) < _AGREE * (1 + abs(sums[0]))))

    def _table(self, points: Points) -> Array | None:
        """Return each element's log density, with axes for the values, points and elements."""
        shape, given = (count(points), *self._now.shape), self._given
        each = [
            element_terms(
                given.full,
                self._name,
                given.space.completed(points | {self._name: np.full(shape, value)}),
                self._now,
            )
            for value in self.values
        ]
        return None if any(terms is None for terms in each) else np.array(each)


class SummedDensity(Density):
    """The density of the variables in `others`, with the labels summed out."""

    def __init__(self, others: ConditionalDensity, total: LabelSum) -> None:
        super().__init__(others.model, others.space)
        self._others, self._sum = others, total
        self.terms, self.prior_sample = others.terms, others.prior_sample

    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        return self._sum(take(points, slice(None)))

    @property
    def data_size(self) -> int:
        return self._others.data_size * (1 + len(self._sum.values))

    @property
    def constants(self) -> list[Array]:
        return self._others.constants
