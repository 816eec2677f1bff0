"""Angles with a known concentration and a von Mises prior on the mean direction.

Model
-----
    yᵢ | μ ~ VonMises(μ, cᵢ), in radians, for known cᵢ
    μ ~ VonMises(m, κ)

The prior counts as one angle m with concentration κ. With κ = 0 it is uniform.

Update
------
Directions add as vectors, and m' is given between −π and π:

    κ' exp(i m') = κ exp(i m) + Σ cᵢ exp(i yᵢ)

Predictive
----------
    p(y) = I₀(|κ exp(i m) + c exp(i y)|) / (2π I₀(κ) I₀(c))

Evidence
--------
    I₀(κ') / (I₀(κ) ∏ 2π I₀(cᵢ))

Source
------
Mardia and El-Atoum, "Bayesian inference for the von Mises-Fisher distribution",
Biometrika 63 (1976).

Example
-------
>>> VonMisesModel(mean=0, kappa=3).update(angles=np.pi / 2, concentration=4)["mu"]
VonMises(mean=0.927295218, kappa=5)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import NON_NEGATIVE, POSITIVE, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.circular import VonMises, VonMisesSum
from closed_form.distributions.joint import Joint


class VonMisesModel(ConjugateModel):
    """mu ~ VonMises(mean, kappa), for angles in radians with known concentration."""

    mean: Array = hyperparameter(REAL)
    kappa: Array = hyperparameter(NON_NEGATIVE)
    parameters = ("mu",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The one angle that this model is worth."""
        return {"angles": self.mean, "concentration": self.kappa}

    def _joint(self) -> Joint:
        return Joint(mu=VonMises(self.mean, self.kappa))

    def _statistics(
        self, angles: ArrayLike, concentration: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        data = self._read(by, angles=(angles, REAL), concentration=(concentration, POSITIVE))
        east = data.sum_of(lambda y, c: c * np.cos(y), *data.columns)
        north = data.sum_of(lambda y, c: c * np.sin(y), *data.columns)
        return data, east, north

    def update(
        self, angles: ArrayLike, concentration: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after `angles`."""
        data, east, north = self._statistics(angles, concentration, by)
        return self.update_from_summary(east, north, 1.0).labelled(data.labels)

    def update_from_summary(
        self, sum_cos: ArrayLike, sum_sin: ArrayLike, concentration: ArrayLike
    ) -> Self:
        """Return the posterior given the sums of the angles' cosines and sines, elementwise."""
        east, north, c = self._totals(
            sum_cos=(sum_cos, REAL),
            sum_sin=(sum_sin, REAL),
            concentration=(concentration, POSITIVE),
        )
        added = c * (east + 1j * north)
        total = self.kappa * np.exp(1j * self.mean) + added
        return self._with(
            mean=choose(added == 0, self.mean, np.angle(total)),
            kappa=choose(added == 0, self.kappa, abs(total)),
        )

    def log_evidence(
        self, angles: ArrayLike, concentration: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(angles)."""
        data, east, north = self._statistics(angles, concentration, by)
        # Pool the angles into one of their own direction and length, which leaves no cancellation.
        direction, length = np.arctan2(north, east), np.hypot(north, east)

        def log_density(y: Array, c: Array, centre: Array) -> Array:
            return VonMises(centre, c).logpdf(y)

        within = data.sum_of(log_density, *data.columns, data.each(direction))
        pooled = VonMisesSum(self.mean, self.kappa, length).logpdf(direction)
        return within + (pooled - VonMises(0, length).logpdf(0))

    def predictive(self, concentration: ArrayLike) -> VonMisesSum:
        """Return the distribution of a new angle."""
        return VonMisesSum(self.mean, self.kappa, POSITIVE.check("concentration", concentration))
