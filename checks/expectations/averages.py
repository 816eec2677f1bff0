"""Numerical expectations with their errors, and the named quantities that are built from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy import special

from checks.core.arrays import Array

QUANTITIES = ("mean", "variance", "sd", "skewness", "excess kurtosis", "entropy", "covariance")
LEVEL = 1e-6
"""The chance that a sampled average is further from the truth than its stated error."""

type Function = Callable[[Array], Array]
"""From values with one leading axis to a result for each."""


@dataclass(frozen=True)
class Average:
    """An expectation as it was computed. It is NaN with no error if it does not exist."""

    value: Array
    error: Array
    """A bound on the error of each element. It is infinite if nothing is known."""
    size: Array
    """The scale against which an error is small: about the expectation of the absolute value."""
    method: str

    @classmethod
    def of_replicates(cls, means: Array, size: Array, method: str) -> Self:
        """Return the mean of independent estimates, which lie along the first axis."""
        return cls(means.mean(axis=0), sampling_error(means), size, method)

    def mapped(self, function: Callable[..., Array], *others: Average) -> Average:
        """Return a function of this and other averages, with the error that they cause in it."""
        parts: Sequence[Average] = (self, *others)
        values = [part.value for part in parts]
        value, error = function(*values), np.zeros(())
        for place, part in enumerate(parts):
            moved = function(*values[:place], part.value + part.error, *values[place + 1 :])
            error = error + np.where(
                np.isinf(part.error), np.inf, np.nan_to_num(abs(moved - value))
            )
        size = function(*(part.size for part in parts))
        return Average(value, error, size, self.method)


def sampling_error(means: Array) -> Array:
    """Return a bound, wrong with chance `LEVEL`, on the error of the mean of some replicates."""
    count = len(means)
    critical = -special.stdtrit(count - 1, LEVEL / 2 / max(1, means[0].size))
    return np.asarray(critical * means.std(axis=0, ddof=1) / np.sqrt(count))


class Measure(Protocol):
    """A distribution under which expectations can be computed."""

    def average(self, function: Function) -> Average:
        """Return the expectation of a function."""

    def logpdf(self, x: Array) -> Array:
        """Return the log density of each value."""


@np.errstate(all="ignore")
def named_quantity(measure: Measure, name: str) -> Average:
    """Return one of `QUANTITIES`. All but the entropy and the covariance are of each element."""
    if name == "entropy":
        entropy = measure.average(lambda x: -measure.logpdf(x))
        return Average(entropy.value, entropy.error, np.maximum(entropy.size, 1), entropy.method)
    mean = measure.average(lambda x: x)
    if name == "mean":
        return mean
    centre = np.where(np.isfinite(mean.value), mean.value, 0)

    def central(power: int) -> Average:
        return measure.average(lambda x: (x - centre) ** power)

    def products(x: Array) -> Array:
        deviations = (x - centre).reshape(len(x), -1)
        return np.asarray(deviations[:, :, None] * deviations[:, None, :])

    if name == "covariance":
        return measure.average(products)
    if name == "variance":
        return central(2)
    if name == "sd":
        return central(2).mapped(np.sqrt)
    power = 3 if name == "skewness" else 4
    moment = central(power).mapped(lambda m, variance: m / variance ** (power / 2), central(2))
    # An error in the mean shifts these to first order, as it does not shift the variance.
    error = moment.error + power * moment.size * mean.error / np.sqrt(central(2).value)
    error = np.where(np.isfinite(moment.value), error, moment.error)
    return Average(moment.value - 3 * (power == 4), error, moment.size, moment.method)
