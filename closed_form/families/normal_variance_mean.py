"""Normal data whose variance also moves the mean, under a generalised inverse Gaussian prior.

Model
-----
    yᵢ | v ~ Normal(μᵢ + βᵢv, variance v), for known locations μᵢ and skews βᵢ
    p(v) = v^(p − 1) exp(−(av + b / v) / 2) / Z(p, a, b)
    Z(p, a, b) = 2 (b / a)^(p / 2) Kₚ(√(ab))

All the observations share one v.

Update
------
    p' = p − n / 2
    a' = a + Σβᵢ²
    b' = b + Σ(yᵢ − μᵢ)²

Predictive
----------
    y ~ GeneralisedHyperbolic(p, a, b, skew = β, loc = μ)

Evidence
--------
    (2π)^(−n / 2) exp(Σβᵢ(yᵢ − μᵢ)) × Z(p', a', b') / Z(p, a, b)

Source
------
Barndorff-Nielsen, Kent and Sørensen, "Normal variance-mean mixtures and z distributions",
International Statistical Review 50 (1982).

Example
-------
>>> posterior = NormalVarianceMeanModel(p=1, a=2, b=1).update(y=[1, 3], skew=0.5)
>>> posterior["v"]
GeneralisedInverseGaussian(p=0, a=2.5, b=11)
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.hyperbolic import GeneralisedHyperbolic, GeneralisedInverseGaussian
from closed_form.distributions.joint import Joint
from closed_form.numerics.bessel import tilt


def _squares(data: Observations) -> tuple[Array, Array]:
    y, skew, loc = data.columns
    return data.sum_of(np.square, skew), data.sum_of(lambda y, loc: (y - loc) ** 2, y, loc)


class NormalVarianceMeanModel(ConjugateModel):
    """v ~ GeneralisedInverseGaussian(p, a, b), for data that are Normal(loc + skew v, v)."""

    p: Array = hyperparameter(REAL)
    a: Array = hyperparameter(POSITIVE)
    b: Array = hyperparameter(POSITIVE)
    parameters = ("v",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample that turns the prior 1 / v into this model."""
        return {"n": -2 * self.p, "squared_skews": self.a, "squared_deviations": self.b}

    def _joint(self) -> Joint:
        return Joint(v=GeneralisedInverseGaussian(self.p, self.a, self.b))

    def update(
        self, y: ArrayLike, skew: ArrayLike, loc: ArrayLike = 0.0, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, y=(y, REAL), skew=(skew, REAL), loc=(loc, REAL))
        return self._add(data.count, *_squares(data)).labelled(data.labels)

    def update_from_summary(
        self, n: ArrayLike, mean: ArrayLike, sd: ArrayLike, skew: ArrayLike, loc: ArrayLike = 0.0
    ) -> Self:
        """Return the posterior given a sample's size, mean and sd (divisor n − 1), elementwise."""
        known = {"skew": (skew, REAL), "loc": (loc, REAL)}
        count, ybar, s, beta, mu = self._totals(
            n=(n, COUNT), mean=(mean, REAL), sd=(sd, NON_NEGATIVE), **known
        )
        deviations = np.maximum(count - 1, 0) * s**2 + count * (ybar - mu) ** 2
        return self._add(count, count * beta**2, deviations)

    def _add(self, n: Array, skews: Array, deviations: Array) -> Self:
        return self._with(p=self.p - n / 2, a=self.a + skews, b=self.b + deviations)

    def log_evidence(
        self, y: ArrayLike, skew: ArrayLike, loc: ArrayLike = 0.0, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, REAL), skew=(skew, REAL), loc=(loc, REAL))
        deviations, skews = data.columns[0] - data.columns[2], data.columns[1]
        weight, squares = _squares(data)
        with np.errstate(all="ignore"):
            v, rest = tilt(self.p, self.a, self.b, -data.count / 2, weight, squares)
        # Σ(yᵢ − μᵢ − βᵢv)², taken about its least value so that nothing cancels.
        best = data.sum(skews * deviations) / np.maximum(weight, 1e-300)
        misfit = data.sum((deviations - skews * data.each(best)) ** 2) + weight * (v - best) ** 2
        return rest - (data.count * np.log(2 * np.pi * v) + misfit / v) / 2

    def predictive(self, skew: ArrayLike, loc: ArrayLike = 0.0) -> GeneralisedHyperbolic:
        """Return the distribution of a new observation."""
        return GeneralisedHyperbolic(self.p, self.a, self.b, skew, loc)
