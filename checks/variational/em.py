"""The verdict on an EM step: a full M-step, a generalised one, or a wrong one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from checks.core.arrays import Points, describe
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.findings import variational as codes
from checks.findings.finding import Finding
from checks.model.density import Density
from checks.model.threads import one_thread
from checks.variational.m_step import AT_MAXIMUM, BadStep, EmClaim, EmProblem, JudgedStep
from checks.variational.pictures import panels_of
from closed_form import Normal

STEP = "the EM step"
_STARTS, _ITERATIONS = 3, 5000
_SETTLED, _IDLE = 1e-10, 8
"""A step has stopped at this relative change, and a coordinate after this many still iterations."""
_NEWTON_REACH = 1.0
"""Within this many sds of a maximum, a Newton step can be trusted to come nearer to it."""
_FAILURES = (ValueError, ArithmeticError)


@np.errstate(all="ignore")
@one_thread()
def judge_em(problem: Problem[Density], policy: Policy, claim: EmClaim) -> Outcome:
    """Hold a step to the maximum of the expected log density, along its own iterations."""
    assert problem.model is not None
    checklist, rng = Checklist([STEP]), np.random.default_rng(policy.seed)
    em = EmProblem(problem.model, claim, rng)
    steps: list[JudgedStep] = []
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


def _run(em: EmProblem, state: Points, steps: list[JudgedStep]) -> tuple[Finding | None, bool]:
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
            if abs(resting.offsets).max() > AT_MAXIMUM:
                return _finding(em, resting, stuck=True), True
            if step.lowers:
                return _finding(em, step, stuck=False), True
            at_rest = step.is_full and step.gain < AT_MAXIMUM**2 / 100
            if stopped or at_rest or (iteration > 1 and all(s.is_full for s in steps[first:])):
                return None, step.is_full
        state = new
    raise AssertionError("the last iteration returns")


def _finding(em: EmProblem, step: JudgedStep, stuck: bool) -> Finding:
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


def _conclude(checklist: Checklist, steps: Sequence[JudgedStep], runs: int) -> None:
    if not runs:
        detail = (
            f"the step had not converged after {_ITERATIONS:,} iterations, or it degenerated"
            if steps
            else "the step gave no finite parameters from any start"
        )
        advice = ": give starting values with start="
        checklist.report(codes.EXPECTED_DENSITY_UNKNOWN(STEP, detail=detail + advice))
    elif all(step.is_full for step in steps):
        words = f"maximises the expected log density to {AT_MAXIMUM:g} sd at {len(steps)} states"
        checklist.confirm(STEP, f"this is a full M-step: it {words}")
    else:
        checklist.confirm(
            STEP,
            f"this is a generalised EM step: it raises the expected log density at {len(steps)} "
            "states without maximising it, and stops where the gradient is zero",
        )


def _panels(em: EmProblem, steps: Sequence[JudgedStep]) -> list[Panel]:
    """Return a picture of where the last step leaves its worst element, beside the maximum."""
    if not steps:
        return []
    coordinate = int(abs(steps[-1].offsets).argmax())
    name, ended = (
        f"{em.element(coordinate)}, in sds from the maximum",
        -steps[-1].offsets[coordinate],
    )
    return panels_of(name, Normal(0, 1), Normal(ended, 1), em.rng)
