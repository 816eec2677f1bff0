import itertools

import numpy as np
import pytest
from scipy import special, stats

import closed_form as cf
from checks.twins._regression_tables import CEMENT, HEAT, with_intercept

DESIGN = with_intercept(*CEMENT.T)
RNG = np.random.default_rng(0)
X, Y, NEW = RNG.normal(size=(6, 4)), RNG.normal(size=6) * 2, RNG.normal(size=(3, 4))
PRIOR = cf.VariableSelectionModel(
    inclusion=[0.3, 0.6, 1, 0.5], spike=[0.1, 0.2, 0.1, 0.05], slab=[1, 2, 5, 3], shape=3, scale=2
)


def test_the_hald_figures():
    """As printed in the documentation of the R package BAS."""
    posterior = cf.VariableSelectionModel.g_prior(DESIGN, g=13).update(DESIGN, HEAT)
    subsets, probabilities = posterior.models()
    assert " ".join(f"{p:.6e}" for p in probabilities) == (
        "2.432256e-01 1.684081e-01 1.312165e-01 1.224293e-01 1.220358e-01 1.145513e-01 "
        "6.888252e-02 2.709377e-02 1.481347e-03 2.891971e-04 2.559516e-04 5.597869e-05 "
        "4.790052e-05 1.177702e-05 1.000762e-05 5.009504e-06"
    )
    assert subsets[:2].tolist() == [[1, 1, 1, 0, 0], [1, 1, 0, 0, 1]]
    slopes = posterior["beta"].mean()[1:]
    assert slopes.round(7).tolist() == [1.2150202, 0.2756235, -0.1270575, -0.3268710]
    assert posterior.predictive(DESIGN.mean(axis=0)).mean().round(7) == 95.4230769
    first = posterior["beta"].marginals()[1]  # its shortest interval starts at its point mass
    assert first.hdi(0.95) == pytest.approx((0, first.ppf(first.cdf(-1e-9) + 0.95)), abs=1e-3)
    best = DESIGN[:, [0, 1, 2, 4]]
    single = cf.LinearRegressionModel.g_prior(best, 13, flat_intercept=True).update(best, HEAT)
    assert single.predictive(best[:3]).mean().round(5).tolist() == [79.65151, 74.47846, 105.42183]


@pytest.mark.parametrize("rows", [2, 6])
def test_enumeration_equals_one_regression_for_each_subset(rows):
    data, posterior = (X[:rows], Y[:rows]), PRIOR.update(X[:rows], Y[:rows])
    gamma = np.array([g for g in itertools.product([0, 1], repeat=4) if g[2]])
    cov = np.where(gamma, PRIOR.slab, PRIOR.spike)[:, None] ** 2 * np.eye(4)
    each = cf.LinearRegressionModel(mean=np.zeros(4), cov=cov, shape=3, scale=2)
    logs = stats.bernoulli(PRIOR.inclusion).logpmf(gamma).sum(axis=1) + each.log_evidence(*data)
    weights, each = special.softmax(logs), each.update(*data)
    assert PRIOR.log_evidence(*data) == pytest.approx(special.logsumexp(logs), rel=1e-12)
    np.testing.assert_allclose(posterior["gamma"].pmf(gamma), weights, 1e-11)
    np.testing.assert_allclose(posterior.inclusion_probabilities, weights @ gamma, 1e-11)
    for law, parts in [
        (posterior["beta"], each["beta"]),
        (posterior["sigma2"], each["sigma2"]),
        (posterior.predictive(NEW), each.predictive(NEW)),
        (posterior.predictive(NEW[0]), each.predictive(NEW[0])),
    ]:
        x = law.rvs(rng=0)
        np.testing.assert_allclose(law.mean(), weights @ parts.mean(), 1e-10)
        np.testing.assert_allclose(
            law.var(), weights @ (parts.var() + (parts.mean() - law.mean()) ** 2)
        )
        np.testing.assert_allclose(law.pdf(x), weights @ parts.pdf(x), 1e-10)
        np.testing.assert_allclose(
            law.marginals().cdf(x), weights @ parts.marginals().cdf(x), 1e-10
        )
    point = {"beta": NEW[0], "sigma2": 1.5}
    joint = posterior.joint.logpdf({"gamma": gamma, **point})
    np.testing.assert_allclose(joint, np.log(weights) + each.joint.logpdf(point), 1e-10)


