"""Poisson counts whose rate changes once, at an unknown time.

Model
-----
    yᵢ | k, λ₁, λ₂ ~ Poisson(λ₁eᵢ) if tᵢ < k, else Poisson(λ₂eᵢ), for times tᵢ and exposures eᵢ
    k ~ Uniform{first, ..., last}
    λ₁, λ₂ ~ Gamma(shape a, rate b), independently

k, λ₁ and λ₂ are named switch, early and late.

Update
------
With Y₁ and E₁ the total count and exposure before k, and Y₂ and E₂ those from k on:

    λⱼ | k, y ~ Gamma(a + Yⱼ, b + Eⱼ)
    P(k | y) ∝ w(k) = ∏ⱼ bᵃ Γ(a + Yⱼ) / (Γ(a) (b + Eⱼ)^(a + Yⱼ))

Predictive
----------
Averaged over P(k | y), with j the side of k on which the new time lies:

    y | k ~ NegativeBinomial(n = a + Yⱼ, p = (b + Eⱼ) / (b + Eⱼ + e))

Evidence
--------
    ∏ (eᵢ^yᵢ / yᵢ!) × Σ w(k) / (last − first + 1)

Source
------
Carlin, Gelfand and Smith, "Hierarchical Bayesian analysis of changepoint problems", Applied
Statistics 41 (1992), here with fixed priors on the rates.

Example
-------
>>> prior = PoissonChangePointModel(shape=1, rate=1, first=2001, last=2005)
>>> posterior = prior.update(counts=[6, 8, 7, 1, 0, 1], time=range(2000, 2006))
>>> print(f"{posterior['switch'].mode():.0f} {posterior['switch'].pmf(2003):.2f}")
2003 0.89
"""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, common_shape, padded
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, INTEGER, NON_NEGATIVE, POSITIVE, REAL
from closed_form.core.observations import Observations
from closed_form.distributions.categorical import IntegerTable
from closed_form.distributions.components import members
from closed_form.distributions.counts import NegativeBinomial
from closed_form.distributions.gamma import Gamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.numerics.integrals import later, log_gamma_ratio
from closed_form.numerics.weights import log_sum
from closed_form.priors import require_exposure

MAX_SWITCHES = 1_000_000


