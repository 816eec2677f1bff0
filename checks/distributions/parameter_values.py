"""Each variable of a model as a distribution of its own, with values for its parents."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
from pytensor.graph import ancestors

from checks.core.arrays import Array, Points, count, describe, take
from checks.distributions.functions import DEFAULT, DistributionFunctions, is_improper
from checks.model.custom import is_user_written
from checks.model.density import Density
from checks.model.space import named_like
from checks.model.variables import data_of

TYPICAL = 3
"""The number of typical values of its parents at which every variable is tested in full."""
_REACH = 2.0
"""How far a typical value may lie from PyMC's initial point, in the unconstrained space."""
_FROM_THE_PRIOR, _BEYOND = 40, 32
_STRETCH = 30
"""Beyond the prior, a draw's distance from the initial point is multiplied by up to this."""
_LOG_REACH = 12.0
"""A transformed parent stays this near the initial point. A scale of 1e-300 tests only rounding."""


@dataclass(frozen=True)
class Setting:
    """Values for the shared variables that stand for a variable's parents."""

    values: dict[Any, Array] = field(default_factory=dict)
    beyond_prior: bool = False
    """Whether the prior allows these values but would hardly ever draw them."""

    def __str__(self) -> str:
        given = describe({parent.name: value for parent, value in self.values.items()})
        return f"{given} (beyond the prior's usual range)" if self.beyond_prior else given


@dataclass(frozen=True)
class Variable:
    """A distribution, and the values of its parents at which it can be tested."""

    functions: DistributionFunctions
    parents: tuple[Any, ...] = ()
    points: ModelPoints | None = None

    @property
    def typical(self) -> list[Setting]:
        """A few settings near the initial point, or one empty setting if there are no parents."""
        return self._settings(self.points.typical) if self.points else [Setting()]

    @property
    def wide(self) -> list[Setting]:
        """Settings from the whole prior, and then from far beyond it."""
        if self.points is None:
            return []
        within, beyond = self.points.wide
        return self._settings(within) + self._settings(beyond, beyond_prior=True)

    def _settings(self, points: Points, beyond_prior: bool = False) -> list[Setting]:
        return [
            Setting({p: np.asarray(points[p.name][k], p.dtype) for p in self.parents}, beyond_prior)
            for k in range(count(points) if points else 0)
        ]


def variables(model: Any, rng: np.random.Generator) -> Iterator[Variable]:
    """Yield every variable of the model that has a proper distribution."""
    points = ModelPoints(model, rng)
    for rv in model.basic_RVs:
        if is_improper(rv):
            continue
        above = set(ancestors(rv.owner.inputs, blockers=model.basic_RVs))
        shared = {
            p: pytensor.shared(
                np.array(points.typical[p.name][0], p.dtype), p.name, shape=p.type.shape
            )
            for p in model.basic_RVs
            if p in above
        }
        free = rv in model.free_RVs
        functions = DistributionFunctions(
            rv.name,
            rv,
            parents={parent: named_like(parent, value) for parent, value in shared.items()},
            transform=model.rvs_to_transforms[rv] if free else DEFAULT,
            role="free" if free else "observed",
        )
        yield Variable(functions, tuple(shared.values()), points if shared else None)


class ModelPoints:
    """Values of all the variables of a model. The observed ones keep their data."""

    def __init__(self, model: Any, rng: np.random.Generator) -> None:
        self._model, self._rng, self._density = model, rng, Density(model)

    @cached_property
    def typical(self) -> Points:
        """Draws from the prior, pulled towards the initial point so that none overflows."""
        if not self._model.free_RVs:
            return self._with_data({}, 1)
        away = self._from_the_prior(TYPICAL)
        # Far draws stay apart, each on its own side.
        near = np.sign(away) * _REACH * self._rng.uniform(0.5, 1, away.shape)
        away = np.where((abs(away) > _REACH) & ~self._density.space.whole, near, away)
        return self._with_data(self._density.space.constrain(self._centre + away), TYPICAL)

    @cached_property
    def wide(self) -> tuple[Points, Points]:
        """Draws from the prior, and points far beyond them that the prior still allows."""
        if not self._model.free_RVs:
            return self._with_data({}, 0), self._with_data({}, 0)
        rng, space, away = self._rng, self._density.space, self._from_the_prior(_FROM_THE_PRIOR)
        base = away[:_BEYOND]
        # Under a narrow prior, a multiple of its own spread would not go far.
        direction = np.where(rng.random(base.shape) < 0.5, base, rng.normal(size=base.shape))
        stretched = direction * np.geomspace(2, _STRETCH, _BEYOND)[:, None]
        moved = np.where(space.whole, stretched.round(), stretched)
        # Labels and bounded counts cannot be stretched, so such a row keeps its drawn ones.
        kept = np.where(space.whole, base, stretched)
        beyond = np.where(self._allowed(moved)[:, None], moved, kept)
        within, outside = (self._points(rows[self._allowed(rows)]) for rows in (away, beyond))
        return within, outside

    @cached_property
    def _centre(self) -> Array:
        space = self._density.space
        return space.unconstrain(take(space.support_point(self._rng), None))

    def _from_the_prior(self, size: int) -> Array:
        """Return draws as unconstrained offsets from the initial point, or jitter if none come."""
        space = self._density.space
        jitter = np.where(space.whole, 0, self._rng.uniform(-1, 1, (size, space.dim)))
        if (prior := self._density.prior_draws(size, self._rng)) is None:
            return jitter
        away = space.unconstrain(prior) - self._centre
        return np.where(np.isnan(away), jitter, away)

    def _constrained(self, away: Array) -> Points:
        space, transforms = self._density.space, self._model.rvs_to_transforms
        reach = np.full(space.dim, np.inf)
        for rv in self._model.free_RVs:
            reach[space.columns[rv.name]] = np.inf if transforms[rv] is None else _LOG_REACH
        return space.constrain(self._centre + away.clip(-reach, reach))

    def _allowed(self, away: Array) -> Array:
        """Return which offsets the priors that PyMC ships allow. A user's is itself in question."""
        density, model = self._density, self._model
        own = [
            rv.name for rv in model.free_RVs if not is_user_written(rv, blockers=model.basic_RVs)
        ]
        prior = density.of_terms({name: density.terms[name] for name in own})
        return np.asarray(prior(self._constrained(away)) > -np.inf)

    def _points(self, away: Array) -> Points:
        return self._with_data(self._constrained(away) if len(away) else {}, len(away))

    def _with_data(self, points: Points, size: int) -> Points:
        data = data_of(self._model).items()
        return {k: np.broadcast_to(v, (size, *np.shape(v))) for k, v in data} | points
