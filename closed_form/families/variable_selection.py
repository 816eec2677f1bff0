"""Stochastic search variable selection: a spike or a slab for each regression coefficient.

Model
-----
    y | β, σ² ~ MultivariateNormal(Xβ, σ² I), with n rows and p columns in X
    βⱼ | γⱼ, σ² ~ Normal(0, σ² vⱼ²), where vⱼ is slabⱼ if γⱼ = 1 and spikeⱼ if γⱼ = 0
    γⱼ ~ Bernoulli(inclusionⱼ)
    σ² ~ InverseGamma(shape a, scale b)

A spike of 0 leaves the predictor out exactly. An inclusion of 1 forces it in, as for an intercept.

Update
------
The data enter through n and the cross-products of [X, y], which add up. Given γ, this is linear
regression with V = diag(v²), so each of the 2ᵖ subsets has

    V' = (V⁻¹ + XᵀX)⁻¹,   m' = V' Xᵀy,   a' = a + n / 2,   b' = b + (yᵀy − m'ᵀ V'⁻¹ m') / 2
    P(γ | y) ∝ P(γ) √(det V' / det V) b'^(−a')

Predictive
----------
    y ~ Σ_γ P(γ | y) MultivariateT(df = 2a', loc = Xm', scale = (b' / a') (I + X V' Xᵀ))

Evidence
--------
    Σ_γ P(γ) (2π)^(−n / 2) √(det V' / det V) × bᵃ Γ(a') / (Γ(a) b'^a')

Source
------
George and McCulloch 1997, "Approaches for Bayesian variable selection", Statistica Sinica 7.

Example
-------
>>> prior = VariableSelectionModel(inclusion=[0.5, 0.5], spike=0.01, slab=3, shape=2, scale=1)
>>> posterior = prior.update(X=[[1, 1], [-1, 1], [1, -1], [-1, -1]], y=[3.1, -2.9, 2.8, -3.2])
>>> posterior.inclusion_probabilities.round(2)
array([1.  , 0.16])
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, common_shape
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, require
from closed_form.numerics.matrices import SEMIDEFINITE, require_size
from closed_form.selection.base import SelectionModel, require_enumerable, subset_sums
from closed_form.selection.g_prior import GPriorSelectionModel
from closed_form.selection.tree import SubsetTree

_EACH = ("inclusion", "spike", "slab")


class VariableSelectionModel(SelectionModel):
    """gamma ~ Bernoulli(inclusion) picks each coefficient's sd: spike × σ, or slab × σ.

    At least one of those three has a value for each predictor; the others may be single numbers.
    """

    inclusion: Array = hyperparameter(PROBABILITY.vector)
    spike: Array = hyperparameter(NON_NEGATIVE.vector)
    slab: Array = hyperparameter(POSITIVE.vector)
    shape: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)
    n: Array = hyperparameter(COUNT, default=0)
    gram: Array = hyperparameter(SEMIDEFINITE, default=None)

    @staticmethod
    def g_prior(
        X: ArrayLike, g: ArrayLike, *, alpha: ArrayLike = 1, beta: ArrayLike = 1
    ) -> GPriorSelectionModel:
        """Return Zellner's prior within each subset, and a beta-binomial prior
        on the subset's size.

        X must hold a constant column: the intercept, which is always in and has a flat prior.
        """
        return GPriorSelectionModel.of(X, g, alpha, beta)

    def _checked(self, values: dict[str, ArrayLike]) -> dict[str, Array]:
        given = {**self.hyperparameters, **values}
        shapes = {name: np.shape(given[name])[-1:] for name in _EACH}
        if not (size := common_shape(shapes)):
            raise ValueError(
                "inclusion must have one probability for each predictor, such as [0.5] * p, "
                "unless spike or slab has one value for each, but all three are single numbers"
            )
        for name in values.keys() & _EACH:
            values = {
                **values,
                name: np.broadcast_to(given[name], np.shape(given[name])[:-1] + size),
            }
        chances = PROBABILITY.check("inclusion", values.get("inclusion", self.inclusion))
        require_enumerable(_in_doubt(chances))
        if given["gram"] is None:
            values = {**values, "gram": np.zeros((size[0] + 1,) * 2)}
        return super()._checked(values)

    def _validate(self) -> None:
        super()._validate()
        require_size("gram", self.gram, self.inclusion.shape[-1] + 1, "the predictors and y")
        require(self.spike <= self.slab, "spike", self.spike, "at most slab", slab=self.slab)

    @cached_property
    def proper(self) -> bool:
        """Always: the prior is."""
        return True

    @property
    def _free(self) -> Array:
        return _in_doubt(self.inclusion)

    def _grow(self) -> SubsetTree:
        return SubsetTree(self._root, self.spike, self.slab, self._free)

    def _log_prior(self) -> Array:
        chances = self.inclusion[..., self._free]
        return subset_sums(np.log1p(-chances), np.log(chances))


def _in_doubt(inclusion: Array) -> Array:
    return (inclusion < 1).any(axis=tuple(range(inclusion.ndim - 1)))
