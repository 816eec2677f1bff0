"""Long runs, weights, evidence and pooling, with samplers that need no compilation."""

import numpy as np
import pymc as pm
import pytest
from cases import examined
from planted import exact_sampler
from scipy import stats

import checks
from checks import catalogue
from checks.core.policy import Policy
from checks.sampling.pooling import pool

EXAMPLE = catalogue.find("beta_binomial/example-1")
LAW = stats.norm(1, np.sqrt(0.5))
LOG_EVIDENCE = stats.norm(0, np.sqrt(2)).logpdf(2)


@pytest.fixture(scope="module")
def verify():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x"), 1, observed=2.0)
    return lambda sampler, **options: checks.verify(model, LAW, sampler=sampler, **options)


def off(shift=0.0, stretch=1.0, repeat=1, calls=None):
    def sample(target, *, draws, tune, chains, seed):
        if calls is not None:
            calls.append(draws)
        z = np.random.default_rng(seed).normal(shift, stretch, (chains, draws))
        return {"x": LAW.mean() + LAW.std() * z[:, np.arange(draws) // repeat]}

    return sample


def test_a_fine_resolution_is_reached_in_calls_of_bounded_size(verify):
    calls = []
    result = verify(off(calls=calls), resolution=0.005)
    fit = result.sampling.fits[-1]
    assert result.verdict == "agree" and fit.reached <= 0.005
    assert max(calls) <= Policy().max_draws < fit.chains * fit.draws / 4
    assert result.idata.posterior.sizes["draw"] == fit.draws


@pytest.mark.slow
def test_a_small_bias_passes_by_default_and_not_at_a_fine_resolution(verify):
    assert verify(off(stretch=1.012), seed=1).verdict == "agree"
    result = verify(off(stretch=1.012), resolution=0.005)
    assert result.verdict == "sampler_mismatch"
    assert result.sampling.fits[-1].tests[0].size == pytest.approx(0.012, abs=0.003)


@pytest.mark.parametrize("resolution", [0.001, 0, 2, "fine", float("nan")])
def test_a_resolution_out_of_range_is_refused(verify, resolution):
    with pytest.raises(ValueError, match=r"resolution must be from 0\.005 to 1"):
        verify(off(), resolution=resolution)


@pytest.mark.slow
def test_an_error_of_the_resolution_is_caught_nine_times_in_ten_at_the_budget():
    law, policy = stats.beta(4, 8), Policy(draws=560, max_draws=560)

    def shifted(draws, rng):
        return {"p": law.ppf(stats.norm.cdf(stats.norm.ppf(law.cdf(draws["p"])) + 0.1))}

    sampler = exact_sampler(EXAMPLE.posterior().joint, shifted)
    verdicts = [examined(EXAMPLE, sampler, policy.but(seed=seed)).verdict for seed in range(60)]
    assert stats.binomtest(verdicts.count("sampler_mismatch"), 60, 0.9, "less").pvalue > 1e-4


def test_inconclusive_names_an_option_that_works():
    x = {"x": LAW.rvs((4, 100), random_state=0)}
    reason = checks.compare(x, LAW, resolution=0.1).reason
    assert "draws would settle it" in reason
    enough = float(reason.partition("resolution=")[2].split()[0])
    assert checks.compare(x, LAW, resolution=enough).verdict == "agree"


def importance(log_evidence_off=0.0, as_dict=False):
    def sample(target, *, draws, tune, chains, seed):
        x = np.random.default_rng(seed).normal(size=(chains, draws))
        logs = stats.norm.logpdf(target.data["y"], x)
        if as_dict:
            return {"x": x, "importance_weight": np.exp(logs)}
        estimates = np.log(np.exp(logs).mean(axis=1)) + log_evidence_off
        return checks.Draws({"x": x}, log_weights=logs, log_evidence=estimates)

    return sample


def test_a_sampler_may_return_weights_and_an_evidence(verify):
    for sampler in (importance(), importance(as_dict=True)):
        assert verify(sampler, log_evidence=LOG_EVIDENCE).verdict == "agree"
    result = verify(importance(0.5), log_evidence=LOG_EVIDENCE)
    assert result.verdict == "sampler_mismatch" and result.reason.startswith("evidence")


@pytest.mark.parametrize(("bias", "verdict"), [(0, "agree"), (0.5, "sampler_mismatch")])
def test_one_estimate_of_the_evidence_is_held_to_its_own_error(verify, bias, verdict):
    def sample(target, *, seed, **sizes):
        estimate = LOG_EVIDENCE + bias + np.random.default_rng([seed, 1]).normal(0, 0.05)
        values = off()(target, seed=seed, **sizes)
        return checks.Draws(values, log_evidence=estimate, log_evidence_error=0.05)

    assert verify(sample, log_evidence=LOG_EVIDENCE).verdict == verdict


def test_relabelled_walkers_from_a_sampler_agree(verify):
    def walkers(target, *, draws, tune, chains, seed):
        x = off(repeat=12)(target, draws=draws, tune=tune, chains=16, seed=seed)["x"]
        return {"x": np.random.default_rng(seed).permuted(x, axis=0)}

    assert verify(walkers).verdict == "agree"


@pytest.mark.slow
def test_a_bias_that_no_case_shows_is_found_by_pooling(verify):
    def pooled(stretch):
        results = [verify(off(stretch=stretch), seed=seed) for seed in range(60)]
        assert sum(map(bool, results)) >= 57
        return pool(results, 5e-4)[0], results

    (right, _), (wrong, results) = pooled(1.0), pooled(1.009)
    assert not right.rejects and "would have shown" in right.reason
    assert wrong.rejects and "too high" in wrong.reason
    assert wrong.sd.value == pytest.approx(0.009, abs=5 * wrong.sd.error)
    assert pool([results[0]] * 60, 5e-4) == []


def test_a_retest_that_has_not_mixed_is_made_longer(verify):
    calls = []

    def sample(target, *, draws, **run):
        calls.append(draws)
        x = off(shift=1)(target, draws=draws, **run)["x"]
        return {"x": np.sort(x) if len(calls) == 2 else x}

    assert verify(sample).verdict == "sampler_mismatch"
    assert calls[2] > calls[1]
