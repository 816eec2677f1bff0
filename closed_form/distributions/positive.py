"""Heavy-tailed distributions of positive numbers:
the predictives of gamma-type data, and the Pareto.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, choose
from closed_form.constraints import POSITIVE
from closed_form.distributions import searches
from closed_form.distributions.beta import Beta
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.incomplete import beta_log_kernel, beta_log_tails_at_odds
from closed_form.numerics.sampling import log_gamma_draws
from closed_form.numerics.stirling import (
    grown,
    log1mexp,
    log_growth,
    log_ratio,
    log_rising,
    log_shares,
    log_tails_from,
    product_gap,
)


def _hazard(q: Array, upper: bool) -> Array:
    """Return the cumulative hazard, −log P(X > x), at the quantile."""
    return -np.log(q) if upper else -np.log1p(-q)


class BetaPrime(ScalarLaw):
    """The distribution of scale × B / (1 − B) for B ~ Beta(alpha, beta):
    the generalised beta prime.
    """

    one_peak = True

    def __init__(self, alpha: ArrayLike, beta: ArrayLike, scale: ArrayLike = 1.0) -> None:
        self.alpha, self.beta = POSITIVE.check("alpha", alpha), POSITIVE.check("beta", beta)
        self.scale = POSITIVE.check("scale", scale)
        super().__init__(alpha=self.alpha, beta=self.beta, scale=self.scale)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _logpdf(self, x: Array) -> Array:
        a, b, total = self.alpha, self.beta, x + self.scale
        gap = product_gap(a, self.scale, b, x) / total
        kernel = beta_log_kernel(a, b, x / total, self.scale / total, gap)
        log_p, log_q = log_shares(x, self.scale)
        plain = a * log_p + b * log_q + log_rising(np.maximum(a, b), np.minimum(a, b))
        plain = plain - special.gammaln(np.minimum(a, b))
        kernel = choose((log_p + log_q > -600) & np.isfinite(gap), kernel, plain)
        at_zero = special.xlogy(a - 1, 0.0) + np.log(b / self.scale)
        return choose(x > 0, kernel - np.log(x), at_zero)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return beta_log_tails_at_odds(self.alpha, self.beta, x, self.scale)

    def _quantile(self, q: Array, upper: bool) -> Array:
        share = Beta(self.alpha, self.beta)._quantile(q, upper)
        return searches.quantile(self, q, upper, self.scale * share / (1 - share))

    def _mean(self) -> Array:
        return choose(self.beta > 1, self.scale * self.alpha / (self.beta - 1), np.inf)

    def _var(self) -> Array:
        mean = self._mean()
        return choose(self.beta > 2, mean * (mean + self.scale) / (self.beta - 2), np.inf)

    def _mode(self) -> Array:
        return self.scale * np.maximum(self.alpha - 1, 0) / (self.beta + 1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        top, bottom = (log_gamma_draws(a, shape, rng) for a in (self.alpha, self.beta))
        return np.exp(np.log(self.scale) + top - bottom)


class Burr(ScalarLaw):
    """P(X > x) = (1 + x^power / scale)^(−shape): Burr's type XII."""

    one_peak = True

    def __init__(self, shape: ArrayLike, scale: ArrayLike, power: ArrayLike) -> None:
        self.shape, self.scale = POSITIVE.check("shape", shape), POSITIVE.check("scale", scale)
        self.power = POSITIVE.check("power", power)
        super().__init__(shape=self.shape, scale=self.scale, power=self.power)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _log_odds(self, x: Array) -> Array:
        return self.power * np.log(x) - np.log(self.scale)

    def _logpdf(self, x: Array) -> Array:
        rise = np.log(self.shape * self.power / self.scale) + special.xlogy(self.power - 1, x)
        return rise + (self.shape + 1) * special.log_expit(-self._log_odds(x))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        odds = self._log_odds(x)
        above = self.shape * special.log_expit(-odds)
        return choose(odds > -600, log1mexp(above), np.log(self.shape) + odds), above

    def _at_hazard(self, hazard: Array) -> Array:
        step = hazard / self.shape
        odds = choose(step > 1e-200, step + log1mexp(-step), log_ratio(hazard, self.shape))
        return np.exp((odds + np.log(self.scale)) / self.power)

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self._at_hazard(_hazard(q, upper))

    def _log_moment(self, order: int) -> Array:
        """Return log E[(X^power / scale)^(order / power)]."""
        step = order / self.power
        return special.gammaln(1 + step) - log_rising(self.shape - step, step)

    def _mean(self) -> Array:
        mean = np.exp(np.log(self.scale) / self.power + self._log_moment(1))
        return choose(self.shape * self.power > 1, mean, np.inf)

    def _var(self) -> Array:
        excess = np.expm1(self._log_moment(2) - 2 * self._log_moment(1))
        return choose(self.shape * self.power > 2, self._mean() ** 2 * excess, np.inf)

    def _mode(self) -> Array:
        peak = self.scale * np.maximum(self.power - 1, 0) / (self.shape * self.power + 1)
        return peak ** (1 / self.power)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._at_hazard(rng.standard_exponential(shape))


