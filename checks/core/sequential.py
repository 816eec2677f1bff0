"""The one driver of sampling experiments: it grows, retests and stops them.

An experiment only collects observations and tests them. A stopping rule says at which levels it is
tested, so that the chance of a false alarm stays within the policy's level however long it runs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import repeat

from checks.core.evidence import GoodnessOfFitResult
from checks.core.policy import Policy

_UNMIXED_GROWTH = 4
"""Chains that have not mixed give no estimate of how long they must be, so they grow this much."""
_LEAST_GROWTH = 1.02
_PILOT_SHARE = 1 / 30
"""The share of its budget that a run must have used before it is given up as hopeless."""


class Experiment(ABC):
    """Something that collects observations and tests them: draws, sweeps or simulations."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of observations that the next test would use."""

    @abstractmethod
    def extend(self, total: int) -> None:
        """Collect observations until there are about `total`."""

    @abstractmethod
    def test(self, level: float) -> GoodnessOfFitResult:
        """Test all the observations at this level."""

    def limit(self, fit: GoodnessOfFitResult) -> float:
        """Return the largest size that is worth reaching after this test. 0 stops the run."""
        return math.inf

    def restart(self, total: int) -> None:
        """Discard the observations and collect `total` new ones. Only `Retests` needs this."""
        raise NotImplementedError


@dataclass(frozen=True)
class Growth:
    """How an experiment grows towards its resolution."""

    first: int
    """The size at the first test."""
    budget: float = math.inf
    """The largest size. If it equals `first`, the experiment is tested once."""
    margin: float = 1.05
    """A run aims this far past the size that it seems to need, which is only an estimate."""
    most: float = math.inf
    """The largest factor by which a run grows between two tests."""
    patience: float = 2.0
    """A run that would need more than this many budgets is given up."""
    glance: float = math.inf
    """From this size on, a run is also tested at each doubling, and stops if certainly wrong."""


@dataclass
class Trial:
    """The tests of one experiment, in order. The last one decides."""

    fits: list[GoodnessOfFitResult] = field(default_factory=list)
    unconfirmed: GoodnessOfFitResult | None = None
    """A rejection that its retests neither confirmed nor cleared."""


@dataclass(frozen=True)
class OneTest:
    """Only the last test counts, so it gets the whole level.

    The resolution depends on standard errors and not on the errors themselves, so growing until it
    is reached is no second look. A run stops early only at a p-value that costs no level of note.
    """

    policy: Policy

    def levels(self) -> Iterable[float]:
        return repeat(self.policy.case_alpha)

    def concludes(self, experiment: Experiment, growth: Growth, trial: Trial) -> bool:
        return trial.fits[-1].p_value < self.policy.certain and not trial.fits[-1].unmixed


@dataclass(frozen=True)
class AlphaSpending:
    """Each test may reject, and spends a share of the level (Lan and DeMets 1983)."""

    policy: Policy

    def levels(self) -> Iterable[float]:
        return [share * self.policy.case_alpha for share in self.policy.alpha_spending]

    def concludes(self, experiment: Experiment, growth: Growth, trial: Trial) -> bool:
        return trial.fits[-1].rejects


@dataclass(frozen=True)
class Retests:
    """A run that looks wrong is repeated afresh, and only rejections in a row convict.

    No single test then has to be calibrated beyond about 0.5% (after Gandy and Scott 2020,
    arXiv:2001.06465), which suits standard errors that are estimated from Markov chains.
    """

    policy: Policy

    def levels(self) -> Iterable[float]:
        return repeat(self.policy.screening_level, self.policy.looks)

    def concludes(self, experiment: Experiment, growth: Growth, trial: Trial) -> bool:
        policy, fits = self.policy, trial.fits
        if fits[-1].unmixed or not fits[-1].rejects:
            return False
        left = policy.case_alpha / (policy.looks * policy.screening_level)
        level = min(policy.screening_level, left ** (1 / policy.retests))
        # A retest is longer even at the budget, or it would let through what the first run caught.
        size = int(max(2 * experiment.size, min(4 * experiment.size, policy.max_draws)))
        for _ in range(policy.retests):
            suspect = fits[-1]
            while True:
                experiment.restart(size)
                fits.append(fit := experiment.test(level))
                limit = min(growth.budget, experiment.limit(fit))
                if not fit.unmixed or size >= limit:
                    break
                size = int(min(_UNMIXED_GROWTH * size, limit))
            if fit.unmixed or (not fit.rejects and suspect.p_value < policy.gross):
                trial.unconfirmed = suspect
                return True
            if not fit.rejects:
                return False
        return True


type StoppingRule = OneTest | AlphaSpending | Retests


def run_experiment(
    experiment: Experiment, rule: StoppingRule, growth: Growth, trial: Trial | None = None
) -> Trial:
    """Grow an experiment until it reaches the policy's resolution, rejects, or runs out of budget.

    A caller that needs the tests made so far if the experiment raises passes its own `trial`.
    """
    trial, size, goal = trial or Trial(), growth.first, rule.policy.resolution
    for level in rule.levels():
        _extend(experiment, size, growth, rule.policy.certain)
        trial.fits.append(experiment.test(level))
        if rule.concludes(experiment, growth, trial):
            break
        fit = trial.fits[-1]
        if not fit.unmixed and fit.reached <= goal:
            break
        size = _next_size(experiment, fit, growth, goal)
        if size <= experiment.size:
            break
    return trial


def _extend(experiment: Experiment, size: int, growth: Growth, certain: float) -> None:
    """Extend an experiment to `size`, unless a glance on the way shows that it is pointless."""
    glance = max(growth.glance, 2 * experiment.size)
    while glance < size:
        experiment.extend(int(glance))
        if (fit := experiment.test(certain)).rejects or not experiment.limit(fit):
            return
        glance *= 2
    experiment.extend(size)


def _next_size(
    experiment: Experiment, fit: GoodnessOfFitResult, growth: Growth, goal: float
) -> int:
    """Return the size to grow to, which is no more than the present one if the run should stop."""
    size, limit = experiment.size, min(growth.budget, experiment.limit(fit))
    factor = _UNMIXED_GROWTH if fit.unmixed else growth.margin * fit.growth_needed(goal)
    if size * factor > growth.patience * growth.budget:
        limit = min(limit, _PILOT_SHARE * growth.budget)
    return math.ceil(min(size * min(max(factor, _LEAST_GROWTH), growth.most), limit))
