"""The verdict on given draws. They cannot be made longer or drawn again, so there is no retest."""

from dataclasses import replace
from functools import partial

import numpy as np

from checks.claims.claim import Claim
from checks.claims.reader import read_claim
from checks.core.arrays import Points, count
from checks.core.decision import Checklist, decide, decide_on
from checks.core.draws import Trace
from checks.core.evidence import Sampling
from checks.core.fit_findings import describe_pass, findings_of_fit
from checks.core.outcome import Evidence, Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import GIVEN
from checks.core.sample import Sample
from checks.findings.draws import (
    CHAINS_UNMIXED,
    DRAWS_REJECTED,
    DRAWS_ROUNDED,
    GIVEN_DRAWS,
    IMPOSSIBLE_DRAWS,
    TOO_FEW_DRAWS,
    WARMUP_KEPT,
)
from checks.findings.finding import Finding
from checks.sampling.control import rejection_of_exact_draws
from checks.stats.arrangement import Arrangement, arrange
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.outside import evidence_of_the_rest
from checks.stats.rounding import Rounding
from checks.stats.stuck import StuckChains, stuck
from checks.stats.support import BadDraws
from checks.stats.warmup import far_starts, warmup_length, without_warmup
from closed_form import Categorical

_HARMLESS_BLUR = 1e-3
"""Rounding errors below this many sds cannot be the cause of a rejection."""
_MAX_CONTROL = 400_000
_MAY_BE_WARMUP = {DRAWS_REJECTED.name, CHAINS_UNMIXED.name, IMPOSSIBLE_DRAWS.name}
_CLEAN = 0.02
"""The draws after a warm-up must pass by this much, or a marginal bias could be taken for one."""
_MANY = 100
"""So many draws of category 0 cannot all be missing by chance, even from a slow chain."""
_NEVER = 1e-12
"""A level at which only the support is in question."""


def judge_given(problem: Problem, sample: Sample, policy: Policy) -> Outcome:
    """Test the draws against the problem's claims, and see whether a warm-up explains a failure.

    If the source is known to save its warm-up, the draws after it decide. That can only make a
    false alarm less likely. For any other source, the user is told what to drop.
    """
    outcome = _judged(problem, sample, policy)
    if not _codes(outcome) & _MAY_BE_WARMUP and not (sample.has_warmup and _codes(outcome)):
        return outcome
    if sample.has_warmup and (warmup := warmup_length(sample)):
        note = f"the first {warmup:,} draws of each chain were dropped as warm-up"
        later = replace(sample.after(warmup), notes=[*sample.notes, note])
        return _unpooled(_judged(problem, later, policy))
    for later in without_warmup(sample):
        retried = _judged(problem, later, policy)
        allowed = {TOO_FEW_DRAWS.name} if far_starts(sample) else set()
        sampling = retried.evidence.get("sampling")
        if _codes(retried) <= allowed and sampling and sampling.fits[-1].p_value > _CLEAN:
            return replace(_unpooled(outcome), decision=decide_on(_warmup_finding(sample, later)))
    return outcome


def _codes(outcome: Outcome) -> set[str]:
    return {finding.code for finding in outcome.decision.findings}


def _unpooled(outcome: Outcome) -> Outcome:
    """Return an outcome without its estimate of bias, which a warm-up or its search has skewed."""
    sampling = outcome.evidence.get("sampling")
    evidence = outcome.evidence.copy()
    evidence["sampling"] = sampling and sampling.model_copy(update={"first": None})
    return replace(outcome, evidence=evidence)


def _warmup_finding(sample: Sample, later: Sample) -> Finding:
    """Return the finding that gives the options which turn `sample` into `later`."""
    options, stacked = {"warmup": later.dropped}, ""
    if (chains := len(later.lengths)) != len(sample.lengths):
        options, stacked = {"chains": chains, **options}, f" of each of {chains} stacked chains"
    return WARMUP_KEPT(
        "the draws",
        size=later.dropped,
        stacked=stacked,
        options=" ".join(f"--{name} {value}" for name, value in options.items()),
        keywords=", ".join(f"{name}={value}" for name, value in options.items()),
    )


def _counted_from_zero(claim: Claim, sample: Sample) -> Sample:
    """Return the sample with 1 taken from categories that its file plainly counts from 1.

    That is so if no draw is 0, and either one is too large or many should have been 0.
    """
    for name, law in claim.marginals.items():
        if sample.from_file and isinstance(law, Categorical) and sample.points[name].min() >= 1:
            values, zero = sample.points[name], np.max(law.pmf(0))
            too_large = values.max() == np.max(law.support()[1]) + 1
            if zero > 0 and (too_large or len(values) * zero > _MANY):
                note = f"the categories of {name} were read as counting from 1"
                points = sample.points | {name: values - 1}
                sample = replace(sample, points=points, notes=[*sample.notes, note])
    return sample


def _judged(problem: Problem, sample: Sample, policy: Policy) -> Outcome:
    """Test all the draws once, allowing for digits that were lost in saving them."""
    shapes = {name: values.shape[1:] for name, values in sample.points.items()}
    claim = read_claim(problem.claims, shapes, sample.points)
    for name, shape in claim.shapes.items():
        if shapes[name] != shape:
            raise ValueError(
                f"a draw of {name} has shape {shapes[name]}, but its distribution has {shape}"
            )
    sample, rng = _counted_from_zero(claim, sample), np.random.default_rng(policy.seed)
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
            claim,
            draws,
            rng,
            radial=arrangement.radial,
            trouble=arrangement.trouble,
            names=sample.names,
        )
    except StuckChains as error:
        return [motionless or error.finding], None
    except BadDraws as error:
        if rounding.grids and rounded_control(_NEVER):
            message = f"{error}; but so are exact draws once rounded, so {coarse.message}"
            return [coarse.reworded(message)], None
        return [error.finding], evidence_of_the_rest(claim, draws, level, rng, sample.names)
    fit = judgement.fit(level)
    sampling = Sampling(
        fits=[fit], summary=judgement.summary, panels=judgement.panels(), first=judgement.excess
    )
    if motionless := motionless or judgement.frozen:
        return [motionless, *([coarse] if blur > policy.resolution else [])], sampling
    if fit.rejects and not fit.unmixed:
        too_coarse = blur > _HARMLESS_BLUR and bool(rounded_control(level))
    else:
        too_coarse = blur > policy.resolution and not fit.unmixed
    findings = [coarse] if too_coarse else findings_of_fit(fit, policy.resolution, GIVEN_DRAWS)
    return findings, sampling
