"""Covariance matrices in factored form.

A distribution that holds a factor stays exact where the matrix itself would round to a singular
one, and one factor serves many multiples of a matrix.
"""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, show, take
from closed_form.numerics.matrices import (
    POSITIVE_DEFINITE,
    log_det,
    per_matrix,
    squared_norm,
    times,
)


class Spread:
    """The matrices sd² F Fᵀ, for a triangular factor F."""

    def __init__(self, factor: Array, sd: Array = 1.0) -> None:
        self.factor, self.sd = factor, np.asarray(sd)
        self.size: int = factor.shape[-2]

    @staticmethod
    def of(name: str, matrix: ArrayLike | Spread) -> Spread:
        """Validate a user's covariance or scale matrix, and factorise it."""
        if isinstance(matrix, Spread):
            return matrix
        return Spread(np.linalg.cholesky(POSITIVE_DEFINITE.check(name, matrix)))

    @property
    def batch_shape(self) -> Shape:
        return np.broadcast_shapes(self.factor.shape[:-2], self.sd.shape)

    def scaled(self, sd: Array) -> Self:
        """Return the matrices times sd²."""
        scaled = copy(self)
        scaled.sd = self.sd * sd
        return scaled

    def part(self, batch_shape: Shape, index: Any) -> Self:
        """Return part of a batch."""
        factor = self.factor if self.factor.ndim == 2 else take(self.factor, batch_shape, 2, index)
        return type(self)(factor, take(self.sd, batch_shape, 0, index))

    @cached_property
    def inverse_factor(self) -> Array:
        # LU does not pivot on an upper triangle, so there it is plain back substitution.
        if np.tril(self.factor, -1).any():
            return np.linalg.inv(self.factor.mT).mT
        return np.linalg.inv(self.factor)

    def colour(self, z: Array) -> Array:
        """Turn independent standard normals into deviations with this covariance."""
        return self.sd[..., None] * times(self.factor, z)

    def whiten(self, deviation: Array) -> Array:
        """Standardise vectors to unit covariance, undoing `colour`."""
        return times(self.inverse_factor, deviation) / self.sd[..., None]

    def log_det(self) -> Array:
        return log_det(self.factor) + 2 * self.size * np.log(self.sd)

    def sds(self) -> Array:
        """Return the square roots of the diagonal."""
        return self.sd[..., None] * np.sqrt(squared_norm(self.factor))

    def difference_sd(self, first: int, second: int) -> Array:
        """Return the sd of one element minus another."""
        return self.sd * np.sqrt(
            squared_norm(self.factor[..., first, :] - self.factor[..., second, :])
        )

    def matrix(self) -> Array:
        return per_matrix(self.sd**2) * (self.factor @ self.factor.mT)

    def __repr__(self) -> str:
        return show(self.matrix()) if self.size <= 100 else f"<{self.size} × {self.size}>"


class LowRankSpread(Spread):
    """The matrices N (I + F Fᵀ) N sd², for a tall F and diagonal N, at a cost linear in size."""

    def __init__(self, factor: Array, sd: Array = 1.0, noise: Array = 1.0) -> None:
        super().__init__(factor, sd)
        self.noise = np.broadcast_to(noise, factor.shape[:-1])

    def part(self, batch_shape: Shape, index: Any) -> Self:
        pieces = ((self.factor, 2), (self.sd, 0), (self.noise, 1))
        return type(self)(*(take(value, batch_shape, ndim, index) for value, ndim in pieces))

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """The directions that F stretches, and the log of each stretch."""
        directions, singular, _ = np.linalg.svd(self.factor, full_matrices=False)
        return directions, np.log1p(singular**2) / 2

    def _stretch(self, x: Array, power: int) -> Array:
        directions, log_stretch = self._axes
        return x + times(directions, np.expm1(power * log_stretch) * times(directions.mT, x))

    def colour(self, z: Array) -> Array:
        return self.sd[..., None] * self.noise * self._stretch(z, 1)

    def whiten(self, deviation: Array) -> Array:
        return self._stretch(deviation / self.noise, -1) / self.sd[..., None]

    def log_det(self) -> Array:
        logs = self._axes[1].sum(axis=-1) + np.log(self.noise).sum(axis=-1)
        return 2 * (logs + self.size * np.log(self.sd))

    def sds(self) -> Array:
        return self.sd[..., None] * self.noise * np.sqrt(1 + squared_norm(self.factor))

    def difference_sd(self, first: int, second: int) -> Array:
        noise = self.noise[..., [first, second]]
        rows = noise[..., None] * self.factor[..., [first, second], :]
        return self.sd * np.sqrt(
            squared_norm(noise) + squared_norm(rows[..., 0, :] - rows[..., 1, :])
        )

    def matrix(self) -> Array:
        inner = super().matrix() + per_matrix(self.sd**2) * np.eye(self.size)
        return self.noise[..., None] * inner * self.noise[..., None, :]
