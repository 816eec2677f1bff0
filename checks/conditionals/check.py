"""Check a full conditional at many states of the other variables, and on other data."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from checks.claims.kernel import Kernel
from checks.claims.laws import as_law
from checks.claims.undefined import is_undefined
from checks.conditionals.at_state import AtState, compare_at
from checks.conditionals.conditioning import Conditioning
from checks.conditionals.state_pool import StatePool
from checks.core.arrays import Points
from checks.core.decision import Checklist, decide, finding_of
from checks.core.evidence import Check
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.findings.finding import Finding
from checks.findings.formulas import (
    CANNOT_INTEGRATE_OUT,
    CLAIM_NOT_CHECKABLE,
    WRONG_CONDITIONAL,
    WRONG_ON_OTHER_DATA,
)
from checks.model.density import Density
from checks.model.variables import density_of
from checks.posterior.check import OWN_DATA_ONLY, UP_TO_A_CONSTANT
from checks.posterior.datasets import WITNESSES, OtherData, on_datasets
from checks.posterior.formatting import sentence
from checks.posterior.hyperparameters import ignored_data
from checks.posterior.outcome import formula_outcome
from checks.posterior.symbols import SymbolicSlip, conditional_slip

_UNDEFINED_FAR_OUT = "it has no value at some states far in the tails"
_SYMBOLIC = 5
"""The states at which a slip in symbols must reproduce the claim."""


@dataclass
class _Trials:
    """The comparisons at a list of states, which stop at the first failure."""

    made: list[AtState] = field(default_factory=list)
    undefined: list[ValueError] = field(default_factory=list)
    """What the claim raised at the states where it has no value."""

    @property
    def failure(self) -> AtState | None:
        return self.made[-1] if self.made and self.made[-1].failed else None

    @property
    def exact(self) -> int:
        return sum(at.exact for at in self.made)


def judge_conditional(
    problem: Problem[Density], policy: Policy, names: Sequence[str], total: int
) -> Outcome:
    """Check the problem's claim as the distribution of `names`, at `total` states of the rest."""
    full, rng = density_of(problem.model), np.random.default_rng(policy.seed)
    conditioning = Conditioning(full, names, problem.claims.posterior)
    return check_conditional(conditioning, StatePool(full, total, rng))


def check_conditional(
    conditioning: Conditioning, pool: StatePool, share: slice = slice(None)
) -> Outcome:
    """Check one claim at its `share` of the usual states, then at far ones, then on other data."""
    checklist = Checklist([conditioning.label])
    states = (pool.usual()[share] or pool.usual())[: None if conditioning.given else 1]
    usual, far, other = _try_states(conditioning, pool, states), _Trials(), None
    read = set().union(*(at.read for at in usual.made))
    if not usual.failure and 2 * usual.exact >= len(usual.made):
        extremes = pool.far(conditioning.relevant(read))[share]
        far = _try_states(conditioning, pool, extremes, far=True)
    if failure := usual.failure or far.failure:
        untried = states[len(usual.made) + len(usual.undefined) :]
        checklist.report(_wrong_at(failure, usual.exact, _witnesses(conditioning, pool, untried)))
    elif 2 * usual.exact < len(usual.made):
        checklist.report(_unchecked(conditioning, usual))
    else:
        if (data := read.intersection(pool.data)) and conditioning.asked.datasets:
            other = _on_other_data(conditioning, pool, data)
        _settle(checklist, conditioning, usual.exact, other.check if other else None)
        if data and not (other and other.check.passed):
            checklist.exclude(OWN_DATA_ONLY)
        if undefined := usual.undefined:
            checklist.exclude(f"it is undefined at {len(undefined)} more, where {undefined[0]}")
        if far.undefined:
            checklist.exclude(_UNDEFINED_FAR_OUT)
        density = conditioning.joint(usual.made[0].state)
        checklist.exclude(*ignored_data(density, read, "the conditional"))
        checklist.exclude(*other.limits if other else ())
    shown = failure or next((at for at in usual.made if at.checked), usual.made[0])
    trials = [
        *usual.made[: min(usual.exact, _SYMBOLIC)],
        *([failure] if failure else other.trials if other else []),
    ]
    if (
        trials
        and shown.checked
        and (slip := _in_symbols(trials, states[1:_SYMBOLIC] if failure else []))
    ):
        shown = replace(shown, checked=slip.entered(checklist, shown.checked))
    return _outcome(checklist, shown, far)


def _try_states(
    conditioning: Conditioning, pool: StatePool, states: Sequence[Points], far: bool = False
) -> _Trials:
    """Try the claim at each state, until it is wrong.

    It may be undefined at some, as the mean of an empty cluster is, or overflow at a `far` one.
    """
    trials = _Trials()
    with progress(f"Checking the conditional of {conditioning.label}", len(states)) as advance:
        for state in states:
            try:
                trials.made.append(compare_at(conditioning, state, pool.data, pool.rng, far))
            except ValueError as error:
                trials.undefined.append(error)
                if not (far or (is_undefined(error) and 2 * len(trials.undefined) <= len(states))):
                    raise
            if trials.failure:
                break
            advance()
    return trials


