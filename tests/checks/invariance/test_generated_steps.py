"""A seeded sample of the generated pairs. benchmarks/pairs_step.py runs many more."""

from functools import partial

import numpy as np
import pytest
from generated_steps import stories
from generated_steps.pairs import Pair
from generated_steps.scoring import FAULTS, score_step

import checks

pytestmark = pytest.mark.slow
verify_step = partial(checks.verify_step, progress=False, resolution=0.25)


@pytest.mark.parametrize("seed", range(19, 25))
def test_a_generated_pair_gets_its_verdict(seed):
    score = score_step(seed)
    assert score.outcome not in (*FAULTS, "inconclusive"), (score.title, score.reason)


@pytest.mark.parametrize(
    ("make", "prior", "slip", "target"),
    [
        (stories.horseshoe, "improper", "shape too large", "t2"),
        (stories.counts, "BUGS", "shape too large", "lam"),
        (stories.probit, "BUGS", "mean shifted", "beta"),
    ],
)
def test_vague_and_improper_priors(make, prior, slip, target):
    story = make(np.random.default_rng(1), prior)
    assert verify_step(story.model, Pair("", story).sweep).verdict == "agree"
    wrong = verify_step(story.model, Pair("", story, slip, target).sweep)
    assert wrong.findings[0].code == "step-not-invariant"
    assert wrong.findings[0].subject.startswith(target)


def test_the_oracle_measures_a_planted_error_and_none_in_a_right_sweep():
    story = stories.normal(np.random.default_rng(1), "BUGS")
    assert Pair("", story, "right, in place").error(4000) <= 0
    assert Pair("", story, "mean shifted", "mu").error(4000) == pytest.approx(0.3, abs=0.12)
