"""Exact simulation from a model that has a vague or improper prior, or a Potential.

Let π be the model's joint density of parameters and data, and q that of a proposal which draws the
vague variables uniformly from a range and the rest from the model. Rejection sampling gives cases
with density min(q, π / c) = g π / c, for a weight g between 0 and 1 (Tierney 1994). Give each case
a level that is uniform below its own g. Given its data and its level, a case is then an exact draw
from the posterior restricted to the *region* where g exceeds that level.

Two facts let a sampler for the whole posterior be tested on such draws. Those of its draws that
lie in the region follow the restricted posterior. And a step that is repeated until it is back in
the region leaves the restricted posterior invariant (Kac 1947).
"""

from typing import Any

import numpy as np
from pymc.logprob.transforms import LogTransform

from checks.core.arrays import Array, Points, count, rows, take
from checks.model.forward import CannotSimulate, ForwardSampler
from checks.model.simulation import Simulator
from checks.model.vague_priors import Ranges, workable_ranges

_PILOT = 400
_ENVELOPE = 0.75
"""The quantile of π / q that is taken for c. At least a quarter of the proposals are then kept."""
_ROUGHEST = 5.0
"""If a Potential's log rises this far above that quantile, it is a likelihood and no constraint:
the posterior lies where few proposals do, so a step would seldom come back to its region."""
_INWARD_SLOPE = 0.1
"""One observation gives a log precision a slope of 1/2, and a vague prior alone about 0.001."""
_FEWEST_INFORMED = 0.1
"""The least share of the proposals that must be left if uninformed ones are to be dropped."""
_TRIMS, _TRIM = 5, 0.1
"""To leave that many, a range may be cut this often, each time by this share of its width."""


def simulator_of(model: Any, rng: np.random.Generator) -> Simulator:
    """Return a simulator of the model, which is restricted to a region if its priors need that."""
    simulator = Simulator(model)
    ranges = workable_ranges(simulator.density, rng)
    return RestrictedSimulator(model, ranges, rng) if ranges or model.potentials else simulator


class RestrictedSimulator(Simulator):
    """A simulator whose cases are exact posterior draws within a region."""

    def __init__(self, model: Any, ranges: Ranges | None, rng: np.random.Generator) -> None:
        super().__init__(model)
        self._ranges = ranges or Ranges([], *np.zeros((2, self.space.dim)))
        self.restricted = self._ranges.names
        self._potentials = [potential.name for potential in model.potentials]
        self._corners = self._widest = self._corners_of(self._ranges)
        self._forward = ForwardSampler(model, take(self._corners, 0))
        self._envelope, self._needs_information = -np.inf, False
        pilot = self._informed_pilot(rng)
        self._envelope = float(np.quantile(self._log_ratio(pilot), _ENVELOPE))
        self._refuse_a_likelihood(pilot)

    @np.errstate(all="ignore")
    def log_weight(self, cases: Points) -> Array:
        inside = np.ones(count(cases), dtype=bool)
        for name, corners in self._corners.items():
            values = cases[name]
            inside &= rows((corners.min(0) <= values) & (values <= corners.max(0))).all(axis=1)
        if inside.any() and self._needs_information:
            inside[inside] = self._informed(take(cases, inside)).all(axis=0)
        weights = np.full(count(cases), -np.inf)
        if inside.any():
            ratio = self._log_ratio(take(cases, inside))
            weights[inside] = np.where(ratio > -np.inf, self._envelope - ratio, -np.inf).clip(max=0)
        return weights

    def _propose(self, size: int, rng: np.random.Generator) -> Points:
        flat = rng.uniform(self._ranges.low, self._ranges.high, (size, self.space.dim))
        values = self.space.constrain(flat)
        return self._forward(size, rng, **{name: values[name] for name in self.restricted})

    @np.errstate(all="ignore")
    def _accepted(self, cases: Points, rng: np.random.Generator) -> Array:
        likely = self._log_ratio(cases) > self._envelope - rng.exponential(size=count(cases))
        informed = self._informed(cases).all(axis=0) if self._needs_information else True
        return np.asarray(super()._accepted(cases, rng) & likely & informed)

    def _log_ratio(self, cases: Points) -> Array:
        """Return log π − log q, up to a constant."""
        jacobians = self.space.log_jacobians(self.space.unconstrain(cases))
        ratio = self._sum_of([*self.restricted, *self._potentials], cases)
        return np.asarray(ratio + sum(jacobians[name] for name in self.restricted))

    def _sum_of(self, terms: list[str], cases: Points) -> Array:
        chosen = np.isin(list(self.density.terms), terms)
        return np.asarray(self.log_terms(cases)[:, chosen].sum(axis=1))

    def _corners_of(self, ranges: Ranges) -> Points:
        corners = self.space.constrain(np.array([ranges.low, ranges.high]))
        return {name: corners[name] for name in self.restricted}

    def _informed_pilot(self, rng: np.random.Generator) -> Points:
        """Return proposals, after trimming the ranges until enough of them are informed.

        Of sixty rates, one nearly always lies so low in its range that its count is zero.
        """
        widest, pilots = self._ranges, []
        for _ in range(_TRIMS):
            pilots.append(self.draw(_PILOT, rng))
            informed = self._informed(pilots[-1])
            if informed.all(axis=0).mean() > _FEWEST_INFORMED:
                self._needs_information = True
                return pilots[-1]
            scales = np.zeros(self.space.dim)
            for name in self._scales:
                scales[self.space.columns[name]] = _TRIM
            cuts = np.outer(informed.mean(axis=1) < 0.5, scales * (widest.high - widest.low))
            low, high = self._ranges.low + cuts[0], self._ranges.high - cuts[1]
            self._ranges = Ranges(self.restricted, low, high)
            self._corners = self._corners_of(self._ranges)
        self._ranges, self._corners = widest, self._widest
        return pilots[0]

    @property
    def _scales(self) -> list[str]:
        transforms = {rv.name: by for rv, by in self._model.rvs_to_transforms.items()}
        return [name for name in self.restricted if isinstance(transforms[name], LogTransform)]

    @np.errstate(all="ignore")
    def _informed(self, cases: Points) -> Array:
        """Return which cases hold each vague scale up from below, and which down from above.

        The precision of an empty cluster, or the rate of counts that are all zero, is left to its
        prior, and the next step would draw a value that underflows.
        """
        informed = np.ones((2, count(cases)), dtype=bool)
        for side, sign in enumerate((1, -1) if self._scales else ()):
            edge = {n: np.broadcast_to(self._widest[n][side], cases[n].shape) for n in self._scales}
            for name, slopes in self.slopes(cases | edge).items():
                if name in edge:
                    inward = sign * (edge[name] * slopes + 1) > _INWARD_SLOPE
                    informed[side] &= rows(inward).all(axis=1)
        return informed

    def _refuse_a_likelihood(self, pilot: Points) -> None:
        """Raise if the Potentials say far more than a prior or a constraint would."""
        logs = self._sum_of(self._potentials, pilot)
        ratio = self._log_ratio(pilot)
        if min(logs.max() - np.quantile(logs, _ENVELOPE), ratio.max() - self._envelope) > _ROUGHEST:
            raise CannotSimulate(
                f"draws from the prior seldom lie where the Potential {self._potentials[0]} is "
                "high: if it is a likelihood, write it as an observed variable"
            )
