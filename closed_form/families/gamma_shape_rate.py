"""Gamma data with shape and rate both unknown, under Miller's prior.

Model
-----
    yᵢ | α, β ~ Gamma(shape α, rate β)
    p(α, β) = β^(αs) exp(αL − βT) / (Γ(α)^c Z(L, T, c, s))

The prior counts as c observations with log product L, and s with total T; by default s = c.
It is proper if s < c, or if s = c and the geometric mean exp(L / c) is below the mean T / c.
Given α, the rate is Gamma(αs + 1, T), so only α is integrated numerically.

Update
------
    L' = L + Σ log yᵢ
    T' = T + Σyᵢ
    c' = c + n
    s' = s + n

Predictive
----------
    p(y) = Z(L + log y, T + y, c + 1, s + 1) / (y Z(L, T, c, s))

Its mean is T / s, and its variance is infinite.

Evidence
--------
    Z(L', T', c', s') / (Z(L, T, c, s) ∏ yᵢ)

Source
------
Miller, "Bayesian analysis of the two-parameter gamma distribution", Technometrics 22 (1980).

Example
-------
>>> prior = GammaShapeRateModel(log_product=0, total=3, count=2)
>>> prior.update(y=[1, 2, 0.5])
GammaShapeRateModel(log_product=0, total=6.5, count=5, total_count=5)
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, choose, take
from closed_form.base.model import hyperparameter
from closed_form.base.numerical_model import NumericalModel
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL, require
from closed_form.distributions.axis import HALF_LINE
from closed_form.distributions.gamma import Gamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.normalised import Normalised
from closed_form.distributions.numerical import NumericalLaw
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import gamma_rest


def _log_joint(a: Array, b: Array, logs: Array, total: Array, c: Array, s: Array) -> Array:
    return a * (s * np.log(b) + logs) - b * total - c * special.gammaln(a)


def _log_marginal(a: Array, logs: Array, total: Array, c: Array, s: Array) -> Array:
    """Return αL + log [Γ(αs + 1) / (Γ(α)^c T^(αs + 1))],
    with the terms in α log α cancelled on paper.
    """
    slope = logs + special.xlogy(s, s / total) + (s - c) * (np.log(a) - 1)
    rest = choose(s > 0, gamma_rest(a * s) + np.log(a * s), 0.0)
    return a * slope + rest - c * gamma_rest(a) - np.log(total)


class _Predictive(NumericalLaw):
    """Small shapes give the rate so much mass near 0 that 1 / β² has no mean."""

    mean_of_data: Array

    def _mean(self) -> Array:
        return self.mean_of_data

    def __getitem__(self, index: Any) -> Self:
        part = super().__getitem__(index)
        part.mean_of_data = take(self.mean_of_data, self.batch_shape, 0, index)
        return part

    def _var(self) -> Array:
        return np.inf


class GammaShapeRateModel(NumericalModel):
    """Miller's prior on both parameters of gamma data. `total_count` defaults to `count`."""

    log_product: Array = hyperparameter(REAL)
    total: Array = hyperparameter(POSITIVE)
    count: Array = hyperparameter(POSITIVE)
    total_count: Array = hyperparameter(NON_NEGATIVE, default=None)
    parameters = ("shape", "rate")

    def __post_init__(self) -> None:
        if self.total_count is None:
            self.__dict__["total_count"] = self.count
        super().__post_init__()

    def _validate(self) -> None:
        super()._validate()
        logs, total, c, s = self.hyperparameters.values()
        improper = "or the prior is improper"
        require(s <= c, "total_count", s, f"at most count, {improper}", count=c)
        rule = f"below count × log(total / count), {improper}"
        spread = (s < c) | (logs < c * np.log(total / c))
        require(spread, "log_product", logs, rule, total=total, count=c)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample that this model is worth; `total` is of `total_count` observations."""
        return {"n": self.count, "sum_log": self.log_product, "total": self.total}

    def _declare(self) -> Normalised:
        return Normalised(_log_marginal, {"shape": HALF_LINE}, [*self.hyperparameters.values()])

    def _joint(self) -> Joint:
        return Joint(
            shape=self._marginal("shape"),
            rate=lambda shape: Gamma(shape * self.total_count + 1, self.total),
        )

    def _marginal(self, name: str) -> Law:
        density = self._density
        if name == "rate":
            density = Normalised(
                _log_joint, dict.fromkeys(self.parameters, HALF_LINE), density.args
            )
        return density.marginal(name)

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        data = self._read(by, y=(y, POSITIVE))
        sums = data.sum_of(np.log, *data.columns), data.sum(*data.columns)
        return self._add(data.count, *sums).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, sum_log: ArrayLike, total: ArrayLike) -> Self:
        """Return the posterior given a sample's size, the sum of its logs and
        its sum, elementwise.
        """
        count, logs, sums = self._totals(
            n=(n, COUNT), sum_log=(sum_log, REAL), total=(total, NON_NEGATIVE)
        )
        most = special.xlogy(count, sums / np.maximum(count, 1))
        possible = logs <= most + 1e-9 * (count + abs(logs))
        require(possible, "sum_log", logs, "at most n × log(total / n)", n=count, total=sums)
        return self._add(count, logs, sums)

    def _add(self, n: Array, logs: Array, total: Array) -> Self:
        return self._with(
            log_product=self.log_product + logs,
            total=self.total + total,
            count=self.count + n,
            total_count=self.total_count + n,
        )

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._read(by, y=(y, POSITIVE))
        return self._log_ratio(self.update(y, by=by)) - data.sum_of(np.log, *data.columns)

    def predictive(self) -> ScalarLaw:
        """Return the distribution of a new observation."""
        law: Any = self._predictive(
            lambda u: (0.0, (u, np.exp(u), 1.0, 1.0)), HALF_LINE, _Predictive
        )
        with np.errstate(divide="ignore"):
            law.mean_of_data = self.total / self.total_count
        return law  # type: ignore[no-any-return]
