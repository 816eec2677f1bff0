"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018)."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pymc as pm

from checks.core.arrays import Array, Points, label, take
from checks.core.crashes import explain, traceback_of
from checks.core.decision import Checklist, decide, decide_on
from checks.core.draws import Trace
from checks.core.evidence import Check, GoodnessOfFitResult, Sampling
from checks.core.fit_findings import describe_pass, describe_rejection, findings_of_fit
from checks.core.outcome import Evidence, Outcome, crash_cause
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.core.sequential import Experiment, Growth, OneTest, run_experiment
from checks.distributions.model_consistency import unless_model_at_fault
from checks.findings.finding import Finding, FindingError
from checks.findings.general import NOT_APPLICABLE
from checks.findings.steps import SIMULATIONS, SIMULATIONS_CRASHED, SIMULATIONS_UNMIXED
from checks.model.simulation import Simulator
from checks.model.space import Space
from checks.samplers import NotApplicable, Sampler, name_of, resolve
from checks.sbc.dependence import DependenceTest
from checks.sbc.ranks import MIN_ESS, Ranked, RankedQuantities, rank
from checks.sbc.uniformity import RankUniformityTest, rank_panel

RANKS = "prior_sbc"
"""The group in which ArviZ looks for ranks."""
_FIRST = 1000
_BATCH = 50
_MOST_GROWTH = 9
"""The largest factor by which the simulations grow before their resolution is estimated again."""
_MAX_FAILURES = 10
_RANKS_KEPT = 2_000_000
_SHOWN = 9


def judge_calibration(
    problem: Problem[pm.Model],
    policy: Policy,
    sampler: str | Sampler | None,
    simulations: int | None,
) -> Outcome:
    """Rank the true values among the sampler's draws, on data sets simulated from the prior.

    With no number of `simulations`, it goes on until the policy's resolution is reached.
    """
    simulator = Simulator(problem.model)
    # PyMC's own steps would take too long over a thousand data sets.
    sampler = sampler or ("gibbs" if simulator.space.discrete else "nutpie")
    checklist, name = Checklist(simulator.names), name_of(sampler)
    study = SBCRun(simulator, resolve(sampler), policy)
    growth = Growth(simulations, simulations) if simulations else Growth(_FIRST, most=_MOST_GROWTH)
    try:
        fit = run_experiment(study, OneTest(policy), growth).fits[-1]
    except NotApplicable as error:
        return Outcome(decide_on(NOT_APPLICABLE(name, detail=str(error))), {"sampler": name})
    except FindingError as error:
        return Outcome(decide_on(error.finding), {"sampler": name, "traceback": study.traceback})
    findings = unless_model_at_fault(study.findings(fit), problem.model, policy)
    for variable in simulator.names:
        checklist.settle(variable, findings, describe_pass(fit))
    ranks = dict(zip(study.quantities.labels, np.transpose(study.ranks), strict=True))
    # Of many quantities, those nearest to rejecting are shown first.
    worst = [test.quantity for test in fit.tests if test.quantity in ranks]
    shown = list(dict.fromkeys([*(worst if len(ranks) > _SHOWN else []), *ranks]))[:_SHOWN]
    evidence: Evidence = {
        "sampler": name,
        **study.route,
        "traceback": study.traceback,
        "checks": [study.overview()],
        "sampling": Sampling(
            fits=[fit], summary=[], panels=[rank_panel(n, ranks[n]) for n in shown]
        ),
    }
    trace = partial(Trace, {RANKS: {name: values[None] for name, values in ranks.items()}})
    return Outcome(decide(checklist), evidence, trace=trace)


