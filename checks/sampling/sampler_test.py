"""Run a sampler until its draws show whether it follows an exact posterior."""

import math

from checks.core.crashes import traceback_of
from checks.core.decision import Checklist
from checks.core.evidence import Excess, GoodnessOfFitResult, Sampling
from checks.core.fit_findings import describe_pass, describe_rejection, findings_of_fit
from checks.core.outcome import Evidence, crash_finding
from checks.core.progress import progress
from checks.core.sequential import Experiment, Growth, OneTest, Retests, Trial, run_experiment
from checks.findings import samplers as codes
from checks.findings.draws import CHAINS_UNMIXED
from checks.findings.finding import Finding, FindingError, Verdict
from checks.findings.general import NOT_APPLICABLE
from checks.samplers import NotApplicable
from checks.sampling.control import blame_rounding, rejection_of_exact_draws
from checks.sampling.overflow_regions import unreachable_region
from checks.sampling.sampler_run import SamplerRun, SamplingTask
from checks.stats.summary import MIN_ESS
from checks.stats.support import BadDraws

_MARGIN = 1.4
"""A run that falls short is thrown away, so each aims well past the length that it needs."""
_LEAST_GROWTH, _ROUND_TO = 1.5, 500
"""Lengths are round numbers, since a JAX sampler compiles its loop again for each new one."""
_FEWEST_CALLS = 6
"""A run that is too long for one call is cut into at least this many, so that it can stop early."""
_FURTHEST_FORECAST, _OPTIMISM = 16, 2
"""The ESS of a run up to 16 times as long is forecast, at twice what proportion would give.

A shorter run than that may be mostly the chains' approach to the posterior, and says too little.
"""
_CONTROL_LEVEL = 1e-4
"""The level at which the claim's own draws must fail for a rejection to be blamed on the claim."""


