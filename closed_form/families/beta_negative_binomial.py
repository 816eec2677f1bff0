"""Failures before a set number of successes, with a beta prior on the probability of success.

Model
-----
    yᵢ | p ~ NegativeBinomial(rᵢ, p): failures before success number rᵢ
    p ~ Beta(α, β)

The prior counts as α successes and β failures already seen.

Update
------
    α' = α + Σrᵢ
    β' = β + Σyᵢ

Predictive
----------
    y ~ BetaNegativeBinomial(r, α, β)

Evidence
--------
    ∏ C(yᵢ + rᵢ − 1, yᵢ) × B(α + Σrᵢ, β + Σyᵢ) / B(α, β)

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> BetaNegativeBinomialModel(alpha=1, beta=1).update(failures=9, successes=3)["p"]
Beta(alpha=4, beta=10)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, POSITIVE_COUNT
from closed_form.distributions.counts import BetaNegativeBinomial
from closed_form.numerics.integrals import log_binomial_evidence
from closed_form.priors import BetaPrior


class BetaNegativeBinomialModel(BetaPrior):
    """p ~ Beta(alpha, beta), for counts of failures before a known number of successes."""

    _jeffreys_alpha = 0.0

    def update(
        self, failures: ArrayLike, successes: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after runs that met `failures` on their way to `successes`."""
        data = self._read(by, failures=(failures, COUNT), successes=(successes, POSITIVE_COUNT))
        return self.update_from_summary(*map(data.sum, data.columns)).labelled(data.labels)

    def update_from_summary(self, failures: ArrayLike, successes: ArrayLike) -> Self:
        """Return the posterior given total failures and total successes, elementwise."""
        y, r = self._totals(failures=(failures, COUNT), successes=(successes, COUNT))
        return self._with(alpha=self.alpha + r, beta=self.beta + y)

    def log_evidence(
        self, failures: ArrayLike, successes: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(failures)."""
        data = self._read(by, failures=(failures, COUNT), successes=(successes, POSITIVE_COUNT))
        y, r = data.columns
        # C(y + r − 1, y) is the binomial coefficient C(y + r, y) over 1 + y / r.
        ending = data.sum_of(lambda y, r: np.log1p(y / r), y, r)
        return log_binomial_evidence(self.alpha, self.beta, data, r, y + r) - ending

    def predictive(self, successes: ArrayLike) -> BetaNegativeBinomial:
        """Return the distribution of the failures before `successes` more successes."""
        return BetaNegativeBinomial(successes, self.alpha, self.beta)
