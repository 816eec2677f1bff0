"""A full conditional, checked at many states of the other variables, and on other data."""

from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial

import numpy as np

from checks.claims.kernel import Kernel
from checks.claims.undefined import is_undefined
from checks.conditionals.collapsed_check import check_collapsed, diagnose_collapsed, plot_collapsed
from checks.conditionals.conditioning import Conditioning, FullConditional
from checks.conjugacy.labels import LabelConditionals
from checks.core.arrays import Points, count, describe, label, take
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Claims, Problem
from checks.findings.formulas import CLAIM_NOT_CHECKABLE, WRONG_CONDITIONAL, WRONG_ON_OTHER_DATA
from checks.model.datasets import Datasets
from checks.model.density import ConditionalDensity, Density
from checks.model.states import states
from checks.model.variables import data_of, density_of
from checks.posterior.check import OWN_DATA_ONLY, UP_TO_A_CONSTANT
from checks.posterior.comparison import CheckedClaims, check_claims
from checks.posterior.datasets import on_datasets
from checks.posterior.diagnosis import sentence
from checks.posterior.findings import mismatches_of
from checks.posterior.formatting import format_distinct
from checks.posterior.outcome import Plotted, formula_outcome
from checks.posterior.reading import read_claims
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.joint import Joint

_SHOWN = 4
"""Variables of a state that a message gives."""


@dataclass(frozen=True)
class _AtState:
    """The comparison of a claim with the true conditional at one state of the other variables."""

    checked: CheckedClaims | None
    """None if the variables to integrate out could not be integrated out here."""
    fault: str | None = None
    plotted: Callable[[], Plotted] | None = None
    read: frozenset[str] = frozenset()
    """The variables and data that the claim read."""

    @property
    def exact(self) -> bool:
        return self.checked is not None and self.checked.exact


def judge_conditional(
    problem: Problem[Density], policy: Policy, names: Sequence[str], total: int
) -> Outcome:
    """Check the problem's claim as the distribution of `names`, at `total` states of the rest."""
    full, asked = density_of(problem.model), problem.claims.posterior
    rng = np.random.default_rng(policy.seed)
    conditioning, data = Conditioning(full, names, asked), data_of(full.model)
    name = conditioning.label
    checklist = Checklist([name])
    tried, undefined = _at_states(conditioning, total, data, rng)
    shown = tried[-1] if tried[-1].fault else next((at for at in tried if at.checked), tried[0])
    read = set(data).intersection(set().union(*(at.read for at in tried)))
    if shown.fault:
        checklist.report(WRONG_CONDITIONAL(name, detail=shown.fault))
    elif 2 * sum(at.exact for at in tried) < len(tried):
        checklist.report(CLAIM_NOT_CHECKABLE(name, detail=_unchecked(conditioning, tried)))
    else:
        other = _on_other_data(full, names, asked, read, rng) if read and asked.datasets else None
        _settle(checklist, conditioning, sum(at.exact for at in tried), other)
        if read and not (other and other.passed):
            checklist.exclude(OWN_DATA_ONLY)
        if undefined:
            checklist.exclude(f"it is undefined at {len(undefined)} more, where {undefined[0]}")
    if shown.checked is None:
        return Outcome(decide(checklist))
    checklist.exclude(*shown.checked.limits)
    if isinstance(shown.checked.claims.posterior, Kernel):
        checklist.exclude(UP_TO_A_CONSTANT)
    decision = decide(checklist)
    passed = {0: True, 1: None, 2: False}[decision.verdict.severity]
    overall = Check(name="conditional", passed=passed, message=decision.reason)
    checks = shown.checked.checks if shown.fault else [overall]
    return formula_outcome(decision, shown.checked, checks, shown.plotted)


def _at_states(
    conditioning: Conditioning, total: int, data: Points, rng: np.random.Generator
) -> tuple[list[_AtState], list[ValueError]]:
    """Try the claim at many states, until it is wrong. Also returns where it was undefined."""
    points = states(conditioning.full, total if conditioning.given else 1, rng)
    tried, undefined = [], []
    for place in range(count(points)):
        try:
            tried.append(_at(conditioning, take(points, place), data, rng))
        except ValueError as error:
            # The mean of an empty cluster, say, is no fault in the formula where it is defined.
            undefined.append(error)
            if not is_undefined(error) or 2 * len(undefined) > count(points):
                raise
            continue
        if tried[-1].fault:
            break
    return tried, undefined


def _settle(
    checklist: Checklist, conditioning: Conditioning, exact: int, other: Check | None
) -> None:
    """Confirm a conditional that is exact at its states, unless it failed on `other` data."""
    name, hidden = conditioning.label, ", ".join(conditioning.hidden)
    if other and other.passed is False:
        start = f"The conditional of {name} is right on the model's own data, but not on all."
        checklist.report(WRONG_ON_OTHER_DATA(name, detail=f"{start} {sentence(other.message)}"))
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


