"""Multinomial counts with a Dirichlet prior on the probabilities.

Model
-----
    yᵢ | p ~ Multinomial(nᵢ, p), over K categories
    p ~ Dirichlet(α)

The prior counts as αₖ observations already seen in category k.

Update
------
    α' = α + Σyᵢ

Predictive
----------
    y ~ DirichletMultinomial(n, α)

Evidence
--------
    ∏ᵢ (nᵢ! / ∏ₖ yᵢₖ!) × B(α + Σyᵢ) / B(α), where B(α) = ∏ Γ(αₖ) / Γ(Σαₖ)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.4.

Example
-------
>>> DirichletMultinomialModel(alpha=[1, 1, 1]).update(counts=[727, 583, 137])["p"]
Dirichlet(alpha=[728, 584, 138])
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, require
from closed_form.distributions.dirichlet import DirichletMultinomial
from closed_form.numerics.integrals import log_arrangements, log_dirichlet_multinomial
from closed_form.priors import DirichletPrior


class DirichletMultinomialModel(DirichletPrior):
    """p ~ Dirichlet(alpha), for vectors of counts by category."""

    observation_ndim = 1

    def update(self, counts: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after one vector of counts,
        or a row of counts for each observation.
        """
        data = self._read(by, counts=(self._counts(counts), COUNT.vector))
        return self.update_from_summary(data.sum(*data.columns)).labelled(data.labels)

    def update_from_summary(self, counts: ArrayLike) -> Self:
        """Return the posterior given each category's total; each row gives its own posterior."""
        return self._with(alpha=self.alpha + self._counts(counts))

    def log_evidence(self, counts: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(counts) given each row's total, multinomial coefficients included."""
        data = self._read(by, counts=(self._counts(counts), COUNT.vector))
        (y,) = data.columns
        pooled = log_dirichlet_multinomial(self.alpha, data.sum(y))
        return pooled + log_arrangements(data, list(np.moveaxis(y, -1, 0)), y.sum(axis=-1))

    def predictive(self, trials: ArrayLike) -> DirichletMultinomial:
        """Return the distribution of the counts in `trials` new trials."""
        return DirichletMultinomial(trials, self.alpha)

    def observe(self, value: ArrayLike, **design: ArrayLike) -> Self:
        """Return the posterior after one draw from `predictive(trials)`;
        many draws give a batch.
        """
        total = self._counts(value).sum(axis=-1)
        trials = design.get("trials", total)
        require(total == trials, "trials", trials, "the sum of the counts", sum=total)
        return self.update_from_summary(value)
