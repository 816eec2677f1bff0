"""The natural conjugate prior of any exponential family with one or two parameters.

    p(y | η) = h(y) exp(η · T(y) − A(η))
    p(η) ∝ exp(η · totals − count × A(η))

Data add ΣT(yᵢ) to `totals` and n to `count`. The density is log-concave, which is what makes its
quadrature safe (Diaconis and Ylvisaker, "Conjugate priors for exponential families", 1979).

>>> from scipy import special
>>> poisson = ExponentialFamily(
...     statistics=lambda y: y,
...     log_partition=np.exp,
...     log_base=lambda y: -special.gammaln(y + 1),
...     parameters={"log_rate": (-np.inf, np.inf)},
...     support=(0, np.inf),
...     discrete=True,
... )
>>> posterior = poisson.prior(totals=2, count=2).update([3, 4, 1])
>>> print(f"{posterior.predictive().mean():.8f}")
2.00000000
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.base.model import hyperparameter
from closed_form.base.numerical_model import NumericalModel
from closed_form.constraints import COUNT, NON_NEGATIVE, REAL, Constraint, require
from closed_form.core.observations import Observations
from closed_form.distributions.axis import Axis
from closed_form.distributions.normalised import Normalised
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.tabulated import TabulatedCounts


def _axis(name: str, ends: Any) -> Axis:
    if np.shape(ends) != (2,) or not ends[0] < ends[1]:
        raise ValueError(f"{name} must be a pair (low, high) with low < high, but it is {ends}")
    return Axis(float(ends[0]), float(ends[1]))


@dataclass(frozen=True, kw_only=True, eq=False)
class ExponentialFamily:
    """A likelihood in natural form. Its functions must work elementwise on NumPy arrays."""

    statistics: Callable[[Array], Any]
    """T(y): an array, or a pair of them for two parameters."""
    log_partition: Callable[..., Array]
    """A(η), or A(η₁, η₂)."""
    parameters: Mapping[str, tuple[float, float]]
    """The name and the range (low, high) of each natural parameter, in the order of T."""
    log_base: Callable[[Array], Array] | None = None
    """log h(y). Only the evidence and the predictive need it."""
    support: tuple[float, float] = (-np.inf, np.inf)
    """The range of one observation."""
    discrete: bool = False
    """Whether observations are whole numbers."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", dict(self.parameters))
        if len(self._axes) not in (1, 2) or not all(map(str.isidentifier, self._axes)):
            raise ValueError(f"parameters must be one or two names, but it is {self.parameters}")
        low = _axis("support", self.support).low
        if self.discrete and not low.is_integer():
            raise ValueError(f"a discrete support must start at a whole number, but it is {low}")

    @property
    def _axes(self) -> dict[str, Axis]:
        return {name: _axis(f"the range of {name}", v) for name, v in self.parameters.items()}

    def prior(self, *, totals: ArrayLike, count: ArrayLike) -> ExponentialFamilyModel:
        """Return the prior worth `count` observations whose statistics sum to `totals`."""
        return ExponentialFamilyModel(family=self, totals=self._as_totals(totals), count=count)

    def _as_totals(self, totals: ArrayLike) -> Array:
        """Give the totals a last axis over statistics, which a one-parameter
        family may leave out.
        """
        values = REAL.check("totals", totals)
        if len(self.parameters) == 1 and values.shape[-1:] != (1,):
            return values[..., None]
        if values.shape[-1:] != (len(self.parameters),):
            raise ValueError(f"totals must have one value for each statistic, but it is {values}")
        return values

    def _log_density(self, *values: Array) -> Array:
        size = len(self.parameters)
        eta, totals, count = values[:size], values[size:-1], values[-1]
        return sum(map(np.multiply, eta, totals, strict=True)) - count * self.log_partition(*eta)

    def _statistics(self, y: Array) -> Sequence[Array]:
        with np.errstate(all="ignore"):
            found = self.statistics(y)
        several = isinstance(found, tuple | list) or np.ndim(found) > np.ndim(y)
        parts = list(found) if several else [found]
        if [np.shape(part) for part in parts] != [np.shape(y)] * len(self.parameters):
            raise ValueError(
                f"statistics must return {len(self.parameters)} arrays shaped like y, one for "
                f"each parameter, but it returned {found}"
            )
        return [np.asarray(part, dtype=float) for part in parts]

    def _log_base(self, y: Array) -> Array:
        if self.log_base is None:
            raise ValueError(
                "the evidence and the predictive need the family's log_base, log h(y); "
                "where h is 1, pass log_base=lambda y: 0"
            )
        return self.log_base(y) + np.zeros(np.shape(y))

    def __repr__(self) -> str:
        return f"ExponentialFamily({', '.join(self.parameters)})"


