"""The verdict on given draws. They cannot be made longer or drawn again, so there is no retest."""

from dataclasses import replace
from functools import partial

import numpy as np

from checks.claims.claim import Claim
from checks.claims.reader import read_claim
from checks.core.arrays import Points, count
from checks.core.decision import decide
from checks.core.draws import Trace
from checks.core.evidence import Sampling
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import GIVEN, Verdict
from checks.core.sample import Sample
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
    verdict, reason, sampling = _decided(claim, sample, arrangement, rounding, policy, rng)
    if len(set(sample.lengths)) > 1:
        lengths = f"{min(sample.lengths):,} to {max(sample.lengths):,}"
        reason += f" (the chains had {lengths} draws, and were cut again to equal lengths)"
    reason += "".join(f" ({note})" for note in [*sample.notes, *arrangement.notes])
    laws = {name: repr(law) for name, law in claim.marginals.items()}
    evidence = {"sampler": GIVEN, "sampling": sampling, "laws": laws}
    if not problem.description.formula:
        evidence["formula"] = ", ".join(f"{name} ~ {law}" for name, law in laws.items())
    return Outcome(
        verdict, reason, evidence, trace=lambda: Trace({"posterior": arrangement.of(sample.points)})
    )


def _decided(
    claim: Claim,
    sample: Sample,
    arrangement: Arrangement,
    rounding: Rounding,
    policy: Policy,
    rng: np.random.Generator,
) -> tuple[Verdict, str, Sampling | None]:
    draws, level = arrangement.of(rounding.restore(sample.points)), policy.case_alpha
    coarse = (
        f"the draws of {', '.join(rounding.grids)} are rounded too coarsely for this law: "
        "save them in double precision with more digits (in CmdStan, sig_figs=17)"
    )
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
        return Verdict.INCONCLUSIVE, motionless or str(error), None
    except BadDraws as error:
        if rounding.grids and rounded_control(_NEVER):
            reason = f"{error}; but so are exact draws once rounded, so {coarse}"
            return Verdict.INCONCLUSIVE, reason, None
        return Verdict.DISAGREE, str(error), None
    fit = judgement.fit(level)
    sampling = Sampling(fits=[fit], summary=judgement.summary, panels=judgement.panels())
    verdict, reason = decide(fit, policy, Verdict.DISAGREE)
    if motionless:
        reason = f"{motionless}; or else {coarse}" if blur > policy.resolution else motionless
        return Verdict.INCONCLUSIVE, reason, sampling
    if verdict == Verdict.DISAGREE:
        too_coarse = blur > _HARMLESS_BLUR and bool(rounded_control(level))
    else:
        too_coarse = blur > policy.resolution and not fit.unmixed
    return (Verdict.INCONCLUSIVE, coarse, sampling) if too_coarse else (verdict, reason, sampling)
