"""An interval, and the smooth map between it and the whole real line."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from closed_form.arrays import Array, choose


@dataclass(frozen=True)
class Axis:
    """u is x itself, the log of its distance from the one finite end, or its logit."""

    low: float = -np.inf
    high: float = np.inf

    @property
    def _ends(self) -> tuple[bool, bool]:
        return self.low > -np.inf, self.high < np.inf

    def free(self, x: Array) -> Array:
        """Map x to the real line, giving u."""
        low, high = self._ends
        if not (low or high):
            return x
        return (np.log(x - self.low) if low else 0) - (np.log(self.high - x) if high else 0)

    def natural(self, u: Array) -> Array:
        """Map u from the real line back to the support, giving x."""
        low, high = self._ends
        if low and high:
            gap = (self.high - self.low) * special.expit(-abs(u))
            return choose(u < 0, self.low + gap, self.high - gap)
        return self.low + np.exp(u) if low else self.high - np.exp(-u) if high else u

    def log_slope(self, u: Array) -> Array:
        """Return the log Jacobian, log dx/du."""
        low, high = self._ends
        if low and high:
            return np.log(self.high - self.low) + special.log_expit(u) + special.log_expit(-u)
        return u if low else -u if high else np.zeros(np.shape(u))


LINE, HALF_LINE, UNIT = Axis(), Axis(0.0, np.inf), Axis(0.0, 1.0)
