"""The check that one step leaves the posterior invariant.

Parameters drawn together with their data are an exact posterior draw for those data. After a right
step they still are, whether or not a chain of such steps would ever mix.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from checks.core.decision import Checklist, decide, decide_on
from checks.core.draws import Trace
from checks.core.evidence import Check, Sampling
from checks.core.fit_findings import describe_pass, describe_resolution
from checks.core.outcome import Evidence, Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.distributions.model_consistency import unless_model_at_fault
from checks.findings import steps as codes
from checks.findings.finding import Finding, FindingError, Verdict
from checks.findings.general import NOT_APPLICABLE
from checks.invariance.diagnosis import advice_for, listed, rank_panels, rejection
from checks.invariance.exact_starts import simulator_for
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import Transition, in_turn, needs_fixed_data, takes_rows, transition
from checks.invariance.quantities import Quantities
from checks.invariance.returned_names import ignored_names
from checks.model.simulation import Simulator
from checks.samplers import NotApplicable


def judge_steps(
    problem: Problem[pm.Model], policy: Policy, steps: Mapping[str, Any], sweeps: int | None
) -> Outcome:
    """Test each step by itself, from exact draws. The steps share the policy's level."""
    rng, checklist = np.random.default_rng(policy.seed), Checklist(steps)
    evidence: Evidence = {"sampler": next(iter(steps)) if len(steps) == 1 else "steps"}
    try:
        simulator = simulator_for(problem, any(map(needs_fixed_data, steps.values())), rng)
        run = _StepTests(steps, simulator, policy, sweeps, rng)
    except FindingError as error:
        return Outcome(decide_on(error.finding), evidence)
    except NotApplicable as error:
        return Outcome(decide_on(NOT_APPLICABLE("the step", detail=str(error))), evidence)
    checklist.exclude(*run.limits())
    found = run.findings(problem.model)
    findings = [
        finding.reworded(f"{name}: {finding.message}") if len(steps) > 1 else finding
        for name, finding in found.items()
    ]
    checklist.report(*unless_model_at_fault(findings or run.never_moved(), problem.model, policy))
    shown = _gravest(run.tests, found)
    for name in steps.keys() - found.keys():
        checklist.confirm(name, _describe_pass(shown[0]))

    if len(steps) > 1:
        evidence["checks"] = [_as_check(test, found.get(test.name)) for test in run.tests]
    panels = rank_panels(shown, named=len(steps) > 1)
    evidence["sampling"] = Sampling(fits=shown[0].fits, summary=[], panels=panels)
    evidence["traceback"] = shown[0].traceback
    groups = {
        group: {name: batch[name][None] for name in simulator.names}
        for group, batch in zip(("before", "posterior"), shown[0].last, strict=True)
    }
    return Outcome(decide(checklist), evidence, trace=partial(Trace, groups))


