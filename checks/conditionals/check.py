"""A full conditional, checked at many states of the other variables, and on other data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from checks.claims.kernel import Kernel
from checks.claims.undefined import is_undefined
from checks.conditionals.collapsed_check import SparseExamination
from checks.conditionals.conditioning import Conditioning, FullConditional
from checks.conjugacy.labels import LabelConditionals
from checks.core.arrays import Points, count, describe, label, take
from checks.core.evidence import Check
from checks.core.problem import Claims
from checks.model.datasets import Datasets
from checks.model.density import ConditionalDensity, Density
from checks.model.states import states
from checks.model.variables import data_of
from checks.posterior.datasets import on_datasets
from checks.posterior.diagnosis import sentence
from checks.posterior.examination import Examination
from checks.posterior.formatting import format_distinct
from closed_form.distributions.joint import Joint

_SHOWN = 4
"""Variables of a state that a message gives."""


@dataclass(frozen=True)
class _Finding:
    """At one state."""

    exact: bool
    fault: str | None
    examination: Examination
    read: set[str]


def check_conditional(
    full: Density,
    names: Sequence[str],
    asked: FullConditional,
    total: int,
    rng: np.random.Generator,
) -> tuple[Check, Examination]:
    """The finding over all states, and an examination to plot."""
    conditioning, data = Conditioning(full, names, asked), data_of(full.model)
    name, outcome = conditioning.label, partial(Check, name="conditional")
    points = states(full, total if conditioning.given else 1, rng)
    findings, undefined = [], []
    for place in range(count(points)):
        try:
            found = _at(conditioning, take(points, place), data, rng)
        except ValueError as error:
            # The mean of an empty cluster, say, is no fault in the law where it is defined.
            undefined.append(error)
            if not is_undefined(error) or 2 * len(undefined) > count(points):
                raise
            continue
        if found.fault:
            message = f"The conditional of {name} is wrong. {found.fault}"
            return outcome(passed=False, message=message), found.examination
        findings.append(found)
    exact, shown = sum(found.exact for found in findings), findings[0].examination
    if 2 * exact < len(findings):
        return outcome(passed=None, message=_unchecked(conditioning, findings)), shown
    hidden = ", ".join(conditioning.hidden)
    subject = (
        f"conditional of {name}, with {hidden} integrated out,"
        if hidden
        else f"full conditional of {name}"
    )
    message = f"the {subject} is exact at {exact} states of the other variables"
    read = set(data).intersection(set().union(*(found.read for found in findings)))
    if read and asked.datasets:
        other = _on_other_data(full, names, asked, read, rng)
        if other.passed is False:
            start = f"The conditional of {name} is right on the model's own data, but not on all."
            return outcome(passed=False, message=f"{start} {sentence(other.message)}"), shown
        message += f", and {other.message}" if other.passed else ", on the model's own data only"
    if shown.note:
        message += f"; {shown.note}"
    if undefined:
        message += f". It is undefined at {len(undefined)} more, where {undefined[0]}"
    return outcome(passed=True, message=message), shown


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
) -> _Finding:
    values = conditioning.values(state, data)
    claim = conditioning.claim(values)
    shown = [name for name in values if name in values.read] or list(values)
    where = describe({name: state[name] for name in shown[:_SHOWN]})
    where += " and so on" if len(shown) > _SHOWN else ""
    examine = _examined_collapsed if conditioning.hidden else _examined
    try:
        exact, fault, examination = examine(conditioning, state, claim, rng)
    except ValueError as error:
        if not where:
            raise
        raise ValueError(f"{error} (at {where})") from error
    fault = f"{fault} The state was {where}." if fault and where else fault
    return _Finding(exact, fault, examination, values.read)


def _examined(
    conditioning: Conditioning, state: Points, claim: object, rng: np.random.Generator
) -> tuple[bool, str | None, Examination]:
    density = conditioning.recast(
        ConditionalDensity(conditioning.blanket, conditioning.free, state), state, claim
    )
    found = Examination(density.model, density, Claims(claim), rng, "the full conditional")
    if not found.failed:
        return all(check.passed for check in found.checks), None, found
    fault = _wrong_label(found.posterior, density, conditioning, state) or found.diagnosis
    return False, fault.replace("claimed posterior", "claim"), found


def _examined_collapsed(
    conditioning: Conditioning, state: Points, claim: object, rng: np.random.Generator
) -> tuple[bool, str | None, Examination]:
    blank = Examination(conditioning.full.model, conditioning.prior(state), Claims(), rng)
    if (collapsed := conditioning.collapsed(state, rng)) is None:
        return False, None, blank
    density = conditioning.recast(collapsed, state, claim)
    found = SparseExamination(density, claim, conditioning.joint(state), rng)
    if not found.failed:
        return all(check.passed for check in found.checks), None, found
    fault = _wrong_label(found.posterior, density, conditioning, state) or found.diagnosis
    return False, fault, found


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


def _unchecked(conditioning: Conditioning, findings: Sequence[_Finding]) -> str:
    exact = sum(found.exact for found in findings)
    if conditioning.hidden:
        return (
            f"{', '.join(conditioning.hidden)} could be integrated out at only {exact} of the "
            "states: that takes a conditional that derive knows, or one discrete variable of "
            "independent elements with few values"
        )
    checks = [check for found in findings for check in found.examination.checks]
    why = next(check.message for check in checks if check.passed is None)
    return f"the conditional of {conditioning.label} could be checked at only {exact} states: {why}"
