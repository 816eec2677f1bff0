"""Sample until the draws settle the matter.

Runs are made longer until one reaches the resolution. One that looks wrong is retested twice on
fresh, longer runs (after Gandy and Scott 2020, arXiv:2001.06465), and only three rejections in a
row convict. No single test then has to be calibrated beyond about 0.5%.
"""

import numpy as np

from checks.core.crashes import explain, traceback_of
from checks.core.decision import decide, finding, growth_needed
from checks.core.evidence import Excess, GoodnessOfFitResult
from checks.core.outcome import Outcome
from checks.core.progress import progress
from checks.core.record import Verdict
from checks.model.trace import tracer
from checks.samplers import NotApplicable
from checks.sampling.control import rejection_of_exact_draws
from checks.sampling.overflow_regions import unreachable_region
from checks.sampling.sampler_run import SamplerRun, SamplingTask
from checks.stats.stuck import StuckChains
from checks.stats.support import BadDraws

SCREEN = 0.01
"""The level at which a run looks wrong."""
LOOKS = 4
"""Runs that may be screened, each longer than the last."""
RETESTS = 2
_GROWTH = 4
_GROSS = 1e-10
"""A p-value that chance does not explain, even if a retest passes."""
_CALLS = 6
"""A run that is too long for one call is cut into at least this many, so that it can stop early."""


