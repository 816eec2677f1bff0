"""Normal estimates of the means of several units, which come from one normal population.

Model
-----
    yᵢ | θ ~ Normal(θⱼ, σᵢ²), for observation i of unit j, and known σᵢ
    θⱼ | μ, τ ~ Normal(μ, τ²)
    μ ~ Normal(m, s²)
    τ ~ HalfCauchy(scale)

This is random-effects meta-analysis. It is exact up to one quadrature, over τ.

Update
------
Each unit keeps its precision Pⱼ = Σ 1 / σᵢ² and its estimate ȳⱼ = Σ(yᵢ / σᵢ²) / Pⱼ. With
wⱼ = 1 / (τ² + 1 / Pⱼ), V = 1 / (1 / s² + Σwⱼ) and M = V (m / s² + Σwⱼȳⱼ):

    p(τ | y) ∝ f(τ) = p(τ) √(2πV) Normal(M; m, s²) ∏ Normal(ȳⱼ; M, 1 / wⱼ)
    μ | τ, y ~ Normal(M, V)
    θⱼ | μ, τ, y ~ Normal(Bⱼμ + (1 − Bⱼ) ȳⱼ, Bⱼτ²), where Bⱼ = 1 / (1 + τ²Pⱼ)

Predictive
----------
Averaged over p(τ | y), with Bⱼ = 1 for a new unit:

    y | τ ~ Normal(BⱼM + (1 − Bⱼ) ȳⱼ, Bⱼτ² + Bⱼ²V + σ²)

Evidence
--------
    ∫ f(τ) dτ × ∏ᵢ Normal(yᵢ; ȳⱼ, σᵢ²) / ∏ⱼ √(Pⱼ / 2π)

Source
------
Gelman et al., Bayesian Data Analysis, 3rd ed., sections 5.4 and 5.5.

Example
-------
>>> prior = HierarchicalNormalModel(mean=0, sd=5, scale=5)
>>> y, sigma = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
>>> schools = prior.update(y, sigma)
>>> print(f"{schools['mu'].mean():.4f} {schools['tau'].mean():.4f} {schools['tau'].cdf(1):.3f}")
4.3968 3.5977 0.200
"""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose, common_shape, every, padded, weighted
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, NON_NEGATIVE, POSITIVE, REAL, Constraint
from closed_form.core.labels import is_text, numbered
from closed_form.core.observations import Observations
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.hierarchy.laws import AveragedNormal, UnitMeans, joint_of, theta_at_nodes
from closed_form.hierarchy.pooling import Pooling
from closed_form.numerics.stirling import LOG_2PI

MAX_UNITS = 100_000
_UNIT = Constraint(
    f"a whole number from 0 to {MAX_UNITS - 1:,}", lambda x: COUNT.test(x) & (x < MAX_UNITS)
)


