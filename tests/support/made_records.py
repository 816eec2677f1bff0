"""Records for the tests of reports, judged by the real battery on draws from known laws."""

from functools import cache

import numpy as np
from scipy import stats

import closed_form as cf
from checks.claims.claim import Claim
from checks.core.evidence import Check, Estimate, Pooled, Sampling
from checks.core.policy import Policy
from checks.core.record import CaseResult, Record, Timing, Verdict
from checks.report.diff import diff
from checks.stats.goodness_of_fit import GoodnessOfFitTest

HOSTILE = '<img src=x onerror="window.hit=1"></script>\'&amp; | `` @all [a](b) \x1b[31m\x00'


@cache
def sampling(inflation=1.0, seed=0):
    laws = {"mu": cf.Normal(5.0, 2.0), "count": cf.BetaBinomial(10, 4, 8)}
    rng = np.random.default_rng(seed)
    draws = {name: law.rvs((4, 1000), rng=rng) for name, law in laws.items()}
    draws["mu"] = 5 + (draws["mu"] - 5) * inflation
    judged = GoodnessOfFitTest(Claim(None, laws), draws, rng)
    return Sampling(
        fits=[judged.fit(1e-3)], summary=judged.summary, panels=judged.panels(), gradients=20_000
    )


def case(id="normal/a", sampler="nutpie", verdict="agree", **changes):
    wrong = verdict == "sampler_mismatch"
    fields = {
        "reason": "mu: sd is 30% too high" if wrong else f"the reason for {verdict}",
        "model": "    y | μ ~ Normal(μ, 1)\n    μ ~ Normal(m, s²)\n\nA remark.",
        "formula": "NormalMeanModel(mean=5, sd=2)",
        "exact": {"mu.mean": [5.0], "mu.sd": [2.0], "log_evidence": [-12.5]},
        "checks": [Check(name="posterior", passed=True, message="proportional at 300 points")],
        "sampling": sampling(1.3 if wrong else 1.0),
    }
    if verdict == "error":
        fields = {"reason": fields["reason"]}
    return CaseResult(id=id, sampler=sampler, verdict=Verdict(verdict), **(fields | changes))


def record(*cases, seconds=0.5, versions=None, **settings):
    return Record(
        created="2026-01-01T00:00:00+00:00",
        versions=versions or {"pymc": "6.5.1"},
        settings=Policy(**settings),
        cases=list(cases),
        timings={c.key: Timing(total=2 * seconds, sampling=seconds) for c in cases},
    )


def against(baseline, run):
    return run.model_copy(update={"difference": diff(baseline, run)})


def pooled(run, sd):
    """The run, with a pooled error in the sd that is known to 0.1%."""
    found = Pooled(
        sampler="nutpie",
        cases=80,
        mean=Estimate(value=0, error=0.001),
        sd=Estimate(value=sd, error=0.001),
        level=5e-4,
        p_value=2 * stats.norm.sf(abs(sd) / 0.001),
        reason=f"sds are {sd:.2%} too high",
    )
    return run.model_copy(update={"pooled": [found]})


def with_fit(result, **changes):
    fits = [result.sampling.fits[-1].model_copy(update=changes)]
    return result.model_copy(update={"sampling": result.sampling.model_copy(update={"fits": fits})})


def mixed():
    """Every kind of verdict, with the failures last."""
    return record(
        case("normal/good"),
        case("normal/good", "slice"),
        case("hypergeometric/fish", "nutpie", "not_applicable", sampling=None),
        case("hypergeometric/fish", "slice"),
        case("normal/slow", "slice", "inconclusive"),
        case("normal/crash", "nutpie", "error"),
        case("normal/wide"),
        case("normal/wide", "slice", "sampler_mismatch"),
        seed=7,
    )
