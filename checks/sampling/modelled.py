"""Claims against a model: the deterministic checks first, and then a sampler's draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from checks.claims.arguments import Values
from checks.claims.of_data import on_data
from checks.conditionals.check import check_conditional
from checks.core.arrays import split
from checks.core.decision import of_checks
from checks.core.evidence import Check, Panel
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Claims, Forecast, Problem
from checks.core.record import NO_SAMPLER, Verdict
from checks.model.density import Density
from checks.model.variables import data_of, density_of, view
from checks.posterior.datasets import check_datasets
from checks.posterior.diagnosis import sentence
from checks.posterior.examination import Examination
from checks.posterior.predictive import read_predictive
from checks.samplers import Sampler
from checks.samplers.registry import default_sampler
from checks.samplers.target import Target
from checks.sampling.cross_check import second_opinion
from checks.sampling.sampler_run import SamplingTask
from checks.sampling.sampler_test import SamplerTest
from checks.stats.means import Spectrum
from checks.stats.panels import panels

_PLOTTED, _PLOT_CHAINS, _INDEPENDENT = 6, 4, Spectrum(16)


def judge_modelled(problem: Problem, policy: Policy, sampler: str | Sampler | None) -> Outcome:
    rng = np.random.default_rng(policy.seed)
    found, checks, diagnosis = _examined(problem, policy, rng)
    sample = sampler != NO_SAMPLER
    settled = [check for check in checks if not (sample and check in found.open)]
    if forced := of_checks(settled):
        return _with_formula(Outcome(forced[0], diagnosis or forced[1]), found, checks)
    claim = found.for_draws() if sample else None
    if claim is None:
        reason = "every deterministic check passes; nothing was sampled"
        return _with_formula(Outcome(Verdict.AGREE, reason), found, checks)

    target = Target(found.truth.density)

    def run(sampler: str | Sampler) -> Outcome:
        return SamplerTest(
            SamplingTask(target, sampler, claim, found.log_evidence, policy, rng)
        ).outcome()

    outcome = run(sampler or default_sampler(target.discrete))
    if outcome.verdict == Verdict.SAMPLER_MISMATCH and found.open and claim.joint is None:
        outcome = second_opinion(outcome, target.discrete, run)
    elif outcome.verdict == Verdict.AGREE and not found.open:
        exact = (
            f"the formula is exact, and the draws of {outcome.evidence['sampler']} agree with it"
        )
        outcome = replace(outcome, reason=f"{exact}: {outcome.reason}")
    return _with_formula(outcome, found, settled)


def judge_conditional(
    problem: Problem, policy: Policy, names: Sequence[str], states: int
) -> Outcome:
    """The problem's posterior claim, as the law of `names` given all the other variables."""
    rng = np.random.default_rng(policy.seed)
    density = density_of(problem.model)
    check, found = check_conditional(density, names, problem.claims.posterior, states, rng)
    verdict, reason = of_checks([check]) or (Verdict.AGREE, check.message)
    return _with_formula(Outcome(verdict, reason), found, found.checks if found.failed else [check])


def _examined(
    problem: Problem, policy: Policy, rng: np.random.Generator
) -> tuple[Examination, list[Check], str]:
    """The examination on the model's own data, every deterministic check, and what is wrong."""
    model = problem.model.model if isinstance(problem.model, Density) else problem.model
    data = Values(data_of(model))
    claims = on_data(problem.claims, data, model)
    future = _predicted(claims, model)
    density = density_of(view(model, future) if future else problem.model)
    found = Examination(model, density, claims, rng)
    checks, diagnosis = [*found.checks, *problem.checks], found.diagnosis
    if data.read and policy.datasets:
        other = check_datasets(model, density, problem.claims, data.read, policy.datasets, rng)
        checks.append(other)
        if other.passed is False:
            start = diagnosis or "The claim is right on the model's own data, but not on all data."
            diagnosis = f"{start} {sentence(other.message)}"
    return found, checks, diagnosis


def _predicted(claims: Claims, model: Any) -> list[Any]:
    """The unobserved variables whose predictive is claimed. They are no part of the posterior."""
    if claims.predictive is None or isinstance(claims.predictive, Forecast):
        return []
    names = read_predictive(claims.predictive, model)
    future = [rv for rv in model.free_RVs if rv.name in names]
    # A Gaussian process on fixed hyperparameters has no other variable.
    return future if len(future) < len(model.free_RVs) else []


def _with_formula(outcome: Outcome, found: Examination, checks: Sequence[Check]) -> Outcome:
    if found.note and outcome.verdict == Verdict.AGREE:
        outcome = replace(outcome, reason=f"{outcome.reason}; {found.note}")
    evidence = {
        "checks": list(checks),
        "formula": "" if found.posterior is None else repr(found.posterior),
        "laws": {name: repr(law) for name, law in found.laws.items()},
        "truth": repr(found.truth.derived) if found.failed and found.truth.derived else "",
    }
    return replace(
        outcome, evidence={**outcome.evidence, **evidence}, panels=partial(_panels, found)
    )


def _panels(found: Examination) -> list[Panel]:
    """The claimed laws under exact draws from the model."""
    rng = np.random.default_rng(0)
    return [
        panel
        for name, law, values in found.to_plot()[:_PLOTTED]
        for panel in panels(name, law, split({name: values}, _PLOT_CHAINS)[name], _INDEPENDENT, rng)
    ]
