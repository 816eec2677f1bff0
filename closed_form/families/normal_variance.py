"""Normal data with a known mean and an inverse gamma prior on the variance.

Model
-----
    yᵢ | σ² ~ Normal(μᵢ, σ²), for known μᵢ
    σ² ~ InverseGamma(shape a, scale b)

The prior counts as 2a observations with sum of squared deviations 2b.

Update
------
    a' = a + n / 2
    b' = b + Σ(yᵢ − μᵢ)² / 2

Predictive
----------
    y ~ StudentT(df = 2a, loc = μ, scale² = b / a)

Evidence
--------
    (2π)^(−n / 2) × bᵃ Γ(a') / (Γ(a) b'^a')

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.6.

Example
-------
>>> NormalVarianceModel(shape=2, scale=2).update(y=[1, -3], mu=0)["sigma2"]
InverseGamma(shape=3, scale=7)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.normal import StudentT
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.stirling import LOG_2PI
from closed_form.priors import VarianceViews


class NormalVarianceModel(VarianceViews):
    """sigma2 ~ InverseGamma(shape, scale), for observations with known mean mu."""

    shape: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)
    parameters = ("sigma2",)

    @classmethod
    def reference(cls) -> Self:
        """Return the improper prior p(σ²) ∝ 1 / σ².

        One observation off its mean makes it proper.
        """
        return cls._unchecked(shape=0, scale=0)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return Jeffreys' prior, which with one parameter is the reference prior."""
        return cls.reference()

    @classmethod
    def from_precision(cls, *, shape: ArrayLike, rate: ArrayLike) -> Self:
        """Return the prior under which 1 / σ² ~ Gamma(shape, rate)."""
        return cls(shape=shape, scale=POSITIVE.check("rate", rate))

    @classmethod
    def from_scaled_inverse_chi2(cls, *, df: ArrayLike, s2: ArrayLike) -> Self:
        """Return the prior under which σ² ~ Inv-χ²(df, s2)."""
        half = POSITIVE.check("df", df) / 2
        return cls(shape=half, scale=half * POSITIVE.check("s2", s2))

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth."""
        return {"n": self.df, "sum_of_squares": 2 * self.scale}

    def _joint(self) -> Joint:
        return Joint(sigma2=InverseGamma(self.shape, self.scale))

    def _statistics(
        self, y: ArrayLike, mu: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array]:
        data = self._read(by, y=(y, REAL), mu=(mu, REAL))
        return data, data.sum_of(lambda y, mu: (y - mu) ** 2, *data.columns)

    def update(self, y: ArrayLike, mu: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y` with known mean `mu`."""
        data, squares = self._statistics(y, mu, by)
        return self.update_from_summary(data.count, squares).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, sum_of_squares: ArrayLike) -> Self:
        """Return the posterior given n and Σ(y − μ)², elementwise."""
        count, squares = self._totals(n=(n, COUNT), sum_of_squares=(sum_of_squares, NON_NEGATIVE))
        return self._with(shape=self.shape + count / 2, scale=self.scale + squares / 2)

    def log_evidence(self, y: ArrayLike, mu: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data, squares = self._statistics(y, mu, by)
        half = data.count / 2
        return log_gamma_ratio(self.shape, self.scale, half, squares / 2) - half * LOG_2PI

    def predictive(self, mu: ArrayLike) -> StudentT:
        """Return the distribution of a new observation with mean `mu`."""
        return StudentT(self.df, REAL.check("mu", mu), np.sqrt(self.s2))
