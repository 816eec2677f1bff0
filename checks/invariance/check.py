"""Does one step leave the posterior invariant?

Parameters drawn together with their data are an exact posterior draw for those data. After a right
step they still are, whether or not a chain of such steps would ever mix.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from checks.claims.reader import Variables
from checks.core.decision import decide, draws_needed, resolution
from checks.core.draws import Trace
from checks.core.evidence import Check, GoodnessOfFitResult, Sampling
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import Verdict
from checks.distributions.consistency import CERTAIN
from checks.distributions.model_consistency import model_at_fault
from checks.invariance.diagnosis import NAMED, advice_for, listed, moved_variables, rank_panels
from checks.invariance.exact_starts import WrongPosterior, simulator_for
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import Transition, in_turn, needs_fixed_data, takes_rows, transition
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator
from checks.samplers import NotApplicable

_COLLAPSED = (
    "Yet the steps pass as one sweep, in this order. If one integrates out a variable that a later "
    "one draws, give the two as one step"
)
_PASSED = {Verdict.AGREE: True, Verdict.SAMPLER_MISMATCH: False, Verdict.ERROR: False}

type Decision = tuple[Verdict, str]


def judge_steps(
    problem: Problem, policy: Policy, steps: Mapping[str, Any], sweeps: int | None, progress: bool
) -> Outcome:
    """Test each step by itself, from exact draws. The steps share the policy's level."""
    rng = np.random.default_rng(policy.seed)
    evidence: dict[str, Any] = {"sampler": next(iter(steps)) if len(steps) == 1 else "steps"}
    try:
        simulator = simulator_for(problem, any(map(needs_fixed_data, steps.values())), rng)
    except WrongPosterior as error:
        return Outcome(error.verdict, str(error), evidence)
    quantities = Quantities(simulator, rng)
    each = policy.but(case_alpha=policy.case_alpha / len(steps))

    def tried(name: str, move: Transition) -> InvarianceTest:
        trial = InvarianceTest(move, simulator, quantities)
        trial.run(each, sweeps, rng, f"Testing {name}" if progress else None)
        if takes_rows(steps.get(name)):
            trial.confirm_by_calls(rng)
        return trial

    with ExitStack() as stack:
        moves = {name: stack.enter_context(transition(s, simulator)) for name, s in steps.items()}
        try:
            trials = {name: tried(name, move) for name, move in moves.items()}
        except NotApplicable as error:
            return Outcome(Verdict.NOT_APPLICABLE, str(error), evidence)
        notes = []
        blatant = any(trial.fits[-1].p_value < CERTAIN for trial in trials.values())
        if len(steps) > 1 and blatant and not any(trial.fault for trial in trials.values()):
            whole = tried("the sweep", in_turn(list(moves.values())))
            notes = [_COLLAPSED] if _decide(whole, each)[0] == Verdict.AGREE else []
    return _outcome(problem, each, simulator, steps, trials, notes, evidence)


def _outcome(
    problem: Problem,
    policy: Policy,
    simulator: Simulator,
    steps: Mapping[str, Any],
    trials: Mapping[str, InvarianceTest],
    notes: Sequence[str],
    evidence: dict[str, Any],
) -> Outcome:
    """The worst verdict of the steps, with the evidence of those that have it."""
    rng = np.random.default_rng(policy.seed)
    decisions = {name: _decide(trial, policy) for name, trial in trials.items()}
    order = sorted(trials, key=lambda n: (-decisions[n][0].severity, -trials[n].fits[-1].reached))
    verdict = decisions[order[0]][0]
    shown = [name for name in order if decisions[name][0] == verdict]
    if verdict == Verdict.AGREE:
        verdict, reason = _coverage(list(trials.values()), simulator, decisions[order[0]][1])
    else:
        prefixes = {name: f"{name}: " if len(steps) > 1 else "" for name in shown}
        reason = ". ".join(prefixes[name] + decisions[name][1] for name in shown)
    if verdict.severity:
        _refuse_misspellings(list(trials.values()), simulator)
    if verdict == Verdict.SAMPLER_MISMATCH:
        faulty = {name: trials[name] for name in shown}
        verdict, reason = model_at_fault(problem, policy) or (
            verdict,
            ". ".join([reason, *(notes or advice_for(problem, simulator, faulty, steps, rng))]),
        )

    if len(steps) > 1:
        evidence["checks"] = [
            Check(name=name, passed=_PASSED.get(found), message=words)
            for name, (found, words) in decisions.items()
        ]
    worst = trials[order[0]]
    panels = rank_panels({name: trials[name] for name in shown}, named=len(steps) > 1)
    evidence["sampling"] = Sampling(fits=worst.fits, summary=[], panels=panels)
    groups = {
        group: {name: batch[name][None] for name in simulator.names}
        for group, batch in zip(("before", "posterior"), worst.last, strict=True)
    }
    return Outcome(verdict, reason, evidence, trace=partial(Trace, groups))


def _decide(trial: InvarianceTest, policy: Policy) -> Decision:
    if trial.fault:
        return trial.fault
    fit, paired = trial.fits[-1], trial.paired
    if not fit.ess and not fit.rejects:
        return (
            Verdict.INCONCLUSIVE,
            f"the step never moved in {fit.draws:,} tries, so it shows nothing",
        )
    verdict, reason = decide(fit, policy, Verdict.SAMPLER_MISMATCH, "sweeps")
    if verdict == Verdict.SAMPLER_MISMATCH:
        others = {c.label: f"{c.label}: {c.finding}" for c in moved_variables(trial).values()}
        others.pop(fit.tests[0].quantity, None)
        return verdict, "; ".join([reason, *others.values()][:NAMED])
    if verdict == Verdict.AGREE:
        reason = f"in {fit.draws:,} sweeps {reason}"
    else:
        reason = _too_coarse(fit, policy, paired.slowest().label)
    if trial.unsound:
        reason += f". {trial.unsound:,} starts were too extreme to test: narrower priors would help"
    return verdict, reason


def _too_coarse(fit: GoodnessOfFitResult, policy: Policy, slowest: str) -> str:
    return (
        f"no test rejects, but in {fit.draws:,} sweeps only an error of {resolution(fit)} would "
        f"have shown, and agreement needs {policy.resolution:g}. The step moves {slowest} least. "
        f"About sweeps={draws_needed(fit, policy.resolution)} would settle it"
    )


def _coverage(trials: Sequence[InvarianceTest], simulator: Simulator, agreement: str) -> Decision:
    """Steps that each agree must together move all that they return."""
    returned = set().union(*(trial.returned for trial in trials))
    still = [set(trial.paired.elements(moved=False)) for trial in trials]
    never = [
        element.label
        for element in trials[0].paired.quantities
        if element.variable in returned and all(element in group for group in still)
    ]
    if never:
        return Verdict.INCONCLUSIVE, (
            f"no test rejects, but {listed(never)} never moved, so a chain would not reach the "
            "posterior. To test one block alone, return only the variables that it updates"
        )
    if left := [name for name in simulator.names if name not in returned]:
        agreement += f". Nothing updates {listed(left)}"
    return Verdict.AGREE, agreement


def _refuse_misspellings(trials: Sequence[InvarianceTest], simulator: Simulator) -> None:
    """Raise for an unknown name in a returned state, if a variable never moved."""
    moved = set().union(*(trial.updated for trial in trials))
    if len(moved) < len(simulator.names) and not any(trial.fault for trial in trials):
        for name in sorted(set().union(*(trial.strangers for trial in trials))):
            Variables.of(simulator.space).require(name, "the step returns")
