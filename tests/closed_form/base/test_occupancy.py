import numpy as np
import pytest
from scipy import special, stats

import closed_form as cf

UNIFORM = cf.ZeroInflatedBinomialModel(alpha=1, beta=1, psi_alpha=1, psi_beta=1)


def on_grid(y, trials, p_range=(0, 1), psi_range=(0, 1)):
    """p, psi, and log(likelihood × weight) at Gauss-Legendre nodes."""
    nodes, weights = np.polynomial.legendre.leggauss(100)
    p, psi = np.ix_(*(a + (b - a) * (nodes + 1) / 2 for a, b in (p_range, psi_range)))
    logs = np.log(np.outer(weights, weights) * np.ptp(p_range) * np.ptp(psi_range) / 4)
    for (k, n), count in zip(*np.unique(np.c_[y, trials], axis=0, return_counts=True), strict=True):
        logs = logs + count * np.log(psi * stats.binom.pmf(k, n, p) + (1 - psi) * (k == 0))
    return p, psi, logs


def simulated(sites, fewest, most):
    rng = np.random.default_rng(sites)
    trials = rng.integers(fewest, most + 1, sites)
    return rng.binomial(trials, 0.3) * (rng.random(sites) < 0.6), trials


@pytest.mark.parametrize(
    ("data", "ranges"),
    [
        (([2, 0, 1, 0, 0], [3] * 5), ()),
        (simulated(40, 0, 7), ()),
        (simulated(10_000, 5, 5), ((0.25, 0.35), (0.5, 0.7))),
    ],
)
def test_against_quadrature(data, ranges):
    p, psi, logs = on_grid(*data, *ranges)
    weights, posterior = special.softmax(logs), UNIFORM.update(*data)
    assert UNIFORM.log_evidence(*data) == pytest.approx(special.logsumexp(logs), rel=1e-11)
    for name, values in (("p", p), ("psi", psi)):
        mean = (weights * values).sum()
        assert posterior[name].mean() == pytest.approx(mean, rel=1e-10)
        assert posterior[name].var() == pytest.approx((weights * (values - mean) ** 2).sum())
    zero = (weights * (1 - psi + psi * (1 - p) ** 4)).sum()
    assert posterior.predictive(4).pmf(0) == pytest.approx(zero, rel=1e-10)
    points = posterior.joint.rvs(20, rng=0)
    steps = sum(law.logpdf(points[k]) for k, law in posterior.joint.conditionals(points).items())
    np.testing.assert_allclose(posterior.joint.logpdf(points), steps, atol=1e-9)


def test_draws_of_a_batch_follow_each_group():
    y, trials = simulated(30, 2, 4)
    grouped = UNIFORM.update(y, trials, by=np.arange(30) % 3)
    scores = grouped.joint.normal_scores(grouped.joint.rvs(500, rng=0))
    assert stats.kstest(np.ravel(list(scores.values())), "norm").pvalue > 1e-5
    alone = UNIFORM.update(y[1::3], trials[1::3])
    assert grouped[1] == alone
    assert grouped["psi"].ppf(0.1)[1] == pytest.approx(alone["psi"].ppf(0.1))
    assert grouped.predictive(3).pmf(0)[1] == pytest.approx(alone.predictive(3).pmf(0))


def test_certain_occupancy_is_the_beta_binomial():
    data = {"successes": [0, 2, 0], "trials": [3, 4, 5]}
    known, plain = (
        cf.ZeroInflatedKnownPsiModel(alpha=2, beta=3, psi=1),
        cf.BetaBinomialModel(alpha=2, beta=3),
    )
    assert known.log_evidence(**data) == pytest.approx(plain.log_evidence(**data))
    assert known.update(**data)["p"].hdi() == pytest.approx(plain.update(**data)["p"].hdi())


def test_summary_equals_the_full_data():
    assert UNIFORM.update_from_summary(5, 2, 3, 3) == UNIFORM.update([2, 0, 1, 0, 0], 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((4, 3), "at most trials"),
        ((0, 10**9), "10,000"),
        (simulated(10_000, 2, 8), "1,000,000 terms"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(ValueError, match=message):
        UNIFORM.update(*data)
