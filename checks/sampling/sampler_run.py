"""One run of a sampler. A long run is many calls, whose draws are tested and then discarded."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from checks.claims.claim import Claim
from checks.claims.laws import shape_of
from checks.core.arrays import Array, Points, pool
from checks.core.draws import Draws
from checks.core.evidence import FitTest, GoodnessOfFitResult, Sampling
from checks.core.policy import Policy
from checks.core.sample import Sample
from checks.samplers import Sampler, name_of, resolve
from checks.samplers.output import run_sampler
from checks.samplers.registry import has_own_warm_up
from checks.samplers.target import Target
from checks.samplers.timing import TimedDraws
from checks.stats.arrangement import arrange
from checks.stats.crossing import cross_often
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.outside import evidence_of_the_rest
from checks.stats.rounding import Rounding
from checks.stats.stuck import StuckChains, stuck

_BATCH_VALUES, _OVERHEAD = 6_000_000, 20
"""The most numbers in one call of a sampler, and how many each draw's statistics count for."""
_QUARTILE_DRAWS = 2000


@dataclass(frozen=True)
class SamplingTask:
    """A sampler on a target, and what its draws are held to."""

    target: Target
    sampler: str | Sampler
    claim: Claim
    log_evidence: float | None
    policy: Policy
    rng: np.random.Generator

    @property
    def name(self) -> str:
        return name_of(self.sampler)

    def longest_call(self, draws_a_step: float) -> int:
        """Return the draws a chain that fit in memory, if each step returns this many."""
        width = self.target.dim + sum(np.prod(shape_of(p.law)) for p in self.claim.predictions)
        affordable = int(_BATCH_VALUES / (draws_a_step * (width + _OVERHEAD)))
        return max(self.policy.draws, min(self.policy.max_draws, affordable))


