"""The gamma distribution, by shape and rate, and the inverse gamma, by shape and scale."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, choose, every
from closed_form.constraints import POSITIVE
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.incomplete import LARGE_SHAPE, gamma_log_kernel, gamma_log_tails
from closed_form.numerics.sampling import log_gamma_draws
from closed_form.numerics.stirling import log_tails_from, product_gap


def _standard(a: Array, x: Array, log_x: Array, gap: Array) -> Array:
    """Return log [xᵃ exp(−x) / Γ(a)], from `log_x` where x has underflowed or overflowed."""
    usable = (x > 1e-300) & (x < np.inf)
    return choose(usable, gamma_log_kernel(a, x, gap), a * log_x - x - special.gammaln(a))


def _standard_tails(a: Array, x: Array, log_x: Array, gap: Array) -> tuple[Array, Array]:
    """Return the tails of Gamma(a, 1), from the first term of the series
    where x has underflowed.
    """
    below, above = gamma_log_tails(a, x, gap)
    if every(x > 1e-300):
        return below, above
    first = log_tails_from(a * log_x - special.gammaln(a + 1), False)
    return choose(x > 1e-300, below, first[0]), choose(x > 1e-300, above, first[1])


def _standard_quantile(a: Array, q: Array, upper: bool) -> tuple[Array, Array]:
    """Return SciPy's quantile of Gamma(a, 1), and whether it is in the
    region where that is right.
    """
    x = (special.gammainccinv if upper else special.gammaincinv)(a, q)
    return x, (a < LARGE_SHAPE) & (q > 1e-20) & (x > 1e-290)


class Gamma(ScalarLaw):
    """Density rateᵃ xᵃ⁻¹ exp(−rate x) / Γ(a) on x >= 0, where a is the shape."""

    one_peak = True

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self.shape, self.rate = POSITIVE.check("shape", shape), POSITIVE.check("rate", rate)
        super().__init__(shape=self.shape, rate=self.rate)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _reduced(self, x: Array) -> tuple[Array, Array, Array, Array]:
        gap = product_gap(self.shape, 1.0, self.rate, x)
        return self.shape, self.rate * x, np.log(self.rate) + np.log(x), gap

    def _logpdf(self, x: Array) -> Array:
        at_zero = special.xlogy(self.shape - 1, 0.0) + np.log(self.rate)
        return choose(x > 0, _standard(*self._reduced(x)) - np.log(x), at_zero)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return _standard_tails(*self._reduced(x))

    def _quantile(self, q: Array, upper: bool) -> Array:
        x, right = _standard_quantile(self.shape, q, upper)
        return self._or_search(x / self.rate, right, q, upper)

    def _mean(self) -> Array:
        return self.shape / self.rate

    def _var(self) -> Array:
        return self.shape / self.rate / self.rate

    def _mode(self) -> Array:
        return np.maximum(self.shape - 1, 0) / self.rate

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return np.exp(log_gamma_draws(self.shape, shape, rng) - np.log(self.rate))


class InverseGamma(ScalarLaw):
    """The distribution of 1 / X for X ~ Gamma(shape, rate=scale)."""

    one_peak = True

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape, self.scale = POSITIVE.check("shape", shape), POSITIVE.check("scale", scale)
        super().__init__(shape=self.shape, scale=self.scale)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _reduced(self, x: Array) -> tuple[Array, Array, Array, Array]:
        gap = product_gap(self.shape, x, self.scale, 1.0) / x
        gap = choose(np.isfinite(gap), gap, self.shape - self.scale / x)
        return self.shape, self.scale / x, np.log(self.scale) - np.log(x), gap

    def _logpdf(self, x: Array) -> Array:
        return choose(x > 0, _standard(*self._reduced(x)) - np.log(x), -np.inf)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return _standard_tails(*self._reduced(x))[::-1]

    def _quantile(self, q: Array, upper: bool) -> Array:
        x, right = _standard_quantile(self.shape, q, not upper)
        return self._or_search(self.scale / x, right, q, upper)

    def _mean(self) -> Array:
        return choose(self.shape > 1, self.scale / (self.shape - 1), np.inf)

    def _var(self) -> Array:
        return choose(self.shape > 2, self._mean() ** 2 / (self.shape - 2), np.inf)

    def _mode(self) -> Array:
        return self.scale / (self.shape + 1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        # Draws stop just short of overflow, so that a normal law can take one as its variance.
        return np.exp(np.minimum(np.log(self.scale) - log_gamma_draws(self.shape, shape, rng), 709))
