"""Tests that the mean of d = f(after) − f(before) is zero, over independent pairs."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from checks.core.arrays import Array

_TINY = 1e-300


@dataclass(frozen=True)
class Sums:
    """A running count, sum and sum of squares."""

    count: int = 0
    total: Array = field(default_factory=lambda: np.zeros(()))
    squares: Array = field(default_factory=lambda: np.zeros(()))

    @classmethod
    def of(cls, values: Array) -> Self:
        """Return the sums over the rows of `values`."""
        return cls(len(values), values.sum(axis=0), np.einsum("i...,i...->...", values, values))

    @classmethod
    def of_products(cls, values: Array) -> Self:
        """Return the sums of the products of each column with each other."""
        squared = values * values
        return cls(len(values), values.T @ values, squared.T @ squared)

    @classmethod
    def of_product_changes(cls, old: Array, new: Array) -> Self:
        """Return the sums of each product's change, Δx y' + x Δy, which is 0 if neither moves."""
        d = new - old
        squares = (d * d).T @ (new * new) + (old * old).T @ (d * d) + 2 * (d * old).T @ (d * new)
        return cls(len(d), d.T @ new + old.T @ d, squares)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    def around(self, centre: Array) -> Array:
        """Return the sum of squared distances from `centre`."""
        return np.asarray(self.squares - 2 * centre * self.total + self.count * centre**2).clip(0)

    @property
    def statistic(self) -> Array:
        """Σd / √Σd², which stays valid when few of the differences d are other than 0."""
        return np.asarray(self.total / np.sqrt(np.maximum(self.squares, _TINY)))


class ControlVariateTest:
    """A test of paired differences, with a control variate for the chance in the starts.

    The controls are more draws from the distribution of the starts. Starts whose mean of f is high
    by chance make Σd low, by 1 − ρ times as much if f has autocorrelation ρ. Adding that back
    leaves
    the mean at zero, and takes away up to half of the variance.
    """

    def __init__(self) -> None:
        self.starts = self.ends = self.changes = self.controls = Sums()

    def add(self, starts: Sums, ends: Sums, changes: Sums) -> None:
        """Take in the sums of one more batch of pairs."""
        self.starts += starts
        self.ends += ends
        self.changes += changes

    @property
    def difference(self) -> Array:
        """The sum of the differences, corrected by the control variate."""
        mean, _, renewal = self._law()
        luck = self.starts.total - self.starts.count * mean
        return np.asarray(self.changes.total + renewal * luck)

    @property
    def statistic(self) -> Array:
        """A statistic that is standard normal if the ends are distributed as the starts are.

        For a skewed f, the expected variance makes one tail of the statistic too heavy, and the
        observed one the other. Adding a third of the observed one's excess cancels the skew term
        of Edgeworth's expansion.
        """
        mean, spread, renewal = self._law()
        slope = renewal * self.controls.count / (self.starts.count + self.controls.count)
        expected = (1 - slope) * self.changes.squares + slope * renewal * spread
        excess = self.ends.around(mean) - spread - (1 - slope) * (self.starts.around(mean) - spread)
        variance = expected + slope * np.maximum(0, excess) / 3
        return np.asarray(self.difference / np.sqrt(np.maximum(variance, _TINY)))

    def _law(self) -> tuple[Array, Array, Array]:
        """Return the mean of f, its variance times the number of pairs, and 1 − ρ, up to 1."""
        exact = self.starts + self.controls
        mean = exact.total / exact.count
        spread = exact.around(mean) * self.starts.count / exact.count
        squares = self.changes.squares
        return mean, spread, squares / np.maximum(np.maximum(2 * spread, squares), _TINY)
