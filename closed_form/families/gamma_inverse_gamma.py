"""Inverse gamma data with a known shape and a gamma prior on the scale.

Model
-----
    yᵢ | θ ~ InverseGamma(shape kᵢ, scale θ), for known kᵢ
    θ ~ Gamma(shape a, rate b)

The prior counts as observations whose shapes sum to a and whose reciprocals sum to b.

Update
------
    a' = a + Σkᵢ
    b' = b + Σ 1 / yᵢ

Predictive
----------
    y ~ BetaPrime(a, k, scale 1 / b)

Evidence
--------
    ∏ (yᵢ^(−kᵢ − 1) / Γ(kᵢ)) × bᵃ Γ(a + Σkᵢ) / (Γ(a) (b + Σ 1 / yᵢ)^(a + Σkᵢ))

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> GammaInverseGammaModel(shape=1, rate=1).update(y=[2, 4], known_shape=3)["theta"]
Gamma(shape=7, rate=1.75)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import NON_NEGATIVE, POSITIVE
from closed_form.distributions.positive import BetaPrime
from closed_form.numerics.integrals import log_gamma_gamma
from closed_form.priors import GammaPrior


class GammaInverseGammaModel(GammaPrior):
    """theta ~ Gamma(shape, rate), for inverse gamma data of known shape and scale theta."""

    parameters = ("theta",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The totals of shapes and of reciprocals that this model is worth."""
        return {"total_shape": self.shape, "total_reciprocal": self.rate}

    def update(self, y: ArrayLike, known_shape: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, y=(y, POSITIVE), known_shape=(known_shape, POSITIVE))
        values, k = data.columns
        return self.update_from_summary(data.sum(k), data.sum(1 / values)).labelled(data.labels)

    def update_from_summary(self, total_shape: ArrayLike, total_reciprocal: ArrayLike) -> Self:
        """Return the posterior given n × known_shape and Σ 1 / y, elementwise."""
        k, total = self._totals(
            total_shape=(total_shape, NON_NEGATIVE),
            total_reciprocal=(total_reciprocal, NON_NEGATIVE),
        )
        return self._with(shape=self.shape + k, rate=self.rate + total)

    def log_evidence(
        self, y: ArrayLike, known_shape: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, POSITIVE), known_shape=(known_shape, POSITIVE))
        values, k = data.columns
        of_logs = log_gamma_gamma(self.shape, self.rate, data, k, 1 / values)
        return of_logs - data.sum_of(np.log, values)

    def predictive(self, known_shape: ArrayLike) -> BetaPrime:
        """Return the distribution of a new observation."""
        return BetaPrime(self.shape, POSITIVE.check("known_shape", known_shape), 1 / self.rate)
