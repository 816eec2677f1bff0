"""Starts for a user's EM step, and how far one step ends from the maximum that it should reach."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from checks.claims.arguments import Values
from checks.core.arrays import Array, Points, describe, label, take
from checks.model.density import Density
from checks.model.space import Section
from checks.model.starts import start as feasible_point
from checks.model.states import states
from checks.model.variables import data_of
from checks.variational.e_step import EStep
from checks.variational.estimate import NOTHING, Estimate
from checks.variational.factors import Factor
from checks.variational.integrator import Integrator
from checks.variational.terms import terms_of

AT_MAXIMUM = 1e-3
"""A parameter within this many sds of the maximum is taken to be at it."""
_DEGENERATE = 25.0
"""A step this long in the unconstrained space has collapsed a component or emptied it."""
_NEAR_POSTERIOR = 12


@dataclass(frozen=True)
class EmClaim:
    """A step, the variables that it integrates out, and the parameters to start from, if any."""

    step: Callable[..., Mapping[str, Any]]
    latent: Sequence[str]
    start: Points | None = None


@dataclass(frozen=True)
class JudgedStep:
    """One step, and how far each coordinate ends from the maximum of the expected log density."""

    before: Points
    after: Points
    gain: float
    noise: float
    offsets: Array
    """In sds: the slope over the root of the curvature."""
    sds: Array

    @property
    def is_full(self) -> bool:
        return bool(abs(self.offsets).max() <= AT_MAXIMUM) and not self.lowers

    @property
    def lowers(self) -> bool:
        return self.gain < -self.noise


class EmProblem:
    """The model's side of EM, and the calls of the user's step."""

    def __init__(self, density: Density, claim: EmClaim, rng: np.random.Generator) -> None:
        self.density, self.claim, self.rng = density, claim, rng
        self.names = [name for name in density.names if name not in claim.latent]
        self.data, self.point = data_of(density.model), feasible_point(density, rng)
        self.space = Section(density.space, self.names, self.point)
        self.terms, self.integrator = terms_of(density), Integrator(rng)
        self._e_step = EStep(density, self.terms, claim.latent, self.integrator)
        if claim.start and not np.isfinite(self.row(claim.start)).all():
            raise ValueError(
                f"start is outside the support, or on its edge: {describe(claim.start)}"
            )

    def starts(self) -> Iterator[Points]:
        """Yield parameters with no special values, near the user's start or else the model's."""
        centre = self.claim.start or {name: self.point[name] for name in self.names}
        for scale in (0.3, 0.6, 0.1):
            row = self.row(centre) + scale * self.rng.standard_normal(self.space.dim)
            yield take(self.space.constrain(row[None]), 0)
            if self.claim.start and scale == 0.3:
                yield self.claim.start
        yield from self._on_the_scale_of_the_data(self.row(centre))
        near = states(self.density, _NEAR_POSTERIOR, self.rng)
        for place in range(len(near[self.names[0]])):
            yield {name: near[name][place] for name in self.names}

    def _on_the_scale_of_the_data(self, centre: Array) -> Iterator[Points]:
        """Yield starts with locations among the data, and with scales that fit their spread.

        A flat prior says nothing of either. A positive parameter may be an sd, a variance or a
        precision, so each is tried.
        """
        model = self.density.model
        observed = np.concatenate([[], *(self.data[rv.name].ravel() for rv in model.observed_RVs)])
        if len(observed) < 2 or not observed.std():
            return
        positive = self._transformed_by("log")
        for power in (1, 2, -2) * 2:
            locations = np.quantile(observed, self.rng.random(len(centre)))
            row = centre + 0.3 * self.rng.standard_normal(len(centre))
            row = np.where(
                self._unbounded, locations, row + positive * power * np.log(observed.std())
            )
            yield take(self.space.constrain(row[None]), 0)

    def row(self, parameters: Points) -> Array:
        """Return the parameters as one unconstrained vector."""
        return self.space.unconstrain({name: x[None] for name, x in parameters.items()}).ravel()

    def stepped(self, parameters: Points) -> Points:
        """Return the result of the user's step, or raise `ValueError` if it has the wrong form."""
        found = self.claim.step(Values(parameters), Values(self.data))
        if not isinstance(found, Mapping):
            raise BadStep(f"the step must return a dict of new values, not {found!r:.60}")
        if unknown := [name for name in found if name not in self.density.names]:
            raise BadStep(f"the step returns {unknown[0]}, which is not a free variable")
        if missing := [name for name in self.names if name not in found]:
            raise BadStep(f"the step returns no {missing[0]}, and it is not listed as latent")
        new = {name: np.asarray(found[name], dtype=float) for name in self.names}
        for name, value in new.items():
            if value.size != parameters[name].size:
                shapes = f"{value.shape}, and not {parameters[name].shape}"
                raise BadStep(f"the step gives {name} the shape {shapes}")
        return {name: value.reshape(parameters[name].shape) for name, value in new.items()}

    def is_outside(self, parameters: Points) -> bool:
        """Return whether finite parameters are outside the support, and not merely on its edge."""
        start = {name: self.point[name] for name in self.names}
        nudged = {name: x + 1e-9 * (start[name] - x) for name, x in parameters.items()}
        points = self.space.completed({name: x[None] for name, x in nudged.items()})
        finite = all(np.isfinite(x).all() for x in parameters.values())
        return finite and not np.isfinite(self.density.prior(points)[0])

    def judged(self, before: Points, after: Points) -> JudgedStep | None:
        """Return how a step fares, or None if it is degenerate, as when a component is empty."""
        row = self.row(after)
        if not (abs(row - self.row(before)) < np.where(self._unbounded, np.inf, _DEGENERATE)).all():
            return None
        posterior = self._e_step(self.point | before)
        ends = self._expected(posterior, np.stack([self.row(before), row]))
        if not np.isfinite(ends.mean[0]):
            return None
        sds = np.ones(len(row))
        # Central differences over a hundredth of an sd, which each pass estimates for the next.
        for _ in range(3):
            steps = sds / 100
            above, below = np.split(
                self._expected(posterior, row + np.vstack([np.diag(steps), -np.diag(steps)])).mean,
                2,
            )
            bend = np.maximum(abs(2 * ends.mean[1] - above - below), 100 * ends.error[1])
            earlier, sds = sds, np.nan_to_num(steps / np.sqrt(bend), nan=1e-3, posinf=1).clip(1e-12)
            sds = np.minimum(sds, np.where(self._unbounded, np.inf, 1))
            if (sds > earlier / 3).all() and (sds < 30 * earlier).all():
                break
        offsets = np.nan_to_num((above - below) / 2 / np.sqrt(bend), posinf=0, neginf=0)
        offsets = np.where(abs(above - below) > 4 * ends.error[1], offsets, 0)
        gain = ends.mean[1] - ends.mean[0]
        return JudgedStep(before, after, gain, 1e-8 + 2 * ends.error.sum(), offsets, sds)

    def element(self, coordinate: int) -> str:
        """Return the name of the parameter, or of its element, that a coordinate belongs to."""
        name, places = next((n, c) for n, c in self.space.columns.items() if coordinate in c)
        shape = self.density.space.shapes[name]
        if len(places) != np.prod(shape):
            return name
        return label(name, map(int, np.unravel_index(coordinate - places[0], shape)))

    @cached_property
    def _unbounded(self) -> Array:
        """Which coordinates are parameters themselves, with no transform."""
        return self._transformed_by(None)

    def _transformed_by(self, kind: str | None) -> Array:
        model = self.density.model
        transforms = (model.rvs_to_transforms[model[name]] for name in self.space.names)
        found = [(each and getattr(each, "name", "")) == kind for each in transforms]
        return np.repeat(found, [len(places) for places in self.space.columns.values()])

    def _expected(self, posterior: Sequence[Factor], rows: Array) -> Estimate:
        at = self.space.constrain(rows)
        terms = (term for term in self.terms if set(term.variables) & set(self.names))
        return sum((self.integrator.expectation(t, posterior, at).summed() for t in terms), NOTHING)


class BadStep(ValueError):
    """The step returned something of the wrong form."""
