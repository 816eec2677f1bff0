"""Check claims against a model: first the deterministic checks, and then a sampler's draws."""

from copy import replace
from typing import Any

import numpy as np

from checks.core.decision import Checklist, decide
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import NO_SAMPLER
from checks.model.density import Density
from checks.model.trace import tracer
from checks.posterior.check import check_formulas, items_of
from checks.posterior.comparison import claim_for_draws
from checks.posterior.outcome import formula_outcome
from checks.samplers import Sampler
from checks.samplers.registry import default_sampler
from checks.samplers.target import Target
from checks.sampling.cross_check import cross_check
from checks.sampling.sampler_run import SamplingTask
from checks.sampling.sampler_test import SamplerTest

_DRAWS = "the sampler's draws"
_EXACT_BUT = "the formula is exact, but the sampler could not confirm it: "


def judge_modelled(
    problem: Problem[Any | Density], policy: Policy, sampler: str | Sampler | None
) -> Outcome:
    """Return the outcome of `verify`, or of a catalogue case.

    A claim that cannot be compared with the model exactly is left for the draws to settle.
    """
    rng = np.random.default_rng(policy.seed)
    checklist = Checklist([*items_of(problem), _DRAWS])
    formulas = check_formulas(problem, policy, rng, checklist, sampling=sampler != NO_SAMPLER)
    checked = formulas.checked
    claim = None if checklist.findings or sampler == NO_SAMPLER else claim_for_draws(checked)
    if claim is None:
        checklist.waive(_DRAWS, "nothing was sampled")
        return formula_outcome(decide(checklist), checked, formulas.checks)

    target = Target(checked.reference.density, problem.portable)

    def run(sampler: str | Sampler) -> SamplerTest:
        return SamplerTest(SamplingTask(target, sampler, claim, checked.log_evidence, policy, rng))

    test = run(sampler or default_sampler(target.discrete))
    if test.rejects and formulas.left_to_draws and claim.joint is None:
        checklist.report(cross_check(test, run))
    elif test.findings:
        # The formula's own evidence stands, whatever became of the sampler.
        opening = "" if formulas.left_to_draws else _EXACT_BUT
        for found in test.findings:
            unsettled = found.verdict.severity == 1
            checklist.report(found.reworded(opening + found.message) if unsettled else found)
    else:
        for item in formulas.left_to_draws:
            checklist.confirm(item)
        exact = f"the formula is exact, and the draws of {test.task.name} agree with it: "
        test.confirm(checklist, _DRAWS, "" if formulas.left_to_draws else exact)
    last = test.run
    predicted = last.judgement.predicted if last.judgement else {}
    outcome = formula_outcome(decide(checklist), checked, formulas.checks)
    return replace(
        outcome,
        evidence=test.evidence | outcome.evidence,
        seconds=last.seconds or None,
        cpu_seconds=last.cpu_seconds or None,
        trace=tracer(target.density, last.draws, predicted) if last.draws else None,
    )
