"""Angles about a known direction, with an unknown concentration.

Model
-----
    yᵢ | κ ~ VonMises(mᵢ, κ), in radians, for known mᵢ
    p(κ) = exp(κ (c − S)) / (I₀(κ)^c Z(S, c))

The prior counts as c angles with spread S = Σ(1 − cos(y − m)), so with resultant c − S. Keeping
S keeps the digits of tightly grouped angles. Z is numerical.

Update
------
    S' = S + Σ(1 − cos(yᵢ − mᵢ))
    c' = c + n

Predictive
----------
    p(y) = Z(S + 1 − cos(y − m), c + 1) / (2π Z(S, c))

Evidence
--------
    (2π)^(−n) Z(S', c') / Z(S, c)

Source
------
Guttorp and Lockhart, "Finding the location of a signal: a Bayesian analysis",
Journal of the American Statistical Association 83 (1988), with the direction held fixed.

Example
-------
>>> prior = VonMisesConcentrationModel(spread=1, count=1)
>>> print(f"{prior.update(angles=[0.3, -0.5, 0.1], mean=0)['kappa'].mean():.4f}")
2.7605
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.base.numerical_model import NumericalModel
from closed_form.constraints import COUNT, POSITIVE, REAL, require
from closed_form.distributions.axis import HALF_LINE, Axis
from closed_form.distributions.normalised import Normalised
from closed_form.distributions.numerical import NumericalLaw
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import LOG_2PI

_TURN = Axis(-np.pi, np.pi)


def _log_density(kappa: Array, spread: Array, count: Array) -> Array:
    return -kappa * spread - count * np.log(special.i0e(kappa))


def _spread(angle: Array) -> Array:
    return 2 * np.sin(angle / 2) ** 2


class _Predictive(NumericalLaw):
    """Symmetric about the known direction."""

    circular = True

    def _mean(self) -> Array:
        return self._shift

    _mode = _mean


class VonMisesConcentrationModel(NumericalModel):
    """p(kappa) ∝ exp(kappa (count − spread)) / I₀(kappa)^count, for angles with known means."""

    spread: Array = hyperparameter(POSITIVE)
    count: Array = hyperparameter(POSITIVE)
    parameters = ("kappa",)

    @classmethod
    def from_resultant(cls, *, resultant: ArrayLike, count: ArrayLike) -> Self:
        """Return the prior ∝ exp(kappa × resultant) / I₀(kappa)^count."""
        r, c = REAL.check("resultant", resultant), POSITIVE.check("count", count)
        require(r < c, "resultant", r, "below count, or the prior is improper", count=c)
        return cls(spread=c - r, count=c)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample that this model is worth."""
        return {"n": self.count, "resultant": self.count - self.spread}

    def _declare(self) -> Normalised:
        return Normalised(_log_density, {"kappa": HALF_LINE}, [self.spread, self.count])

    def update(self, angles: ArrayLike, mean: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after `angles`, each about its `mean` direction."""
        data = self._read(by, angles=(angles, REAL), mean=(mean, REAL))
        spread = data.sum_of(lambda y, m: _spread(y - m), *data.columns)
        posterior = self._with(spread=self.spread + spread, count=self.count + data.count)
        return posterior.labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, resultant: ArrayLike) -> Self:
        """Return the posterior given a sample's size and Σ cos(angle − mean), elementwise."""
        count, r = self._totals(n=(n, COUNT), resultant=(resultant, REAL))
        require(abs(r) <= count, "resultant", r, "between −n and n", n=count)
        return self._with(spread=self.spread + (count - r), count=self.count + count)

    def log_evidence(
        self, angles: ArrayLike, mean: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(angles)."""
        n = self._read(by, angles=(angles, REAL), mean=(mean, REAL)).count
        return self._log_ratio(self.update(angles, mean, by=by)) - n * LOG_2PI

    def predictive(self, mean: ArrayLike) -> ScalarLaw:
        """Return the distribution of a new angle, on the turn centred on `mean`."""

        def step(u: Array) -> tuple[Array, tuple[Array, float]]:
            return _TURN.log_slope(u) - LOG_2PI, (_spread(np.pi * np.tanh(u / 2)), 1.0)

        return self._predictive(step, _TURN, _Predictive, shift=REAL.check("mean", mean))
