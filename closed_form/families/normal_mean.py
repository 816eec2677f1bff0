"""Normal data with known standard deviations and a normal prior on the mean.

Model
-----
    yᵢ | μ ~ Normal(μ, σᵢ²), for known σᵢ
    μ ~ Normal(m, s²)

The prior counts as one observation m with standard deviation s.

Update
------
With W = Σ 1 / σᵢ² and ȳ = Σ(yᵢ / σᵢ²) / W:

    1 / s'² = 1 / s² + W
    m' = (m / s² + Wȳ) / (1 / s² + W)

Predictive
----------
    y ~ Normal(m, s² + σ²)

Evidence
--------
    ∏ (2πσᵢ²)^(−1/2) × (1 + Ws²)^(−1/2) × exp(−½ [Σ(yᵢ − ȳ)² / σᵢ² + (ȳ − m)² / (s² + 1 / W)])

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.5.

Example
-------
>>> NormalMeanModel(mean=0, sd=1).update(y=[1, 2, 3], sigma=1)["mu"]
Normal(mean=1.5, sd=0.5)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose, weighted
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, POSITIVE, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.joint import Joint
from closed_form.distributions.normal import Normal
from closed_form.numerics.stirling import LOG_2PI


class NormalMeanModel(ConjugateModel):
    """mu ~ Normal(mean, sd), for observations with known standard deviation sigma."""

    mean: Array = hyperparameter(REAL)
    sd: Array = hyperparameter(POSITIVE)
    parameters = ("mu",)

    @classmethod
    def reference(cls) -> Self:
        """Return the improper flat prior. One observation makes it proper."""
        return cls._unchecked(mean=0, sd=np.inf)

    flat = jeffreys = reference

    @classmethod
    def from_precision(cls, *, mean: ArrayLike, precision: ArrayLike) -> Self:
        """Return the prior with variance 1 / `precision`."""
        return cls(mean=mean, sd=POSITIVE.check("precision", precision) ** -0.5)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The one observation that this model is worth."""
        return {"y": self.mean, "sigma": self.sd}

    def _joint(self) -> Joint:
        return Joint(mu=Normal(self.mean, self.sd))

    def _statistics(
        self, y: ArrayLike, sigma: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        data = self._read(by, y=(y, REAL), sigma=(sigma, POSITIVE))
        weight = data.sum_of(lambda sigma: sigma**-2, data.columns[1])
        ybar = 0 * weight
        for _ in range(2):  # the second pass recovers what a large offset cost the first
            total = data.sum_of(
                lambda y, sigma, m: (y - m) / sigma**2, *data.columns, data.each(ybar)
            )
            ybar = ybar + total / choose(weight > 0, weight, 1.0)
        return data, weight, ybar

    def update(self, y: ArrayLike, sigma: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`, each with standard deviation `sigma`."""
        data, weight, ybar = self._statistics(y, sigma, by)
        return self._update(weight, ybar).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, mean: ArrayLike, sigma: ArrayLike) -> Self:
        """Return the posterior given the size and mean of a sample with known
        `sigma`, elementwise.
        """
        count, ybar, sd = self._totals(n=(n, COUNT), mean=(mean, REAL), sigma=(sigma, POSITIVE))
        return self._update(count / sd**2, ybar)

    def _update(self, weight: Array, ybar: Array) -> Self:
        with np.errstate(divide="ignore"):
            sd = choose(weight > 0, (self.sd**-2 + weight) ** -0.5, self.sd)
        return self._with(mean=weighted(self.mean, self.sd**-2, ybar, weight), sd=sd)

    def log_evidence(self, y: ArrayLike, sigma: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data, weight, ybar = self._statistics(y, sigma, by)

        def within(y: Array, sigma: Array, centre: Array) -> Array:
            return ((y - centre) / sigma) ** 2 + 2 * np.log(sigma) + LOG_2PI

        gain = weight * self.sd**2
        between = weight / (1 + gain) * (ybar - self.mean) ** 2 + np.log1p(gain)
        return -(data.sum_of(within, *data.columns, data.each(ybar)) + between) / 2

    def predictive(self, sigma: ArrayLike) -> Normal:
        """Return the distribution of a new observation with standard deviation `sigma`."""
        return Normal(self.mean, np.hypot(self.sd, POSITIVE.check("sigma", sigma)))
