"""The verdict on a distribution of any library: its summaries and draws against its density."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from math import prod

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import independent
from checks.core.arrays import Array, describe
from checks.core.decision import Checklist, decide, finding_of
from checks.core.evidence import Check, GoodnessOfFitResult, Panel
from checks.core.fit_findings import describe_pass, findings_of_fit
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.sequential import Experiment, Growth, OneTest, run_experiment
from checks.expectations.adapters import Distribution
from checks.expectations.averages import Average
from checks.expectations.cdf import IntegratedCdf
from checks.expectations.check import check_of
from checks.expectations.comparison import compare
from checks.expectations.scalar import ScalarMeasure
from checks.expectations.summaries import (
    TOLERANCE,
    mode_check,
    moment_checks,
    quantile_checks,
    stated,
)
from checks.expectations.vector import VectorMeasure, panels_of_draws
from checks.expectations.vector_draws import MetropolisDrift, total_mass
from checks.findings import distributions as codes
from checks.findings.expectations import SUMMARY_DIFFERS_FROM_DENSITY
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from closed_form.distributions.normal import Normal

DRAWS, TOTAL = "draws", "total mass"
MOST_MEMBERS, MOST_ELEMENTS = 6, 100
_RUNS = 4
_SCALAR_GROWTH, _VECTOR_GROWTH = Growth(24_000, 4e6), Growth(4000, 200_000, most=8)
_CODES = {
    TOTAL: codes.DENSITY_NOT_NORMALISED,
    DRAWS: codes.DRAWS_DIFFER_FROM_DENSITY,
    **dict.fromkeys(
        ("cdf", "survival function", "quantile function", "upper quantile function"),
        codes.CDF_DIFFERS_FROM_DENSITY,
    ),
}


@dataclass
class _Evidence:
    """What one member of a batch showed."""

    checks: list[Check] = field(default_factory=list)
    fit: GoodnessOfFitResult | None = None
    panels: Callable[[], Sequence[Panel]] = tuple


def judge_library_distribution(problem: Problem[Distribution], policy: Policy) -> Outcome:
    """Hold the draws and the summaries of a distribution to its density."""
    assert problem.model is not None
    whole, rng = problem.model, np.random.default_rng(policy.seed)
    checklist, total = Checklist([TOTAL, DRAWS]), prod(whole.batch_shape)
    places = np.unique(np.linspace(0, total - 1, MOST_MEMBERS).astype(int))
    policy = policy.but(case_alpha=policy.case_alpha / len(places))
    if len(places) < total:
        checklist.exclude(f"only {len(places)} of the {total:,} members of the batch were checked")
    for place in places:
        member = whole.member(tuple(map(int, np.unravel_index(place, whole.batch_shape))))
        evidence = (_of_vector if member.event_shape else _of_scalar)(member, policy, rng)
        _enter(checklist, evidence, policy, f"in {member.name}, " if whole.batch_shape else "")
        if checklist.findings:
            break
    if whole.draw is None and DRAWS not in checklist.evidence:
        if "quantile function" in checklist.evidence:
            checklist.waive(DRAWS, "it has no sampler of its own, so no draws were tested")
        elif not checklist.findings:
            detail = "it has no draws: give it a method rvs(size, random_state)"
            checklist.report(codes.DISTRIBUTION_NOT_CHECKABLE(whole.name, detail=detail))
    return Outcome(decide(checklist), {"checks": evidence.checks}, panels=evidence.panels)


def _enter(checklist: Checklist, evidence: _Evidence, policy: Policy, where: str) -> None:
    """Put the checks of one member on the checklist, and the test of its draws after them."""
    passed = [check.name for check in evidence.checks if check.passed and check.name != TOTAL]
    summary = f"the density matches its {', '.join(passed)}" if passed else ""
    checklist.items += [
        check.name for check in evidence.checks if check.name not in checklist.items
    ]
    for check in evidence.checks:
        if check.passed:
            checklist.confirm(check.name, summary)
        elif check.passed is None and check.name != DRAWS:
            checklist.waive(check.name, check.message)
        else:
            wrong = _CODES.get(check.name, SUMMARY_DIFFERS_FROM_DENSITY)
            found = finding_of(check, check.name, wrong, codes.DISTRIBUTION_NOT_CHECKABLE)
            checklist.report(found.reworded(where + found.message))
    if fit := evidence.fit:
        findings = findings_of_fit(fit, policy.resolution, codes.OWN_DRAWS)
        findings = [found.reworded(f"{where}in the draws, {found.message}") for found in findings]
        checklist.settle(
            DRAWS, findings, f"in {fit.chains * fit.draws:,} draws {describe_pass(fit)}"
        )


class _ScoreTest(Experiment):
    """The usual tests of draws, on their normal scores under the integrated density."""

    def __init__(self, cdf: IntegratedCdf, rng: np.random.Generator) -> None:
        self._cdf, self._rng = cdf, rng
        self.draws = np.empty(0)

    @property
    def size(self) -> int:
        return len(self.draws)

    def extend(self, total: int) -> None:
        measure = self._cdf.measure
        assert measure.distribution.draw is not None
        if more := -(-(total - self.size) // _RUNS) * _RUNS:
            new = measure.distribution.draw(more, self._rng)
            self.draws = np.append(self.draws, measure.wrapped(new.astype(float)))

    def test(self, level: float) -> GoodnessOfFitResult:
        scores = self._cdf.normal_scores(self.draws, self._rng).reshape(_RUNS, -1)
        laws = {"the normal score": Normal(0, 1)}
        test = GoodnessOfFitTest(
            Claim(independent(laws), laws), dict.fromkeys(laws, scores), self._rng
        )
        return test.fit(level)


@np.errstate(all="ignore")
def _of_scalar(distribution: Distribution, policy: Policy, rng: np.random.Generator) -> _Evidence:
    measure = ScalarMeasure(distribution, rng)
    mass = measure.mass
    total = Average(mass.value[0], mass.error[0], np.ones(()), "quadrature")
    evidence = _Evidence([_total_check(total)])
    if evidence.checks[0].passed is False:
        return evidence
    cdf = IntegratedCdf(measure)
    evidence.checks += moment_checks(distribution, measure)
    evidence.checks += [*mode_check(measure, cdf), *quantile_checks(measure, cdf)]
    evidence.panels = lambda: [cdf.panel("x", draws, np.random.default_rng(policy.seed))]
    draws = None
    if distribution.draw is not None:
        experiment = _ScoreTest(cdf, rng)
        experiment.extend(_SCALAR_GROWTH.first)
        draws = experiment.draws
        beside = np.fmax.reduce(
            [measure.logpdf(np.nextafter(draws, to)) for to in (-np.inf, np.inf)]
        )
        heights = np.fmax(measure.logpdf(draws), -np.inf if measure.discrete else beside)
        evidence.checks += _impossible(draws, np.where(np.isin(draws, measure.support), 0, heights))
        if evidence.checks[-1].name != DRAWS:
            evidence.fit = run_experiment(experiment, OneTest(policy), _SCALAR_GROWTH).fits[-1]
    return evidence


@np.errstate(all="ignore")
def _of_vector(distribution: Distribution, policy: Policy, rng: np.random.Generator) -> _Evidence:
    if distribution.draw is None or prod(distribution.event_shape) > MOST_ELEMENTS:
        message = f"a vector must have draws and at most {MOST_ELEMENTS} elements to be checked"
        return _Evidence([Check(name=DRAWS, passed=None, message=message)])
    measure = VectorMeasure(distribution, rng)
    draws, tested = measure.draws, distribution
    if distribution.unconstrained:
        tested = distribution.unconstrained()
    experiment = MetropolisDrift(tested, rng)
    evidence = _Evidence(panels=partial(panels_of_draws, "x", draws, draws, rng))
    evidence.checks += _impossible(experiment.pilot, experiment.logpdf(experiment.pilot))
    if evidence.checks:
        return evidence
    evidence.fit = run_experiment(experiment, OneTest(policy), _VECTOR_GROWTH).fits[-1]
    if evidence.fit.rejects or evidence.fit.reached > policy.resolution:
        return evidence  # The draws stand in for the density below, so they must follow it.
    if experiment.on_sphere:
        evidence.checks.append(
            Check(name=TOTAL, passed=None, message="on a sphere, the total mass is not checked")
        )
    else:
        assert tested.draw is not None
        some = tested.draw(len(draws) // 2, rng)
        evidence.checks.append(
            _total_check(total_mass(experiment.logpdf, some, tested.discrete, rng))
        )
    if not experiment.on_sphere:
        evidence.checks += moment_checks(distribution, measure)
    evidence.checks += _vector_mode(distribution, measure)
    return evidence


def _total_check(total: Average) -> Check:
    found = compare(1.0, total, TOLERANCE)
    known = f"has a total mass of {found.true:.6g}"
    words = "could not be integrated accurately" if found.passed is None else known
    return check_of(TOTAL, found, f"the density {words}")


def _impossible(draws: Array, heights: Array) -> Iterator[Check]:
    """Yield a failed check if some draw has no density."""
    for draw in islice(draws[~(heights > -np.inf)], 1):
        message = f"it drew {describe({'x': draw})}, where its density is zero"
        yield Check(name=DRAWS, passed=False, message=message)


def _vector_mode(distribution: Distribution, measure: VectorMeasure) -> Iterator[Check]:
    """Yield a check that neither a draw, nor a step from the mode towards one, is higher."""
    try:
        mode = stated(distribution.summaries["mode"]) if "mode" in distribution.summaries else None
    except ValueError:  # Ours say in this way that there is no single mode.
        return
    if mode is None or not np.isfinite(mode).all():
        return
    mode, draws = mode.reshape(1, *distribution.event_shape), measure.draws[:200]
    shares = [1] if distribution.discrete else [1, 0.1, 0.01, 0.001]
    others = np.concatenate([mode + share * (draws - mode) for share in shares])
    excess = np.nanmax(measure.logpdf(others)) - measure.logpdf(mode)[0]
    words = "highest at" if excess <= 1e-8 else f"higher by {excess:.2g} elsewhere than at"
    message = f"the log density is {words} the stated mode"
    yield Check(name="mode", passed=bool(excess <= 1e-8), message=message)
