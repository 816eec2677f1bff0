"""The distribution of a subset, and that of coefficients of which some are exactly zero."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, Shape, take
from closed_form.constraints import BINARY
from closed_form.distributions.categorical import Categorical
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, SpreadLaw
from closed_form.distributions.spread import Spread
from closed_form.numerics.stirling import LOG_2PI
from closed_form.numerics.weights import draw_labels


def look_up(table: Array, index: Array) -> Array:
    """Return, for each member of a batch of tables, the entries that `index` names."""
    return table[(*np.indices(table.shape[:-1], sparse=True), index)]


class Subsets(Law):
    """A distribution of vectors of 0s and 1s, as a table.

    Elements that are not `free` are always 1.
    """

    discrete = True

    def __init__(self, log_probabilities: Array, free: Array) -> None:
        self.log_probabilities, self.free = log_probabilities, free
        self.event_shape = free.shape
        self._digits = np.where(free, 2 ** (np.cumsum(free[::-1])[::-1] - free), 0)
        super().__init__(log_probabilities.shape[:-1], log_probabilities=log_probabilities)

    def index(self, x: Array) -> Array:
        """Return each vector's place in the table."""
        return (x == 1) @ self._digits

    def vectors(self, index: Array) -> Array:
        """Return the vectors at these places in the table."""
        return (((np.asarray(index)[..., None] & self._digits) > 0) | ~self.free).astype(np.int64)

    @cached_property
    def _splits(self) -> list[Array]:
        """For each free element, log P(the earlier elements, this one) in pairs."""
        tables = [self.log_probabilities]
        while tables[-1].shape[-1] > 1:
            tables.append(np.logaddexp(tables[-1][..., ::2], tables[-1][..., 1::2]))
        return tables[-2::-1]

    def marginals(self) -> Categorical:
        """Return the distribution of each element, which is 0 or 1."""
        pairs = np.zeros((*self.batch_shape, *self.event_shape, 2)) + np.array([0, 1])
        for j, table in zip(np.flatnonzero(self.free), self._splits, strict=True):
            pairs[..., j, :] = np.exp(table).reshape(*self.batch_shape, -1, 2).sum(axis=-2)
        return Categorical(pairs / pairs.sum(axis=-1, keepdims=True))

    def _logpdf(self, x: Array) -> Array:
        possible = np.where(self.free, BINARY.test(x), x == 1).all(axis=-1)
        return np.where(possible, look_up(self.log_probabilities, self.index(x)), -np.inf)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        index, odds = self.index(x), np.zeros((*x.shape[:-1], len(self._splits)))
        for j, table in enumerate(self._splits):
            pair = 2 * (index >> (len(self._splits) - j))
            odds[..., j] = look_up(table, pair + 1) - look_up(table, pair)
        chances = 1 / (1 + np.exp(np.nan_to_num(odds)[..., None] * [1, -1]))
        return Categorical(chances).normal_scores(x[..., self.free], rng)[..., 0]

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.vectors(draw_labels(self.log_probabilities, shape, rng))

    def _support(self) -> tuple[Array, Array]:
        return ~self.free, 1.0

    def _mean(self) -> Array:
        return self.marginals().mean()

    def _var(self) -> Array:
        return self.marginals().p.prod(axis=-1)

    def _mode(self) -> Array:
        return self.vectors(self.log_probabilities.argmax(axis=-1))

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            return super().__getitem__(index)
        return type(self)(take(self.log_probabilities, self.batch_shape, 1, index), self.free)


class PartlyZeroNormal(SpreadLaw):
    """A normal vector whose elements are 0 unless `varies`; the density is of those that vary.

    In `cov`, the others must be uncorrelated with everything.
    """

    param_ndim = {"mean": 1, "varies": 1}  # noqa: RUF012

    def __init__(self, mean: Array, cov: Spread, varies: Array) -> None:
        self._normal, self.varies = MultivariateNormal(mean, cov), varies
        self.event_shape = self._normal.event_shape
        super().__init__(mean=mean, cov=cov, varies=varies)

    def _logpdf(self, x: Array) -> Array:
        peaks = np.where(self.varies, 0.0, LOG_2PI / 2 + np.log(self._normal.std())).sum(axis=-1)
        possible = (self.varies | (x == 0)).all(axis=-1)
        return np.where(possible, self._normal.logpdf(x) + peaks, -np.inf)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        filler = self._normal.std() * rng.standard_normal(x.shape)
        return self._normal.normal_scores(np.where(self.varies | (x != 0), x, filler))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return np.where(self.varies, self._normal._rvs(shape, rng), 0.0)

    def _support(self) -> tuple[Array, Array]:
        return np.where(self.varies, -np.inf, 0.0), np.where(self.varies, np.inf, 0.0)

    def _mean(self) -> Array:
        return self._normal.mean()

    def _var(self) -> Array:
        return self._normal.var() * self.varies
