"""Exact constraints on a vector or a matrix, which rounding its elements breaks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from checks.core.arrays import Array

_SINGLE_SLACK = 1e-6
"""A sum or an inverse that was computed in single precision is off by several rounding steps."""


@dataclass(frozen=True)
class Constraints:
    """The constraints that all exact draws of a variable meet."""

    simplex: bool
    zero_sum: bool
    symmetric: bool
    unit_rows: bool
    """Whether each row has length 1, as in the Cholesky factor of a correlation matrix."""

    @classmethod
    def of(cls, exact: Array, event_axes: int) -> Self:
        """Find the constraints from exact draws, whose last `event_axes` axes are one event."""
        vector, square = event_axes == 1, event_axes == 2 and exact.shape[-1] == exact.shape[-2]
        return cls(
            vector and np.allclose(exact.sum(axis=-1), 1, 0, 1e-12),
            vector and np.allclose(exact.sum(axis=-1), 0, 0, 1e-12 * abs(exact).max()),
            square and np.allclose(exact, exact.mT, 1e-12, 0),
            square and np.allclose((exact**2).sum(axis=-1), 1, 0, 1e-12),
        )

    @np.errstate(all="ignore")
    def mended(self, values: Array, given: Array, step: Array, single: bool) -> Array:
        """Return `values` on the constraints, wherever `given` is off by no more than rounding."""
        slack = step.sum(axis=-1, keepdims=True) + single * _SINGLE_SLACK
        if self.simplex:
            near = abs(given.sum(axis=-1, keepdims=True) - 1) <= slack
            values = values / np.where(near, values.sum(axis=-1, keepdims=True), 1)
        if self.zero_sum:
            near = abs(given.sum(axis=-1, keepdims=True)) <= slack
            values = values - near * values.mean(axis=-1, keepdims=True)
        if self.symmetric:
            root = np.sqrt(np.diagonal(step, axis1=-2, axis2=-1))
            near = abs(given - given.mT) <= 16 * root[..., None] * root[..., None, :]
            values = np.where(near, (values + values.mT) / 2, values)
        if self.unit_rows:
            near = abs(np.linalg.norm(given, axis=-1, keepdims=True) - 1) <= slack
            values = values / np.where(near, np.linalg.norm(values, axis=-1, keepdims=True), 1)
        return values
