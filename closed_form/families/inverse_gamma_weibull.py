"""Weibull times with a known shape, some perhaps right-censored, and an inverse gamma prior.

Model
-----
    tᵢ | θ ~ Weibull(shape k, scale θ^(1 / k)), so that P(t > x) = exp(−xᵏ / θ)
    θ ~ InverseGamma(shape a, scale b)

The prior counts as a events already seen among times whose k-th powers sum to b.

Update
------
With d the number of times that are not censored:

    a' = a + d
    b' = b + Σtᵢᵏ

Predictive
----------
    t ~ Burr(a, b, k), for which P(t > x) = (1 + xᵏ / b)^(−a)

Evidence
--------
    ∏ k tᵢ^(k − 1) × bᵃ Γ(a + d) / (Γ(a) (b + Σtᵢᵏ)^(a + d)), the product over the d events

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> InverseGammaWeibullModel(shape=2, scale=1).update(times=[1, 3], known_shape=2)["theta"]
InverseGamma(shape=4, scale=11)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import BINARY, COUNT, NON_NEGATIVE, POSITIVE
from closed_form.core.observations import Observations
from closed_form.distributions.gamma import InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.positive import Burr
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.priors import ScalePrior


class InverseGammaWeibullModel(ScalePrior):
    """theta ~ InverseGamma(shape, scale), where theta is the Weibull scale to the known shape."""

    parameters = ("theta",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The events and the total of times to the known shape that this model is worth."""
        return {"events": self.shape, "total_power": self.scale}

    def _joint(self) -> Joint:
        return Joint(theta=InverseGamma(self.shape, self.scale))

    def _statistics(
        self, times: ArrayLike, k: ArrayLike, censored: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        data = self._read(
            by, times=(times, POSITIVE), known_shape=(k, POSITIVE), censored=(censored, BINARY)
        )
        total = NON_NEGATIVE.check(
            "the sum of times ** known_shape", data.sum_of(np.power, *data.columns[:2])
        )
        return data, data.count - data.sum(data.columns[2]), total

    def update(
        self,
        times: ArrayLike,
        known_shape: ArrayLike,
        censored: ArrayLike = False,
        *,
        by: ArrayLike | None = None,
    ) -> Self:
        """Return the posterior after `times`.

        `censored` is true where the event had not yet come.
        """
        data, events, total = self._statistics(times, known_shape, censored, by)
        return self.update_from_summary(events, total).labelled(data.labels)

    def update_from_summary(self, events: ArrayLike, total_power: ArrayLike) -> Self:
        """Return the posterior given the events seen and Σ times ** known_shape, elementwise."""
        d, total = self._totals(events=(events, COUNT), total_power=(total_power, NON_NEGATIVE))
        return self._with(shape=self.shape + d, scale=self.scale + total)

    def log_evidence(
        self,
        times: ArrayLike,
        known_shape: ArrayLike,
        censored: ArrayLike = False,
        *,
        by: ArrayLike | None = None,
    ) -> Array:
        """Return log p(times): a density in the event times and a probability
        for the censored ones.
        """
        data, events, total = self._statistics(times, known_shape, censored, by)

        def log_slope(t: Array, k: Array, censored: Array) -> Array:
            return (1 - censored) * (np.log(k) + (k - 1) * np.log(t))

        slopes = data.sum_of(log_slope, *data.columns)
        return slopes + log_gamma_ratio(self.shape, self.scale, events, total)

    def predictive(self, known_shape: ArrayLike) -> Burr:
        """Return the distribution of a new time."""
        return Burr(self.shape, self.scale, POSITIVE.check("known_shape", known_shape))
