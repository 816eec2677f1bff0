"""Distributions that are another distribution shifted, exponentiated or under a square root."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, choose
from closed_form.constraints import COUNT, POSITIVE
from closed_form.distributions.counts import BetaBinomial
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.normal import StudentT
from closed_form.distributions.positive import Lomax
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import grown, log_growth, log_rising


class _Increasing(ScalarLaw):
    """The distribution of an increasing function of a draw from `inner`."""

    inner: ScalarLaw

    @abstractmethod
    def _forward(self, x: Array) -> Array: ...

    @abstractmethod
    def _back(self, y: Array) -> Array: ...

    def _support(self) -> tuple[Array, Array]:
        low, high = self.inner._support()
        return self._forward(low), self._forward(high)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return self.inner.log_tails(self._back(x))

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self._forward(self.inner._quantile(q, upper))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._forward(self.inner._rvs(shape, rng))


class ShiftedBetaBinomial(_Increasing):
    """`loc` + BetaBinomial(trials, alpha, beta)."""

    discrete = True

    def __init__(
        self, trials: ArrayLike, alpha: ArrayLike, beta: ArrayLike, loc: ArrayLike
    ) -> None:
        self.inner, self.loc = BetaBinomial(trials, alpha, beta), COUNT.check("loc", loc)
        super().__init__(**self.inner.params, loc=self.loc)

    def _forward(self, x: Array) -> Array:
        return x + self.loc.astype(np.int64)

    def _back(self, y: Array) -> Array:
        return y - self.loc

    def _logpdf(self, x: Array) -> Array:
        return self.inner._logpdf(x - self.loc)

    def _mean(self) -> Array:
        return self.inner._mean() + self.loc

    def _var(self) -> Array:
        return self.inner._var()

    def _mode(self) -> Array:
        return self.inner._mode() + self.loc


class RootInverseGamma(_Increasing):
    """The distribution of σ where σ² ~ InverseGamma(shape, scale)."""

    one_peak = True

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.inner = variance = InverseGamma(shape, scale)
        self.shape, self.scale = variance.shape, variance.scale
        super().__init__(**variance.params)

    def _forward(self, x: Array) -> Array:
        return np.sqrt(x)

    def _back(self, y: Array) -> Array:
        return y**2

    def _logpdf(self, x: Array) -> Array:
        return self.inner.logpdf(x**2) + np.log(2 * x)

    def _mean(self) -> Array:
        log_mean = np.log(self.scale) / 2 - log_rising(self.shape - 0.5, 0.5)
        return choose(self.shape > 0.5, np.exp(log_mean), np.inf)

    def _var(self) -> Array:
        # log(E σ² / (E σ)²), by its series where the two would cancel.
        x = self.shape - 1
        series = 1 / (4 * x) - 1 / (96 * x**3) + 1 / (320 * x**5)
        excess = choose(x > 100, series, 2 * log_rising(x + 0.5, 0.5) - np.log(x))
        return choose(x > 0, self._mean() ** 2 * np.expm1(excess), np.inf)

    def _mode(self) -> Array:
        return np.sqrt(self.scale / (self.shape + 0.5))


def square_root(variance: Law) -> ScalarLaw:
    """Return the distribution of σ, from that of σ²: an inverse gamma, or a mixture of them."""
    if not isinstance(variance, Mixture):
        return RootInverseGamma(**variance.params)
    parts = variance.components
    roots = square_root(parts) if isinstance(parts, Law) else [square_root(law) for law in parts]
    return Mixture(roots, log_weights=variance.log_weights, error=variance.error)


class _Exponentiated(_Increasing):
    """`unit` × exp(X) for an X with a power-law tail, so that no moment is finite."""

    unit: Array = np.float64(1)

    def _forward(self, x: Array) -> Array:
        return grown(self.unit, x)

    def _back(self, y: Array) -> Array:
        return log_growth(y, self.unit)

    def _logpdf(self, x: Array) -> Array:
        return choose(x > 0, self.inner._logpdf(self._back(x)) - np.log(x), np.inf)

    def _mean(self) -> Array:
        return np.inf

    _var = _mean

    def _mode(self) -> Array:
        return self._support()[0]


class LogStudentT(_Exponentiated):
    """log X ~ StudentT(df, loc, scale). The density has a pole at 0, which holds little mass."""

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> None:
        self.inner = StudentT(df, loc, scale)
        super().__init__(**self.inner.params)


class LogLomax(_Exponentiated):
    """log(X / minimum) ~ Lomax(shape, scale): Pareto data with a gamma index."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike, minimum: ArrayLike) -> None:
        self.inner, self.unit = Lomax(shape, scale), POSITIVE.check("minimum", minimum)
        super().__init__(**self.inner.params, minimum=self.unit)
