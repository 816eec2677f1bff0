"""A normal prior on a vector that is observed through linear equations with normal noise."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, every
from closed_form.base.model import hyperparameter
from closed_form.constraints import REAL
from closed_form.distributions.spread import LowRankSpread, Spread
from closed_form.multivariate.rooted import RootedModel
from closed_form.numerics.matrices import (
    POSITIVE_DEFINITE,
    diagonal,
    least_squares,
    log_det_gain,
    per_matrix,
    require_size,
    squared_norm,
    stacked,
    times,
    triangle,
)
from closed_form.numerics.stirling import LOG_2PI


class GaussianModel(RootedModel):
    """`_root` is that of the precision. Data arrive as rows [X, y − X mean] with unit noise."""

    mean: Array = hyperparameter(REAL.vector)
    cov: Array = hyperparameter(POSITIVE_DEFINITE)
    rooted = "cov"

    def _validate(self) -> None:
        require_size("mean", self.mean, self.size, "cov")
        super()._validate()

    @classmethod
    def _flat(cls, size: int, **others: Any) -> Self:
        return cls._unchecked(
            mean=np.zeros(size), **cls._precision(np.zeros((size, size))), **others
        )

    @staticmethod
    def _precision(root: Array) -> dict[str, Array]:
        """Return the state of a model whose precision has this root:
        cov is inf if that is singular.
        """
        regular = per_matrix((diagonal(root) > 0).all(axis=-1))
        factor = np.linalg.inv(np.where(regular, root, np.eye(root.shape[-1])))
        return {"cov": np.where(regular, factor @ factor.mT, np.inf), "_root": root}

    def _find_root(self) -> Array:
        return triangle(Spread(np.linalg.cholesky(self.cov)).inverse_factor)

    @cached_property
    def _spread(self) -> Spread:
        return Spread(np.linalg.inv(self._root))

    def _fit(self, rows: Array) -> tuple[dict[str, Array], Array]:
        """Return the posterior's state, and the least of ‖y − Xβ‖² +
        (β − mean)ᵀ cov⁻¹ (β − mean).
        """
        both = triangle(stacked([self._root, np.zeros((self.size, 1))], -1), rows)
        root, target = self._settled(both[..., :-1, :-1]), both[..., :-1, -1]
        misfit, regular = both[..., -1, -1] ** 2, (diagonal(root) > 0).all(axis=-1)
        usable = np.where(per_matrix(regular), root, np.eye(self.size))
        step = np.linalg.solve(usable, target[..., None])[..., 0]
        if not every(regular):
            step = np.where(regular[..., None], step, least_squares(root, target))
            misfit = misfit + np.where(regular, 0.0, squared_norm(target - np.matvec(root, step)))
        return {"mean": self.mean + step, **self._precision(root)}, misfit

    def _evidence_terms(self, rows: Array, n: Array) -> tuple[Array, Array]:
        """Return the log of the normal constant, and −2 times the exponent,
        for n rows with unit noise.
        """
        return -(n * LOG_2PI + log_det_gain(self._root, rows[..., :-1])) / 2, self._fit(rows)[1]

    def _responses(self, X: Array, noise: Array = 1.0) -> tuple[Array, Spread]:
        """Return the mean of Xβ + ε, and its covariance X cov Xᵀ + diag(noise²)."""
        factor = X @ self._spread.factor / np.asarray(noise)[..., None]
        return times(X, self.mean), LowRankSpread(factor, noise=noise)
