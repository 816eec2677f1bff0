"""Draws that are not plain chains get the right verdict with no option set."""

import kinds_of_draws as kinds
import numpy as np
import pytest
from scipy import stats

import checks

NORMAL = {"x": stats.norm()}


@pytest.mark.slow
@pytest.mark.parametrize("kind", kinds.KINDS)
def test_right_draws_agree_and_wrong_ones_do_not(kind):
    rng = np.random.default_rng(0)
    right = [kinds.compared(kind, rng) for _ in range(60)]
    alarms = sum(result.sampling.fits[0].p_value < 0.05 for result in right)
    assert stats.binomtest(alarms, 60, 0.05, "greater").pvalue > 1e-4
    assert sum(map(bool, right)) >= 48
    for spoil in (lambda x: x + 0.4, lambda x: x * 1.4):
        assert kinds.compared(kind, rng, spoil).verdict != "agree"


@pytest.mark.slow
def test_walkers_that_are_both_relabelled_and_interleaved_are_not_rejected():
    rng = np.random.default_rng(1)
    flat = [kinds.ensemble(rng)[0].T.ravel() for _ in range(30)]
    assert sum(checks.compare({"x": x}, NORMAL).verdict == "disagree" for x in flat) <= 2


def test_repeats_are_found_among_vectors_in_several_chains_with_few_digits():
    rng = np.random.default_rng(2)
    rows = rng.choice(rng.normal(size=(1500, 3)), (4, 4000)).round(5)
    assert "rows are distinct" in checks.compare({"x": rows}, NORMAL).reason


@pytest.mark.parametrize("kind", [kinds.antithetic, kinds.sticky, kinds.rounded])
def test_one_plain_chain_is_left_as_it_is(kind):
    x = kind(np.random.default_rng(3))[0].ravel()
    result = checks.compare({"x": x.round(2) if kind is kinds.rounded else x}, NORMAL)
    assert "rows" not in result.reason


def test_weights_decide_which_law_agrees():
    x, logs = kinds.weighted(np.random.default_rng(4))
    result = checks.compare({"x": x}, NORMAL, log_weights=logs)
    assert result.summary().loc["x", "sd"] == pytest.approx(1, abs=0.1)
    assert (
        checks.compare({"x": x}, {"x": stats.norm(0.5, 2)}, log_weights=logs).verdict == "disagree"
    )


@pytest.mark.slow
def test_weights_with_no_variance_give_no_verdict():
    rng = np.random.default_rng(5)
    verdicts = []
    for x in rng.normal(0, 0.4, size=(20, 20_000)):
        logs = stats.norm.logpdf(x) - stats.norm.logpdf(x, 0, 0.4)
        verdicts.append(checks.compare({"x": x}, NORMAL, log_weights=logs).verdict)
    assert verdicts.count("inconclusive") >= 18


def test_identical_discrete_chains_are_no_evidence():
    law = stats.poisson(4)
    result = checks.compare({"k": np.tile(law.rvs(2000, random_state=6), (4, 1))}, law)
    assert result.verdict == "inconclusive" and "identical" in result.reason