class Lomax(Burr):
    """P(X > x) = (1 + x / scale)^(−shape): an exponential time with a gamma rate."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(shape, scale, 1.0)
        del self.params["power"]

    def _mean(self) -> Array:
        return choose(self.shape > 1, self.scale / (self.shape - 1), np.inf)


class Pareto(ScalarLaw):
    """P(X > x) = (scale / x)^shape for x >= scale."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape, self.scale = POSITIVE.check("shape", shape), POSITIVE.check("scale", scale)
        super().__init__(shape=self.shape, scale=self.scale)

    def _support(self) -> tuple[Array, Array]:
        return self.scale, np.inf

    def _log_sf(self, x: Array) -> Array:
        return -self.shape * log_growth(x, self.scale)

    def _logpdf(self, x: Array) -> Array:
        return log_ratio(self.shape, x) + self._log_sf(x)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return log_tails_from(self._log_sf(x), True)

    def _quantile(self, q: Array, upper: bool) -> Array:
        return grown(self.scale, _hazard(q, upper) / self.shape)

    def _mean(self) -> Array:
        return choose(self.shape > 1, self.scale * self.shape / (self.shape - 1), np.inf)

    def _var(self) -> Array:
        a = self.shape
        return choose(a > 2, (self.scale / (a - 1)) ** 2 * a / (a - 2), np.inf)

    def _mode(self) -> Array:
        return self.scale

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return grown(self.scale, rng.standard_exponential(shape) / self.shape)


class UniformPareto(ScalarLaw):
    """Uniform(0, θ) with θ ~ Pareto(shape, scale): flat up to `scale`, and a Pareto tail beyond."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.upper = Pareto(shape, scale)
        self.shape, self.scale = self.upper.shape, self.upper.scale
        super().__init__(**self.upper.params)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _logpdf(self, x: Array) -> Array:
        return self.upper._logpdf(np.maximum(x, self.scale)) - np.log1p(self.shape)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        a, flat = self.shape, x < self.scale
        rest = choose(flat, np.log1p(a * ((self.scale - x) / self.scale)), self.upper._log_sf(x))
        below, above = log_ratio(x, self.scale) - np.log1p(1 / a), rest - np.log1p(a)
        lower = flat & (below < above)
        return log_tails_from(choose(lower, below, above), ~lower)

    def _quantile(self, q: Array, upper: bool) -> Array:
        a = self.shape
        beyond = (_hazard(q, upper) - np.log1p(a)) / a
        flat = self.scale * (1 - q if upper else q) * (1 + 1 / a)
        return choose(beyond > 0, grown(self.scale, beyond), flat)

    def _mean(self) -> Array:
        return self.upper._mean() / 2

    def _var(self) -> Array:
        return self.upper._var() / 3 + self.upper._mean() ** 2 / 12

    def _mode(self) -> Array:
        return self.scale / 2

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.upper._rvs(shape, rng) * rng.random(shape)
