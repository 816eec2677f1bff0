"""Choosing among subsets of predictors, each with Zellner's g-prior.

    y | β, σ² ~ MultivariateNormal(Xβ, σ² I)
    β_γ | γ, σ² ~ MultivariateNormal(0, g σ² (X_γᵀ X_γ)⁻¹), with centred columns; other βⱼ are 0
    γⱼ | w ~ Bernoulli(w), w ~ Beta(alpha, beta)

The intercept, which is the constant column of X, is always in and has a flat prior, and
p(σ²) ∝ 1 / σ². Source: Liang et al. 2008, "Mixtures of g priors for Bayesian variable selection".
"""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, every
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL
from closed_form.multivariate.zellner import zellner_root
from closed_form.numerics.integrals import log_beta_ratio
from closed_form.numerics.matrices import SEMIDEFINITE, stacked
from closed_form.selection.base import SelectionModel, require_enumerable, subset_sums
from closed_form.selection.tree import SubsetTree


class GPriorSelectionModel(SelectionModel):
    """Made by `VariableSelectionModel.g_prior`. `root` is a root of the centred XᵀX / g."""

    root: Array = hyperparameter(REAL.matrix)
    alpha: Array = hyperparameter(POSITIVE)
    beta: Array = hyperparameter(POSITIVE)
    shape: Array = hyperparameter(REAL)
    scale: Array = hyperparameter(NON_NEGATIVE)
    n: Array = hyperparameter(COUNT)
    gram: Array = hyperparameter(SEMIDEFINITE)

    @classmethod
    def of(cls, X: ArrayLike, g: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Self:
        rows = REAL.matrix.check("X", X)
        require_enumerable(np.ones(rows.shape[-1])[1:])
        root = zellner_root(rows, g, flat_intercept=True)
        gram = np.zeros((root.shape[-1] + 1,) * 2)
        # The flat intercept uses up one degree of freedom.
        return cls(root=root, alpha=alpha, beta=beta, shape=-0.5, scale=0, n=0, gram=gram)

    @cached_property
    def proper(self) -> bool:
        """Whether this is a probability distribution, which takes two different responses."""
        return every(self._shape > 0) and every(self._scales > 0)

    @property
    def _free(self) -> Array:
        return self.root.reshape(-1, self.predictors).any(axis=0)

    @property
    def _rows(self) -> Array:
        return stacked([self.root, np.zeros((self.predictors, 1))], -1)

    def _grow(self) -> SubsetTree:
        zeros = np.zeros(self.predictors)
        return SubsetTree(stacked([self._rows, self._root], -2), zeros, zeros + np.inf, self._free)

    def _log_prior(self) -> Array:
        count = float(self._free.sum())
        sizes, zeros = np.arange(count + 1), np.zeros(self.predictors)
        by_size = log_beta_ratio(self.alpha[..., None], self.beta[..., None], sizes, count - sizes)
        alone = SubsetTree(self._rows, zeros, np.where(self._free, np.inf, 0.0), self._free)
        return by_size[..., subset_sums(zeros[self._free], 1).astype(int)] - alone.log_volume
