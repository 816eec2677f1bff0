"""Binomial counts with a beta prior on the probability of success.

Model
-----
    yᵢ | p ~ Binomial(nᵢ, p)
    p ~ Beta(α, β)

The prior counts as α successes and β failures already seen.

Update
------
    α' = α + Σyᵢ
    β' = β + Σ(nᵢ − yᵢ)

Predictive
----------
    y ~ BetaBinomial(n, α, β)

Evidence
--------
    ∏ C(nᵢ, yᵢ) × B(α + Σyᵢ, β + Σ(nᵢ − yᵢ)) / B(α, β)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.4.

Example
-------
>>> posterior = BetaBinomialModel(alpha=1, beta=1).update(successes=3, trials=10)
>>> posterior["p"]
Beta(alpha=4, beta=8)
>>> print(f"{posterior.predictive(trials=10).pmf(0):.4f}")
0.0551
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT
from closed_form.core.observations import Observations
from closed_form.distributions.counts import BetaBinomial
from closed_form.numerics.integrals import log_binomial_evidence
from closed_form.priors import BetaPrior, require_within


class BetaBinomialModel(BetaPrior):
    """p ~ Beta(alpha, beta), for counts of successes in known numbers of trials."""

    def _data(self, successes: ArrayLike, trials: ArrayLike, by: ArrayLike | None) -> Observations:
        data = self._read(by, successes=(successes, COUNT), trials=(trials, COUNT))
        y, n = data.columns
        require_within(y, n)
        return data

    def update(
        self, successes: ArrayLike, trials: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after `successes` out of `trials` in each observation."""
        data = self._data(successes, trials, by)
        y, n = data.columns
        return self.update_from_summary(data.sum(y), data.sum(n)).labelled(data.labels)

    def update_from_summary(self, successes: ArrayLike, trials: ArrayLike) -> Self:
        """Return the posterior given total successes and total trials, elementwise."""
        y, n = self._totals(successes=(successes, COUNT), trials=(trials, COUNT))
        require_within(y, n)
        return self._with(alpha=self.alpha + y, beta=self.beta + (n - y))

    def log_evidence(
        self, successes: ArrayLike, trials: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(successes), binomial coefficients included."""
        data = self._data(successes, trials, by)
        return log_binomial_evidence(self.alpha, self.beta, data, *data.columns)

    def predictive(self, trials: ArrayLike) -> BetaBinomial:
        """Return the distribution of the successes in `trials` new trials."""
        return BetaBinomial(trials, self.alpha, self.beta)
