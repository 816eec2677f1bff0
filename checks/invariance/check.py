"""Does one step leave the posterior invariant?

Parameters drawn together with their data are an exact posterior draw for those data. After a right
step they still are, whether or not a chain of such steps would ever mix.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from checks.claims.reader import Variables
from checks.core.decision import Checklist, decide, decide_on
from checks.core.draws import Trace
from checks.core.evidence import Check, GoodnessOfFitResult, Sampling
from checks.core.fit_findings import describe_pass, describe_resolution, findings_of_fit
from checks.core.outcome import Evidence, Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.distributions.model_consistency import unless_model_at_fault
from checks.findings.finding import Finding, FindingError, Verdict
from checks.findings.general import NOT_APPLICABLE
from checks.findings.steps import STEP_NEVER_MOVES, SWEEPS
from checks.invariance.diagnosis import NAMED, advice_for, listed, moved_variables, rank_panels
from checks.invariance.exact_starts import simulator_for
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import Transition, in_turn, needs_fixed_data, takes_rows, transition
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator
from checks.samplers import NotApplicable

_COLLAPSED = (
    "Yet the steps pass as one sweep, in this order. If one integrates out a variable that a later "
    "one draws, give the two as one step"
)


def judge_steps(
    problem: Problem[pm.Model], policy: Policy, steps: Mapping[str, Any], sweeps: int | None
) -> Outcome:
    """Test each step by itself, from exact draws. The steps share the policy's level."""
    rng, checklist = np.random.default_rng(policy.seed), Checklist(steps)
    evidence: Evidence = {"sampler": next(iter(steps)) if len(steps) == 1 else "steps"}
    try:
        simulator = simulator_for(problem, any(map(needs_fixed_data, steps.values())), rng)
    except FindingError as error:
        return Outcome(decide_on(error.finding), evidence)
    quantities = Quantities(simulator, rng)
    policy = policy.but(case_alpha=policy.case_alpha / len(steps))

    def tested(name: str, move: Transition) -> InvarianceTest:
        test = InvarianceTest(name, move, simulator, quantities, rng)
        test.run(policy, sweeps)
        if takes_rows(steps.get(name)):
            test.confirm_by_calls()
        return test

    with ExitStack() as stack:
        moves = {name: stack.enter_context(transition(s, simulator)) for name, s in steps.items()}
        try:
            tests = [tested(name, move) for name, move in moves.items()]
        except NotApplicable as error:
            return Outcome(decide_on(NOT_APPLICABLE("the step", detail=str(error))), evidence)
        notes = []
        blatant = any(test.fits[-1].p_value < policy.certain for test in tests)
        if len(steps) > 1 and blatant and not any(test.fault for test in tests):
            whole = tested("the sweep", in_turn(list(moves.values())))
            notes = [] if _finding(whole, policy) else [_COLLAPSED]

    found = {test.name: finding for test in tests if (finding := _finding(test, policy))}
    findings = [
        finding.reworded(f"{name}: {finding.message}") if len(steps) > 1 else finding
        for name, finding in found.items()
    ] or _never_moved(tests)
    if findings:
        _refuse_misspellings(tests, simulator)
    shown = _gravest(tests, found)
    findings = unless_model_at_fault(findings, problem.model, policy)
    if blamed := [n for n, f in enumerate(findings) if f.verdict == Verdict.SAMPLER_MISMATCH]:
        advice = notes or advice_for(problem, simulator, shown, steps, rng)
        last = findings[blamed[-1]]
        findings[blamed[-1]] = last.reworded(". ".join([last.message, *advice]))
    checklist.report(*findings)
    worst = next(iter(shown.values()))
    for name in steps:
        if name not in found:
            checklist.confirm(name, _describe_pass(worst))
    returned = set().union(*(test.returned for test in tests))
    if left := [name for name in simulator.names if name not in returned]:
        checklist.exclude(f"nothing updates {listed(left)}")

    if len(steps) > 1:
        evidence["checks"] = [_as_check(test, found.get(test.name)) for test in tests]
    panels = rank_panels(shown, named=len(steps) > 1)
    evidence["sampling"] = Sampling(fits=worst.fits, summary=[], panels=panels)
    evidence["traceback"] = worst.traceback
    groups = {
        group: {name: batch[name][None] for name in simulator.names}
        for group, batch in zip(("before", "posterior"), worst.last, strict=True)
    }
    return Outcome(decide(checklist), evidence, trace=partial(Trace, groups))


