"""Poisson counts with a gamma prior on the rate.

Model
-----
    yᵢ | λ ~ Poisson(λ tᵢ), for exposures tᵢ
    λ ~ Gamma(shape a, rate b)

The prior counts as a events already seen in an exposure of b.

Update
------
    a' = a + Σyᵢ
    b' = b + Σtᵢ

Predictive
----------
    y ~ NegativeBinomial(n = a, p = b / (b + t))

Evidence
--------
    ∏ (tᵢ^yᵢ / yᵢ!) × bᵃ Γ(a + Σyᵢ) / (Γ(a) (b + Σtᵢ)^(a + Σyᵢ))

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.6.

Example
-------
>>> posterior = GammaPoissonModel(shape=2, rate=2).update(counts=[3, 4, 1])
>>> posterior["lam"]
Gamma(shape=10, rate=5)
>>> print(f"{posterior.predictive().sf(0):.2f}")
0.84
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, NON_NEGATIVE
from closed_form.core.observations import Observations
from closed_form.distributions.counts import NegativeBinomial
from closed_form.numerics.integrals import log_allocation, log_gamma_poisson
from closed_form.priors import GammaPrior, require_exposure


class GammaPoissonModel(GammaPrior):
    """lam ~ Gamma(shape, rate), for counts of events over known exposures."""

    parameters = ("lam",)
    _jeffreys_shape = 0.5

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The events and exposure that this model is worth."""
        return {"counts": self.shape, "exposure": self.rate}

    def _data(self, counts: ArrayLike, exposure: ArrayLike, by: ArrayLike | None) -> Observations:
        data = self._read(by, counts=(counts, COUNT), exposure=(exposure, NON_NEGATIVE))
        require_exposure(*data.columns)
        return data

    def update(
        self, counts: ArrayLike, exposure: ArrayLike = 1.0, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after `counts`, each over its `exposure`."""
        data = self._data(counts, exposure, by)
        y, t = data.columns
        return self.update_from_summary(data.sum(y), data.sum(t)).labelled(data.labels)

    def update_from_summary(self, counts: ArrayLike, exposure: ArrayLike) -> Self:
        """Return the posterior given the total count and total exposure, elementwise."""
        y, t = self._totals(counts=(counts, COUNT), exposure=(exposure, NON_NEGATIVE))
        require_exposure(y, t)
        return self._with(shape=self.shape + y, rate=self.rate + t)

    def log_evidence(
        self, counts: ArrayLike, exposure: ArrayLike = 1.0, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(counts)."""
        data = self._data(counts, exposure, by)
        y, t = data.columns
        pooled = log_gamma_poisson(self.shape, self.rate, data.sum(y), data.sum(t))
        return pooled + log_allocation(data, y, t)

    def predictive(self, exposure: ArrayLike = 1.0) -> NegativeBinomial:
        """Return the distribution of the count over a new `exposure`."""
        return NegativeBinomial(self.shape, self.rate, exposure)
