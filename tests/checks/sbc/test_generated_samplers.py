"""Calibration under vague priors, and of faults that no single element's rank shows."""

from functools import partial

import numpy as np
import pymc as pm
import pytest
from generated_steps import stories
from generated_steps.pairs import Pair
from generated_steps.scoring import FAULTS, score_calibration

import checks

pytestmark = pytest.mark.slow
calibrate = partial(checks.calibrate, progress=False, tune=5, draws=60, resolution=0.7)


@pytest.fixture(autouse=True)
def sound_models(monkeypatch):
    monkeypatch.setattr(
        "checks.distributions.model_consistency.fault_of_model", lambda model, rng: None
    )


@pytest.mark.parametrize("seed", range(2, 5))
def test_a_generated_pair_gets_its_verdict(seed):
    score = score_calibration(seed)
    assert score.outcome not in (*FAULTS, "inconclusive"), (score.title, score.reason)


@pytest.mark.parametrize("prior", ["BUGS", "improper"])
def test_vague_and_improper_priors(prior):
    story = stories.normal(np.random.default_rng(1), prior)
    assert calibrate(story.model, 130, sampler=Pair("", story).sampler).verdict == "agree"
    wrong = calibrate(story.model, 40, sampler=Pair("", story, "half forgotten", "tau").sampler)
    assert wrong.verdict == "sampler_mismatch"


def exact(error):
    def sample(target, *, draws, tune, chains, seed):
        rng, y = np.random.default_rng(seed), target.data["y"]
        return {"x": error(y / 2, rng.normal(size=(chains, draws, len(y))) / 2**0.5, rng)}

    return sample


def model_of(size):
    with pm.Model(coords={"site": [f"site {n}" for n in range(size)]}) as model:
        pm.Normal("y", pm.Normal("x", dims="site"), observed=np.zeros(size))
    return model


def test_one_draw_far_out_is_enough():
    calls = iter(range(100))

    def error(mean, noise, rng):
        noise[0, 7, 1] += 1e6 * (next(calls) == 11)
        return mean + noise

    result = calibrate(model_of(2), 20, sampler=exact(error))
    assert [(f.code, f.subject) for f in result.findings] == [("draw-far-out", "x[site 1]")]
    assert "x[1]" in result.ranks


def test_too_little_shrinkage_is_not_called_a_spread():
    result = calibrate(model_of(1), 100, sampler=exact(lambda mean, noise, rng: 1.7 * mean + noise))
    tests = [test for test in result.fit.tests if test.quantity == "x[site 0]"]
    assert result.verdict == "sampler_mismatch" and tests[0].aspect == "drift" and tests[0].size > 0


def test_a_small_shift_of_every_element_shows_in_their_sum():
    result = calibrate(
        model_of(100), 50, sampler=exact(lambda mean, noise, rng: mean + noise + 0.07)
    )
    assert [(f.subject, f.cause) for f in result.findings] == [("sum of x", "location")]