class SamplerRun:
    """A run made of calls of `length` draws a chain. Only the first call's draws are kept."""

    def __init__(self, source: SamplingTask, length: int) -> None:
        self._source, self.length, self._sampler = source, length, resolve(source.sampler)
        self.calls, self.seconds, self.cpu_seconds = 0, 0.0, 0.0
        self.rounding: Rounding | None = None
        """The digits that the last call's draws lost, if they were read from a file."""
        self.draws: Draws | None = None
        self.judgement: GoodnessOfFitTest | None = None
        self.divergences: int | None = None
        self.gradients: int | None = None
        self._last: Points = {}
        self._estimates: list[Array] = []
        self._in_chain_order = False

    @property
    def draws_a_step(self) -> float:
        """The draws that came back for each that a chain was asked for."""
        assert self.draws is not None
        return float(np.prod(next(iter(self.draws.values.values())).shape[:2]) / self.length)

    @cached_property
    def crosses_the_law(self) -> bool:
        """Whether each of the first call's chains often crosses every variable's distribution."""
        exact, names = self._source.claim.drawable, self._source.target.density.names
        if self.draws is None or not self._in_chain_order or not set(names) <= set(exact.names):
            return False
        chains = {name: self.draws.values[name] for name in names}
        return cross_often(chains, exact.rvs(_QUARTILE_DRAWS, rng=0))

    def call(self) -> None:
        """Run the sampler once more. Untestable draws raise `BadDraws` or `StuckChains`."""
        source, target = self._source, self._source.target
        sizes = {"draws": self.length, "chains": source.policy.chains}
        sizes |= {} if has_own_warm_up(source.sampler) else {"tune": source.policy.tune}
        seed = int(source.rng.integers(2**31))
        draws = run_sampler(self._sampler, target, seed=seed, **sizes)
        self.seconds += draws.seconds
        self.cpu_seconds += draws.cpu_seconds
        self.calls += 1
        if draws.divergences is not None:
            self.divergences = (self.divergences or 0) + draws.divergences
        if draws.gradients is not None:
            self.gradients = (self.gradients or 0) + draws.gradients
        if draws.log_evidence is not None:
            self._estimates.append(np.ravel(draws.log_evidence))
        self.draws = self.draws or draws
        self._judge(draws)

    def fit(self, level: float) -> GoodnessOfFitResult:
        """Test all the draws so far, and the sampler's estimates of the evidence if it gave any."""
        assert self.judgement is not None and self.draws is not None
        others, exact = [], self._source.log_evidence
        if self._estimates and exact is not None:
            estimates = np.concatenate(self._estimates)
            others.append(_evidence_test(estimates, self.draws.log_evidence_error, exact))
        fit = self.judgement.fit(level, others)
        if fit.unmixed and fit.rejects and self.crosses_the_law:
            # Slowness excuses no error in chains that have been all over the distribution.
            return fit.model_copy(update={"unmixed": None})
        return fit

    def sampling(self, fits: list[GoodnessOfFitResult]) -> Sampling | None:
        """Return what a record keeps of the run, or None if no draws were tested."""
        if self.judgement is None or not fits:
            return None
        return Sampling(
            fits=fits,
            summary=self.judgement.summary,
            panels=self.judgement.panels(),
            divergences=self.divergences,
            gradients=self.gradients,
        )

    def sampling_of_the_possible(self, level: float) -> Sampling | None:
        """Return the table and plots of a call that raised `BadDraws`, with those draws marked."""
        task = self._source
        return evidence_of_the_rest(task.claim, self._last, level, task.rng) if self._last else None

    def _judge(self, draws: TimedDraws) -> None:
        """Add one call's draws to the goodness-of-fit test."""
        claim, rng, density = self._source.claim, self._source.rng, self._source.target.density
        free = {name: draws.values[name] for name in density.names}
        weights = None if draws.log_weights is None else draws.log_weights.ravel()
        sample = replace(Sample.of_chains(free), log_weights=weights, nested=draws.nested)
        # Repeats are looked for among variables that exact draws can show the chance repeats of.
        continuous = [name for name in claim.drawable.names if name not in density.space.discrete]
        named = replace(sample, points={name: sample.points[name] for name in claim.drawable.names})
        rounding = Rounding(claim, sample.points, rng) if draws.from_file and named.points else None
        self.rounding = rounding

        def exact(size: int) -> Points:
            drawn = claim.drawable.rvs(size, rng=rng)
            drawn = rounding.rounded(drawn) if rounding else drawn
            return {name: drawn[name].astype(free[name].dtype) for name in drawn}

        arrangement = arrange(
            named if named.points else sample, continuous, exact, rng, draws.ordered
        )
        if arrangement.index is not None and (finding := stuck(sample, continuous)):
            raise StuckChains(finding)  # Rearranging would hide it.
        free = arrangement.of(rounding.restore(sample.points) if rounding else sample.points)
        self._last = free
        if self.judgement is not None:
            self.judgement.add(free)
            return
        self._in_chain_order = (
            draws.ordered and arrangement.index is None and not arrangement.trouble
        )
        stats = arrangement.of(pool(draws.stats)) if draws.stats else {}
        self.draws = replace(draws, values=arrangement.of(pool(draws.values)), stats=stats)
        self.judgement = GoodnessOfFitTest(
            claim,
            free,
            rng,
            ordered=draws.ordered,
            radial=arrangement.radial,
            trouble=arrangement.trouble,
        )


def _evidence_test(estimates: Array, error: float | None, exact: float) -> FitTest:
    """Test independent estimates of the log evidence against the exact value."""
    if error is not None:
        excess, spread, df = estimates.mean() - exact, error / np.sqrt(len(estimates)), np.inf
        # An estimate that is unbiased before its log is taken is low by half its variance after.
        distance = max(0.0, abs(excess + error**2 / 4) - error**2 / 4)
        finding = (
            f"its log is {abs(excess):.3f} ± {spread:.3f} too {'high' if excess > 0 else 'low'}"
        )
    elif len(estimates) > 1:
        ratios = np.exp(np.clip(estimates - exact, -300, 300))
        excess, df = ratios.mean() - 1, len(ratios) - 1
        # Estimates that are low by chance are also close together, and so get their due spread.
        spread = ratios.std(ddof=1) / min(1.0, max(ratios.mean(), 0.5)) / np.sqrt(len(ratios))
        distance = abs(excess)
        finding = f"estimate is {ratios.mean():.3f} ± {spread:.3f} times the exact value"
    else:
        raise ValueError(
            "one estimate of the evidence cannot be tested: return one a chain, "
            "or its standard error as log_evidence_error"
        )
    return FitTest(
        quantity="evidence",
        aspect="evidence",
        p_value=2 * special.stdtr(df, -distance / max(spread, 1e-9)),
        finding=finding,
        size=excess,
        error=spread,
    )
