"""Outcomes in K categories with a Dirichlet prior on the probabilities.

Model
-----
    yᵢ | p ~ Categorical(p), on 0, ..., K − 1
    p ~ Dirichlet(α)

The prior counts as αₖ outcomes already seen in category k.

Update
------
With cₖ the number of outcomes equal to k:

    α' = α + c

Predictive
----------
    y ~ Categorical(α / Σαₖ)

Evidence
--------
    B(α + c) / B(α), where B(α) = ∏ Γ(αₖ) / Γ(Σαₖ)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.4.

Example
-------
>>> DirichletCategoricalModel(alpha=[1, 1, 1]).update(outcomes=[0, 2, 2])["p"]
Dirichlet(alpha=[2, 1, 3])
"""

from typing import Self

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, Constraint
from closed_form.core.labels import numbered
from closed_form.core.observations import Observations
from closed_form.distributions.categorical import Categorical
from closed_form.numerics.integrals import log_dirichlet_multinomial
from closed_form.priors import DirichletPrior


class DirichletCategoricalModel(DirichletPrior):
    """p ~ Dirichlet(alpha), for outcomes numbered from 0, or named as the model's columns."""

    column_axes = dict.fromkeys(["alpha", "counts"], 1)

    def _tally(self, outcomes: ArrayLike, by: ArrayLike | None) -> tuple[Observations, Array]:
        size = self.alpha.shape[-1]
        rule = Constraint(f"a category from 0 to {size - 1}", lambda y: COUNT.test(y) & (y < size))
        data = self._read(by, outcomes=(numbered("outcomes", outcomes, self.columns), rule))
        return data, data.tally(data.columns[0], size)

    def update(self, outcomes: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after `outcomes`."""
        data, counts = self._tally(outcomes, by)
        return self.update_from_summary(counts).labelled(data.labels)

    def update_from_summary(self, counts: ArrayLike) -> Self:
        """Return the posterior given each category's count; each row gives its own posterior."""
        return self._with(alpha=self.alpha + self._counts(counts))

    def log_evidence(self, outcomes: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(outcomes), in the order given."""
        return log_dirichlet_multinomial(self.alpha, self._tally(outcomes, by)[1], ordered=True)

    def predictive(self) -> Categorical:
        """Return the distribution of the next outcome."""
        return Categorical(self.alpha / self.alpha.sum(axis=-1, keepdims=True))
