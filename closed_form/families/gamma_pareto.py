"""Pareto data with a known minimum and a gamma prior on the tail index.

Model
-----
    yᵢ | α ~ Pareto(shape α, scale mᵢ), for known minima mᵢ
    α ~ Gamma(shape a, rate b)

The prior counts as a observations whose values of log(y / m) sum to b.

Update
------
    a' = a + n
    b' = b + Σ log(yᵢ / mᵢ)

Predictive
----------
    log(y / m) ~ Lomax(shape a, scale b)

The mean of y is infinite, so use its median.

Evidence
--------
    ∏ (1 / yᵢ) × bᵃ Γ(a + n) / (Γ(a) (b + Σ log(yᵢ / mᵢ))^(a + n))

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> GammaParetoModel(shape=2, rate=1).update(y=[10, 20], minimum=10)["alpha"]
Gamma(shape=4, rate=1.693147181)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, require
from closed_form.core.observations import Observations
from closed_form.distributions.transformed import LogLomax
from closed_form.numerics.integrals import log_gamma_ratio
from closed_form.numerics.stirling import log_growth
from closed_form.priors import GammaPrior


class GammaParetoModel(GammaPrior):
    """alpha ~ Gamma(shape, rate), for Pareto data with tail index alpha above a known minimum."""

    parameters = ("alpha",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth."""
        return {"n": self.shape, "total_log_ratio": self.rate}

    def _statistics(
        self, y: ArrayLike, minimum: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array]:
        data = self._read(by, y=(y, POSITIVE), minimum=(minimum, POSITIVE))
        values, least = data.columns
        require(values >= least, "y", values, "at least minimum", minimum=least)
        return data, data.sum_of(log_growth, values, least)

    def update(self, y: ArrayLike, minimum: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data, total = self._statistics(y, minimum, by)
        return self.update_from_summary(data.count, total).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, total_log_ratio: ArrayLike) -> Self:
        """Return the posterior given n and Σ log(y / minimum), elementwise."""
        count, total = self._totals(n=(n, COUNT), total_log_ratio=(total_log_ratio, NON_NEGATIVE))
        return self._with(shape=self.shape + count, rate=self.rate + total)

    def log_evidence(
        self, y: ArrayLike, minimum: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y)."""
        data, total = self._statistics(y, minimum, by)
        of_logs = log_gamma_ratio(self.shape, self.rate, data.count, total)
        return of_logs - data.sum_of(np.log, data.columns[0])

    def predictive(self, minimum: ArrayLike) -> LogLomax:
        """Return the distribution of a new observation."""
        return LogLomax(self.shape, self.rate, minimum)
