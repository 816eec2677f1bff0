"""Proportions from a beta distribution with both shapes unknown.

Model
-----
    yᵢ | α, β ~ Beta(α, β)
    p(α, β) = exp(αL + βM) / (B(α, β)^c Z(L, M, c))

The prior counts as c observations, with L the log product of y and M that of 1 − y.
It is proper if exp(L / c) + exp(M / c) < 1. Z is numerical.

Update
------
    L' = L + Σ log yᵢ
    M' = M + Σ log(1 − yᵢ)
    c' = c + n

Predictive
----------
    p(y) = Z(L + log y, M + log(1 − y), c + 1) / (y (1 − y) Z(L, M, c))

Evidence
--------
    Z(L', M', c') / (Z(L, M, c) ∏ yᵢ (1 − yᵢ))

Source
------
The natural conjugate prior of Diaconis and Ylvisaker, "Conjugate priors for exponential
families", Annals of Statistics 7 (1979).

Example
-------
>>> prior = BetaShapesModel(log_product=-1, log_complement=-1, count=1)
>>> print(f"{prior.update(y=[0.2, 0.35, 0.3])['beta'].mean():.4f}")
5.7947
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.base.numerical_model import NumericalModel
from closed_form.constraints import COUNT, POSITIVE, REAL, require
from closed_form.distributions.axis import HALF_LINE, UNIT
from closed_form.distributions.normalised import Normalised
from closed_form.distributions.scalar import ScalarLaw
from closed_form.priors import _SHARE


def _log_density(a: Array, b: Array, logs: Array, complements: Array, count: Array) -> Array:
    log_beta = special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b)
    return a * logs + b * complements - count * log_beta


class BetaShapesModel(NumericalModel):
    """p(alpha, beta) ∝ exp(alpha × log_product + beta × log_complement) / B(alpha, beta)^count."""

    log_product: Array = hyperparameter(REAL)
    log_complement: Array = hyperparameter(REAL)
    count: Array = hyperparameter(POSITIVE)
    parameters = ("alpha", "beta")

    def _validate(self) -> None:
        super()._validate()
        logs, complements, count = self.hyperparameters.values()
        require(
            np.logaddexp(logs / count, complements / count) < 0,
            "log_product",
            logs,
            "such that exp(log_product / count) + exp(log_complement / count) < 1, "
            "or the prior is improper",
            log_complement=complements,
            count=count,
        )

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample that this model is worth."""
        return {"n": self.count, "sum_log": self.log_product, "sum_log1m": self.log_complement}

    def _declare(self) -> Normalised:
        axes = dict.fromkeys(self.parameters, HALF_LINE)
        return Normalised(_log_density, axes, [*self.hyperparameters.values()])

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after proportions `y`."""
        data = self._read(by, y=(y, _SHARE))
        sums = (data.sum_of(log, *data.columns) for log in (np.log, lambda y: np.log1p(-y)))
        return self.update_from_summary(data.count, *sums).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, sum_log: ArrayLike, sum_log1m: ArrayLike) -> Self:
        """Return the posterior given a sample's size and its sums of log y and
        log(1 − y), elementwise.
        """
        count, logs, complements = self._totals(
            n=(n, COUNT), sum_log=(sum_log, REAL), sum_log1m=(sum_log1m, REAL)
        )
        means = np.logaddexp(logs / np.maximum(count, 1), complements / np.maximum(count, 1))
        possible = (means <= 1e-9) | ((count == 0) & (logs == 0) & (complements == 0))
        rule = "such that exp(sum_log / n) + exp(sum_log1m / n) is at most 1"
        require(possible, "sum_log", logs, rule, sum_log1m=complements, n=count)
        return self._with(
            log_product=self.log_product + logs,
            log_complement=self.log_complement + complements,
            count=self.count + count,
        )

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, _SHARE))
        base = data.sum_of(lambda y: -np.log(y) - np.log1p(-y), *data.columns)
        return base + self._log_ratio(self.update(y, by=by))

    def predictive(self) -> ScalarLaw:
        """Return the distribution of a new proportion."""
        return self._predictive(
            lambda u: (0.0, (special.log_expit(u), special.log_expit(-u), 1.0)), UNIT
        )