class SamplerExperiment(Experiment):
    """Runs of one sampler. Chains cannot be resumed, so each longer run starts afresh.

    Its size is the number of draws in each chain of the last run.
    """

    def __init__(self, task: SamplingTask) -> None:
        self.task, self.run = task, SamplerRun(task, 0)
        self.first: Excess | None = None
        """The bias of the first run, for pooling over cases."""
        self._tested = False

    @property
    def size(self) -> int:
        return self.run.length * self.run.calls

    @property
    def longest_call(self) -> int:
        """The most draws a chain that one call of the sampler can return."""
        run, task = self.run, self.task
        return task.longest_call(run.draws_a_step if run.draws else task.policy.chains)

    def extend(self, total: int) -> None:
        """Make a new run. If it takes many calls, they go on until the resolution is reached."""
        policy = self.task.policy
        if self.size:
            rounded = math.ceil(max(total, _LEAST_GROWTH * self.size) / _ROUND_TO) * _ROUND_TO
            total = min(rounded, max(total, policy.budget))
        if (calls := self._start(total)).planned == 1:
            calls.extend(1)
        else:
            most = max(calls.planned, policy.budget // self.run.length)
            rule = OneTest(policy.but(case_alpha=policy.screening_level))
            run_experiment(calls, rule, Growth(1, most, margin=1, most=2, patience=math.inf))

    def restart(self, total: int) -> None:
        calls = self._start(total)
        calls.extend(calls.planned)

    def test(self, level: float) -> GoodnessOfFitResult:
        fit = self.run.fit(level)
        if not self._tested and self.run.judgement is not None and not fit.unmixed:
            self.first = self.run.judgement.excess
        self._tested = True
        return fit

    def limit(self, fit: GoodnessOfFitResult) -> float:
        if not _needs_longer_chains(self.run, fit):
            return math.inf
        # Chains that could not mix at the longest length can neither agree nor be convicted.
        room = self.longest_call / self.size
        hopeless = room <= _FURTHEST_FORECAST and _OPTIMISM * room * fit.ess < MIN_ESS
        return 0 if hopeless else self.longest_call

    def _start(self, total: int) -> _Calls:
        """Begin a run of `total` draws a chain, in several calls if one could not hold them."""
        length, longest = total, self.longest_call
        if total > longest:
            calls = max(math.ceil(total / longest), _FEWEST_CALLS)
            length = max(math.ceil(total / calls), min(self.run.length, longest))
        self.run = SamplerRun(self.task, length)
        return _Calls(self.run, math.ceil(total / length), self.task.name)


class _Calls(Experiment):
    """The calls of the sampler that make up one run. Its size is their number."""

    def __init__(self, run: SamplerRun, planned: int, sampler: str) -> None:
        self._run, self.planned, self._sampler = run, planned, sampler

    @property
    def size(self) -> int:
        return self._run.calls

    def extend(self, total: int) -> None:
        with progress(f"Sampling with {self._sampler}", max(total, self.planned)) as advance:
            advance(self.size)
            while self.size < total:
                self._run.call()
                advance()

    def test(self, level: float) -> GoodnessOfFitResult:
        return self._run.fit(level)

    def limit(self, fit: GoodnessOfFitResult) -> float:
        return 0 if _needs_longer_chains(self._run, fit) else math.inf


def _needs_longer_chains(run: SamplerRun, fit: GoodnessOfFitResult) -> bool:
    """Return whether the chains are too short to mix, so that more of the same would not help."""
    return bool(fit.unmixed) and not run.crosses_the_law


class SamplerTest:
    """One sampler, tested against one claim: its findings, and the evidence for the record."""

    def __init__(self, task: SamplingTask) -> None:
        self.task, self._experiment, self._trial = task, SamplerExperiment(task), Trial()
        self._traceback = ""
        self._of_the_possible: Sampling | None = None
        try:
            self.findings = self._sample()
        except NotApplicable as error:
            self.findings = [NOT_APPLICABLE(task.name, detail=str(error))]
        except FindingError as error:
            self.findings = [_blaming_the_sampler(error.finding)]
            if isinstance(error, BadDraws):
                self._of_the_possible = self.run.sampling_of_the_possible(task.policy.case_alpha)
        except (Exception, SystemExit) as error:  # Whatever a sampler raises is its result.
            self.findings, self._traceback = [crash_finding(task.name, error)], traceback_of(error)
        if (self.rejects or not self.findings) and (rounded := self._fault_of_rounding()):
            self.findings = [rounded]

    @property
    def run(self) -> SamplerRun:
        """The last run."""
        return self._experiment.run

    @property
    def rejects(self) -> bool:
        return any(found.verdict == Verdict.SAMPLER_MISMATCH for found in self.findings)

    @property
    def evidence(self) -> Evidence:
        sampling = self._of_the_possible or self.run.sampling(self._trial.fits)
        draws = self.run.draws
        return {
            "sampler": self.task.name,
            "sampling": sampling and sampling.model_copy(update={"first": self._experiment.first}),
            "route": draws.route if draws else "",
            "fallback": self.task.target.fallback,
            "traceback": self._traceback,
        }

    def confirm(self, checklist: Checklist, item: str, opening: str = "") -> None:
        """Confirm an item with the resolution that a test without findings reached."""
        checklist.confirm(item, opening + describe_pass(self._trial.fits[-1]))

    def _sample(self) -> list[Finding]:
        policy, experiment = self.task.policy, self._experiment
        # More coordinates mean more tests, and a run that falls short is wasted.
        first = policy.draws * min(1 + self.task.target.dim, 4) // 2
        first = min(first, policy.budget, experiment.longest_call)
        # A sampler that mixes too slowly to agree may still be convicted, so only `limit` stops it.
        growth = Growth(first, policy.budget, _MARGIN, patience=math.inf)
        run_experiment(experiment, Retests(policy), growth, self._trial)
        return self._with_unreachable_region(self._findings_of_trial())

    def _findings_of_trial(self) -> list[Finding]:
        task, fit = self.task, self._trial.fits[-1]
        if suspect := self._trial.unconfirmed:
            subject, seen = suspect.tests[0].quantity, describe_rejection(suspect)
            if fit.unmixed:
                return [CHAINS_UNMIXED(subject, detail=f"{seen}, and on a retest {fit.unmixed}")]
            return [codes.INTERMITTENT_FAULT(subject, detail=seen)]
        if fit.rejects and not fit.unmixed and task.claim.joint is not None:
            # A wrong CDF or marginal is not the sampler's fault.
            size = self._control_size()
            if seen_too := rejection_of_exact_draws(task.claim, size, task.rng, _CONTROL_LEVEL):
                return [codes.CLAIM_INCONSISTENT(fit.tests[0].quantity, detail=seen_too)]
        return findings_of_fit(fit, task.policy.resolution, codes.SAMPLER_DRAWS)

    def _control_size(self) -> int:
        """Return as many draws as the last run had, or as one call can hold if that is fewer."""
        experiment = self._experiment
        return int(min(experiment.size, experiment.longest_call) * self.run.draws_a_step)

    def _fault_of_rounding(self) -> Finding | None:
        """Return a finding if the program printed too few digits for its draws to be judged."""
        task, rounding = self.task, self.run.rounding
        if rounding is None:
            return None
        size, goal = self._control_size(), task.policy.resolution
        return blame_rounding(
            task.claim, rounding, self.rejects, size, _CONTROL_LEVEL, goal, task.rng
        )

    def _with_unreachable_region(self, findings: list[Finding]) -> list[Finding]:
        """Add where the gradient overflows, if a gradient sampler failed or diverged for that."""
        run, task = self.run, self.task
        if run.draws is None or run.gradients is None or task.claim.joint is None:
            return findings
        if not (findings or run.divergences):
            return findings
        region = unreachable_region(task.target, task.claim.joint, run.draws.values, task.rng)
        if region is None:
            return findings
        if not findings:
            detail = f"no test rejects, but the chains diverged; {region}"
            return [codes.UNREACHABLE_REGION(task.name, detail=detail)]
        return [findings[0].reworded(f"{findings[0].message}; {region}"), *findings[1:]]


def _blaming_the_sampler(finding: Finding) -> Finding:
    """Turn a disagreement of draws into the fault of the sampler that made them."""
    if finding.verdict == Verdict.DISAGREE:
        return finding.model_copy(update={"verdict": Verdict.SAMPLER_MISMATCH})
    return finding
