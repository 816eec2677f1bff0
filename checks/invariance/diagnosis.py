"""What to tell the user of a step that was rejected: which variables, why, and in pictures."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from checks.core.arrays import count, take
from checks.core.evidence import Panel
from checks.core.fit_findings import describe_rejection
from checks.findings.finding import Finding
from checks.findings.steps import (
    CHECK_THE_CONDITIONAL,
    IGNORES_DATA,
    LABELS_FIRST,
    STALE_VALUE,
    STEP_NOT_INVARIANT,
)
from checks.interpreter.errors import GraphError
from checks.invariance.differences import PairedDifference
from checks.invariance.exact_starts import conditional_of
from checks.invariance.features import Kind
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import ignores_data, is_function_of_state
from checks.invariance.stale import StaleRead, stale_reads
from checks.model.simulation import Simulator

_NAMED = 3
"""The most variables, elements or pictures that one message or plot has."""
_RIVAL = 0.8
"""A second variable is suspected too if its statistic is this share of the first one's."""
_REPLAYED = 12
"""The states at which a sweep is replayed. A label that a change flips half the time then shows."""


def rejection(test: InvarianceTest, step: Any, simulator: Simulator) -> Finding:
    """Return the finding for a step that failed the test: a stale value, or else what moved."""
    fit, changes = test.fits[-1], _changed_variables(test)
    worst, first = fit.tests[0], test.rejections[0]
    if stale := _stale_value(test, step, simulator):
        return STALE_VALUE(
            stale.name, cause=stale.reader, reader=stale.reader, detail=describe_rejection(fit)
        )
    others = [f"{c.label}: {c.finding}" for c in changes.values() if c.label != first.label]
    lead = first.parts[0]
    is_element = lead.by_element and lead.kind in (Kind.VALUE, Kind.RESIDUAL)
    return STEP_NOT_INVARIANT(
        lead.name if is_element else listed([v for v in first.variables if v in test.updated]),
        cause=worst.aspect,
        size=worst.size,
        error=worst.error,
        detail="; ".join([describe_rejection(fit), *dict.fromkeys(others)][:_NAMED]),
    )


def advice_for(
    test: InvarianceTest, step: Any, simulator: Simulator, model: Any, rng: np.random.Generator
) -> list[str]:
    """Return sentences on why a rejected step may be wrong, and what it should draw from."""
    updated = sorted(test.updated)
    if ignores_data(step, simulator, take(test.last[0], [0]), updated):
        return [IGNORES_DATA.format(step=test.name, observed=listed(simulator.observed))]
    labels = _discrete_at_fault(test, simulator)
    # An error in one variable upsets its neighbours' conditionals too, but less.
    sizes = {name: abs(change.statistic) for name, change in _changed_variables(test).items()}
    likely = [name for name in sizes if sizes[name] > _RIVAL * max(sizes.values())]
    advice = [LABELS_FIRST.format(labels=listed(labels))] if labels else []
    for name in (updated if len(updated) == 1 else labels or likely)[:2]:
        words = None
        with suppress(ValueError):  # The model's own data may be placeholders that it rules out.
            words = conditional_of(model, name, rng)
        advice.append(words or CHECK_THE_CONDITIONAL.format(name=name))
    return advice


def _changed_variables(test: InvarianceTest) -> dict[str, PairedDifference]:
    """Return the plainest finding for each variable whose distribution moved, the surest first.

    A finding about one variable, alone or with the data, is preferred to one about two.
    """
    found: dict[str, PairedDifference] = {}
    updated, rejecting = test.updated, test.rejections
    single = [change for change in rejecting if len(change.variables) == 1]
    for change in single or rejecting:
        for variable in change.variables:
            if variable in updated:
                found.setdefault(variable, change)
    return found


def _stale_value(test: InvarianceTest, step: Any, simulator: Simulator) -> StaleRead | None:
    """Return a variable whose old value is used after its update, and the one drawn from it."""
    if len(test.updated) < 2 or not is_function_of_state(step):
        return None
    cases = take(test.last[0], slice(_REPLAYED))
    states, data = {name: cases[name] for name in simulator.names}, simulator.data(cases)
    replayed = ([take(part, place) for place in range(count(cases))] for part in (states, data))
    try:
        with np.errstate(all="ignore"):
            found = stale_reads(step, *replayed)
    except GraphError:
        raise
    except Exception, SystemExit:  # A step may refuse a state that is pieced together from two.
        return None
    implicated = {name for change in test.rejections for name in change.variables}
    for read in found:
        neighbours = {*simulator.blanket(read.name)} & {*simulator.blanket(read.reader)}
        if not (neighbours and implicated & {read.name, read.reader}):
            continue
        # If the reader is drawn rightly from the old value, undoing that update mends the sweep.
        # A label may take no notice of a new value by chance.
        sensitive = read.reader not in simulator.space.discrete
        if read.direct or (sensitive and test.passes_without({read.name, *read.later})):
            return read
    return None


def _discrete_at_fault(test: InvarianceTest, simulator: Simulator) -> list[str]:
    """Return the discrete variables in the findings, if the continuous ones seem rightly drawn.

    A discrete variable has no residual, so its fault shows mostly in those drawn after it.
    """
    rejections, labels = test.rejections, simulator.space.discrete & test.updated
    kinds = {part.kind for change in rejections for part in change.parts}
    measured = test.paired.features.places(Kind.RESIDUAL)
    if labels == test.updated or not measured or Kind.RESIDUAL in kinds:
        return []
    named = dict.fromkeys(variable for change in rejections for variable in change.variables)
    return [name for name in named if name in labels]


def rank_panels(tests: Sequence[InvarianceTest], named: bool) -> list[Panel]:
    """Return plots of the quantities nearest to rejecting, shared out among the steps."""
    panels = []
    for test in tests[:_NAMED]:
        changes: dict[str, PairedDifference] = {}
        for change in test.paired.changes(test.fits[-1].level):
            changes.setdefault(change.title, change)
        for title, change in list(changes.items())[: max(1, _NAMED // len(tests))]:
            words = f"rank of {title}, {test.name}" if named else f"rank of {title}"
            panels.append(test.paired.panel(change, textwrap.shorten(words, 42, placeholder="…")))
    return panels


def listed(names: Sequence[str]) -> str:
    """Return the first few names, and the number of the rest."""
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
