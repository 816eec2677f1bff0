"""Check that the parts of a distribution, or of each variable of a model, agree with each other."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from checks.core.crashes import traceback_of
from checks.core.decision import Checklist, decide
from checks.core.evidence import Check, Panel
from checks.core.fit_findings import describe_pass
from checks.core.outcome import Outcome
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.distributions.consistency import DistributionEvidence, worst_of_each
from checks.distributions.functions import DistributionFunctions, is_improper
from checks.distributions.panels import panel_of
from checks.distributions.parameter_values import Variable, variables
from checks.distributions.variable import VariableResult, check_variable, most_tests
from checks.findings import distributions as codes
from checks.findings.finding import Finding
from checks.interpreter.graph import substituted

POLICY = Policy(resolution=0.05, case_alpha=RUN_ALPHA)
_PANELS = 6


def judge_distribution(
    problem: Problem[pm.Model | TensorVariable], policy: Policy, mode: str | None = None
) -> Outcome:
    """Check one distribution, or each variable of a model. `mode` is PyTensor's, for the draws."""
    subject: Any = problem.model
    rng, in_model = np.random.default_rng(policy.seed), isinstance(subject, pm.Model)
    if in_model:
        listed, potentials = list(variables(subject, rng)), [p.name for p in subject.potentials]
    else:
        listed, potentials = [Variable(DistributionFunctions(subject.name or "x", subject))], []
    checklist = Checklist([*(variable.functions.name for variable in listed), *potentials])
    for variable in listed:
        variable.functions.mode = mode
    results = list(_results(listed, policy, rng))
    checks = [check for result in results for check in _checks(result, in_model)]
    typical = [each.results[0].evidence for each in results if each.results[0].evidence]
    fits = [
        one.evidence.fit
        for each in results
        for one in each.results
        if one.checks and one.evidence and one.evidence.fit
    ]
    evidence = describe_pass(max(fits, key=lambda fit: fit.reached)) if fits else ""
    for result in results:
        checklist.settle(result.name, filter(None, [result.finding(in_model)]), evidence)
        checklist.exclude(*result.limits)
    for name in potentials:
        detail = f"{name} is a Potential, which has no draws"
        checks.append(Check(name=name, passed=None, message=detail))
        checklist.report(codes.DISTRIBUTION_NOT_CHECKABLE(name, detail=detail))
    if not checklist.items:
        detail = "every variable is improper, and so has no draws"
        checklist.report(codes.DISTRIBUTION_NOT_CHECKABLE("the model", detail=detail))
    checklist.exclude(*_left_out(subject, typical))
    errors = [one.error for each in results for one in each.results if one.error]
    return Outcome(
        decide(checklist),
        {"checks": checks, "traceback": traceback_of(errors[0]) if errors else ""},
        panels=partial(_panels, results, policy),
    )


def fault_of_model(model: Any, rng: np.random.Generator) -> Finding | None:
    """Return why no sampler could match this model's own draws, or None if no reason was found.

    What cannot move a posterior on simulated data is let pass: a CDF, a constant that is the same
    for all values of a variable's parents, and values of them that the prior does not draw.
    """
    for result in _results(list(variables(model, rng)), POLICY, rng, beyond_prior=False):
        if fault := result.posterior_fault:
            at, check = fault
            return codes.MODEL_INCONSISTENT(
                result.name, cause=check.code, where=result.where(at), detail=at.fault
            )
    return None


def _results(
    listed: Sequence[Variable], policy: Policy, rng: np.random.Generator, beyond_prior: bool = True
) -> Iterator[VariableResult]:
    """Check each variable, with the false-alarm level split evenly among all the tests."""
    policy = policy.but(case_alpha=policy.case_alpha / max(1, sum(map(most_tests, listed))))
    with progress("Checking each distribution", len(listed)) as advance:
        for variable in listed:
            yield check_variable(variable, policy, rng, beyond_prior)
            advance()


def _checks(result: VariableResult, in_model: bool) -> Iterator[Check]:
    """Yield one check for each part: from the setting that is reported, or else the worst."""
    shown = [result.failure] if result.failure else result.results
    for check in worst_of_each([check for one in shown for check in one.checks]):
        name = f"{check.name} of {result.name}" if in_model else check.name
        yield check.model_copy(update={"name": name})


def _left_out(subject: Any, found: Sequence[DistributionEvidence]) -> Iterator[str]:
    """Yield what an agreement does not cover."""
    improper = [rv.name for rv in getattr(subject, "basic_RVs", ()) if is_improper(rv)]
    for words, names in (
        (
            "in {}, that is for an error that the elements share",
            [f.name for f in found if f.pooled],
        ),
        ("the total mass of {} could not be measured", [f.name for f in found if not f.log_mass]),
        ("{} was read as counts, despite a float dtype", [f.name for f in found if f.recast]),
        ("{} is improper, and was not checked", improper),
    ):
        if names:
            yield words.format(", ".join(names))


def _panels(results: Sequence[VariableResult], policy: Policy) -> list[Panel]:
    """Return a panel for each variable that failed, or if none did, for the first few."""
    shown = [each.failure for each in results if each.failure] or [r.results[0] for r in results]
    rng, panels = np.random.default_rng(policy.seed), []
    for result in shown[:_PANELS]:
        if result.evidence:
            with substituted(result.setting.values):
                panels.append(panel_of(result.evidence, [c.name for c in result.failed], rng))
    return panels
