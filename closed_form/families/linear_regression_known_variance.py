"""Linear regression with known noise variance, under a normal prior on the coefficients.

Model
-----
    yᵢ | β ~ Normal(xᵢᵀβ, σᵢ²), where xᵢ is a row of X
    β ~ MultivariateNormal(m, V)

The prior counts as rows X₀ with X₀ᵀX₀ = V⁻¹, responses X₀m and unit noise.

Update
------
With W = diag(1 / σᵢ²):

    V' = (V⁻¹ + XᵀWX)⁻¹
    m' = V' (V⁻¹ m + XᵀWy)

Predictive
----------
    y ~ MultivariateNormal(Xm, W⁻¹ + X V Xᵀ)

Evidence
--------
With Q = (y − Xm')ᵀ W (y − Xm') + (m' − m)ᵀ V⁻¹ (m' − m):

    ∏ᵢ (2π σᵢ²)^(−1 / 2) × √(det V' / det V) × exp(−Q / 2)

Source
------
Bishop, Pattern Recognition and Machine Learning, sections 3.3 and 3.5.1.

Example
-------
>>> prior = LinearRegressionKnownVarianceModel(mean=[0], cov=[[1]])
>>> prior.update(X=[[2], [2], [2]], y=[2, 4, 10], sigma=2)["beta"]
MultivariateNormal(mean=[2], cov=[[0.25]])
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, common_shape, every
from closed_form.constraints import POSITIVE
from closed_form.distributions.joint import Joint
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import Normal
from closed_form.multivariate.gaussian import GaussianModel
from closed_form.multivariate.reading import new_rows
from closed_form.multivariate.regression import RegressionModel
from closed_form.multivariate.sample import cross_product_rows, residuals
from closed_form.numerics.matrices import per_matrix, require_size


class LinearRegressionKnownVarianceModel(GaussianModel, RegressionModel):
    """beta ~ MultivariateNormal(mean, cov), for responses with known noise sd."""

    parameters = ("beta",)

    @classmethod
    def reference(cls, size: int = 0) -> Self:
        """Return the improper flat prior. The first data fix its `size`."""
        return cls._flat(size)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The rows that this model is worth."""
        return {"X": self._root.copy(), "y": np.matvec(self._root, self.mean), "sigma": 1.0}

    def _joint(self) -> Joint:
        return Joint(beta=MultivariateNormal(self.mean, self._spread))

    def update(
        self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after responses `y` at the rows of `X`;
        `sigma` is one sd, or one a row.
        """
        data, sample = self._sample(X, y, by, sigma=(sigma, POSITIVE))
        if every(data.count == 0) and not self.size:
            return self
        model = self if self.size else self.reference(sample.anchor.shape[-1] - 1)
        return model._with(**model._fit(sample.residual_rows(model.mean))[0]).labelled(data.labels)

    def update_from_summary(self, xtx: ArrayLike, xty: ArrayLike, sigma: ArrayLike) -> Self:
        """Return the posterior given XᵀX and Xᵀy of rows that share one noise sd."""
        rows = cross_product_rows(xtx, xty) / per_matrix(POSITIVE.check("sigma", sigma))
        model = self if self.size else self.reference(rows.shape[-1] - 1)
        require_size("xtx", np.asarray(xtx), model.size, "the prior")
        return model._with(**model._fit(residuals(rows, model.mean))[0])

    def log_evidence(
        self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y | X)."""
        data, sample = self._sample(X, y, by, sigma=(sigma, POSITIVE))
        constant, misfit = self._evidence_terms(sample.residual_rows(self.mean), data.count)
        return constant - data.sum(np.log(data.columns[-1])) - misfit / 2

    def predictive(self, X: ArrayLike, sigma: ArrayLike) -> Normal | MultivariateNormal:
        """Return the distribution of the response at one flat row, or the joint distribution of
        those at a matrix's rows.

        The responses share β, so they are dependent; `marginals()` gives each one's distribution.
        """
        (rows, single), noise = new_rows(X, self.size), POSITIVE.check("sigma", sigma)
        if single:
            loc, spread = self._responses(rows, noise[..., None])
            return Normal(loc[..., 0], spread.sds()[..., 0])
        common_shape({"X": rows.shape[:-1], "sigma": noise.shape})
        return MultivariateNormal(*self._responses(rows, noise))
