"""The normal distribution and Student's t."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, Shape, choose, every
from closed_form.constraints import POSITIVE, REAL
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.incomplete import beta_log_tails_at_logit
from closed_form.numerics.sampling import log_gamma_draws
from closed_form.numerics.stirling import LOG_2PI, log_rising, log_tails_from


class Normal(ScalarLaw):
    """Density exp(−z² / 2) / (sd √(2π)), where z = (x − mean) / sd."""

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self.loc, self.sd = REAL.check("mean", mean), POSITIVE.check("sd", sd)
        super().__init__(mean=self.loc, sd=self.sd)

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _logpdf(self, x: Array) -> Array:
        return -(((x - self.loc) / self.sd) ** 2 + LOG_2PI) / 2 - np.log(self.sd)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        z = (x - self.loc) / self.sd
        return special.log_ndtr(z), special.log_ndtr(-z)

    def _quantile(self, q: Array, upper: bool) -> Array:
        return self.loc + (-self.sd if upper else self.sd) * special.ndtri(q)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return np.asarray((x - self.loc) / self.sd)[..., None]

    def _mean(self) -> Array:
        return self.loc

    def _var(self) -> Array:
        return self.sd**2

    def _mode(self) -> Array:
        return self.loc

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """Return the shortest interval, which by symmetry is the equal-tailed one."""
        return self.interval(mass)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.loc + self.sd * rng.standard_normal(shape)


class StudentT(ScalarLaw):
    """Density proportional to (1 + z² / df)^(−(df + 1) / 2), where z = (x − loc) / scale."""

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> None:
        self.df = POSITIVE.check("df", df)
        self.loc, self.scale = REAL.check("loc", loc), POSITIVE.check("scale", scale)
        super().__init__(df=self.df, loc=self.loc, scale=self.scale)

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _log_square(self, x: Array) -> Array:
        """Return log(z² / df), since z² overflows long before a heavy tail ends."""
        return 2 * (np.log(abs(x - self.loc)) - np.log(self.scale)) - np.log(self.df)

    def _logpdf(self, x: Array) -> Array:
        constant = log_rising(self.df / 2, 0.5) - np.log(np.pi * self.df) / 2 - np.log(self.scale)
        return constant + (self.df + 1) / 2 * special.log_expit(-self._log_square(x))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        tail = np.log(special.stdtr(self.df, -abs(x - self.loc) / self.scale))
        trusted = (tail > -200) & (abs(x - self.loc) < 1e100 * self.scale)
        if not every(trusted):
            _, both = beta_log_tails_at_logit(np.float64(0.5), self.df / 2, self._log_square(x))
            tail = choose(trusted, tail, both - np.log(2))
        return log_tails_from(tail, x > self.loc)

    def _quantile(self, q: Array, upper: bool) -> Array:
        z = special.stdtrit(self.df, q)
        right = (abs(special.stdtr(self.df, z) / q - 1) < 1e-12) & (q > 1e-80) & (z > -1e100)
        return self._or_search(
            self.loc + (-self.scale if upper else self.scale) * z, right, q, upper
        )

    def _mean(self) -> Array:
        return choose(self.df > 1, self.loc, np.nan)

    def _var(self) -> Array:
        finite = self.scale**2 * self.df / (self.df - 2)
        return choose(self.df > 2, finite, choose(self.df > 1, np.inf, np.nan))

    def _mode(self) -> Array:
        return self.loc

    hdi = Normal.hdi

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        log_precision = log_gamma_draws(self.df / 2, shape, rng) - np.log(self.df / 2)
        return self.loc + self.scale * rng.standard_normal(shape) * np.exp(-log_precision / 2)
