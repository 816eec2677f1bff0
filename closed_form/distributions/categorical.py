"""The law of one of K categories, numbered from 0."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape
from closed_form.constraints import PROBABILITY, require
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.integrals import later
from closed_form.numerics.stirling import log_tails_from


class Categorical(ScalarLaw):
    """P(X = k) = p[k]."""

    discrete = True
    param_ndim = {"p": 1}  # noqa: RUF012

    def __init__(self, p: ArrayLike) -> None:
        self.p = PROBABILITY.vector.check("p", p)
        require(abs(self.p.sum(axis=-1) - 1) < 1e-9, "p", self.p, "probabilities that sum to 1")
        self._categories = np.arange(self.p.shape[-1])
        super().__init__(p=self.p)

    def _look_up(self, table: Array, x: Array) -> Array:
        places = np.clip(x, 0, table.shape[-1] - 1).astype(np.intp)
        return table[(*np.indices(self.batch_shape, sparse=True), places)]

    def _support(self) -> tuple[Array, Array]:
        return 0.0, self.p.shape[-1] - 1.0

    def _logpdf(self, x: Array) -> Array:
        return np.log(self._look_up(self.p, x))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        below, above = self._look_up(self.p.cumsum(axis=-1), x), self._look_up(later(self.p), x)
        return log_tails_from(np.log(np.minimum(below, above)), above < below)

    def _mean(self) -> Array:
        return self.p @ self._categories

    def _var(self) -> Array:
        return (self.p * (self._categories - self._mean()[..., None]) ** 2).sum(axis=-1)

    def _mode(self) -> Array:
        return self.p.argmax(axis=-1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.ppf(rng.random(shape)).astype(np.int64)
