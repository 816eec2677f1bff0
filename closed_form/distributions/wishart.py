"""The Wishart distribution of a precision matrix and the inverse Wishart distribution
of a covariance matrix.

Both are images of Bartlett's lower triangle A, whose elements are independent: standard normal
below the diagonal, and roots of chi-squared variables on it. Density, draws and normal scores all
go through A, so they keep their digits at any df. Densities are of the lower triangle's elements.
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, choose
from closed_form.constraints import POSITIVE, require
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.multivariate import SpreadLaw
from closed_form.distributions.spread import Spread
from closed_form.numerics.matrices import (
    EPSILON,
    cholesky,
    diagonal,
    per_matrix,
    squared_norm,
    triangle,
)
from closed_form.numerics.stirling import LOG_2PI


def require_df(df: Array, size: int) -> None:
    require(df > size - 1, "df", df, f"above {size - 1}, the dimension less one")


class _Bartlett(SpreadLaw):
    def __init__(self, df: ArrayLike, scale: ArrayLike | Spread) -> None:
        self.df, self.spread = POSITIVE.check("df", df), Spread.of("scale", scale)
        self.size = self.spread.size
        require_df(self.df, self.size)
        self.event_shape = (self.size, self.size)
        self._lower = per_matrix(self.spread.sd) * self.spread.factor
        if np.triu(self._lower, 1).any():
            self._lower = triangle(self._lower.mT).mT
        super().__init__(df=self.df, scale=self.spread)

    @property
    def scale(self) -> Array:
        """The scale matrix."""
        return self.spread.matrix()

    @abstractmethod
    def _squares(self) -> Gamma:
        """Return the distribution of the squared diagonal of Bartlett's triangle A."""

    @abstractmethod
    def _to_triangle(self, lower: Array) -> Array:
        """Return Bartlett's triangle A, from the Cholesky factor of a value."""

    @abstractmethod
    def _from_triangle(self, a: Array) -> Array: ...

    @abstractmethod
    def _jacobian_power(self) -> int:
        """Return the power of det A in the Jacobian."""

    def _below(self, a: Array) -> Array:
        return a[..., *np.tril_indices(self.size, -1)]

    def _logpdf(self, x: Array) -> Array:
        lower, valid = cholesky(x)
        a, rank = self._to_triangle(lower), np.arange(1, self.size + 1)
        jacobian = (
            self._jacobian_power() * np.log(diagonal(a))
            - rank[::-1] * np.log(diagonal(lower))
            - rank * np.log(diagonal(self._lower))
        )
        on = (self._squares().logpdf(diagonal(a) ** 2) + jacobian).sum(axis=-1)
        below = self._below(a)
        return np.where(valid, on - (squared_norm(below) + below.shape[-1] * LOG_2PI) / 2, -np.inf)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        lower, valid = cholesky(x)
        a = self._to_triangle(lower)
        on = self._squares().normal_scores(diagonal(a) ** 2, rng)[..., 0]
        return np.where(valid[..., None], np.concatenate([on, self._below(a)], axis=-1), np.nan)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        a = np.tril(rng.standard_normal(shape + self.event_shape), -1)
        squares = np.maximum(self._squares()._rvs((*shape, self.size), rng), 1e-200)
        a[..., *np.diag_indices(self.size)] = np.sqrt(squares)
        lower = self._from_triangle(a)
        # With df just above d − 1, many draws would otherwise round to singular matrices.
        return lower @ lower.mT * (1 + 2 * self.size * EPSILON * np.eye(self.size))

    def _support(self) -> tuple[Array, Array]:
        return np.where(np.eye(self.size), 0.0, -np.inf), np.inf

    def _diagonal_products(self) -> Array:
        variances = self.spread.sds() ** 2
        return variances[..., None] * variances[..., None, :]


class Wishart(_Bartlett):
    """Density proportional to det(x)^((df − d − 1) / 2) exp(−tr(scale⁻¹ x) / 2); mean df scale."""

    def diagonal(self) -> Gamma:
        """Return the distributions of the diagonal elements."""
        return Gamma(self.df[..., None] / 2, 0.5 / self.spread.sds() ** 2)

    def _squares(self) -> Gamma:
        return Gamma((self.df[..., None] - np.arange(self.size)) / 2, 0.5)

    def _to_triangle(self, lower: Array) -> Array:
        return Spread(self._lower).inverse_factor @ lower

    def _from_triangle(self, a: Array) -> Array:
        return self._lower @ a

    def _jacobian_power(self) -> int:
        return 1

    def _mean(self) -> Array:
        return per_matrix(self.df) * self.scale

    def _var(self) -> Array:
        return per_matrix(self.df) * (self.scale**2 + self._diagonal_products())

    def _mode(self) -> Array:
        rule = f"{self.size + 1} or more for the density to have a mode"
        require(self.df >= self.size + 1, "df", self.df, rule)
        return per_matrix(self.df - self.size - 1) * self.scale


class InverseWishart(_Bartlett):
    """The distribution of X⁻¹ for X ~ Wishart(df, scale⁻¹); mean scale / (df − d − 1).

    >>> InverseWishart(4.5, [[2, 1], [1, 4]]).diagonal()
    InverseGamma(shape=[1.75], scale=[1, 2])
    """

    def diagonal(self) -> InverseGamma:
        """Return the distributions of the diagonal elements: the variances."""
        return InverseGamma((self.df[..., None] - self.size + 1) / 2, self.spread.sds() ** 2 / 2)

    def inverse(self) -> Wishart:
        """Return the distribution of the inverse matrix."""
        return Wishart(self.df, Spread(Spread(self._lower).inverse_factor.mT))

    def _squares(self) -> Gamma:
        return Gamma((self.df[..., None] - np.arange(self.size)[::-1]) / 2, 0.5)

    def _to_triangle(self, lower: Array) -> Array:
        return Spread(lower).inverse_factor @ self._lower

    def _from_triangle(self, a: Array) -> Array:
        return self._lower @ Spread(a).inverse_factor

    def _jacobian_power(self) -> int:
        return self.size + 2

    def _mean(self) -> Array:
        k = per_matrix(self.df - self.size)
        return choose(k > 1, self.scale / (k - 1), np.where(np.eye(self.size), np.inf, np.nan))

    def _var(self) -> Array:
        k = per_matrix(self.df - self.size)
        top = (k + 1) * self.scale**2 + (k - 1) * self._diagonal_products()
        return choose(k > 3, top / (k * (k - 1) ** 2 * (k - 3)), abs(self._mean()) + np.inf)

    def _mode(self) -> Array:
        return self.scale / per_matrix(self.df + self.size + 1)
