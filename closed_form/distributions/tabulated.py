"""A distribution of integers known only by its mass function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, Shape, take
from closed_form.distributions.axis import Axis
from closed_form.distributions.numerical import require_unit_mass
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.weights import log_sum

MAX_VALUES = 1 << 16


class TabulatedCounts(ScalarLaw):
    """Mass exp(log_mass(k, *args)) from `axis.low` up. Tails are sums over a table of it."""

    discrete = True

    def __init__(
        self, log_mass: Callable[..., Array], args: Sequence[Array], axis: Axis, error: float
    ) -> None:
        self._log_mass, self._args, self._axis, self.error = log_mass, args, axis, error
        super().__init__(np.broadcast(*args).shape)

    def _support(self) -> tuple[Array, Array]:
        return self._axis.low, self._axis.high

    def _logpdf(self, x: Array) -> Array:
        return np.fmax(self._log_mass(x, *self._args), -np.inf)

    @cached_property
    def _masses(self) -> Array:
        """Log masses along a last axis, as far out as the variance needs them."""
        logs, low = np.empty((*self.batch_shape, 0)), self._axis.low
        while (count := logs.shape[-1]) <= self._axis.high - low:
            if count and np.all(log_sum(logs[..., count // 2 :]) - log_sum(logs) < -50):
                break
            if count >= MAX_VALUES:
                raise ValueError(
                    f"the predictive must have all but 1e-20 of its mass within {MAX_VALUES // 2} "
                    "values of the lowest: of a wider one, only pmf and logpmf are available"
                )
            k = low + np.arange(count, min(max(2 * count, 64), self._axis.high - low + 1))
            more = self.logpdf(k.reshape((-1,) + (1,) * len(self.batch_shape)))
            logs = np.concatenate([logs, np.moveaxis(more, 0, -1)], axis=-1)
        require_unit_mass(log_sum(logs), self.error)
        return logs - log_sum(logs)[..., None]

    @cached_property
    def _sums(self) -> tuple[Array, Array]:
        later = np.logaddexp.accumulate(self._masses[..., :0:-1], axis=-1)[..., ::-1]
        later = np.concatenate([later, np.full((*self.batch_shape, 1), -np.inf)], axis=-1)
        return np.logaddexp.accumulate(self._masses, axis=-1), later

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        place = np.minimum(x - self._axis.low, self._masses.shape[-1] - 1).astype(int)
        index = (*np.indices(self.batch_shape, sparse=True), place)
        return self._sums[0][index], self._sums[1][index]

    def _mean(self) -> Array:
        return self._axis.low + np.exp(self._masses) @ np.arange(self._masses.shape[-1])

    def _var(self) -> Array:
        k = self._axis.low + np.arange(self._masses.shape[-1])
        return (np.exp(self._masses) * (k - np.expand_dims(self._mean(), -1)) ** 2).sum(axis=-1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.isf(1 - rng.random(shape)).astype(np.int64)

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            raise IndexError(f"{self!r} is one law, not a batch")
        args = [take(arg, self.batch_shape, 0, index) for arg in self._args]
        return type(self)(self._log_mass, args, self._axis, self.error)