def _gravest(
    tests: Sequence[InvarianceTest], found: Mapping[str, Finding]
) -> dict[str, InvarianceTest]:
    """Return the tests with the gravest findings, or else all of them, the coarsest first."""
    severity = {t.name: found[t.name].verdict.severity if t.name in found else 0 for t in tests}
    gravest = [test for test in tests if severity[test.name] == max(severity.values())]
    return {test.name: test for test in sorted(gravest, key=lambda test: -test.fits[-1].reached)}


def _as_check(test: InvarianceTest, finding: Finding | None) -> Check:
    if finding is None:
        return Check(name=test.name, passed=True, message=_describe_pass(test))
    passed = None if finding.verdict == Verdict.INCONCLUSIVE else False
    return Check(name=test.name, passed=passed, message=finding.message, code=finding.code)


def _finding(test: InvarianceTest, policy: Policy) -> Finding | None:
    """Return what keeps one step from agreeing, if anything does."""
    if test.fault:
        return test.fault
    fit = test.fits[-1]
    if not fit.ess and not fit.rejects:
        detail = f"the step never moved in {fit.draws:,} tries, so it shows nothing"
        return STEP_NEVER_MOVES(test.name, detail=detail)
    for finding in findings_of_fit(fit, policy.resolution, SWEEPS):
        if not fit.rejects:
            words = _too_coarse(fit, policy, test.paired.slowest().label)
            return finding.reworded(words + _extreme_starts(test))
        others = {c.label: f"{c.label}: {c.finding}" for c in moved_variables(test).values()}
        others.pop(fit.tests[0].quantity, None)
        return finding.reworded("; ".join([finding.message, *others.values()][:NAMED]))
    return None


def _describe_pass(test: InvarianceTest) -> str:
    fit = test.fits[-1]
    return f"in {fit.draws:,} sweeps {describe_pass(fit)}{_extreme_starts(test)}"


def _extreme_starts(test: InvarianceTest) -> str:
    if not test.unsound:
        return ""
    return f". {test.unsound:,} starts were too extreme to test: narrower priors would help"


def _too_coarse(fit: GoodnessOfFitResult, policy: Policy, slowest: str) -> str:
    return (
        f"no test rejects, but in {fit.draws:,} sweeps only an error of "
        f"{describe_resolution(fit)} would have shown, and agreement needs {policy.resolution:g}. "
        f"The step moves {slowest} least. About sweeps={fit.draws_needed(policy.resolution)} "
        "would settle it"
    )


def _never_moved(trials: Sequence[InvarianceTest]) -> list[Finding]:
    """Return a finding if steps that each agree do not together move all that they return."""
    returned = set().union(*(trial.returned for trial in trials))
    still = [set(trial.paired.elements(moved=False)) for trial in trials]
    never = [
        element.label
        for element in trials[0].paired.quantities
        if element.variable in returned and all(element in group for group in still)
    ]
    detail = (
        f"no test rejects, but {listed(never)} never moved, so a chain would not reach the "
        "posterior. To test one block alone, return only the variables that it updates"
    )
    return [STEP_NEVER_MOVES(listed(never), detail=detail)] if never else []


def _refuse_misspellings(trials: Sequence[InvarianceTest], simulator: Simulator) -> None:
    """Raise for an unknown name in a returned state, if a variable never moved."""
    moved = set().union(*(trial.updated for trial in trials))
    if len(moved) < len(simulator.names) and not any(trial.fault for trial in trials):
        for name in sorted(set().union(*(trial.strangers for trial in trials))):
            Variables.of(simulator.space).require(name, "the step returns")
