"""Exponential times, some perhaps right-censored, with a gamma prior on the rate.

Model
-----
    tᵢ | λ ~ Exponential(λ); a censored time is known only to exceed tᵢ
    λ ~ Gamma(shape a, rate b)

The prior counts as a events already seen in a total time of b.

Update
------
With d the number of times that are not censored:

    a' = a + d
    b' = b + Σtᵢ

Predictive
----------
    t ~ Lomax(shape a, scale b)

Evidence
--------
    bᵃ Γ(a + d) / (Γ(a) (b + Σtᵢ)^(a + d))

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.6.

Example
-------
>>> prior = GammaExponentialModel(shape=1, rate=1)
>>> prior.update(times=[10, 30, 60], censored=[False, False, True])["lam"]
Gamma(shape=3, rate=101)
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import BINARY, COUNT, NON_NEGATIVE
from closed_form.core.observations import Observations
from closed_form.distributions.positive import Lomax
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.priors import GammaPrior


class GammaExponentialModel(GammaPrior):
    """lam ~ Gamma(shape, rate), for waiting times."""

    parameters = ("lam",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The events and time at risk that this model is worth."""
        return {"events": self.shape, "total_time": self.rate}

    def _statistics(
        self, times: ArrayLike, censored: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        data = self._read(by, times=(times, NON_NEGATIVE), censored=(censored, BINARY))
        total, unfinished = map(data.sum, data.columns)
        return data, data.count - unfinished, total

    def update(
        self, times: ArrayLike, censored: ArrayLike = False, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after `times`.

        `censored` is true where the event had not yet come.
        """
        data, events, total = self._statistics(times, censored, by)
        return self.update_from_summary(events, total).labelled(data.labels)

    def update_from_summary(self, events: ArrayLike, total_time: ArrayLike) -> Self:
        """Return the posterior given the events seen and the time at risk, elementwise."""
        d, total = self._totals(events=(events, COUNT), total_time=(total_time, NON_NEGATIVE))
        return self._with(shape=self.shape + d, rate=self.rate + total)

    def log_evidence(
        self, times: ArrayLike, censored: ArrayLike = False, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(times): a density in the event times and a probability
        for the censored ones.
        """
        _, events, total = self._statistics(times, censored, by)
        return log_gamma_ratio(self.shape, self.rate, events, total)

    def predictive(self) -> Lomax:
        """Return the distribution of a new time."""
        return Lomax(self.shape, self.rate)
