"""Gamma data with a known shape and a gamma prior on the rate.

Model
-----
    yᵢ | λ ~ Gamma(shape kᵢ, rate λ), for known kᵢ
    λ ~ Gamma(shape a, rate b)

The prior counts as observations whose shapes sum to a and whose values sum to b.

Update
------
    a' = a + Σkᵢ
    b' = b + Σyᵢ

Predictive
----------
    y ~ BetaPrime(k, a, scale b)

Evidence
--------
    ∏ (yᵢ^(kᵢ − 1) / Γ(kᵢ)) × bᵃ Γ(a + Σkᵢ) / (Γ(a) (b + Σyᵢ)^(a + Σkᵢ))

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> GammaGammaModel(shape=1, rate=1).update(y=[2, 5], known_shape=3)["lam"]
Gamma(shape=7, rate=8)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import NON_NEGATIVE, POSITIVE
from closed_form.distributions.positive import BetaPrime
from closed_form.numerics.integrals import log_gamma_gamma
from closed_form.priors import GammaPrior


class GammaGammaModel(GammaPrior):
    """lam ~ Gamma(shape, rate), for gamma data of known shape and rate lam."""

    parameters = ("lam",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The totals of shapes and of values that this model is worth."""
        return {"total_shape": self.shape, "total": self.rate}

    def update(self, y: ArrayLike, known_shape: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, known_shape=(known_shape, POSITIVE), y=(y, POSITIVE))
        return self.update_from_summary(*map(data.sum, data.columns)).labelled(data.labels)

    def update_from_summary(self, total_shape: ArrayLike, total: ArrayLike) -> Self:
        """Return the posterior given n × known_shape and Σy, elementwise."""
        k, y = self._totals(total_shape=(total_shape, NON_NEGATIVE), total=(total, NON_NEGATIVE))
        return self._with(shape=self.shape + k, rate=self.rate + y)

    def log_evidence(
        self, y: ArrayLike, known_shape: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y)."""
        data = self._read(by, known_shape=(known_shape, POSITIVE), y=(y, POSITIVE))
        k, values = data.columns
        return log_gamma_gamma(self.shape, self.rate, data, k, values) - data.sum_of(np.log, values)

    def predictive(self, known_shape: ArrayLike) -> BetaPrime:
        """Return the distribution of a new observation."""
        return BetaPrime(POSITIVE.check("known_shape", known_shape), self.shape, self.rate)
