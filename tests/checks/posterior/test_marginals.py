"""Marginals of vectors and of Deterministics."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks
import closed_form as cf

pytestmark = pytest.mark.slow

X = np.linspace(0, 3, 6)[:, None]
Y = np.sin(X[:, 0]) + np.array([0.3, -0.2, 0.5, 0.1, -0.6, 0.2])


def verdict(model, **marginals):
    return checks.verify(model, marginals=marginals, sample=False).verdict


def test_the_covariance_of_a_gaussian_process():
    with pm.Model() as model:
        f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, 1.0)).prior("f", X)
        pm.Normal("y", f, 0.5, observed=Y)
    K = np.exp(-((X - X.T) ** 2) / 2) + 1e-6 * np.eye(6)
    gain = K @ np.linalg.inv(K + 0.25 * np.eye(6))
    mean, cov, signs = gain @ Y, K - gain @ K, (-1.0) ** np.arange(6)
    assert verdict(model, f=stats.multivariate_normal(mean, cov)) == "agree"
    assert verdict(model, f=stats.norm(mean, np.sqrt(np.diag(cov)))) == "agree"
    for slipped in (np.diag(np.diag(cov)), cov * np.outer(signs, signs), 1.0001 * cov):
        assert verdict(model, f=stats.multivariate_normal(mean, slipped)) == "formula_mismatch"


def test_a_contrast_of_two_variables_under_an_unknown_variance():
    with pm.Model() as model:
        sd = pm.InverseGamma("v", 2, 1) ** 0.5
        a, b = pm.Normal("a", 0, sd), pm.Normal("b", 0, sd)
        pm.Deterministic("gap", a - b)
        pm.Normal("first", a, sd, observed=1.0)
        pm.Normal("second", b, sd, observed=3.0)
    scale = np.sqrt((1 + 1 / 4 + 9 / 4) / 3)
    assert verdict(model, gap=stats.t(6, -1, scale)) == "agree"
    assert verdict(model, gap=stats.t(6.01, -1, scale)) == "formula_mismatch"


def test_functions_of_single_elements_beyond_the_reach_of_a_grid():
    with pm.Model() as model:
        p = pm.Dirichlet("p", [1.0, 2, 3, 4, 5, 5])
        pm.Categorical("y", p, observed=[5])
        pm.Deterministic("odds", p / (1 - p))
        pm.Deterministic("large", p[5] > 0.3)
        pm.Deterministic("pair", p[0] + p[1])
    a, chance = np.arange(1.0, 7), stats.beta(6, 15).sf(0.3)
    assert verdict(model, odds=stats.betaprime(a, 21 - a)) == "agree"
    assert verdict(model, odds=stats.betaprime(a, 21.01 - a)) == "formula_mismatch"
    assert verdict(model, large=stats.bernoulli(chance)) == "agree"
    assert verdict(model, large=stats.bernoulli(chance + 0.005)) == "formula_mismatch"
    # Only draws reach a sum. They can show an error, but not that there is none.
    assert verdict(model, pair=stats.beta(3, 19)) == "formula_mismatch"
    assert verdict(model, pair=stats.beta(3, 18)) == "inconclusive"


def test_dependence_is_checked_where_only_exact_draws_reach():
    with pm.Model() as model:
        pm.Deterministic("sizes", pm.math.abs(pm.Normal("x", 10, 1, shape=5)))
    tied = stats.multivariate_normal(np.full(5, 10), 0.9 * np.eye(5) + 0.1)
    result = checks.verify(model, marginals={"sizes": tied}, sample=False)
    assert result.verdict == "formula_mismatch" and "another joint distribution" in result.reason


@pytest.mark.parametrize("swapped", [False, True])
def test_every_one_of_many_categories_is_compared(swapped):
    p = special.softmax(np.random.default_rng(0).normal(size=300))
    with pm.Model() as model:
        pm.Categorical("k", p)
    claimed = p.copy()
    if swapped:
        claimed[[201, 202]] = p[[202, 201]]
    result = checks.verify(
        model, marginals=stats.rv_discrete(values=(range(300), claimed)), sample=False
    )
    assert bool(result) != swapped and ("k = 20" in result.reason) == swapped


@pytest.mark.filterwarnings("ignore")
def test_missing_counts_leave_the_marginal_and_the_evidence_exact():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=np.array([3, *[np.nan] * 5]))
    claims = {"marginals": {"lam": stats.gamma(5, scale=0.5)}, "log_evidence": np.log(4 / 2**5)}
    checks.verify(model, sample=False, **claims).assert_agrees()
    assert verdict(model, lam=stats.gamma(5, scale=1 / 7)) == "formula_mismatch"


def test_a_marginal_beside_its_posterior_is_held_at_every_value():
    right = np.random.default_rng(0).dirichlet(np.full(3000, 5))
    with pm.Model() as model:
        pm.Categorical("z", right)
    swapped = right.copy()
    swapped[[5, 9]] = right[[9, 5]]
    for p, expected in ((right, "agree"), (swapped, "formula_mismatch")):
        result = checks.verify(
            model, cf.Categorical(right), marginals=cf.Categorical(p), sample=False
        )
        assert result.verdict == expected
