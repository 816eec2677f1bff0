"""The distribution of one of K categories, numbered from 0, or of one of K consecutive integers."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, floats, show_call
from closed_form.constraints import PROBABILITY, require
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.integrals import later
from closed_form.numerics.stirling import log_tails_from
from closed_form.numerics.weights import normalised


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


class IntegerTable(Categorical):
    """P(X = low + k) ∝ exp(log_weights[k]). Masses too small for a float keep their logs."""

    param_ndim = {"log_weights": 1}  # noqa: RUF012

    def __init__(self, log_weights: ArrayLike, low: ArrayLike) -> None:
        self.log_weights = normalised(None, log_weights, np.shape(log_weights)[-1])
        self.low = floats(low)
        ScalarLaw.__init__(self, log_weights=self.log_weights, low=self.low)
        self._categories = np.arange(self.log_weights.shape[-1])
        self._logs = np.broadcast_to(self.log_weights, self.batch_shape + self._categories.shape)
        self.p = np.exp(self._logs)

    def _support(self) -> tuple[Array, Array]:
        return self.low, self.low + self._categories[-1]

    def _logpdf(self, x: Array) -> Array:
        return self._look_up(self._logs, x - self.low)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        up_to = np.logaddexp.accumulate(self._logs, axis=-1)
        onward = np.logaddexp.accumulate(self._logs[..., ::-1], axis=-1)[..., ::-1]
        below, above = self._look_up(up_to, x - self.low), self._look_up(onward, x - self.low + 1)
        return log_tails_from(np.minimum(below, above), above < below)

    def _mean(self) -> Array:
        return self.low + super()._mean()

    def _var(self) -> Array:
        return (self.p * (self._categories - super()._mean()[..., None]) ** 2).sum(axis=-1)

    def _mode(self) -> Array:
        return self.low + super()._mode()

    def __repr__(self) -> str:
        return show_call(type(self).__name__, {"low": self.low, "p": self.p})
