"""Failures before a first success, with a beta prior on the probability of success.

Model
-----
    yᵢ | p ~ Geometric(p), on 0, 1, 2, ...
    p ~ Beta(α, β)

The prior counts as α runs already seen, with β failures among them.

Update
------
    α' = α + n
    β' = β + Σyᵢ

Predictive
----------
    y ~ BetaNegativeBinomial(1, α, β)

Evidence
--------
    B(α + n, β + Σyᵢ) / B(α, β)

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> BetaGeometricModel(alpha=1, beta=1).update(failures=[4, 0, 2])["p"]
Beta(alpha=4, beta=7)
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT
from closed_form.distributions.counts import BetaNegativeBinomial
from closed_form.numerics.integrals import log_beta_ratio
from closed_form.priors import BetaPrior


class BetaGeometricModel(BetaPrior):
    """p ~ Beta(alpha, beta), for counts of failures before a success."""

    _jeffreys_alpha = 0.0

    def update(self, failures: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after runs with these numbers of `failures`."""
        data = self._read(by, failures=(failures, COUNT))
        return self.update_from_summary(data.count, data.sum(*data.columns)).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, failures: ArrayLike) -> Self:
        """Return the posterior given the number of runs and their total failures, elementwise."""
        runs, total = self._totals(n=(n, COUNT), failures=(failures, COUNT))
        return self._with(alpha=self.alpha + runs, beta=self.beta + total)

    def log_evidence(self, failures: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(failures)."""
        data = self._read(by, failures=(failures, COUNT))
        return log_beta_ratio(self.alpha, self.beta, data.count, data.sum(*data.columns))

    def predictive(self) -> BetaNegativeBinomial:
        """Return the distribution of the failures before the next success."""
        return BetaNegativeBinomial(1, self.alpha, self.beta)
