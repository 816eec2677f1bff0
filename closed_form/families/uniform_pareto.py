"""Uniform data on (0, θ) with a Pareto prior on the upper end.

Model
-----
    yᵢ | θ ~ Uniform(0, θ)
    θ ~ Pareto(shape a, scale b)

The prior counts as a observations whose largest was b.

Update
------
    a' = a + n
    b' = max(b, y₁, ..., yₙ)

Predictive
----------
    p(y) = a bᵃ / ((a + 1) max(b, y)^(a + 1))

Evidence
--------
    a bᵃ / ((a + n) max(b, y₁, ..., yₙ)^(a + n))

Source
------
Fink, A Compendium of Conjugate Priors (1997).

Example
-------
>>> UniformParetoModel(shape=1, scale=5).update(y=[3, 8, 6])["upper"]
Pareto(shape=4, scale=8)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import COUNT, NON_NEGATIVE
from closed_form.distributions.joint import Joint
from closed_form.distributions.positive import Pareto, UniformPareto
from closed_form.numerics.stirling import log_growth
from closed_form.priors import ScalePrior


class UniformParetoModel(ScalePrior):
    """upper ~ Pareto(shape, scale), for data uniform between 0 and upper."""

    parameters = ("upper",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The observations that this model is worth."""
        return {"n": self.shape, "maximum": self.scale}

    def _joint(self) -> Joint:
        return Joint(upper=Pareto(self.shape, self.scale))

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, y=(y, NON_NEGATIVE))
        largest = np.maximum(data.max(*data.columns), 0)
        return self.update_from_summary(data.count, largest).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, maximum: ArrayLike) -> Self:
        """Return the posterior given a sample's size and largest value, elementwise."""
        count, largest = self._totals(n=(n, COUNT), maximum=(maximum, NON_NEGATIVE))
        return self._with(
            shape=self.shape + count, scale=np.maximum(self.scale, largest * (count > 0))
        )

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, NON_NEGATIVE))
        a, n, top = self.shape, data.count, np.maximum(self.scale, data.max(*data.columns))
        return -np.log1p(n / a) - a * log_growth(top, self.scale) - n * np.log(top)

    def predictive(self) -> UniformPareto:
        """Return the distribution of a new observation."""
        return UniformPareto(self.shape, self.scale)