class ExponentialFamilyModel(NumericalModel):
    """p(η) ∝ exp(η · totals − count × A(η)). `ExponentialFamily.prior` makes one."""

    family: ExponentialFamily
    totals: Array = hyperparameter(REAL.vector)
    count: Array = hyperparameter(NON_NEGATIVE)

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        """The names of the natural parameters."""
        return tuple(self.family.parameters)

    @property
    def pseudo_observations(self) -> dict[str, Array]:
        """The sample that this model is worth."""
        return {"n": self.count, "totals": self.totals}

    def _validate(self) -> None:
        super()._validate()
        _ = self._density

    def _declare(self) -> Normalised:
        args = [*np.moveaxis(self.totals, -1, 0), self.count]
        return Normalised(self.family._log_density, self.family._axes, args)

    def _data(self, y: ArrayLike, by: ArrayLike | None) -> Observations:
        (low, high), whole = self.family.support, self.family.discrete
        rule = Constraint(
            f"a {'whole' if whole else 'finite'} number from {low:g} to {high:g}",
            lambda y: (
                np.isfinite(y) & (y >= low) & (y <= high) & ((y == np.floor(y)) | (not whole))
            ),
        )
        return self._read(by, y=(y, rule))

    def _after(self, data: Observations) -> Self:
        (y,) = data.columns
        statistics = self.family._statistics(y)
        require(np.isfinite(statistics).all(axis=0), "y", y, "a value with finite statistics")
        totals = np.stack([data.sum(statistic) for statistic in statistics], axis=-1)
        return self.update_from_summary(data.count, totals).labelled(data.labels)

    def update(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Self:
        """Return the posterior after observations `y`."""
        return self._after(self._data(y, by))

    def update_from_summary(self, n: ArrayLike, totals: ArrayLike) -> Self:
        """Return the posterior given a sample's size and the sums of its
        statistics, elementwise.
        """
        added = self.family._as_totals(totals)
        return self._with(totals=self.totals + added, count=self.count + COUNT.check("n", n))

    def log_evidence(self, y: ArrayLike, *, by: ArrayLike | None = None) -> Array:
        """Return log p(y)."""
        data = self._data(y, by)
        return self._log_ratio(self._after(data)) + data.sum(self.family._log_base(*data.columns))

    def predictive(self) -> ScalarLaw:
        """Return the distribution of a new observation."""
        family, axis = self.family, _axis("support", self.family.support)
        with np.errstate(all="ignore"):
            family._log_base(np.array([np.ceil(axis.natural(0.0))]))

        def step(y: Array) -> tuple[Array, Sequence[Array]]:
            return family._log_base(y), [*family._statistics(y), 1.0]

        def free_step(u: Array) -> tuple[Array, Sequence[Array]]:
            base, added = step(axis.natural(u))
            return base + axis.log_slope(u), added

        if not family.discrete:
            return self._predictive(free_step, axis)
        _, exact, rows, error = self._density.predictive(step)
        return TabulatedCounts(exact, [rows], axis, error)
