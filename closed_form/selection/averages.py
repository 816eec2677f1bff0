"""Coefficients and new responses, averaged over all subsets:
mixtures of multivariate t distributions.
"""

from abc import abstractmethod
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from closed_form.arrays import Array, Shape, choose
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.normal import StudentT
from closed_form.multivariate.projected import ProjectedLaw
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.matrices import times
from closed_form.numerics.stirling import LOG_2PI
from closed_form.numerics.weights import log_sum
from closed_form.selection.merging import POINT, SpikedMixture, gathered, members

if TYPE_CHECKING:
    from closed_form.selection.base import SelectionModel


def projection(model: SelectionModel, x: Array, noise: float) -> tuple[Array, Array]:
    """Return the location and scale, in each subset, of x · β + noise × σ × a standard normal."""
    mean, variance = model._tree.project(x)
    scale = np.sqrt((variance + noise) * model._scales / model._shape[..., None])
    return mean, np.maximum(scale, POINT)


def averaged_variance(model: SelectionModel) -> Mixture:
    """Return the distribution of σ².

    Its log is a location family with an sd of at least 1 / √shape.
    """
    shape, logs = model._shape[..., None], model._subsets.log_probabilities
    tables = members(np.log(model._scales), shape**-0.5, logs)
    table, error = gathered(tables, model.batch_shape, logs.shape[-1])
    scales = np.exp(table[..., 0, :]) if error else model._scales
    return Mixture(InverseGamma(shape, scales), log_weights=table[..., 2, :], error=error)


class _Average(ProjectedLaw["SelectionModel"]):
    """The distribution of `X` β + `_noise` σ ε."""

    _noise: float

    @abstractmethod
    def _density(self, x: Array) -> Array: ...

    def _logpdf(self, x: Array) -> Array:
        x = np.broadcast_to(x, np.broadcast_shapes(x.shape, self.batch_shape + self.event_shape))
        rows = x.reshape(-1, *self.batch_shape, *self.event_shape)
        finite = np.isfinite(rows).all(axis=-1)
        rows = np.where(finite[..., None], rows, 0.0)
        step = max(1, 2**18 // (self.source._scales.shape[-1] * prod(self.batch_shape)))
        parts = [self._density(rows[start : start + step]) for start in range(0, len(rows), step)]
        return np.where(finite, np.concatenate(parts or [finite]), -np.inf).reshape(x.shape[:-1])

    def marginals(self) -> Mixture:
        """Return each element's distribution: a mixture with a t component for each subset."""
        model, logs = self.source, self.source._subsets.log_probabilities
        rows = np.moveaxis(self.X, -2, 0)
        tables = (
            table for x in rows for table in members(*projection(model, x, self._noise), logs)
        )
        table, error = gathered(tables, self.event_shape + self.batch_shape, logs.shape[-1])
        loc, scale, logs = np.moveaxis(table, (-2, 0), (0, -2))
        components = StudentT(2 * model._shape[..., None, None], loc, scale)
        return SpikedMixture(components, log_weights=logs, error=error)

    @cached_property
    def _moments(self) -> tuple[Array, Array, Array]:
        """β's mean and covariance, and the mean of σ²; the last two are void if 2a <= 2."""
        model = self.source
        weights = np.exp(model._subsets.log_probabilities)
        variance = model._scales / choose(model._shape > 1, model._shape - 1, 1.0)[..., None]
        return *model._tree.moments(weights, variance), np.vecdot(weights, variance)

    def _mean(self) -> Array:
        return choose(self.source._shape[..., None] > 0.5, times(self.X, self._moments[0]), np.nan)

    def _var(self) -> Array:
        (_, cov, noise), shape = self._moments, self.source._shape[..., None]
        finite = np.vecdot(self.X @ cov, self.X) + self._noise * noise[..., None]
        return choose(shape > 1, finite, choose(shape > 0.5, np.inf, np.nan))

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        draws = self.source.joint.rvs(shape[: len(shape) - len(self.source.batch_shape)], rng)
        noise = np.sqrt(draws["sigma2"])[..., None] * rng.standard_normal(shape + self.event_shape)
        return times(self.X, draws["beta"]) + self._noise * noise

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf


class AveragedCoefficients(_Average):
    """The distribution of β. `X` is the identity."""

    _noise = 0.0

    def _density(self, x: Array) -> Array:
        model = self.source
        distance, volume, size = model._tree.standardise(x)
        kernel = log_gamma_ratio(model._shape[..., None], model._scales, size / 2, distance / 2)
        terms = model._subsets.log_probabilities + kernel - volume - size * LOG_2PI / 2
        return log_sum(np.where(distance < np.inf, terms, -np.inf))


class AveragedResponses(_Average):
    """The joint distribution of the responses at the rows of `X`."""

    _noise = 1.0

    def _density(self, x: Array) -> Array:
        return self.source.log_evidence(self.X, x)
