"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018)."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from checks.core.arrays import Array, Points, label, take
from checks.core.crashes import explain
from checks.core.decision import decide, finding, growth_needed
from checks.core.draws import Trace
from checks.core.evidence import Check, GoodnessOfFitResult, Sampling
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.record import Verdict
from checks.distributions.consistency import CERTAIN
from checks.distributions.model_consistency import MARGIN, counting, model_at_fault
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
_MAX_UNMIXED = 0.05
"""The share of simulations whose chains may fail to mix before nothing is concluded."""
_MAX_FAILURES = 10
_RANKS_KEPT = 2_000_000
_SHOWN = 9


def judge_calibration(
    problem: Problem,
    policy: Policy,
    sampler: str | Sampler | None,
    simulations: int | None,
    progress: bool,
) -> Outcome:
    """Rank the true values among the sampler's draws, on data sets simulated from the prior.

    With no number of `simulations`, it goes on until the policy's resolution is reached.
    """
    simulator = Simulator(problem.model)
    # PyMC's own steps would take too long over a thousand data sets.
    sampler = sampler or ("gibbs" if simulator.space.discrete else "nutpie")
    study = SBCRun(simulator, resolve(sampler), policy)
    words = "Calibrating" if progress else None
    try:
        fit = study.extend(simulations or _FIRST, words)
        # The number is set by the resolution alone, so going on is no second test.
        while simulations is None and fit.reached > policy.resolution:
            if fit.unmixed or study.failures or fit.p_value < CERTAIN:
                break
            growth = MARGIN * growth_needed(fit, policy.resolution)
            fit = study.extend(round(study.tried * growth), words)
    except NotApplicable as error:
        return Outcome(Verdict.NOT_APPLICABLE, str(error), {"sampler": name_of(sampler)})
    ranks = dict(zip(study.quantities.labels, np.transpose(study.ranks), strict=True))
    # Of many quantities, those nearest to rejecting are shown first.
    worst = [test.quantity for test in fit.tests if test.quantity in ranks]
    shown = list(dict.fromkeys([*(worst if len(ranks) > _SHOWN else []), *ranks]))[:_SHOWN]
    evidence = {
        "sampler": name_of(sampler),
        **study.route,
        "checks": [study.overview()],
        "sampling": Sampling(
            fits=[fit], summary=[], panels=[rank_panel(n, ranks[n]) for n in shown]
        ),
    }
    verdict, reason = _verdict(fit, policy, study)
    if verdict == Verdict.SAMPLER_MISMATCH:
        verdict, reason = model_at_fault(problem, policy) or (verdict, reason)
    trace = partial(Trace, {RANKS: {name: values[None] for name, values in ranks.items()}})
    return Outcome(verdict, reason, evidence, trace=trace)


class SBCRun:
    """The simulations so far."""

    def __init__(self, simulator: Simulator, sampler: Sampler, policy: Policy) -> None:
        self._simulator, self._sampler, self._policy = simulator, sampler, policy
        self._cases = _cases(simulator, np.random.default_rng(policy.seed))
        self.quantities = RankedQuantities(simulator.density)
        self._uniformity = RankUniformityTest(self.quantities.labels)
        self._exchanges = DependenceTest(_coordinates(simulator.space))
        self._troubles: Counter[str] = Counter()
        self.ranks: list[Array] = []
        self.route: dict[str, str] = {}
        self.tried, self.failures, self.first_failure = 0, 0, ""

    def extend(self, total: int, words: str | None) -> GoodnessOfFitResult:
        """Go on to `total` simulations, and test them all."""
        with counting(words, total - self.tried) as advance:
            while self.tried < total:
                self._simulate(total)
                advance()
        return self._fit()

    def _simulate(self, total: int) -> None:
        """One more. If the sampler has raised on each of the first few, so does this."""
        case, policy = next(self._cases), self._policy
        self._simulator.load(take(case, 0))
        self.tried += 1
        rng = np.random.default_rng([policy.seed, self.tried])
        run = {"chains": policy.chains, "tune": policy.tune, "draws": policy.draws}
        try:
            ranked = rank(self.quantities, case, self._sampler, rng, **run)
        except NotApplicable:
            raise
        except Exception as error:  # Some data sets may defeat a sampler that does the rest.
            self.failures += 1
            self.first_failure = self.first_failure or f"simulation {self.tried}: {explain(error)}"
            if self.failures == self.tried == min(_MAX_FAILURES, total):
                raise
        else:
            self._add(ranked)

    def _fit(self) -> GoodnessOfFitResult:
        fit = self._uniformity.fit(self._policy.case_alpha, *self._exchanges.tests())
        if (unmixed := self._troubles["did not mix"]) <= _MAX_UNMIXED * fit.draws:
            return fit
        words = (
            f"in {unmixed:,} of {fit.draws:,} simulations the chains were stuck, or had an "
            f"effective sample size below {MIN_ESS} even on a longer run; it takes more draws, "
            "or a sampler that mixes better"
        )
        return fit.model_copy(update={"unmixed": words})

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


def _verdict(fit: GoodnessOfFitResult, policy: Policy, study: SBCRun) -> tuple[Verdict, str]:
    if fit.unmixed:
        return Verdict.INCONCLUSIVE, fit.unmixed
    if study.failures:  # The simulations that are left may not be a fair sample.
        rest = f"; in the rest, {finding(fit)}" if fit.rejects else ""
        return Verdict.ERROR, (
            f"the sampler failed in {study.failures:,} of {study.tried:,} "
            f"simulations, first in {study.first_failure}{rest}"
        )
    return decide(fit, policy, Verdict.SAMPLER_MISMATCH, "simulations")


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
