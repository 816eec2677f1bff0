"""Samples without replacement, with a beta-binomial prior on the number of marked items.

Model
-----
    yᵢ | M ~ Hypergeometric: the marked items in nᵢ drawn from what earlier samples have left
    M ~ x + BetaBinomial(N − s, α, β)

Of a population of N, s items have been sampled already and x of those were marked; a prior has
s = x = 0. Items are not put back between samples. The prior counts as α marked and β unmarked
items seen elsewhere.

Update
------
    α' = α + Σyᵢ
    β' = β + Σ(nᵢ − yᵢ)
    s' = s + Σnᵢ
    x' = x + Σyᵢ

Predictive
----------
    y ~ BetaBinomial(n, α, β), for n at most N − s

Evidence
--------
    ∏ C(nᵢ, yᵢ) × B(α + Σyᵢ, β + Σ(nᵢ − yᵢ)) / B(α, β)

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> prior = HypergeometricModel(population=20, alpha=1, beta=1)
>>> prior.update(successes=4, draws=5)["marked"]
ShiftedBetaBinomial(trials=15, alpha=5, beta=2, loc=4)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, POSITIVE, require
from closed_form.core.observations import Observations
from closed_form.distributions.counts import BetaBinomial
from closed_form.distributions.joint import Joint
from closed_form.distributions.transformed import ShiftedBetaBinomial
from closed_form.numerics.integrals import log_binomial_evidence
from closed_form.priors import require_within


class HypergeometricModel(ConjugateModel):
    """marked ~ found + BetaBinomial(population − sampled, alpha, beta)."""

    population: Array = hyperparameter(COUNT)
    alpha: Array = hyperparameter(POSITIVE)
    beta: Array = hyperparameter(POSITIVE)
    sampled: Array = hyperparameter(COUNT, default=0)
    found: Array = hyperparameter(COUNT, default=0)
    parameters = ("marked",)

    def _validate(self) -> None:
        super()._validate()
        size, sampled, found = self.population, self.sampled, self.found
        require(sampled <= size, "sampled", sampled, "at most population", population=size)
        require(found <= sampled, "found", found, "at most sampled", sampled=sampled)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The marked and unmarked items that this model is worth."""
        return {"successes": self.alpha, "failures": self.beta}

    def _joint(self) -> Joint:
        left = self.population - self.sampled
        return Joint(marked=ShiftedBetaBinomial(left, self.alpha, self.beta, loc=self.found))

    def _available(self, draws: ArrayLike) -> Array:
        n, left = COUNT.check("draws", draws), self.population - self.sampled
        require(n <= left, "draws", n, "in total at most the number left", left=left)
        return n

    def _data(self, successes: ArrayLike, draws: ArrayLike, by: ArrayLike | None) -> Observations:
        data = self._read(by, successes=(successes, COUNT), draws=(draws, COUNT))
        y, n = data.columns
        require_within(y, n, "draws")
        return data

    def update(
        self, successes: ArrayLike, draws: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after finding `successes` marked items in each sample of `draws`."""
        data = self._data(successes, draws, by)
        return self.update_from_summary(*map(data.sum, data.columns)).labelled(data.labels)

    def update_from_summary(self, successes: ArrayLike, draws: ArrayLike) -> Self:
        """Return the posterior given the total marked and the total drawn, elementwise."""
        y, n = self._totals(successes=(successes, COUNT), draws=(draws, COUNT))
        require_within(y, self._available(n), "draws")
        return self._with(
            alpha=self.alpha + y,
            beta=self.beta + (n - y),
            sampled=self.sampled + n,
            found=self.found + y,
        )

    def log_evidence(
        self, successes: ArrayLike, draws: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(successes)."""
        data = self._data(successes, draws, by)
        y, n = data.columns
        self._available(data.sum(n))
        return log_binomial_evidence(self.alpha, self.beta, data, y, n) + np.zeros(self.batch_shape)

    def predictive(self, draws: ArrayLike) -> BetaBinomial:
        """Return the distribution of the marked items in `draws` more from what is left."""
        return BetaBinomial(
            self._available(draws) + np.zeros(self.batch_shape), self.alpha, self.beta
        )