def _on_other_data(
    full: Density,
    names: Sequence[str],
    asked: FullConditional,
    read: set[str],
    rng: np.random.Generator,
) -> Check:
    datasets = Datasets(full, read, rng)
    conditioning = Conditioning(datasets.density, names, asked)

    def trial(data: Points, state: Points) -> str | bool:
        try:
            found = _at(conditioning, state, data, rng)
        except ValueError as error:
            if is_undefined(error):
                return False
            raise
        return found.fault or found.exact

    return on_datasets(datasets, trial, read, asked.datasets)


def _at(
    conditioning: Conditioning, state: Points, data: Points, rng: np.random.Generator
) -> _AtState:
    values = conditioning.values(state, data)
    claim = conditioning.claim(values)
    shown = [name for name in values if name in values.read] or list(values)
    where = describe({name: state[name] for name in shown[:_SHOWN]})
    where += " and so on" if len(shown) > _SHOWN else ""
    examine = _collapsed if conditioning.hidden else _full
    try:
        found = examine(conditioning, state, claim, rng)
    except ValueError as error:
        if not where:
            raise
        raise ValueError(f"{error} (at {where})") from error
    fault = f"{found.fault} The state was {where}." if found.fault and where else found.fault
    return replace(found, fault=fault, read=frozenset(values.read))


def _full(
    conditioning: Conditioning, state: Points, claim: object, rng: np.random.Generator
) -> _AtState:
    given = ConditionalDensity(conditioning.blanket, conditioning.free, state)
    density = conditioning.recast(given, state, claim)
    checked = check_claims(read_claims(density.model, density, Claims(claim)), rng)
    if not checked.failed:
        return _AtState(checked)
    fault = _wrong_label(checked.claims.posterior, density, conditioning, state) or " ".join(
        finding.message for finding in mismatches_of(checked, "the full conditional")
    )
    return _AtState(checked, fault.replace("claimed posterior", "claim"))


def _collapsed(
    conditioning: Conditioning, state: Points, claim: object, rng: np.random.Generator
) -> _AtState:
    if (collapsed := conditioning.collapsed(state, rng)) is None:
        return _AtState(None)
    density = conditioning.recast(collapsed, state, claim)
    joint = ReferencePosterior(conditioning.joint(state), rng)
    checked, fault = check_collapsed(density, claim, rng), None
    if checked.failed:
        fault = _wrong_label(checked.claims.posterior, density, conditioning, state)
        fault = fault or diagnose_collapsed(checked, joint)
    return _AtState(checked, fault, partial(plot_collapsed, checked, joint))


@np.errstate(all="ignore")
def _wrong_label(
    claim: Joint | Kernel | None, density: Density, conditioning: Conditioning, state: Points
) -> str | None:
    """For one discrete variable, the value of an element whose probability is most wrong."""
    (name, *others), now = density.names, density.space.support_point()
    if others or not density.space.discrete or not isinstance(claim, Joint):
        return None
    law = claim.marginal(name)
    if not law.discrete or law.event_shape:
        return None
    labels = LabelConditionals.of(
        density, conditioning.recast(conditioning.prior(state), state, None)
    )
    if labels is None or np.isnan(labels.logs).any():
        return None
    mine = np.moveaxis(law.logpdf(labels.values.reshape(-1, *[1] * now[name].ndim)), 0, -1)
    gaps = abs(np.exp(mine) - np.exp(labels.logs))
    if not gaps.max() > 1e-6:  # The fault lies far out in a tail.
        gaps = np.nan_to_num(abs(mine - labels.logs), posinf=np.finfo(float).max)
    *index, place = at = np.unravel_index(gaps.argmax(), gaps.shape)
    true, claimed = format_distinct(np.exp(labels.logs[at]), np.exp(mine[at]))
    if true == claimed:
        return None
    return (
        f"Given all the rest, {label(name, map(int, index))} = {labels.values[place]} has "
        f"probability {true}, where the claim has {claimed}."
    )


def _unchecked(conditioning: Conditioning, findings: Sequence[_AtState]) -> str:
    exact = sum(found.exact for found in findings)
    if conditioning.hidden:
        return (
            f"{', '.join(conditioning.hidden)} could be integrated out at only {exact} of the "
            "states: that takes a conditional that derive knows, or one discrete variable of "
            "independent elements with few values"
        )
    checks = [check for found in findings if found.checked for check in found.checked.checks]
    why = next(check.message for check in checks if check.passed is None)
    return f"the conditional of {conditioning.label} could be checked at only {exact} states: {why}"
