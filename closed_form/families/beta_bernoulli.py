"""Binary outcomes with a beta prior on the probability of success.

Model
-----
    yᵢ | p ~ Bernoulli(p)
    p ~ Beta(α, β)

The prior counts as α successes and β failures already seen.

Update
------
    α' = α + Σyᵢ
    β' = β + Σ(1 − yᵢ)

Predictive
----------
    y ~ Bernoulli(α / (α + β))

Evidence
--------
    B(α + Σyᵢ, β + Σ(1 − yᵢ)) / B(α, β)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.1.

Example
-------
>>> BetaBernoulliModel(alpha=2, beta=1).update(outcomes=[True])["p"]
Beta(alpha=3, beta=1)
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import BINARY, COUNT
from closed_form.distributions.counts import BetaBinomial
from closed_form.numerics.integrals import log_beta_ratio
from closed_form.priors import BetaPrior, require_within


class BetaBernoulliModel(BetaPrior):
    """p ~ Beta(alpha, beta), for outcomes that are 0 or 1."""

    def update(self, outcomes: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after `outcomes`."""
        data = self._read(by, outcomes=(outcomes, BINARY))
        return self.update_from_summary(data.sum(*data.columns), data.count).labelled(data.labels)

    def update_from_summary(self, successes: ArrayLike, trials: ArrayLike) -> Self:
        """Return the posterior given the number of ones and of outcomes, elementwise."""
        ones, n = self._totals(successes=(successes, COUNT), trials=(trials, COUNT))
        require_within(ones, n)
        return self._with(alpha=self.alpha + ones, beta=self.beta + (n - ones))

    def log_evidence(self, outcomes: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(outcomes), in the order given."""
        data = self._read(by, outcomes=(outcomes, BINARY))
        ones = data.sum(*data.columns)
        return log_beta_ratio(self.alpha, self.beta, ones, data.count - ones)

    def predictive(self) -> BetaBinomial:
        """Return the distribution of the next outcome."""
        return BetaBinomial(1, self.alpha, self.beta)
