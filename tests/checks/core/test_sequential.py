"""The driver's stopping rules, on a z test of independent normal values."""

import numpy as np
import pytest
from scipy import stats

from checks.core.evidence import GoodnessOfFitResult, Resolution
from checks.core.policy import Policy
from checks.core.sequential import (
    AlphaSpending,
    Experiment,
    Growth,
    OneTest,
    Retests,
    run_experiment,
)

POLICY = Policy(case_alpha=0.05, screening_level=0.1)
RULES = [OneTest(POLICY), AlphaSpending(POLICY), Retests(POLICY)]


class Mean(Experiment):
    size = 0

    def __init__(self, rng, shift=0.0):
        self.rng, self.shift, self.total = rng, shift, 0.0

    def extend(self, total):
        more = total - self.size
        self.total += self.rng.normal(self.shift * more, more**0.5)
        self.size = total

    def restart(self, total):
        self.size, self.total = 0, 0.0
        self.extend(total)

    def test(self, level):
        reached = (stats.norm.isf(level / 2) + stats.norm.ppf(0.9)) / self.size**0.5
        return GoodnessOfFitResult(
            chains=1,
            draws=self.size,
            level=level,
            p_value=2 * stats.norm.sf(abs(self.total) / self.size**0.5),
            tests_made=1,
            tests=[],
            resolution=Resolution(mean=reached, sd=0),
            ess=self.size,
        )


def last_fits(rule, shift, replicates):
    rng = np.random.default_rng(0)
    trials = (
        run_experiment(Mean(rng, shift), rule, Growth(50, margin=1.3)) for _ in range(replicates)
    )
    return [trial.fits[-1] for trial in trials]


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
def test_a_rule_keeps_its_level_and_sees_an_error_of_its_resolution(rule):
    right = last_fits(rule, 0, 400)
    assert sum(fit.rejects for fit in right) <= stats.binom(400, 0.05).isf(1e-4)
    assert all(fit.rejects or fit.reached <= POLICY.resolution for fit in right)
    assert sum(fit.rejects for fit in last_fits(rule, POLICY.resolution, 100)) >= 75


def test_a_hopeless_run_stops_well_short_of_its_budget():
    experiment = Mean(np.random.default_rng(0))
    run_experiment(experiment, OneTest(POLICY.at(0.005)), Growth(50, budget=30_000))
    assert experiment.size == 1000


def test_a_blatant_fault_is_seen_at_a_glance():
    experiment = Mean(np.random.default_rng(0), shift=5)
    trial = run_experiment(experiment, AlphaSpending(POLICY), Growth(10_000, glance=100))
    assert trial.fits[-1].rejects and experiment.size == 100


def test_a_gross_rejection_that_a_retest_clears_stays_unconfirmed():
    class Once(Mean):
        def restart(self, total):
            self.shift = 0.0
            super().restart(total)

    trial = run_experiment(Once(np.random.default_rng(0), 5), Retests(Policy()), Growth(100))
    assert trial.unconfirmed is trial.fits[0]
