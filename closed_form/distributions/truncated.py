"""The normal distribution, restricted to an interval."""

import numpy as np
import scipy  # Its stats module is slow to import, and loads on first use.
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, floats
from closed_form.constraints import POSITIVE, REAL, require
from closed_form.distributions.scalar import ScalarLaw


class TruncatedNormal(ScalarLaw):
    """Density proportional to that of Normal(mean, sd) on lower <= x <= upper.

    >>> print(TruncatedNormal(0, 1, lower=0).mean().round(4))
    0.7979
    """

    one_peak = True

    def __init__(
        self, mean: ArrayLike, sd: ArrayLike, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf
    ) -> None:
        self.loc, self.sd = REAL.check("mean", mean), POSITIVE.check("sd", sd)
        self.lower, self.upper = floats(lower), floats(upper)
        super().__init__(mean=self.loc, sd=self.sd, lower=self.lower, upper=self.upper)
        ends = np.broadcast_arrays(self.lower, self.upper)
        require(ends[0] < ends[1], "upper", ends[1], "greater than lower")
        self._ends = self._standard(self.lower), self._standard(self.upper)

    def _standard(self, x: Array) -> Array:
        return (x - self.loc) / self.sd

    def _natural(self, z: Array) -> Array:
        """Undo `_standard`, without letting rounding cross a bound."""
        return np.clip(self.loc + self.sd * z, self.lower, self.upper)

    def _support(self) -> tuple[Array, Array]:
        return self.lower, self.upper

    def _logpdf(self, x: Array) -> Array:
        return scipy.stats.truncnorm.logpdf(self._standard(x), *self._ends) - np.log(self.sd)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        z = self._standard(x)
        return scipy.stats.truncnorm.logcdf(z, *self._ends), scipy.stats.truncnorm.logsf(
            z, *self._ends
        )

    def _quantile(self, q: Array, upper: bool) -> Array:
        low, high = self._ends
        z = (
            -scipy.stats.truncnorm.ppf(q, -high, -low)
            if upper
            else scipy.stats.truncnorm.ppf(q, low, high)
        )
        return self._natural(z)

    def _mean(self) -> Array:
        return self._natural(scipy.stats.truncnorm.mean(*self._ends))

    def _var(self) -> Array:
        return self.sd**2 * scipy.stats.truncnorm.var(*self._ends)

    def _mode(self) -> Array:
        return np.clip(self.loc, self.lower, self.upper)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._natural(scipy.stats.truncnorm.ppf(rng.random(shape), *self._ends))
