"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018)."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pymc as pm

from checks.core.arrays import Array, Points, take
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
from checks.findings.steps import (
    LEAVES_REGION,
    PRIOR_RESTRICTED,
    SIMULATIONS,
    SIMULATIONS_CRASHED,
    SIMULATIONS_UNMIXED,
)
from checks.interpreter.errors import GraphError
from checks.model.labels import element_labels
from checks.model.restricted import simulator_of
from checks.model.simulation import Simulator
from checks.model.space import Space
from checks.samplers import NotApplicable, Sampler, name_of, resolve
from checks.sbc.dependence import DependenceTest
from checks.sbc.ranks import MIN_ESS, Ranked, RankedQuantities, rank
from checks.sbc.strays import stray_draw, with_data_of
from checks.sbc.uniformity import RankUniformityTest, rank_panel

RANKS = "prior_sbc"
"""The group in which ArviZ looks for ranks."""
_FIRST = 1000
_BATCH = 50
_MOST_GROWTH = 9
"""The largest factor by which the simulations grow before their resolution is estimated again."""
_MAX_FAILURES = 10
"""A sampler that raises on this many data sets in a row, from the first, is tried no further."""
_MOST_LOST = 0.2
"""The share of simulations that may have no draw in the truth's region to rank it among."""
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
    simulator = simulator_of(problem.model, np.random.default_rng([policy.seed, 0, 1]))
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
    if simulator.restricted:
        checklist.exclude(PRIOR_RESTRICTED.format(names=", ".join(simulator.restricted)))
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
    by_key = zip(study.quantities.keys, ranks.values(), strict=True)
    trace = partial(Trace, {RANKS: {key: values[None] for key, values in by_key}})
    return Outcome(decide(checklist), evidence, trace=trace)


class SBCRun(Experiment):
    """The simulations of one calibration, and the ranks that they have given so far."""

    def __init__(self, simulator: Simulator, sampler: Sampler, policy: Policy) -> None:
        self._simulator, self._sampler, self._policy = simulator, sampler, policy
        self._cases = _cases(simulator, np.random.default_rng(policy.seed))
        self.quantities = RankedQuantities(simulator.density)
        self._uniformity = RankUniformityTest(self.quantities.labels)
        self._exchanges = DependenceTest(_coordinates(simulator.space))
        self._diverged, self._not_mixed = 0, 0
        self._outlier: Finding | None = None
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
        unmixed = self._unmixed()
        return fit.model_copy(update={"unmixed": unmixed.message}) if unmixed else fit

    def limit(self, fit: GoodnessOfFitResult) -> float:
        return 0 if fit.unmixed or self._failures or self._outlier or self._lost() else math.inf

    def findings(self, fit: GoodnessOfFitResult) -> list[Finding]:
        """Return what keeps the last test from being evidence for the sampler."""
        if unmixed := self._unmixed():
            return [self._outlier or unmixed]
        if self._failures:  # The simulations that are left may not be a fair sample.
            return [self._crashes(f"; in the rest, {describe_rejection(fit)}" * fit.rejects)]
        if not fit.rejects and (finding := self._outlier or self._lost()):
            return [finding]
        return findings_of_fit(fit, self._policy.resolution, SIMULATIONS)

    def _unmixed(self) -> Finding | None:
        tried = self._uniformity.kept.total()
        if self._not_mixed <= self._policy.unmixed_share * tried:
            return None
        unmixed = self._not_mixed
        return SIMULATIONS_UNMIXED(
            "the simulations", size=unmixed / tried, unmixed=unmixed, tried=tried, least=MIN_ESS
        )

    def _lost(self) -> Finding | None:
        """Return a finding if the draws too often lay wholly outside the truth's region."""
        share = self._uniformity.kept[0] / self._tried
        subject = ", ".join(self._simulator.restricted or self._simulator.names)
        return LEAVES_REGION(subject, size=share, source="sampler") if share > _MOST_LOST else None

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
        case, simulator = next(self._cases), self._simulator
        simulator.load(take(case, 0))
        self._tried += 1
        rng = np.random.default_rng([self._policy.seed, self._tried])
        level = simulator.regions(case, rng.spawn(1)[0])

        def in_region(draws: Points) -> Array:
            return simulator.log_weight(with_data_of(case, draws)) >= level

        try:
            ranked = rank(self.quantities, case, self._sampler, in_region, self._policy, rng)
        except NotApplicable, GraphError:
            raise
        except (Exception, SystemExit) as error:  # A sampler may fail on only some data sets.
            self._failures += 1
            if self._first_failure is None:
                words = f"simulation {self._tried}: {explain(error)}"
                self._first_failure = crash_cause(error), words
                self.traceback = traceback_of(error)
        else:
            self._add(ranked)
            self._outlier = self._outlier or stray_draw(simulator, case, ranked, self._tried, rng)

    def overview(self) -> Check:
        """Return a count of the simulations, and of those that had trouble."""
        kept = self._uniformity.kept
        typical = np.median(list(kept.elements()))
        parts = [f"{kept.total():,}, each ranked among about {typical:.0f} thinned draws"]
        troubles = {"had divergences": self._diverged, "did not mix": self._not_mixed}
        parts += [f"{number:,} {what}" for what, number in troubles.items() if number]
        return Check(name="simulations", passed=True, message="; ".join(parts))

    def _add(self, ranked: Ranked) -> None:
        self._uniformity.add(ranked.ranks[None], ranked.kept, ranked.centres)
        self.quantities.learn(ranked.draws)
        density = self._simulator.density
        if ranked.mixed and density.space.dim > 1:
            self._exchanges.add(density.space.unconstrain(ranked.draws), density.unconstrained)
        if len(self.ranks) < max(_FIRST, _RANKS_KEPT // len(ranked.ranks)):
            self.ranks.append(ranked.ranks)
        self._diverged += ranked.diverged
        self._not_mixed += not ranked.mixed
        self.route = {"route": ranked.route, "fallback": ranked.fallback}


def _cases(simulator: Simulator, rng: np.random.Generator) -> Iterator[Points]:
    """Yield cases without end, each as a batch of one."""
    while True:
        cases = simulator.draw(_BATCH, rng)
        yield from (take(cases, [place]) for place in range(_BATCH))


def _coordinates(space: Space) -> list[str]:
    """Return a name for each place of the unconstrained vector: its element's, if it has one."""
    names: list[str] = []
    for (name, shape), free in zip(space.shapes.items(), space.free_shapes, strict=True):
        numbered = (f"coordinate {place} of {name}" for place in range(math.prod(free)))
        names += element_labels(space.model, name, shape) if free == shape else numbered
    return names