class SBCRun(Experiment):
    """The simulations of one calibration, and the ranks that they have given so far."""

    def __init__(self, simulator: Simulator, sampler: Sampler, policy: Policy) -> None:
        self._simulator, self._sampler, self._policy = simulator, sampler, policy
        self._cases = _cases(simulator, np.random.default_rng(policy.seed))
        self.quantities = RankedQuantities(simulator.density)
        self._uniformity = RankUniformityTest(self.quantities.labels)
        self._exchanges = DependenceTest(_coordinates(simulator.space))
        self._troubles: Counter[str] = Counter()
        self.ranks: list[Array] = []
        self.route = Evidence()
        self.traceback = ""
        self._tried, self._failures = 0, 0
        self._first_failure: tuple[str, str] | None = None
        """The cause of the sampler's first exception, and its description."""

    @property
    def size(self) -> int:
        return self._tried

    def extend(self, total: int) -> None:
        """Simulate up to `total` data sets, unless the sampler raises on all of the first few."""
        with progress("Calibrating", total - self._tried) as advance:
            while self._tried < total:
                self._simulate()
                advance()
                if self._failures == self._tried == min(_MAX_FAILURES, total):
                    raise FindingError(self._crashes())

    def test(self, level: float) -> GoodnessOfFitResult:
        fit = self._uniformity.fit(level, *self._exchanges.tests())
        if (unmixed := self._troubles["did not mix"]) <= self._policy.unmixed_share * fit.draws:
            return fit
        words = (
            f"in {unmixed:,} of {fit.draws:,} simulations the chains were stuck, or had an "
            f"effective sample size below {MIN_ESS} even on a longer run; it takes more draws, "
            "or a sampler that mixes better"
        )
        return fit.model_copy(update={"unmixed": words})

    def limit(self, fit: GoodnessOfFitResult) -> float:
        return 0 if fit.unmixed or self._failures else math.inf

    def findings(self, fit: GoodnessOfFitResult) -> list[Finding]:
        """Return what keeps the last test from being evidence for the sampler."""
        if fit.unmixed:
            return [SIMULATIONS_UNMIXED("the simulations", detail=fit.unmixed)]
        if self._failures:  # The simulations that are left may not be a fair sample.
            return [self._crashes(f"; in the rest, {describe_rejection(fit)}" * fit.rejects)]
        return findings_of_fit(fit, self._policy.resolution, SIMULATIONS)

    def _crashes(self, rest: str = "") -> Finding:
        assert self._first_failure is not None
        (cause, first), failed, tried = self._first_failure, self._failures, self._tried
        return SIMULATIONS_CRASHED(
            "the sampler",
            cause=cause,
            size=failed / tried,
            error=2 * failed**0.5 / tried,
            failed=failed,
            tried=tried,
            detail=first + rest,
        )

    def _simulate(self) -> None:
        case, policy = next(self._cases), self._policy
        self._simulator.load(take(case, 0))
        self._tried += 1
        rng = np.random.default_rng([policy.seed, self._tried])
        run = {"chains": policy.chains, "tune": policy.tune, "draws": policy.draws}
        try:
            ranked = rank(self.quantities, case, self._sampler, rng, **run)
        except NotApplicable:
            raise
        except Exception as error:  # Some data sets may defeat a sampler that does the rest.
            self._failures += 1
            if self._first_failure is None:
                words = f"simulation {self._tried}: {explain(error)}"
                self._first_failure, self.traceback = (
                    (crash_cause(error), words),
                    traceback_of(error),
                )
        else:
            self._add(ranked)

    def overview(self) -> Check:
        kept = self._uniformity.kept
        typical = np.median(np.repeat(list(kept), list(kept.values())))
        parts = [f"{kept.total():,}, each ranked among about {typical:.0f} thinned draws"]
        parts += [f"{count:,} {what}" for what, count in self._troubles.items() if count]
        return Check(name="simulations", passed=True, message="; ".join(parts))

    def _add(self, ranked: Ranked) -> None:
        self._uniformity.add(ranked.ranks[None], ranked.kept)
        density = self._simulator.density
        if ranked.mixed and density.space.dim > 1:
            self._exchanges.add(density.space.unconstrain(ranked.draws), density.unconstrained)
        if len(self.ranks) < max(_FIRST, _RANKS_KEPT // len(ranked.ranks)):
            self.ranks.append(ranked.ranks)
        self._troubles.update({"had divergences": ranked.diverged, "did not mix": not ranked.mixed})
        self.route = {"route": ranked.route, "fallback": ranked.fallback}


def _cases(simulator: Simulator, rng: np.random.Generator) -> Iterator[Points]:
    """Endless batches of one."""
    while True:
        cases = simulator.draw(_BATCH, rng)
        yield from (take(cases, [place]) for place in range(_BATCH))


def _coordinates(space: Space) -> list[str]:
    """A name for each place of the unconstrained vector: its element's, if it has just one."""
    return [
        label(name, index) if free == shape else f"coordinate {place} of {name}"
        for (name, shape), free in zip(space.shapes.items(), space.free_shapes, strict=True)
        for place, index in enumerate(np.ndindex(free))
    ]
