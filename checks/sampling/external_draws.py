"""The verdict on given draws. They cannot be made longer or drawn again, so there is no retest."""

from dataclasses import replace
from functools import partial

import numpy as np

from checks.claims.claim import Claim
from checks.claims.reader import read_claim
from checks.core.arrays import Points, count
from checks.core.decision import Checklist, decide
from checks.core.draws import Trace
from checks.core.evidence import Sampling
from checks.core.fit_findings import describe_pass, findings_of_fit
from checks.core.outcome import Evidence, Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import GIVEN, Verdict
from checks.core.sample import Sample
from checks.findings.draws import DRAWS_ROUNDED, GIVEN_DRAWS
from checks.findings.finding import Finding
from checks.sampling.control import rejection_of_exact_draws
from checks.stats.arrangement import Arrangement, arrange
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.rounding import Rounding
from checks.stats.stuck import StuckChains, stuck
from checks.stats.support import BadDraws
from checks.stats.warmup import warmup_length

_HARMLESS_BLUR = 1e-3
"""Rounding errors below this many sds cannot be the cause of a rejection."""
_MAX_CONTROL = 400_000
_NEVER = 1e-12
"""A level at which only the support is in question."""


def judge_given(problem: Problem, sample: Sample, policy: Policy) -> Outcome:
    """Hold the draws to the problem's claims.

    If they do not agree and may begin with their warm-up, the draws after it decide. That can only
    make a false alarm less likely.
    """
    outcome = _judged(problem, sample, policy)
    if outcome.verdict != Verdict.AGREE and sample.has_warmup and (warmup := warmup_length(sample)):
        note = f"the first {warmup:,} draws of each chain were dropped as warm-up"
        return _judged(problem, replace(sample.after(warmup), notes=[*sample.notes, note]), policy)
    return outcome


def _judged(problem: Problem, sample: Sample, policy: Policy) -> Outcome:
    """One test of all the draws, which allows for digits that were lost in saving them."""
    shapes = {name: values.shape[1:] for name, values in sample.points.items()}
    claim = read_claim(problem.claims, shapes, sample.points)
    for name, shape in claim.shapes.items():
        if shapes[name] != shape:
            raise ValueError(f"a draw of {name} has shape {shapes[name]}, but its law has {shape}")
    rng = np.random.default_rng(policy.seed)
    rounding = Rounding(claim, sample.points, rng)

    def exact(size: int) -> Points:
        return rounding.rounded(claim.drawable.rvs(size, rng=rng))

    arrangement = arrange(sample, rounding.continuous, exact, rng)
    checklist = Checklist(claim.shapes)
    findings, sampling = _tested(claim, sample, arrangement, rounding, policy, rng)
    notes = [*sample.notes, *arrangement.notes]
    if len(set(sample.lengths)) > 1:
        lengths = f"{min(sample.lengths):,} to {max(sample.lengths):,}"
        notes.insert(0, f"the chains had {lengths} draws, and were cut again to equal lengths")
    remarks = "".join(f" ({note})" for note in notes)
    checklist.report(*(found.reworded(found.message + remarks) for found in findings))
    if sampling and not findings:
        for name in claim.shapes:
            checklist.confirm(name, describe_pass(sampling.fits[-1]) + remarks)
    if problem.claims.marginals is not None and len(claim.shapes) > 1:
        checklist.exclude("the dependence between variables was not tested")
    laws = {name: repr(law) for name, law in claim.marginals.items()}
    evidence: Evidence = {"sampler": GIVEN, "sampling": sampling, "laws": laws}
    if not problem.description.formula:
        evidence["formula"] = ", ".join(f"{name} ~ {law}" for name, law in laws.items())
    return Outcome(
        decide(checklist),
        evidence,
        trace=lambda: Trace({"posterior": arrangement.of(sample.points)}),
    )


def _tested(
    claim: Claim,
    sample: Sample,
    arrangement: Arrangement,
    rounding: Rounding,
    policy: Policy,
    rng: np.random.Generator,
) -> tuple[list[Finding], Sampling | None]:
    """Test the draws once, and blame their rounding for whatever it can explain."""
    draws, level = arrangement.of(rounding.restore(sample.points)), policy.case_alpha
    coarse = DRAWS_ROUNDED(", ".join(rounding.grids))
    blur, total = rounding.blur(), count(sample.points)
    # This looks at the chains as given, before digits are restored and lengths made equal.
    motionless = stuck(sample, rounding.continuous)
    # The control tests exact draws that are rounded in the same way, and up to four times as many.
    size = max(total, min(4 * total, _MAX_CONTROL))
    rounded_control = partial(rejection_of_exact_draws, claim, size, rng, treat=rounding.imitate)
    try:
        judgement = GoodnessOfFitTest(
            claim, draws, rng, radial=arrangement.radial, trouble=arrangement.trouble
        )
    except StuckChains as error:
        return [motionless or error.finding], None
    except BadDraws as error:
        if rounding.grids and rounded_control(_NEVER):
            message = f"{error}; but so are exact draws once rounded, so {coarse.message}"
            return [coarse.reworded(message)], None
        return [error.finding], None
    fit = judgement.fit(level)
    sampling = Sampling(fits=[fit], summary=judgement.summary, panels=judgement.panels())
    if motionless:
        return [motionless, *([coarse] if blur > policy.resolution else [])], sampling
    if fit.rejects and not fit.unmixed:
        too_coarse = blur > _HARMLESS_BLUR and bool(rounded_control(level))
    else:
        too_coarse = blur > policy.resolution and not fit.unmixed
    findings = [coarse] if too_coarse else findings_of_fit(fit, policy.resolution, GIVEN_DRAWS)
    return findings, sampling
