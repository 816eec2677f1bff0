"""Distributions of counts whose probability or rate is itself uncertain."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, blockwise, choose, every
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, POSITIVE_COUNT
from closed_form.distributions.beta import Beta
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.beta_race import beta_race
from closed_form.numerics.incomplete import beta_log_tails_at_odds
from closed_form.numerics.integrals import log_beta_binomial, log_beta_ratio, log_gamma_poisson
from closed_form.numerics.sampling import log_gamma_draws, poisson_draws
from closed_form.numerics.stirling import log1mexp, log_tails_from
from closed_form.numerics.tables import MAX_ENTRIES, beta_binomial_table, distinct

_POWER_LAW = 1e100
"""Beyond this count a heavy tail is a power law to all digits, and products would overflow."""
_FEW_TRIALS = 1000
"""Up to here a table costs less than one tail by quadrature."""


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

    @cached_property
    def _table(self) -> tuple[Array, Array, Array] | None:
        """Both log tails of each distinct distribution and each element's row,
        unless that is too large.
        """
        (n, a, b), rows = distinct(self.trials, self.alpha, self.beta)
        if len(n) * (n.max(initial=0) + 2) > MAX_ENTRIES:
            return None
        return (*beta_binomial_table(n, a, b), rows)

    def _in_blocks(self, function: Callable[[BetaBinomial, Array], Array], x: Array) -> Array:
        """Apply `function` to parts of a large batch, each small enough to have a table."""
        block = MAX_ENTRIES // (int(np.max(self.trials)) + 2)
        return blockwise(
            lambda n, a, b, x: function(BetaBinomial(n, a, b), x),
            *self.params.values(),
            x,
            block=block,
        )

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        if self._table is not None:
            below, above, rows = self._table
            return below[rows, x.astype(np.intp)], above[rows, x.astype(np.intp)]
        if np.max(self.trials) <= _FEW_TRIALS:
            odds = self._in_blocks(lambda law, x: np.subtract(*law.log_tails(x)), x)
            return special.log_expit(odds), special.log_expit(-odds)
        # At most x of n uniforms are below p when p is below the (x + 1)-th smallest.
        return beta_race(self.alpha, self.beta, x + 1, np.maximum(self.trials - x, 1))

    def _quantile(self, q: Array, upper: bool) -> Array:
        if self._table is None and np.max(self.trials) <= _FEW_TRIALS:
            return self._in_blocks(lambda law, q: law._quantile(q, upper), q)
        return super()._quantile(q, upper)

    def _mode(self) -> Array:
        n, a, b = self.trials, self.alpha, self.beta
        peak = np.clip(np.floor((n + 1) * (a - 1) / (a + b - 2)), 0, n)
        return choose((a > 1) & (b > 1), peak, choose(a > b, n, 0.0))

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


class BetaNegativeBinomial(ScalarLaw):
    """Failures before the r-th success: mass C(k + r − 1, k) B(α + r, β + k) / B(α, β)."""

    discrete = True

    def __init__(self, successes: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self.successes = POSITIVE_COUNT.check("successes", successes)
        self.alpha, self.beta = POSITIVE.check("alpha", alpha), POSITIVE.check("beta", beta)
        super().__init__(successes=self.successes, alpha=self.alpha, beta=self.beta)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, np.inf

    def _logpdf(self, x: Array) -> Array:
        r, k = self.successes, np.minimum(x, _POWER_LAW)
        # r successes in r + k trials, of which the last is one.
        mass = log_beta_binomial(self.alpha, self.beta, r, k) - np.log1p(k / r)
        return mass - (self.alpha + 1) * np.log(np.maximum(x / _POWER_LAW, 1))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        k = np.minimum(x, _POWER_LAW)
        if every(self.successes == 1):  # the first k + 1 trials all fail
            below, above = log_tails_from(log_beta_ratio(self.alpha, self.beta, 0 * k, k + 1), True)
        else:  # at least r of r + k uniforms are below p when the r-th smallest is
            below, above = beta_race(self.successes, k + 1, self.alpha, self.beta)
        above = above - self.alpha * np.log(np.maximum(x / _POWER_LAW, 1))
        return choose(x > k, log1mexp(above), below), above

    def _mean(self) -> Array:
        return choose(self.alpha > 1, self.successes * self.beta / (self.alpha - 1), np.inf)

    def _var(self) -> Array:
        r, a, b = self.successes, self.alpha, self.beta
        return choose(a > 2, self._mean() * (r + a - 1) * (b + a - 1) / ((a - 2) * (a - 1)), np.inf)

    def _mode(self) -> Array:
        return np.floor((self.successes - 1) * np.maximum(self.beta - 1, 0) / (self.alpha + 1))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        r, a, b = (log_gamma_draws(value, shape, rng) for value in self.params.values())
        return poisson_draws(r + b - a, rng)