class HierarchicalNormalModel(ConjugateModel):
    """mu ~ Normal(mean, sd), tau ~ HalfCauchy(scale), and each theta ~ Normal(mu, tau).

    `estimates` and `precisions` hold the data so far, by unit. theta has an element for each of
    them, and at least `units` elements.
    """

    mean: Array = hyperparameter(REAL)
    sd: Array = hyperparameter(POSITIVE)
    scale: Array = hyperparameter(POSITIVE)
    units: int = 0
    estimates: Array = hyperparameter(REAL.vector, default=())
    precisions: Array = hyperparameter(NON_NEGATIVE.vector, default=())
    column_axes = dict.fromkeys(["estimates", "precisions"], 1)
    summary_axes = dict.fromkeys(["n", "mean", "sigma"], 1)

    @classmethod
    def reference(cls, units: int = 0) -> Self:
        """Return the improper prior that is flat in μ and in τ. Three units make it proper."""
        return cls(mean=0, sd=1, scale=1, units=units)._with(sd=np.inf, scale=np.inf)

    def _validate(self) -> None:
        super()._validate()
        self.__dict__["units"] = int(_UNIT.check("units", self.units))
        if self.estimates.shape[-1] != self.precisions.shape[-1]:
            raise ValueError(
                f"precisions must have one value for each of the {self.estimates.shape[-1]} "
                f"estimates, but it has {self.precisions.shape[-1]}"
            )

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        """mu, tau and, once there are units, theta."""
        return ("mu", "tau", "theta") if self._size else ("mu", "tau")

    @property
    def _size(self) -> int:
        return max(self.units, int(self.estimates.shape[-1]))

    @property
    def _width(self) -> int:
        return self._size

    @cached_property
    def proper(self) -> bool:
        """Whether the density has a finite integral (for a batch, whether all have)."""
        located = np.isfinite(self.sd) | self._pooling.seen.any(axis=-1)
        return every(located & (self._pooling.tail_index > 0))

    @cached_property
    def _pooling(self) -> Pooling:
        estimates, precisions = (padded(v, self._size) for v in (self.estimates, self.precisions))
        with np.errstate(divide="ignore"):
            return Pooling(self.mean, self.sd, self.scale, estimates, 1 / precisions)

    def _joint(self) -> Joint:
        return joint_of(self._pooling)

    def _marginal(self, name: str) -> Law:
        pooling = self._pooling
        if name == "mu":
            at_nodes = pooling.population(pooling.rule[0])
            return AveragedNormal.over(pooling, *at_nodes, unbounded=np.isinf(self.sd))
        return pooling.tau if name == "tau" else UnitMeans(pooling)

    def _naming(self, unit: ArrayLike | None) -> Self:
        """Return this model, with any new names in `unit` added to its columns."""
        given = np.ravel(() if unit is None else unit)
        if given.dtype.kind not in "OUT" or not is_text(names := tuple(given.tolist())):
            return self
        if not all(isinstance(name, str) for name in names):
            raise ValueError("unit must be all numbers or all names, with none missing")
        if len(self.columns or ()) < self.estimates.shape[-1]:
            raise ValueError("unit must be numbers, since this model has units with no names")
        return self._with(columns=tuple(dict.fromkeys((*(self.columns or ()), *names))))

    def _data(
        self, y: ArrayLike, sigma: ArrayLike, unit: ArrayLike | None, by: ArrayLike | None
    ) -> Observations:
        if unit is None:
            data = self._read(by, y=(y, REAL), sigma=(sigma, POSITIVE))
            unit = self.estimates.shape[-1] + data.ranks()
        unit = numbered("unit", unit, self._naming(unit).columns)
        return self._read(by, y=(y, REAL), sigma=(sigma, POSITIVE), unit=(unit, _UNIT))

    def update(
        self,
        y: ArrayLike,
        sigma: ArrayLike,
        unit: ArrayLike | None = None,
        *,
        by: ArrayLike | None = None,
    ) -> Self:
        """Return the posterior after observations `y` with sds `sigma`.

        `unit` names the unit of each, or numbers it from 0. By default each is of a new unit.
        """
        data = self._data(y, sigma, unit, by)
        return self._naming(unit)._add(*_by_unit(data)).labelled(data.labels)

    def update_from_summary(self, n: ArrayLike, mean: ArrayLike, sigma: ArrayLike) -> Self:
        """Return the posterior given the size, mean and known `sigma` of a sample from each unit.

        The last axis runs over the units, from 0.
        """
        count, ybar = COUNT.check("n", n), REAL.vector.check("mean", mean)
        sd = POSITIVE.check("sigma", sigma)
        shape = common_shape({"n": count.shape, "mean": ybar.shape, "sigma": sd.shape})
        common_shape({"the model": self.batch_shape, "the data": shape[:-1]})
        return self._add(*np.broadcast_arrays(ybar, count / sd**2))

    def _add(self, estimates: Array, precisions: Array) -> Self:
        size = max(estimates.shape[-1], self.estimates.shape[-1])
        old, old_weight, new, new_weight = (
            padded(v, size) for v in (self.estimates, self.precisions, estimates, precisions)
        )
        return self._with(
            estimates=weighted(old, old_weight, new, new_weight), precisions=old_weight + new_weight
        )

    def log_evidence(
        self,
        y: ArrayLike,
        sigma: ArrayLike,
        unit: ArrayLike | None = None,
        *,
        by: ArrayLike | None = None,
    ) -> Array:
        """Return log p(y)."""
        data = self._data(y, sigma, unit, by)
        (values, sds, units), (means, precisions) = data.columns, _by_unit(data)
        within = data.sum(((values - data.look_up(means, units)) / sds) ** 2 + 2 * np.log(sds))
        after = self._add(means, precisions)
        # Each unit's new mean and its earlier estimate merge into one estimate.
        size = after.estimates.shape[-1]
        old, old_weight, new, new_weight = (
            padded(v, size) for v in (self.estimates, self.precisions, means, precisions)
        )
        total = choose(after.precisions > 0, after.precisions, 1.0)
        merging = old_weight * new_weight / total * (new - old) ** 2 + np.log(total)
        merging = merging - np.log(choose(old_weight > 0, old_weight, 1.0))
        first = ((old_weight == 0) & (new_weight > 0)).sum(axis=-1)
        constant = -(within + merging.sum(axis=-1) + (data.count - first) * LOG_2PI) / 2
        return constant + after._pooling.log_total - self._pooling.log_total

    def evidence_error(self, *data: ArrayLike, **named: ArrayLike) -> Array:
        """Return a bound on the absolute error of `log_evidence` of the same arguments."""
        return self._pooling.error + self.update(*data, **named)._pooling.error

    def predictive(self, sigma: ArrayLike, unit: int | str | None = None) -> AveragedNormal:
        """Return the distribution of a new observation with sd `sigma`,
        of that `unit` or else of a new one.
        """
        noise, size = POSITIVE.check("sigma", sigma), self._size
        place = size if unit is None else _UNIT.check("unit", numbered("unit", unit, self.columns))
        if np.ndim(place):
            raise ValueError(f"unit must be one number, but it is {unit!r}")
        pooling = self._with(units=size + 1)._pooling
        pooling = pooling.spread(common_shape({"the model": pooling.shape, "sigma": noise.shape}))
        place = min(int(place), size)
        mean, variance = (values[..., place] for values in theta_at_nodes(pooling))
        return AveragedNormal.over(pooling, mean, variance + noise**2, ~pooling.seen[..., place])


def _by_unit(data: Observations) -> tuple[Array, Array]:
    """Return each unit's weighted mean and total precision, along a last axis."""
    y, sigma, unit = data.columns
    size = int(unit.max(initial=-1)) + 1
    precisions = data.tally(unit, size, sigma**-2)
    return data.tally(unit, size, y / sigma**2) / choose(
        precisions > 0, precisions, 1.0
    ), precisions