def _witnesses(
    conditioning: Conditioning, pool: StatePool, states: Sequence[Points]
) -> Iterator[AtState]:
    """Yield the comparison at each of these states at which the claim has a value."""
    for state in states:
        with suppress(ValueError):
            yield compare_at(conditioning, state, pool.data, pool.rng)


def _wrong_at(failure: AtState, exact: int, witnesses: Iterator[AtState]) -> Finding:
    """Describe a failure that came after `exact` passes, with the hints that hold elsewhere too."""
    confirmed = set() if exact else failure.hints()
    for witness in islice(witnesses, WITNESSES if confirmed else 0):
        confirmed &= witness.hints()
    cause, detail = failure.diagnosis(confirmed)
    if exact > WITNESSES:
        detail += f" It is exact at {exact} other states: look for a bound, a branch or a shortcut."
    assert failure.checked is not None
    size = next(check.error for check in failure.checked.checks if check.passed is False)
    return WRONG_CONDITIONAL(failure.conditioning.label, cause=cause, size=size, detail=detail)


def _in_symbols(trials: list[AtState], more: Sequence[Points]) -> SymbolicSlip | None:
    """Return the slip that gives a wrong claim at the trials, and at `more` states of its data.

    Only a distribution for one whole free variable, given all the others, can be so explained.
    """
    conditioning, data = trials[0].conditioning, trials[0].data
    name, *others = conditioning.names
    plain = not (others or conditioning.hidden or conditioning.index) and conditioning.free == [
        name
    ]
    if not (plain and any(at.failed for at in trials)):
        return None
    laws = [(at.state, at.data, at.checked.claims.laws.get(name)) for at in trials if at.checked]
    for state in more:
        with suppress(ValueError):
            claim = conditioning.claim(conditioning.values(state, data))
            laws.append((state, data, as_law(claim, name, state[name].shape)))
    known = [(state, values, law) for state, values, law in laws if law is not None]
    return conditional_slip(conditioning.full.model, name, known) if known else None


def _on_other_data(
    conditioning: Conditioning, pool: StatePool, read: set[str]
) -> OtherData[AtState]:
    """Try the claim on simulated data sets, each at the state that it was simulated from."""
    datasets = pool.datasets(read)
    simulated = Conditioning(datasets.density, conditioning.names, conditioning.asked)

    def trial(data: Points, state: Points) -> AtState | None:
        try:
            return compare_at(simulated, state, data, pool.rng)
        except ValueError as error:
            if is_undefined(error):
                return None
            raise

    return on_datasets(datasets, trial, read, conditioning.asked.datasets)


def _settle(
    checklist: Checklist, conditioning: Conditioning, exact: int, other: Check | None
) -> None:
    """Confirm a conditional that is exact at its states, unless it failed on `other` data."""
    name, hidden = conditioning.label, ", ".join(conditioning.hidden)
    if other and other.passed is False:
        claim = f"The conditional of {name}"
        checklist.report(WRONG_ON_OTHER_DATA(name, claim=claim, detail=sentence(other.message)))
        return
    subject = (
        f"conditional of {name}, with {hidden} integrated out,"
        if hidden
        else f"full conditional of {name}"
    )
    also = f", and {other.message}" if other and other.passed else ""
    checklist.confirm(
        name, f"the {subject} is exact at {exact} states of the other variables{also}"
    )


def _outcome(checklist: Checklist, shown: AtState, far: _Trials) -> Outcome:
    """Decide, and keep the evidence of one state and a summary of the `far` ones."""
    if shown.checked is None:
        return Outcome(decide(checklist))
    checklist.exclude(*shown.checked.limits)
    if isinstance(shown.checked.claims.posterior, Kernel):
        checklist.exclude(UP_TO_A_CONSTANT)
    decision = decide(checklist)
    passed = {0: True, 1: None, 2: False}[decision.verdict.severity]
    checks = [Check(name="conditional", passed=passed, message=decision.reason)]
    if far.exact:
        message = f"holds at {far.exact} more states, at the ends of the prior and far beyond"
        if undefined := far.undefined:
            message += f"; it is undefined at {len(undefined)}, where {undefined[0]}"
        checks.append(Check(name="tails", passed=True, message=message))
    checks = shown.checked.checks if shown.failed else checks
    return formula_outcome(decision, shown.checked, checks, shown.plot if shown.joint else None)


def _unchecked(conditioning: Conditioning, trials: _Trials) -> Finding:
    """Say why the claim could be compared with the model at too few states."""
    name, hidden, exact = conditioning.label, ", ".join(conditioning.hidden), trials.exact
    if not all(at.checked for at in trials.made):
        return CANNOT_INTEGRATE_OUT(name, hidden=hidden, exact=exact)
    checks = [check for at in trials.made if at.checked for check in at.checked.checks]
    why = next(check for check in checks if check.passed is None)
    message = f"the conditional of {name} could be checked at only {exact} states: {why.message}"
    return finding_of(why, name, WRONG_CONDITIONAL, CLAIM_NOT_CHECKABLE).reworded(message)
