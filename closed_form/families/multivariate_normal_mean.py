"""Normal vectors with known covariance, under a normal prior on the mean.

Model
-----
    yᵢ | μ ~ MultivariateNormal(μ, Σᵢ), in d dimensions
    μ ~ MultivariateNormal(m, V)

The prior counts as one observation m with covariance V.

Update
------
    V'⁻¹ = V⁻¹ + Σᵢ Σᵢ⁻¹
    m' = V' (V⁻¹ m + Σᵢ Σᵢ⁻¹ yᵢ)

Predictive
----------
    y ~ MultivariateNormal(m, V + Σ)

Evidence
--------
With Q = Σᵢ (yᵢ − m')ᵀ Σᵢ⁻¹ (yᵢ − m') + (m' − m)ᵀ V⁻¹ (m' − m):

    ∏ᵢ det(2π Σᵢ)^(−1 / 2) × √(det V' / det V) × exp(−Q / 2)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.5.

Example
-------
>>> prior = MultivariateNormalMeanModel(mean=[0, 0], cov=[[2, 1], [1, 2]])
>>> prior.update(y=[[3, 6], [6, 3]], noise_cov=[[4, 2], [2, 4]])["mu"]
MultivariateNormal(mean=[2.25, 2.25], cov=[[1, 0.5], [0.5, 1]])
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.joint import Joint
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.spread import Spread
from closed_form.multivariate.gaussian import GaussianModel
from closed_form.multivariate.reading import CHECKED, VECTOR_AXES, vectors
from closed_form.multivariate.sample import Sample
from closed_form.numerics.matrices import per_matrix, require_size, stacked, times, triangle


class MultivariateNormalMeanModel(GaussianModel):
    """mu ~ MultivariateNormal(mean, cov), for normal vectors with known covariance."""

    parameters = ("mu",)
    observation_ndim = 1
    column_axes = VECTOR_AXES

    @classmethod
    def reference(cls, size: int = 0) -> Self:
        """Return the improper flat prior. The first data fix its `size`."""
        return cls._flat(size)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The one observation that this model is worth."""
        return {"y": self.mean, "noise_cov": self.cov}

    def _joint(self) -> Joint:
        return Joint(mu=MultivariateNormal(self.mean, self._spread))

    def _noise(self, noise_cov: ArrayLike) -> tuple[Self, Spread]:
        """Return this model, of the noise's size if it had none, and the noise."""
        noise = Spread.of("noise_cov", noise_cov)
        model = self if self.size else self.reference(noise.size)
        require_size("noise_cov", noise.factor, model.size, "the prior")
        return model, noise

    def _rows(
        self, y: ArrayLike, noise: Spread, by: ArrayLike | None
    ) -> tuple[Observations, Array]:
        """Return the data, and the equations that they give for μ − m, whitened and compressed."""
        whitener = noise.inverse_factor
        observed = (vectors("y", y, self.size), CHECKED.vector)
        data = self._read(by, y=observed, noise_cov=(whitener, CHECKED.matrix))
        if whitener.ndim == 2:
            sample = Sample.of(data.columns[:1], data.codes, data.labels)
            within = np.linalg.norm(sample.root @ whitener.T, axis=(-2, -1))
            between = _equations(sample.weight, sample.gap(self.mean), whitener)
            return data, stacked([between, per_matrix(within) * np.eye(self.size + 1)[-1:]], -2)
        rows = _equations(1.0, *data.columns)
        rows = rows.reshape(*data.shape[:-1], data.shape[-1] * self.size, self.size + 1)
        codes = None if data.codes is None else np.repeat(data.codes, self.size)
        return data, Sample.of([rows], codes, data.labels).residual_rows(self.mean)

    def update(self, y: ArrayLike, noise_cov: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after rows `y`, with one covariance
        `noise_cov` or one for each row.
        """
        model, noise = self._noise(noise_cov)
        data, rows = model._rows(y, noise, by)
        return model._with(**model._fit(rows)[0]).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, mean: ArrayLike, noise_cov: ArrayLike) -> Self:
        """Return the posterior given a sample's size and mean."""
        model, noise = self._noise(noise_cov)
        ybar = REAL.vector.check("mean", mean)
        require_size("mean", ybar, model.size, "the prior")
        rows = _equations(COUNT.check("n", n), ybar - model.mean, noise.inverse_factor)
        return model._with(**model._fit(rows)[0])

    def log_evidence(
        self, y: ArrayLike, noise_cov: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y)."""
        _, noise = self._noise(noise_cov)
        data, rows = self._rows(y, noise, by)
        constant, misfit = self._evidence_terms(rows, data.count * self.size)
        return constant - (data.sum(np.broadcast_to(noise.log_det(), data.shape)) + misfit) / 2

    def predictive(self, noise_cov: ArrayLike) -> MultivariateNormal:
        """Return the distribution of a new observation with covariance `noise_cov`."""
        root = triangle(self._spread.factor.mT, self._noise(noise_cov)[1].factor.mT)
        return MultivariateNormal(self.mean, Spread(root.mT))

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(noise_cov)`;
        many draws give a batch.
        """
        return self.update_from_summary(1, value, **design)


def _equations(n: Array, gap: Array, whitener: Array) -> Array:
    return per_matrix(np.sqrt(n)) * stacked([whitener, times(whitener, gap)[..., None]], -1)
