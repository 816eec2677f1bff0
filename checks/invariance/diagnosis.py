"""What to tell the user of a step that was rejected: which variables, why, and in pictures."""

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from checks.core.arrays import take
from checks.core.evidence import Panel
from checks.core.problem import Problem
from checks.invariance.exact_starts import conditional_of
from checks.invariance.features import Kind
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import ignores_data
from checks.invariance.paired_test import PairedDifference
from checks.model.simulation import Simulator

NAMED = 3
"""The most variables, elements or pictures that one message or plot has."""
_RIVAL = 0.8
"""A second variable is suspected too if its statistic is this share of the first one's."""


def moved_variables(trial: InvarianceTest) -> dict[str, PairedDifference]:
    """For each variable whose law was shown to change, the plainest finding; the surest first.

    A finding about one variable, alone or with the data, is preferred to one about two.
    """
    found: dict[str, PairedDifference] = {}
    updated, rejecting = trial.updated, trial.rejections
    single = [change for change in rejecting if len(change.variables) == 1]
    for change in single or rejecting:
        for variable in change.variables:
            if variable in updated:
                found.setdefault(variable, change)
    return found


def advice_for(
    problem: Problem,
    simulator: Simulator,
    faulty: Mapping[str, InvarianceTest],
    steps: Mapping[str, Any],
    rng: np.random.Generator,
) -> list[str]:
    """Why the steps may be wrong, or what they should draw from."""
    advice: list[str] = []
    suspects: list[str] = []
    for name, trial in faulty.items():
        updated = sorted(trial.updated)
        if ignores_data(steps[name], simulator, take(trial.last[0], [0]), updated):
            advice.append(
                f"{name} never reads its `data` argument, and must: each start has its own "
                f"simulated {listed(simulator.observed)}"
            )
        if labels := _discrete_at_fault(trial, simulator):
            advice.append(
                f"Look first at the update of {listed(labels)}: no continuous variable is out of "
                "place in its full conditional"
            )
            suspects += labels
            continue
        # An error in one variable upsets its neighbours' conditionals too, but less.
        sizes = {
            variable: abs(change.statistic) for variable, change in moved_variables(trial).items()
        }
        likely = [variable for variable in sizes if sizes[variable] > _RIVAL * max(sizes.values())]
        suspects += updated if len(updated) == 1 else likely[:2]
    for variable in list(dict.fromkeys(suspects))[:NAMED]:
        with suppress(ValueError):  # The model's own data may be placeholders that it rules out.
            advice += filter(None, [conditional_of(problem.model, variable, rng)])
    return advice


def _discrete_at_fault(trial: InvarianceTest, simulator: Simulator) -> list[str]:
    """The discrete variables in the findings, if the step's continuous ones seem rightly drawn.

    A discrete variable has no residual, so its fault shows mostly in those drawn after it.
    """
    features, rejections = trial.paired.features, trial.rejections
    residuals, labels = features.places(Kind.RESIDUAL), simulator.space.discrete & trial.updated
    read = {features.list[at].places[-1] for change in rejections for at in change.features}
    if labels == trial.updated or not residuals or read.intersection(residuals):
        return []
    named = dict.fromkeys(variable for change in rejections for variable in change.variables)
    return [name for name in named if name in labels]


def rank_panels(trials: Mapping[str, InvarianceTest], named: bool) -> list[Panel]:
    """The quantities nearest to rejecting, shared out among the steps."""
    panels = []
    for name, trial in list(trials.items())[:NAMED]:
        changes: dict[str, PairedDifference] = {}
        for change in trial.paired.changes(trial.fits[-1].level):
            changes.setdefault(change.label, change)
        for change in list(changes.values())[: max(1, NAMED // len(trials))]:
            short = change.label.replace(" given the rest", " | rest").replace(" with ", " × ")
            title = short.replace("the log density of", "log p of") + (f", {name}" if named else "")
            panels.append(
                trial.paired.panel(
                    change, textwrap.shorten(f"rank of {title}", 42, placeholder="…")
                )
            )
    return panels


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
