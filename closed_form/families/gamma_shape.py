"""Gamma data with a known rate and an unknown shape.

Model
-----
    yᵢ | α ~ Gamma(shape α, rate βᵢ), for known βᵢ
    p(α) = exp(αL) / (Γ(α)^c Z(L, c))

The prior counts as c observations whose values of βy have log product L. Z is numerical.

Update
------
    L' = L + Σ log(βᵢyᵢ)
    c' = c + n

Predictive
----------
    p(y) = exp(−βy) Z(L + log βy, c + 1) / (y Z(L, c))

Evidence
--------
    ∏ (exp(−βᵢyᵢ) / yᵢ) × Z(L', c') / Z(L, c)

Source
------
The natural conjugate prior of Diaconis and Ylvisaker, "Conjugate priors for exponential
families", Annals of Statistics 7 (1979).

Example
-------
>>> posterior = GammaShapeModel(log_product=0, count=1).update(y=[1.2, 3.4, 2.2], rate=1)
>>> print(f"{posterior['shape'].mean():.4f}")
2.3306
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.base.numerical_model import NumericalModel
from closed_form.constraints import COUNT, POSITIVE, REAL, require
from closed_form.distributions.axis import HALF_LINE
from closed_form.distributions.normalised import Normalised
from closed_form.distributions.scalar import ScalarLaw


def _log_density(shape: Array, log_product: Array, count: Array) -> Array:
    return shape * log_product - count * special.gammaln(shape)


class GammaShapeModel(NumericalModel):
    """p(shape) ∝ exp(shape × log_product) / Γ(shape)^count, for gamma data with known rates."""

    log_product: Array = hyperparameter(REAL)
    count: Array = hyperparameter(POSITIVE)
    parameters = ("shape",)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample, at rate 1, that this model is worth."""
        return {"n": self.count, "sum_log": self.log_product}

    def _declare(self) -> Normalised:
        return Normalised(_log_density, {"shape": HALF_LINE}, [self.log_product, self.count])

    def update(self, y: ArrayLike, rate: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`, each with its `rate`."""
        data = self._read(by, y=(y, POSITIVE), rate=(rate, POSITIVE))
        logs = data.sum_of(lambda y, rate: np.log(y) + np.log(rate), *data.columns)
        return self.update_from_summary(data.count, logs, 1.0).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, sum_log: ArrayLike, rate: ArrayLike) -> Self:
        """Return the posterior given a sample's size and the sum of its logs, elementwise."""
        count, logs, b = self._totals(n=(n, COUNT), sum_log=(sum_log, REAL), rate=(rate, POSITIVE))
        require((count > 0) | (logs == 0), "sum_log", logs, "0 where n is 0")
        added = logs + count * np.log(b)
        return self._with(log_product=self.log_product + added, count=self.count + count)

    def log_evidence(self, y: ArrayLike, rate: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, POSITIVE), rate=(rate, POSITIVE))
        base = data.sum_of(lambda y, rate: -rate * y - np.log(y), *data.columns)
        return base + self._log_ratio(self.update(y, rate, by=by))

    def predictive(self, rate: ArrayLike) -> ScalarLaw:
        """Return the distribution of a new observation."""
        scale = 1 / POSITIVE.check("rate", rate)
        return self._predictive(lambda u: (-np.exp(u), (u, 1.0)), HALF_LINE, scale=scale)
