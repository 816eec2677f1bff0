"""Laws of counts whose probability or rate is itself uncertain."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, choose
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE
from closed_form.distributions.beta import Beta
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.incomplete import beta_log_tails_at_odds
from closed_form.numerics.integrals import log_beta_binomial, log_gamma_poisson
from closed_form.numerics.sampling import log_gamma_draws, poisson_draws


class BetaBinomial(ScalarLaw):
    """Successes in n trials: mass C(n, k) B(α + k, β + n − k) / B(α, β)."""

    discrete = True

    def __init__(self, trials: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self.trials = COUNT.check("trials", trials)
        self.alpha, self.beta = POSITIVE.check("alpha", alpha), POSITIVE.check("beta", beta)
        super().__init__(trials=self.trials, alpha=self.alpha, beta=self.beta)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, self.trials

    def _logpdf(self, x: Array) -> Array:
        return log_beta_binomial(self.alpha, self.beta, x, self.trials - x)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        shape = np.broadcast_shapes(np.shape(x), self.batch_shape)
        k = np.arange(np.max(self.trials) + 2).reshape((-1,) + (1,) * len(shape))
        mass = self.logpdf(k)
        index = np.broadcast_to(x, shape).astype(int)[None]
        below, above = np.logaddexp.accumulate(mass), np.logaddexp.accumulate(mass[::-1])[::-1]
        return np.take_along_axis(below, index, 0)[0], np.take_along_axis(above, index + 1, 0)[0]

    def _mean(self) -> Array:
        return self.trials * self.alpha / (self.alpha + self.beta)

    def _var(self) -> Array:
        spread = Beta(self.alpha, self.beta).var()
        return self.trials * (self.alpha + self.beta + self.trials) * spread

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        p = Beta(self.alpha, self.beta)._rvs(shape, rng)
        return rng.binomial(self.trials.astype(np.int64), p, shape)


class NegativeBinomial(ScalarLaw):
    """A Poisson(λ exposure) count with λ ~ Gamma(shape, rate).

    This is SciPy's `nbinom(n=shape, p=rate / (rate + exposure))`, without the rounding of p.
    """

    discrete = True

    def __init__(self, shape: ArrayLike, rate: ArrayLike, exposure: ArrayLike = 1.0) -> None:
        self.shape, self.rate = POSITIVE.check("shape", shape), POSITIVE.check("rate", rate)
        self.exposure = NON_NEGATIVE.check("exposure", exposure)
        super().__init__(shape=self.shape, rate=self.rate, exposure=self.exposure)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, choose(self.exposure > 0, np.inf, 0.0)

    def _logpdf(self, x: Array) -> Array:
        return log_gamma_poisson(self.shape, self.rate, x, self.exposure)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return beta_log_tails_at_odds(self.shape, x + 1, self.rate, self.exposure)

    def _mean(self) -> Array:
        return self.shape * self.exposure / self.rate

    def _var(self) -> Array:
        return self._mean() * (1 + self.exposure / self.rate)

    def _mode(self) -> Array:
        return np.floor(np.maximum(self.shape - 1, 0) * self.exposure / self.rate)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        log_rate = log_gamma_draws(self.shape, shape, rng) + np.log(self.exposure / self.rate)
        return poisson_draws(log_rate, rng)