def test_a_spike_of_zero_is_a_point_mass():
    posterior = PRIOR.replace(spike=0).update(X, Y)
    draws, beta = posterior.joint.rvs(10_000, rng=0), posterior["beta"]
    assert ((draws["beta"] != 0) == draws["gamma"]).all()
    assert (abs(draws["beta"].mean(axis=0) - beta.mean()) < 0.05 * beta.std()).all()
    jump = beta.marginals().cdf(0) - beta.marginals().cdf(-1e-200)
    np.testing.assert_allclose(jump, 1 - posterior.inclusion_probabilities, atol=1e-12)
    assert 0 in beta.median()
    scores = np.column_stack(list(posterior.joint.normal_scores(draws, rng=1).values()))
    assert abs(scores.T @ scores / len(scores) - np.eye(8)).max() < 0.07
    point = {"gamma": [1, 0, 1, 0], "sigma2": 1.5, "beta": [0.3, 0, -1, 0]}
    kept = cf.LinearRegressionModel(mean=[0, 0], cov=np.diag([1, 25]), shape=3, scale=2)
    kept, chance = kept.update(X[:, ::2], Y), posterior["gamma"].pmf(point["gamma"])
    assert posterior.joint.pdf(point) == pytest.approx(
        chance * kept.joint.pdf({**point, "beta": [0.3, -1]})
    )
    assert beta.pdf(point["beta"]) == pytest.approx(chance * kept["beta"].pdf([0.3, -1]))


def test_shifted_data_and_summaries_choose_the_same_subsets():
    def chances(rows, y):
        return cf.VariableSelectionModel.g_prior(rows, 13).update(rows, y).inclusion_probabilities

    y = np.round(HEAT)
    np.testing.assert_allclose(
        chances(DESIGN + 1e9 * np.eye(5)[1], y + 1e9), chances(DESIGN, y), 1e-9
    )
    summarised = PRIOR.update_from_summary(6, X.T @ X, X.T @ Y, Y @ Y)
    np.testing.assert_allclose(summarised["beta"].mean(), PRIOR.update(X, Y)["beta"].mean())


def test_a_batch_of_priors():
    batch, alone = PRIOR.replace(scale=[2, 7], slab=[[4], [6]]), PRIOR.replace(scale=7, slab=6)
    batch, alone = batch.update(X, Y), alone.update(X, Y)
    np.testing.assert_allclose(batch["beta"].var()[1], alone["beta"].var())
    np.testing.assert_allclose(
        batch.predictive(NEW)[1].logpdf(Y[:3]), alone.log_evidence(NEW, Y[:3])
    )
    assert batch.joint.rvs(5)["beta"].shape == (5, 2, 4)


def test_the_limit_counts_only_predictors_in_doubt():
    settings = {"spike": 0.1, "slab": 1, "shape": 1, "scale": 1}
    with pytest.raises(ValueError, match="23 predictors in doubt"):
        cf.VariableSelectionModel(inclusion=[0.5] * 23, **settings)
    with pytest.raises(ValueError, match="100000 predictors in doubt"):
        cf.VariableSelectionModel(inclusion=np.full(100_000, 0.5), **settings)
    wide = cf.VariableSelectionModel(inclusion=[0.25] + [1] * 80, **settings)
    np.testing.assert_allclose(wide.inclusion_probabilities, wide.inclusion)


@pytest.mark.slow
@pytest.mark.parametrize(("spike", "name"), [(0, "beta"), (0.05, "beta"), (0.05, "sigma2")])
def test_merged_marginals_stay_within_their_error(spike, name, monkeypatch):
    rows = np.random.default_rng(1).normal(size=(30, 11))
    rows[:, 1] = rows[:, 0] + 0.3 * rows[:, 1]
    prior = cf.VariableSelectionModel(inclusion=[0.5] * 11, spike=spike, slab=1, shape=1, scale=1)
    posterior = prior.update(rows, rows[:, 0] + np.sin(np.arange(30)))
    exact = posterior[name].marginals()
    x = exact.mean() + np.linspace(-2, 3, 12)[:, None] * exact.std()
    monkeypatch.setattr("closed_form.selection.merging._MOST_COMPONENTS", 100)
    merged = posterior[name].marginals()
    assert exact.error == 0 < abs(merged.logpdf(x) - exact.logpdf(x)).max() < merged.error
    np.testing.assert_allclose(merged.cdf(x), exact.cdf(x), atol=2e-5)
