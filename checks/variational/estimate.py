"""An expectation with its errors, from quadrature and from sampling."""

from dataclasses import dataclass

import numpy as np

from checks.core.arrays import Array
from checks.expectations.averages import sampling_error


@dataclass(frozen=True)
class Estimate:
    """Values with their errors. The first axis holds replicates: only one if none was sampled."""

    values: Array
    error: Array
    """A bound on the error that is not from sampling."""

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(self.values + other.values, self.error + other.error)

    def __mul__(self, number: float) -> Estimate:
        return Estimate(number * self.values, abs(number) * self.error)

    def summed(self) -> Estimate:
        """Return the sum over the last axis, which runs over the elements of a term."""
        return Estimate(self.values.sum(axis=-1), self.error.sum(axis=-1))

    @property
    def exact(self) -> bool:
        """Whether nothing was sampled."""
        return len(self.values) == 1

    @property
    def mean(self) -> Array:
        """The estimate itself."""
        return np.asarray(self.values.mean(axis=0))

    @property
    def bound(self) -> Array:
        """A bound on the whole error, which is exceeded about once in a million times."""
        return self.error + (0 if self.exact else np.nan_to_num(sampling_error(self.values)))


NOTHING = Estimate(np.zeros((1, 1)), np.zeros(1))