class SamplerTest:
    """One sampler, held to one claim over as many runs as that takes."""

    def __init__(self, source: SamplingTask) -> None:
        self.source, self.policy = source, source.policy
        self.fits: list[GoodnessOfFitResult] = []
        self.run = SamplerRun(source, 0)
        self.first: Excess | None = None

    def outcome(self) -> Outcome:
        """A rejection is `sampler_mismatch`, unless the claim's own exact draws fail too."""
        crash, target = "", self.source.target
        try:
            verdict, reason = self._settle()
            if wall := self._wall(verdict):
                if verdict == Verdict.AGREE:
                    verdict, reason = (
                        Verdict.INCONCLUSIVE,
                        "no test rejects, but the chains diverged",
                    )
                reason += f"; {wall}"
        except NotApplicable as error:
            verdict, reason = Verdict.NOT_APPLICABLE, str(error)
        except Exception as error:
            verdict, reason, crash = Verdict.ERROR, explain(error), traceback_of(error)
        draws, judgement, sampling = (
            self.run.draws,
            self.run.judgement,
            self.run.sampling(self.fits),
        )
        evidence = {
            "sampler": self.source.name,
            "sampling": sampling and sampling.model_copy(update={"first": self.first}),
            "route": draws.route if draws else "",
            "fallback": target.fallback,
            "traceback": crash,
        }
        predicted = judgement.predicted if judgement else {}
        trace = tracer(target.density, draws, predicted) if draws else None
        return Outcome(verdict, reason, evidence, self.run.seconds or None, trace)

    def _settle(self) -> tuple[Verdict, str]:
        try:
            return self._looks()
        except BadDraws as error:
            return Verdict.SAMPLER_MISMATCH, str(error)
        except StuckChains as error:
            return Verdict.INCONCLUSIVE, f"{error}; check the sampler's start and step size"

    def _looks(self) -> tuple[Verdict, str]:
        goal, budget = self.policy.resolution, self.policy.budget
        # More coordinates mean more tests, and a run that falls short is wasted.
        length = self.policy.draws * min(1 + self.source.target.dim, 4) // 2
        length = min(length, budget, self._longest_call())
        for _ in range(LOOKS):
            verdict, reason = self._run(length, SCREEN, until_resolved=True)
            if verdict == Verdict.SAMPLER_MISMATCH:
                if conviction := self._retest():
                    return conviction
                verdict, reason = decide(self.fits[-1], self.policy, Verdict.SAMPLER_MISMATCH)
            fit, done = self.fits[-1], self.run.length * self.run.calls
            limit = self._limit(fit)
            if verdict == Verdict.AGREE or done >= limit:
                break
            # Aim past the goal, since the resolution is itself an estimate.
            growth = _GROWTH if fit.unmixed else max(1.4 * growth_needed(fit, goal), 1.5)
            length = min(int(np.ceil(done * growth / 500)) * 500, limit)
        return verdict, reason

    def _retest(self) -> tuple[Verdict, str] | None:
        """The verdict on a run that looked wrong, or None if it is cleared."""
        level = min(SCREEN, (self.policy.case_alpha / (LOOKS * SCREEN)) ** (1 / RETESTS))
        # A retest is longer even at the budget, or it would let through what the first run caught.
        done = self.run.length * self.run.calls
        length = _GROWTH * done if self.run.calls == 1 else 2 * done
        length = max(2 * done, min(length, self.policy.budget))
        for _ in range(RETESTS):
            suspect = self.fits[-1]
            verdict, reason = self._run(length, level)
            while self.fits[-1].unmixed and length < (limit := self._limit(self.fits[-1])):
                length = min(_GROWTH * length, limit)
                verdict, reason = self._run(length, level)
            if unmixed := self.fits[-1].unmixed:
                return Verdict.INCONCLUSIVE, f"{finding(suspect)}, and on a retest {unmixed}"
            if verdict != Verdict.SAMPLER_MISMATCH:
                if suspect.p_value < _GROSS:
                    reason = f"{finding(suspect)}, but a retest passed: the fault comes and goes"
                    return Verdict.INCONCLUSIVE, reason
                return None
        # A wrong CDF or marginal is not the sampler's fault.
        claim, fit = self.source.claim, self.fits[-1]
        size = min(fit.chains * fit.draws, int(self._longest_call() * self.run.draws_a_step))
        if claim.joint is not None and (
            found := rejection_of_exact_draws(claim, size, self.source.rng, 1e-4)
        ):
            return Verdict.FORMULA_MISMATCH, f"the claim fails on its own exact draws: {found}"
        return verdict, reason

    def _run(self, length: int, level: float, until_resolved: bool = False) -> tuple[Verdict, str]:
        """Judge `length` fresh draws a chain, in several calls if one could not hold them.

        With `until_resolved` the calls go on just until the resolution is reached. That depends on
        the standard errors alone, so it is no further look at the p-value.
        """
        longest = self._longest_call()
        calls = 1 if length <= longest else max(-(-length // longest), _CALLS)
        each = max(-(-length // calls), min(self.run.length, longest) if calls > 1 else 0)
        calls = most = -(-length // each)
        if until_resolved and calls > 1:
            most = max(calls, self.policy.budget // each)
        self.run = run = SamplerRun(self.source, each)
        with progress(f"Sampling with {self.source.name}", calls) as advance:
            while True:
                run.call()
                advance()
                if run.calls < most and not until_resolved:
                    continue
                fit = run.fit(level)
                resolved = not fit.unmixed and fit.reached <= self.policy.resolution
                if run.calls == most or resolved or self._too_short(fit):
                    break
        if not self.fits and run.judgement is not None and not fit.unmixed:
            self.first = run.judgement.excess
        self.fits.append(fit)
        return decide(fit, self.policy, Verdict.SAMPLER_MISMATCH)

    def _too_short(self, fit: GoodnessOfFitResult) -> bool:
        """Whether the last run needs longer chains, so that more of the same would not help."""
        return bool(fit.unmixed) and not self.run.crosses_the_law

    def _limit(self, fit: GoodnessOfFitResult) -> int:
        """The most draws a chain that it is worth asking for after the last run."""
        budget = self.policy.budget
        return min(budget, self._longest_call()) if self._too_short(fit) else budget

    def _longest_call(self) -> int:
        return self.source.longest_call(
            self.run.draws_a_step if self.run.draws else self.policy.chains
        )

    def _wall(self, verdict: Verdict) -> str | None:
        """Why a gradient sampler that failed or diverged cannot reach all of the posterior."""
        run, joint = self.run, self.source.claim.joint
        if run.draws is None or run.judgement is None or joint is None:
            return None
        if run.gradients is None or (verdict == Verdict.AGREE and not run.divergences):
            return None
        return unreachable_region(self.source.target, joint, run.draws.values, self.source.rng)
