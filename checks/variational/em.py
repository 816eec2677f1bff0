"""The verdict on an EM step: a full M-step, a generalised one, or a wrong one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from checks.claims.arguments import Values
from checks.core.arrays import Array, Points, describe, label, take
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.findings import variational as codes
from checks.findings.finding import Finding
from checks.model.density import Density
from checks.model.space import Section
from checks.model.starts import start as feasible_point
from checks.model.states import states
from checks.model.threads import one_thread
from checks.model.variables import data_of
from checks.variational.e_step import EStep
from checks.variational.factors import Factor
from checks.variational.integrator import NOTHING, Estimate, Integrator
from checks.variational.pictures import panels_of
from checks.variational.terms import terms_of
from closed_form import Normal

STEP = "the EM step"
_AT_MAXIMUM = 1e-3
"""A parameter within this many sds of the maximum is taken to be at it."""
_STARTS, _ITERATIONS = 3, 5000
_SETTLED, _IDLE = 1e-10, 8
"""A step has stopped at this relative change, and a coordinate after this many still iterations."""
_DEGENERATE = 25.0
"""A step this long in the unconstrained space has collapsed a component or emptied it."""
_NEWTON_REACH = 1.0
"""Within this many sds of a maximum, a Newton step can be trusted to come nearer to it."""
_FAILURES = (ValueError, ArithmeticError)


@dataclass(frozen=True)
class EmClaim:
    """A step, the variables that it integrates out, and the parameters to start from, if any."""

    step: Callable[..., Mapping[str, Any]]
    latent: Sequence[str]
    start: Points | None = None


@dataclass(frozen=True)
class _Step:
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
        return bool(abs(self.offsets).max() <= _AT_MAXIMUM) and not self.lowers

    @property
    def lowers(self) -> bool:
        return self.gain < -self.noise


class _Em:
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
        near = states(self.density, 4 * _STARTS, self.rng)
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

    def judged(self, before: Points, after: Points) -> _Step | None:
        """Return how a step fares, or None if it is degenerate, as when a component is empty."""
        row = self.row(after)
        if not (abs(row - self.row(before)) < np.where(self._unbounded, np.inf, _DEGENERATE)).all():
            return None
        posterior = self._e_step(self.point | before)
        ends = self._expected(posterior, np.stack([self.row(before), row]))
        if not np.isfinite(ends.mean[0]):
            return None
        sds = np.ones(len(row))
        for share in (1e-2, 1e-2, 1e-2):
            steps = share * sds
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
        return _Step(before, after, gain, 1e-8 + 2 * ends.error.sum(), offsets, sds)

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


@np.errstate(all="ignore")
@one_thread()
def judge_em(problem: Problem[Density], policy: Policy, claim: EmClaim) -> Outcome:
    """Hold a step to the maximum of the expected log density, along its own iterations."""
    assert problem.model is not None
    checklist, em = Checklist([STEP]), _Em(problem.model, claim, np.random.default_rng(policy.seed))
    steps: list[_Step] = []
    runs, failure = 0, None
    with progress("Checking the EM step", _STARTS) as advance:
        for start in em.starts():
            try:
                finding, counts = _run(em, start, steps)
            except BadStep:
                raise
            except _FAILURES as error:  # Right code can fail on a start that is far from the data.
                failure = error
                continue
            checklist.report(*filter(None, [finding]))
            advance(counts)
            runs += counts
            # A step that is not full gets more starts, since some may lead to a saddle point.
            if finding or runs >= _STARTS * (1 if all(step.is_full for step in steps) else 2):
                break
    if not steps and failure and not checklist.findings:
        raise failure
    if not checklist.findings:
        _conclude(checklist, steps, runs)
    decision = decide(checklist)
    passed = None if decision.verdict == "inconclusive" else not decision.findings
    check = Check(name="M-step", passed=passed, message=decision.reason)
    return Outcome(decision, {"checks": [check]}, panels=lambda: _panels(em, steps))


def _run(em: _Em, state: Points, steps: list[_Step]) -> tuple[Finding | None, bool]:
    """Follow the step from one start. Return any finding, and whether the run is evidence.

    Two full M-steps are enough. Any other step is followed until it stops, since a generalised
    step must stop where the gradient is zero, and raise the expected log density on the way.
    """
    first = len(steps)
    for iteration in range(1, _ITERATIONS + 1):
        new = em.stepped(state)
        change = max(np.max(abs(new[n] - state[n]) / (1e-6 + abs(state[n]))) for n in new)
        stopped = change < _SETTLED or iteration == _ITERATIONS
        if stopped or not np.isfinite(change) or iteration.bit_count() == 1:
            if em.is_outside(new):
                detail = f"From {describe(state)} it goes to {describe(new)}, outside the support."
                return codes.WRONG_EM_STEP(STEP, cause="support", detail=detail), True
            if not (step := em.judged(state, new)):
                return None, len(steps) > first and all(each.is_full for each in steps[first:])
            steps.append(step)
            # A coordinate that never moves has stopped too, whatever the others do.
            idle = (em.row(new) == em.row(steps[first].before)) & (iteration >= _IDLE)
            resting = replace(step, offsets=step.offsets * (idle | (change < _SETTLED)))
            if abs(resting.offsets).max() > _AT_MAXIMUM:
                return _finding(em, resting, stuck=True), True
            if step.lowers:
                return _finding(em, step, stuck=False), True
            at_rest = step.is_full and step.gain < _AT_MAXIMUM**2 / 100
            if stopped or at_rest or (iteration > 1 and all(s.is_full for s in steps[first:])):
                return None, step.is_full
        state = new
    raise AssertionError("the last iteration returns")


def _finding(em: _Em, step: _Step, stuck: bool) -> Finding:
    coordinate = int(abs(step.offsets).argmax())
    name, offset = em.element(coordinate), float(step.offsets[coordinate])
    variable = name.partition("[")[0]
    row = em.row(step.after)
    row[coordinate] += offset * step.sds[coordinate]
    better = {variable: em.space.constrain(row[None])[variable][0]}
    what = (
        f"It stops at {describe(step.after)}, where the gradient is not zero"
        if stuck
        else f"From {describe(step.before)} it lowers the expected log density by {-step.gain:.3g}"
    )
    detail = f"{what}: {name} ends about {abs(offset):.2g} sd from its maximum."
    if abs(offset) < _NEWTON_REACH:
        given = describe({variable: step.after[variable]})
        detail += f" The step gives {given}, and {describe(better)} is nearer to it."
    cause = "fixed-point" if stuck else "decrease"
    return codes.WRONG_EM_STEP(variable, cause=cause, size=abs(offset), detail=detail)


def _conclude(checklist: Checklist, steps: Sequence[_Step], runs: int) -> None:
    if not runs:
        detail = (
            f"the step had not converged after {_ITERATIONS:,} iterations, or it degenerated"
            if steps
            else "the step gave no finite parameters from any start"
        )
        advice = ": give starting values with start="
        checklist.report(codes.EXPECTED_DENSITY_UNKNOWN(STEP, detail=detail + advice))
    elif all(step.is_full for step in steps):
        words = f"maximises the expected log density to {_AT_MAXIMUM:g} sd at {len(steps)} states"
        checklist.confirm(STEP, f"this is a full M-step: it {words}")
    else:
        checklist.confirm(
            STEP,
            f"this is a generalised EM step: it raises the expected log density at {len(steps)} "
            "states without maximising it, and stops where the gradient is zero",
        )


def _panels(em: _Em, steps: Sequence[_Step]) -> list[Panel]:
    """Return a picture of where the last step leaves its worst element, beside the maximum."""
    if not steps:
        return []
    coordinate = int(abs(steps[-1].offsets).argmax())
    name, ended = (
        f"{em.element(coordinate)}, in sds from the maximum",
        -steps[-1].offsets[coordinate],
    )
    return panels_of(name, Normal(0, 1), Normal(ended, 1), em.rng)
