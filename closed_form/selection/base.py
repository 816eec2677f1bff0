"""Regression in which latent indicators choose the predictors, enumerated exactly."""

from abc import abstractmethod
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape
from closed_form.constraints import COUNT, POSITIVE_COUNT
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import StudentT
from closed_form.multivariate.reading import new_rows
from closed_form.multivariate.regression import RegressionModel
from closed_form.multivariate.rooted import RootedModel
from closed_form.multivariate.sample import cross_product_rows
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.matrices import require_size, semidefinite_root, triangle
from closed_form.numerics.stirling import LOG_2PI
from closed_form.numerics.weights import log_sum
from closed_form.selection.averages import (
    AveragedCoefficients,
    AveragedResponses,
    averaged_variance,
    projection,
)
from closed_form.selection.laws import PartlyZeroNormal, Subsets, look_up
from closed_form.selection.tree import SubsetTree

MAX_PREDICTORS = 22
"""The most predictors that may be in doubt. Time and memory double with each."""


def require_enumerable(free: Array, batch_shape: Shape = ()) -> None:
    count, batch = int(free.sum()), prod(batch_shape)
    if batch * 2**count > 2**MAX_PREDICTORS:
        each = f" for each of {batch} models" if batch_shape else ""
        raise ValueError(
            f"exact enumeration handles 2^{MAX_PREDICTORS} subsets in all, but {count} "
            f"predictors in doubt give 2^{count}{each}: drop some, or force some in"
        )


class SelectionModel(RootedModel, RegressionModel):
    """The prior's hyperparameters stay as they are, and `n` and `gram` hold the data seen."""

    if TYPE_CHECKING:
        shape: Array
        scale: Array
        n: Array
        gram: Array
    rooted = "gram"
    parameters = ("gamma", "beta", "sigma2")

    @property
    @abstractmethod
    def _free(self) -> Array:
        """Which predictors may be left out."""

    @abstractmethod
    def _grow(self) -> SubsetTree: ...

    @abstractmethod
    def _log_prior(self) -> Array:
        """Return the log prior weight of each subset, with any constant
        that the tree leaves out.
        """

    @property
    def predictors(self) -> int:
        """The number of columns of X."""
        return self.size - 1

    @property
    def _width(self) -> int:
        return self.predictors

    def _find_root(self) -> Array:
        return triangle(semidefinite_root(self.gram))

    @cached_property
    def _tree(self) -> SubsetTree:
        require_enumerable(self._free, self.batch_shape)
        return self._grow()

    @property
    def _shape(self) -> Array:
        return self.shape + self.n / 2

    @cached_property
    def _scales(self) -> Array:
        """The scale of σ² in each subset."""
        scales = self.scale[..., None] + self._tree.misfit / 2
        return np.broadcast_to(scales, self.batch_shape + scales.shape[-1:])

    @cached_property
    def _subsets(self) -> Subsets:
        excess = (self._tree.misfit - self._tree.misfit.min(axis=-1, keepdims=True)) / 2
        fit = self._shape[..., None] * np.log1p(excess / self._scales.min(axis=-1, keepdims=True))
        with np.errstate(divide="ignore"):
            logs = self._log_prior() + self._tree.log_volume - fit
        return Subsets(logs - log_sum(logs)[..., None], self._free)

    @property
    def inclusion_probabilities(self) -> Array:
        """The probability that each predictor is in the model."""
        return self["gamma"].mean()

    def models(self, top: int | None = None) -> tuple[Array, Array]:
        """Return the most probable subsets, as rows of 0s and 1s, and their probabilities."""
        law: Subsets = self["gamma"]
        count = None if top is None else int(POSITIVE_COUNT.check("top", top))
        order = np.argsort(-law.log_probabilities, axis=-1, kind="stable")[..., :count]
        return law.vectors(order), np.exp(np.take_along_axis(law.log_probabilities, order, -1))

    def _joint(self) -> Joint:
        def sigma2(gamma: Array) -> Law:
            return InverseGamma(self._shape, look_up(self._scales, self._subsets.index(gamma)))

        def beta(gamma: Array, sigma2: Array) -> Law:
            mean, spread, varies = self._tree.conditional(self._subsets.index(gamma))
            cov = spread.scaled(np.sqrt(sigma2))
            return (
                MultivariateNormal(mean, cov)
                if varies.all()
                else PartlyZeroNormal(mean, cov, varies)
            )

        return Joint(gamma=self._subsets, sigma2=sigma2, beta=beta)

    def _marginal(self, name: str) -> Law:
        if name == "sigma2":
            return averaged_variance(self)
        return (
            self._subsets if name == "gamma" else AveragedCoefficients(self, np.eye(self.size - 1))
        )

    def update(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after responses `y` at the rows of `X`."""
        data, sample = self._sample(X, y, by)
        return self._update(data.count, sample.rows_about(0.0)).labelled(data.labels)

    def update_from_summary(
        self, n: ArrayLike, xtx: ArrayLike, xty: ArrayLike, yty: ArrayLike
    ) -> Self:
        """Return the posterior given the number of rows, XᵀX, Xᵀy and yᵀy."""
        rows = cross_product_rows(xtx, xty, yty)
        require_size("xtx", np.asarray(xtx), self.predictors, "the prior")
        return self._update(COUNT.check("n", n), rows)

    def _update(self, n: Array, rows: Array) -> Self:
        gram = self.gram + rows.mT @ rows
        return self._with(n=self.n + n, gram=gram, _root=triangle(self._root, rows))

    def log_evidence(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y | X): each subset's own evidence, averaged."""
        posterior = self.update(X, y, by=by)
        before, after, half = self._tree, posterior._tree, (posterior.n - self.n)[..., None] / 2
        misfit = np.maximum(after.misfit - before.misfit, 0)
        kernel = log_gamma_ratio(self._shape[..., None], self._scales, half, misfit / 2)
        each = after.log_volume - before.log_volume - half * LOG_2PI + kernel
        return log_sum(self._subsets.log_probabilities + each)

    def predictive(self, X: ArrayLike) -> Law:
        """Return the distribution of the response at one flat row, or the joint distribution of
        those at a matrix's rows.
        """
        rows, single = new_rows(X, self.predictors)
        if not single:
            return AveragedResponses(self, rows)
        components = StudentT(2 * self._shape[..., None], *projection(self, rows[0], 1.0))
        return Mixture(components, log_weights=self._subsets.log_probabilities)


def subset_sums(left_out: Array, kept: Array) -> Array:
    """Return, for each subset in the tree's order, the sum of one of the two
    terms of each predictor.
    """
    pairs = np.stack(np.broadcast_arrays(left_out, kept), -1)
    total = np.zeros((*pairs.shape[:-2], 1))
    for j in range(pairs.shape[-2]):
        total = (total[..., None] + pairs[..., j, None, :]).reshape(*pairs.shape[:-2], -1)
    return total