class PoissonChangePointModel(ConjugateModel):
    """early and late are Gamma(shape, rate), and switch is uniform on first, ..., last.

    `counts` and `exposures` hold the data so far: before `first`, between each possible switch
    and the next, and from `last` on.
    """

    shape: Array = hyperparameter(POSITIVE)
    rate: Array = hyperparameter(POSITIVE)
    first: int
    last: int
    counts: Array = hyperparameter(COUNT.vector, default=())
    exposures: Array = hyperparameter(NON_NEGATIVE.vector, default=())
    parameters = ("switch", "early", "late")

    def _validate(self) -> None:
        super()._validate()
        first, last = INTEGER.check("first", self.first), INTEGER.check("last", self.last)
        if first.ndim or last.ndim or not 0 <= last - first < MAX_SWITCHES:
            raise ValueError(
                f"first and last must be single numbers, in order and less than {MAX_SWITCHES:,} "
                f"apart, but they are {self.first!r} and {self.last!r}"
            )
        self.__dict__.update(first=int(first), last=int(last))
        if {self.counts.shape[-1], self.exposures.shape[-1]} not in ({0}, {self._spans}):
            raise ValueError(
                f"counts and exposures must each have last − first + 2 = {self._spans} values, "
                f"but they have {self.counts.shape[-1]} and {self.exposures.shape[-1]}"
            )

    @property
    def _spans(self) -> int:
        return self.last - self.first + 2

    @cached_property
    def _rates(self) -> list[Gamma]:
        """The distributions of the early and the late rate, with a last axis over switches."""
        y, e = _sides(padded(self.counts, self._spans)), _sides(padded(self.exposures, self._spans))
        return [Gamma(self.shape[..., None] + y[j], self.rate[..., None] + e[j]) for j in (0, 1)]

    @cached_property
    def _switch(self) -> IntegerTable:
        y, e = _sides(padded(self.counts, self._spans)), _sides(padded(self.exposures, self._spans))
        a, b = self.shape[..., None], self.rate[..., None]
        return IntegerTable(sum(log_gamma_ratio(a, b, y[j], e[j]) for j in (0, 1)), self.first)

    def _joint(self) -> Joint:
        def given(side: int, switch: Array) -> Law:
            return members(self._rates[side], np.asarray(switch - self.first, dtype=np.intp))

        return Joint(
            switch=self._switch,
            early=lambda switch: given(0, switch),
            late=lambda switch: given(1, switch),
        )

    def _marginal(self, name: str) -> Law:
        if name == "switch":
            return self._switch
        return Mixture(self._rates[name == "late"], log_weights=self._switch.log_weights)

    def _data(
        self, counts: ArrayLike, time: ArrayLike, exposure: ArrayLike, by: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        """Return the data, and the total count and exposure in each span."""
        columns = {"counts": (counts, COUNT), "time": (time, REAL)}
        data = self._read(by, **columns, exposure=(exposure, NON_NEGATIVE))
        y, t, e = data.columns
        require_exposure(y, e)
        span = np.clip(np.floor(t) - self.first + 1, 0, self._spans - 1)
        return data, data.tally(span, self._spans, y), data.tally(span, self._spans, e)

    def update(
        self,
        counts: ArrayLike,
        time: ArrayLike,
        exposure: ArrayLike = 1.0,
        *,
        by: ArrayLike | None = None,
    ) -> Self:
        """Return the posterior after `counts`, each at its `time` and over its `exposure`."""
        data, y, e = self._data(counts, time, exposure, by)
        return self.update_from_summary(y, e).labelled(data.labels)

    def update_from_summary(self, counts: ArrayLike, exposures: ArrayLike) -> Self:
        """Return the posterior given the totals in each of the model's spans, along a last axis."""
        y, e = COUNT.vector.check("counts", counts), NON_NEGATIVE.check("exposures", exposures)
        spans = (*self.batch_shape, self._spans)
        shape = common_shape({"the model's spans": spans, "counts": y.shape, "exposures": e.shape})
        require_exposure(y, e)
        return self._with(
            counts=padded(self.counts, shape[-1]) + y,
            exposures=padded(self.exposures, shape[-1]) + e,
        )

    def log_evidence(
        self,
        counts: ArrayLike,
        time: ArrayLike,
        exposure: ArrayLike = 1.0,
        *,
        by: ArrayLike | None = None,
    ) -> Array:
        """Return log p(counts)."""
        data, y, e = self._data(counts, time, exposure, by)
        sides = zip(self._rates, _sides(y), _sides(e), strict=True)
        given_switch = sum(log_gamma_ratio(law.shape, law.rate, n, t) for law, n, t in sides)
        each, _, size = data.columns
        constant = data.sum(special.xlogy(each, size) - special.gammaln(each + 1))
        return constant + log_sum(self._switch.log_weights + given_switch)

    def predictive(self, time: ArrayLike, exposure: ArrayLike = 1.0) -> Mixture:
        """Return the distribution of a new count at `time`, over `exposure`."""
        before = REAL.check("time", time)[..., None] < np.arange(self.first, self.last + 1)
        early, late = self._rates
        counts = NegativeBinomial(
            np.where(before, early.shape, late.shape),
            np.where(before, early.rate, late.rate),
            NON_NEGATIVE.check("exposure", exposure)[..., None],
        )
        return Mixture(counts, log_weights=self._switch.log_weights)


def _sides(totals: Array) -> tuple[Array, Array]:
    """From a total for each span, return the totals before and after each possible switch."""
    return np.cumsum(totals[..., :-1], axis=-1), later(totals)
