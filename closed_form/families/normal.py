"""Normal data with unknown mean and variance, under a normal-inverse-gamma prior.

Model
-----
    yᵢ | μ, σ² ~ Normal(μ, σ²)
    μ | σ² ~ Normal(m, σ² / κ)
    σ² ~ InverseGamma(shape a, scale b)

The prior counts as κ observations with mean m, and 2a with sum of squared deviations 2b.

Update
------
With ȳ the mean of the n observations and S = Σ(yᵢ − ȳ)²:

    κ' = κ + n
    m' = (κm + nȳ) / (κ + n)
    a' = a + n / 2
    b' = b + S / 2 + κn (ȳ − m)² / (2 (κ + n))

Predictive
----------
    y ~ StudentT(df = 2a, loc = m, scale² = b (1 + 1 / κ) / a)

Evidence
--------
    (2π)^(−n / 2) √(κ / κ') × bᵃ Γ(a') / (Γ(a) b'^a')

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., sections 3.2 and 3.3.

Example
-------
>>> posterior = NormalModel(mean=0, kappa=1, shape=2, scale=2).update(y=[1, 2, 3])
>>> posterior
NormalModel(mean=1.5, kappa=4, shape=3.5, scale=4.5)
>>> NormalModel.reference().update(y=[1, 2, 3])["sigma2"]
InverseGamma(shape=1, scale=1)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose, weighted
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.stirling import LOG_2PI
from closed_form.priors import VarianceViews


class NormalModel(VarianceViews):
    """sigma2 ~ InverseGamma(shape, scale) and mu | sigma2 ~ Normal(mean, sigma2 / kappa)."""

    mean: Array = hyperparameter(REAL)
    kappa: Array = hyperparameter(POSITIVE)
    shape: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)
    parameters = ("mu", "sigma2")

    @classmethod
    def reference(cls) -> Self:
        """Return the improper prior p(μ, σ²) ∝ 1 / σ².

        Two different observations make it proper.
        """
        return cls._unchecked(mean=0, kappa=0, shape=-0.5, scale=0)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior for μ and σ² together, ∝ 1 / σ³.

        His rule for each apart gives `reference`.
        """
        return cls._unchecked(mean=0, kappa=0, shape=0, scale=0)

    @classmethod
    def from_precision(
        cls, *, mean: ArrayLike, kappa: ArrayLike, shape: ArrayLike, rate: ArrayLike
    ) -> Self:
        """Return the prior in its normal-gamma form, where 1 / σ² ~ Gamma(shape, rate)."""
        return cls(mean=mean, kappa=kappa, shape=shape, scale=POSITIVE.check("rate", rate))

    @classmethod
    def from_scaled_inverse_chi2(
        cls, *, mean: ArrayLike, kappa: ArrayLike, df: ArrayLike, s2: ArrayLike
    ) -> Self:
        """Return the prior in the form of Gelman et al., where σ² ~ Inv-χ²(df, s2)."""
        shape = POSITIVE.check("df", df) / 2
        return cls(mean=mean, kappa=kappa, shape=shape, scale=shape * POSITIVE.check("s2", s2))

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth: n for the mean, df for the variance."""
        return {"n": self.kappa, "mean": self.mean, "df": self.df, "sum_of_squares": 2 * self.scale}

    def _joint(self) -> Joint:
        return Joint(
            sigma2=InverseGamma(self.shape, self.scale),
            mu=lambda sigma2: Normal(self.mean, np.sqrt(sigma2) / np.sqrt(self.kappa)),
        )

    def _marginal(self, name: str) -> Law:
        if name == "mu":
            return StudentT(self.df, self.mean, np.sqrt(self.s2 / self.kappa))
        return InverseGamma(self.shape, self.scale)

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, y=(y, REAL))
        return self._update(*data.moments(*data.columns)).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, mean: ArrayLike, sd: ArrayLike) -> Self:
        """Return the posterior given a sample's size, mean and sd (divisor n − 1), elementwise."""
        count, ybar, s = self._totals(n=(n, COUNT), mean=(mean, REAL), sd=(sd, NON_NEGATIVE))
        return self._update(count, ybar, np.maximum(count - 1, 0) * s**2)

    def _update(self, n: Array, ybar: Array, squares: Array) -> Self:
        kappa = self.kappa + n
        weight = n / choose(kappa > 0, kappa, 1.0)
        return self._with(
            mean=weighted(self.mean, self.kappa, ybar, n),
            kappa=kappa,
            shape=self.shape + n / 2,
            scale=self.scale + (squares + self.kappa * weight * (ybar - self.mean) ** 2) / 2,
        )

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, REAL))
        n, ybar, squares = data.moments(*data.columns)
        misfit = squares + self.kappa * n / (self.kappa + n) * (ybar - self.mean) ** 2
        constant = -(n * LOG_2PI + np.log1p(n / self.kappa)) / 2
        return constant + log_gamma_ratio(self.shape, self.scale, n / 2, misfit / 2)

    def predictive(self) -> ScalarLaw:
        """Return the distribution of a new observation."""
        return StudentT(self.df, self.mean, np.sqrt(self.s2 * (1 + 1 / self.kappa)))
