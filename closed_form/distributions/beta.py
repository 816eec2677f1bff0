"""The beta distribution."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, choose
from closed_form.constraints import POSITIVE
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.beta_quantile import beta_logit_quantile
from closed_form.numerics.incomplete import beta_gap, beta_log_kernel, beta_log_tails, beyond_floats
from closed_form.numerics.sampling import log_gamma_draws


class Beta(ScalarLaw):
    """Density x^(α − 1) (1 − x)^(β − 1) / B(α, β) on 0 <= x <= 1."""

    one_peak = True

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self.alpha, self.beta = POSITIVE.check("alpha", alpha), POSITIVE.check("beta", beta)
        super().__init__(alpha=self.alpha, beta=self.beta)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def _logpdf(self, x: Array) -> Array:
        a, b = self.alpha, self.beta
        kernel = beta_log_kernel(a, b, x, 1 - x, beta_gap(a, b, x, 1 - x))
        at_end = special.xlogy(choose(x > 0, b, a) - 1, 0.0) + np.log(choose(x > 0, a, b))
        return choose((x > 0) & (x < 1), kernel - np.log(x) - np.log1p(-x), at_end)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        tails = beta_log_tails(self.alpha, self.beta, x, 1 - x)
        return beyond_floats(self.alpha, self.beta, np.log(x), tails)

    def _quantile(self, q: Array, upper: bool) -> Array:
        x = special.expit(beta_logit_quantile(self.alpha, self.beta, q, upper))
        return self._or_search(x, x >= 0, q, upper)

    def highest_density_region(self, mass: float = 0.95) -> list[tuple[float, float]]:
        """Return the smallest set that holds `mass`: `[hdi]`,
        or for a U shape a piece at each end.
        """
        if self.batch_shape:
            raise ValueError(f"the number of pieces varies within a batch: index {self!r} first")
        low, high = self.hdi(mass)
        if not (self.alpha < 1 and self.beta < 1 and 0 < mass < 1):
            return [(float(low), float(high))]
        first, last = 0.0, mass
        for _ in range(60):  # share the mass so that the gap has equal density at its two edges
            below = (first + last) / 2
            left, right = self.ppf(below), Beta(self.beta, self.alpha).ppf(mass - below)
            denser = self.logpdf(left) > Beta(self.beta, self.alpha).logpdf(right)
            first, last = (below, last) if denser else (first, below)
        return [(0.0, float(left)), (float(1 - right), 1.0)]

    def _mean(self) -> Array:
        return self.alpha / (self.alpha + self.beta)

    def _var(self) -> Array:
        total = self.alpha + self.beta
        return self.alpha / total * (self.beta / total) / (total + 1)

    def _mode(self) -> Array:
        a, b = self.alpha, self.beta
        end = choose((a == 1) & (b == 1), 0.5, choose(a > b, 1.0, 0.0))
        return choose((a > 1) & (b > 1), (a - 1) / (a + b - 2), end)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        first, second = (log_gamma_draws(a, shape, rng) for a in (self.alpha, self.beta))
        return np.exp(special.log_expit(first - second))