class _StepTests:
    """The finished tests of all the steps of one call."""

    def __init__(
        self,
        steps: Mapping[str, Any],
        simulator: Simulator,
        policy: Policy,
        sweeps: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._steps, self._simulator, self._sweeps, self._rng = steps, simulator, sweeps, rng
        self._policy = policy.but(case_alpha=policy.case_alpha / len(steps))
        self._quantities = Quantities(simulator, rng)
        with ExitStack() as stack:
            moves = {n: stack.enter_context(transition(s, simulator)) for n, s in steps.items()}
            self.tests = [self._tested(name, move) for name, move in moves.items()]
            self._pass_together = self._is_right_sweep(list(moves.values()))
        self._returned = set().union(*(test.returned for test in self.tests))

    def limits(self) -> list[str]:
        """Return what an `agree` would not cover. A misspelt name raises `ValueError`."""
        names, ignored = set(self._simulator.names), []
        moved = set().union(*(test.updated for test in self.tests))
        for test in self.tests:
            elsewhere = set().union(*(other.updated for other in self.tests if other is not test))
            still = set() if test.fault else self._returned - moved
            ignored += ignored_names(
                test.extras.values(), self._simulator, names - elsewhere, still
            )
        lists = {
            codes.NOT_UPDATED: [n for n in self._simulator.names if n not in self._returned],
            codes.NOT_IN_MODEL: ignored,
            codes.PRIOR_RESTRICTED: self._simulator.restricted,
        }
        return [words.format(names=listed(found)) for words, found in lists.items() if found]

    def findings(self, model: Any) -> dict[str, Finding]:
        """Return, for each step that does not agree, what keeps it from agreeing."""
        found = {}
        for test in self.tests:
            wrong = test.fault or self._rejection(test, model) or test.outlier
            if finding := wrong or self._shortfall(test):
                if self._pass_together and finding.verdict == Verdict.SAMPLER_MISMATCH:
                    finding = finding.reworded(f"{finding.message}. {codes.PASS_TOGETHER}")
                found[test.name] = finding
        return found

    def never_moved(self) -> list[Finding]:
        """Return a finding if steps that each agree do not together move all that they return."""
        still = [set(test.paired.elements(moved=False)) for test in self.tests]
        never = [
            element.label
            for element in self._quantities.features.quantities
            if element.variable in self._returned and all(element in group for group in still)
        ]
        return [codes.STEP_NEVER_MOVES(listed(never), sweeps=self.tests[0].size)] if never else []

    def _tested(self, name: str, move: Transition) -> InvarianceTest:
        test = InvarianceTest(name, move, self._simulator, self._quantities, self._rng)
        test.run(self._policy, self._sweeps)
        if takes_rows(self._steps.get(name)):
            test.confirm_by_calls()
        return test

    def _is_right_sweep(self, moves: Sequence[Transition]) -> bool:
        """Return whether steps, of which one is certainly wrong alone, pass as one sweep."""
        certain = any(t.outlier or t.fits[-1].p_value < self._policy.certain for t in self.tests)
        if len(moves) < 2 or not certain or any(test.fault for test in self.tests):
            return False
        whole = self._tested("the sweep", in_turn(moves))
        return not (
            whole.fault or whole.outlier or whole.fits[-1].rejects or self._shortfall(whole)
        )

    def _rejection(self, test: InvarianceTest, model: Any) -> Finding | None:
        """Return the finding of a test that rejects, with advice on what to try."""
        if not test.fits[-1].rejects:
            return None
        step = self._steps[test.name]
        finding = rejection(test, step, self._simulator)
        if self._pass_together or finding.code == codes.STALE_VALUE.name:
            return finding
        advice = advice_for(test, step, self._simulator, model, self._rng)
        return finding.reworded(". ".join([finding.message, *advice]))

    def _shortfall(self, test: InvarianceTest) -> Finding | None:
        """Return why a test that does not reject is no evidence, or None if it is."""
        fit, goal, simulator = test.fits[-1], self._policy.resolution, self._simulator
        if test.lost_too_many():
            subject = listed(simulator.restricted or simulator.names)
            return codes.LEAVES_REGION(subject, size=test.paired.lost / test.size, source="step")
        if not fit.ess:
            return codes.STEP_NEVER_MOVES("the step", sweeps=test.size)
        if fit.reached <= goal:
            return None
        finding = codes.TOO_FEW_SWEEPS(
            test.paired.slowest().label,
            size=fit.reached,
            sweeps=test.size,
            reached=describe_resolution(fit),
            goal=goal,
            needed=fit.draws_needed(goal),
        )
        return finding.reworded(finding.message + _untestable_starts(test))


def _gravest(tests: Sequence[InvarianceTest], found: Mapping[str, Finding]) -> list[InvarianceTest]:
    """Return the tests with the gravest findings, or else all of them, the coarsest first."""
    severity = {t.name: found[t.name].verdict.severity if t.name in found else 0 for t in tests}
    gravest = [test for test in tests if severity[test.name] == max(severity.values())]
    return sorted(gravest, key=lambda test: -test.fits[-1].reached)


def _as_check(test: InvarianceTest, finding: Finding | None) -> Check:
    if finding is None:
        return Check(name=test.name, passed=True, message=_describe_pass(test))
    passed = None if finding.verdict == Verdict.INCONCLUSIVE else False
    return Check(name=test.name, passed=passed, message=finding.message, code=finding.code)


def _describe_pass(test: InvarianceTest) -> str:
    return f"in {test.size:,} sweeps {describe_pass(test.fits[-1])}{_untestable_starts(test)}"


def _untestable_starts(test: InvarianceTest) -> str:
    return f". {codes.EXTREME_STARTS.format(count=test.untestable)}" if test.untestable else ""
