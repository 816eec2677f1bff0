"""Files that hold their warm-up unmarked: emcee's and GetDist's."""

import emcee
import numpy as np
import pytest
from kinds_of_draws import ar1, nested
from scipy import stats

import checks
from checks.core.sample import Sample
from checks.readers.names import Wanted
from checks.readers.read import read
from checks.stats.warmup import warmup_length

LAW = {"x": stats.norm(np.zeros(3))}


def ensemble(centre, spread, sd=1.0):
    sampler = emcee.EnsembleSampler(24, 3, lambda x: -((x / sd) ** 2).sum(1) / 2, vectorize=True)
    start = np.random.default_rng(0).normal(centre, spread, size=(24, 3))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 2500)
    return sampler


def getdist(folder, weights, x):
    (folder / "run.paramnames").write_text("x x\n")
    np.savetxt(folder / "run_1.txt", np.column_stack([weights, x**2 / 2, x]))
    return folder / "run"


@pytest.mark.slow
@pytest.mark.parametrize(("centre", "spread"), [(0, 1e-6), (100, 1), (0, 30)])
def test_a_right_ensemble_agrees_wherever_it_starts(centre, spread):
    result = checks.compare(ensemble(centre, spread), LAW)
    assert result.verdict == "agree" and "dropped as warm-up" in result.reason


@pytest.mark.slow
def test_a_wrong_ensemble_is_blamed_for_its_fault_and_not_for_its_start():
    result = checks.compare(ensemble(100, 1, sd=1.2), LAW)
    assert result.verdict == "disagree" and "furthest" not in result.reason
    assert result.sampling.summary[0].sampled.sd == pytest.approx(1.2, abs=0.1)


def test_a_warm_up_is_found_only_if_none_is_given_and_the_format_saves_one(tmp_path):
    rng, law = np.random.default_rng(0), {"x": stats.norm()}
    x = ar1(rng, 0.7, (1, 20_000))[0] + 30 * 0.7 ** np.arange(20_000)
    root = getdist(tmp_path, rng.integers(1, 4, size=len(x)), x)
    checks.compare(root, law).assert_agrees()
    assert checks.compare(root, law, warmup=1).findings[0].code == "warmup-kept"
    assert checks.compare({"x": x}, law).findings[0].code == "warmup-kept"


def test_a_nested_samplers_first_rows_are_no_warm_up(tmp_path):
    (x,), (logs,) = nested(np.random.default_rng(0))
    assert not read(getdist(tmp_path, np.exp(logs), x), Wanted({"x": ()})).has_warmup


def test_chains_that_start_right_lose_little():
    chains = ar1(np.random.default_rng(0), 0.9, (32, 5000))
    assert warmup_length(Sample.of_chains({"x": chains})) < 250
