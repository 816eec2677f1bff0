"""Linear regression with unknown noise variance, under a normal-inverse-gamma prior.

Model
-----
    y | β, σ² ~ MultivariateNormal(Xβ, σ² I), with n rows and p columns in X
    β | σ² ~ MultivariateNormal(m, σ² V)
    σ² ~ InverseGamma(shape a, scale b)

The prior counts as rows X₀ with X₀ᵀX₀ = V⁻¹ and responses X₀m, and 2a residuals whose squares
sum to 2b. X holds a column of ones if the model has an intercept.

Update
------
    V' = (V⁻¹ + XᵀX)⁻¹
    m' = V' (V⁻¹ m + Xᵀy)
    a' = a + n / 2
    b' = b + (‖y − Xm'‖² + (m' − m)ᵀ V⁻¹ (m' − m)) / 2

Predictive
----------
    y ~ MultivariateT(df = 2a, loc = Xm, scale = (b / a) (I + X V Xᵀ))

Evidence
--------
    (2π)^(−n / 2) √(det V' / det V) × bᵃ Γ(a') / (Γ(a) b'^a')

Source
------
O'Hagan and Forster, Kendall's Advanced Theory of Statistics, vol. 2B, 2nd ed., chapter 11. The
g-prior: Zellner 1986, "On assessing prior distributions and Bayesian regression analysis with
g-prior distributions".

Example
-------
>>> X, y = [[1, 0], [1, 1], [1, 2], [1, 3]], [1, 3, 2, 5]
>>> posterior = LinearRegressionModel.reference().update(X, y)
>>> posterior["beta"]
MultivariateT(df=2, loc=[1.1, 1.1], scale=[[0.945, -0.405], [-0.405, 0.27]])
>>> posterior.predictive([1, 4])
StudentT(df=2, loc=5.5, scale=1.837117307)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, every
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.normal import StudentT
from closed_form.multivariate.gaussian import GaussianModel
from closed_form.multivariate.reading import new_rows
from closed_form.multivariate.regression import RegressionModel
from closed_form.multivariate.sample import cross_product_rows, residuals
from closed_form.multivariate.zellner import zellner_root
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.matrices import require_size
from closed_form.priors import VarianceViews


class LinearRegressionModel(GaussianModel, RegressionModel, VarianceViews):
    """sigma2 ~ InverseGamma(shape, scale); beta | sigma2 ~ MultivariateNormal(mean, sigma2 cov)."""

    shape: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)
    parameters = ("beta", "sigma2")

    @classmethod
    def reference(cls, size: int = 0) -> Self:
        """Return the improper prior p(β, σ²) ∝ 1 / σ². The first data fix its `size` p."""
        return cls._flat(size, shape=-size / 2, scale=0)

    @classmethod
    def g_prior(
        cls,
        X: ArrayLike,
        g: ArrayLike,
        *,
        mean: ArrayLike = 0,
        shape: ArrayLike = 0,
        scale: ArrayLike = 0,
        flat_intercept: bool = False,
    ) -> Self:
        """Return Zellner's prior, V = g (XᵀX)⁻¹. A `shape` and `scale` of 0 give p(σ²) ∝ 1 / σ².

        With `flat_intercept`, X's constant column has a flat prior and the others are centred.
        """
        root = zellner_root(X, g, flat_intercept)
        centre = REAL.check("mean", mean)
        centre = centre.copy() if centre.ndim else np.full(root.shape[-1], centre)
        require_size("mean", centre, root.shape[-1], "X")
        return cls._unchecked(
            mean=centre,
            shape=NON_NEGATIVE.check("shape", shape) - flat_intercept / 2,
            scale=NON_NEGATIVE.check("scale", scale).copy(),
            **cls._precision(root),
        )

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The rows that this model is worth for β, and the residuals for σ²."""
        return {
            "X": self._root.copy(),
            "y": np.matvec(self._root, self.mean),
            "df": 2 * self.shape,
            "sum_of_squares": 2 * self.scale,
        }

    def _joint(self) -> Joint:
        return Joint(
            sigma2=InverseGamma(self.shape, self.scale),
            beta=lambda sigma2: MultivariateNormal(self.mean, self._spread.scaled(np.sqrt(sigma2))),
        )

    def _marginal(self, name: str) -> Law:
        if name == "beta":
            return MultivariateT(2 * self.shape, self.mean, self._spread.scaled(self._sd))
        return InverseGamma(self.shape, self.scale)

    @property
    def _sd(self) -> Array:
        return np.sqrt(self.scale / self.shape)

    def update(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after responses `y` at the rows of `X`."""
        data, sample = self._sample(X, y, by)
        if every(data.count == 0) and not self.size:
            return self
        model = self._sized(sample.anchor.shape[-1] - 1)
        return model._update(data.count, sample.residual_rows(model.mean)).labelled(data.labels)

    def update_from_summary(
        self, n: ArrayLike, xtx: ArrayLike, xty: ArrayLike, yty: ArrayLike
    ) -> Self:
        """Return the posterior given the number of rows, XᵀX, Xᵀy and yᵀy."""
        rows = cross_product_rows(xtx, xty, yty)
        model = self._sized(rows.shape[-1] - 1)
        require_size("xtx", np.asarray(xtx), model.size, "the prior")
        return model._update(COUNT.check("n", n), residuals(rows, model.mean))

    def _sized(self, size: int) -> Self:
        """Return this model or, if it is a flat prior that has yet to see data,
        the same of that size.
        """
        return (
            self if self.size else self._flat(size, shape=self.shape - size / 2, scale=self.scale)
        )

    def _update(self, n: Array, rows: Array) -> Self:
        state, misfit = self._fit(rows)
        return self._with(**state, shape=self.shape + n / 2, scale=self.scale + misfit / 2)

    def log_evidence(self, X: ArrayLike, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y | X)."""
        data, sample = self._sample(X, y, by)
        constant, misfit = self._evidence_terms(sample.residual_rows(self.mean), data.count)
        return constant + log_gamma_ratio(self.shape, self.scale, data.count / 2, misfit / 2)

    def predictive(self, X: ArrayLike) -> StudentT | MultivariateT:
        """Return the distribution of the response at one flat row, or the joint distribution of
        those at a matrix's rows.

        The responses share β and σ², so they are dependent; `marginals()` gives each one's
        distribution.
        """
        rows, single = new_rows(X, self.size)
        loc, spread = self._responses(rows)
        if single:
            return StudentT(2 * self.shape, loc[..., 0], self._sd * spread.sds()[..., 0])
        return MultivariateT(2 * self.shape, loc, spread.scaled(self._sd))
