"""Several hundred right claims, worked out as a user would, at scales from 1e-8 to 1e8."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks

pytestmark = pytest.mark.slow

KINDS = {"float": float, "int": lambda x: max(1, round(x)), "float32": np.float32}


def spread(rng, decades):
    return float(10 ** rng.uniform(-decades, decades))


def binomial(rng, number, dtype):
    a, b, n = number(spread(rng, 3)), number(spread(rng, 3)), int(10 ** rng.uniform(0, 9))
    k = int(rng.choice([0, n, rng.binomial(n, rng.random())]))
    pm.Binomial("y", n, pm.Beta("p", a, b), observed=k)
    return stats.beta(a + k, b + (n - k))


def poisson(rng, number, dtype):
    a, b = number(spread(rng, 3)), number(spread(rng, 4))
    t = (rng.uniform(0.5, 2, rng.integers(1, 200)) * spread(rng, 3)).astype(dtype)
    y = rng.poisson(spread(rng, 3) * t)
    pm.Poisson("y", pm.Gamma("lam", a, b) * t, observed=y)
    return stats.gamma(a + y.sum(), scale=1 / (b + t.sum()))


def exponential(rng, number, dtype):
    a, b = number(spread(rng, 3)), number(spread(rng, 8))
    y = rng.exponential(spread(rng, 8), rng.integers(1, 500)).astype(dtype)
    pm.Exponential("y", pm.Gamma("lam", a, b), observed=pm.Data("times", y))
    return pm.Gamma.dist(a + len(y), b + y.sum())


def normal_mean(rng, number, dtype):
    sigma = number(spread(rng, 8))
    m, s = number(sigma * spread(rng, 2)), number(sigma * spread(rng, 3))
    y = rng.normal(m, sigma, rng.integers(1, 500)).astype(dtype)
    pm.Normal("y", pm.Normal("mu", m, s), sigma, observed=y)
    precision = 1 / s**2 + len(y) / sigma**2
    return stats.norm((m / s**2 + y.sum() / sigma**2) / precision, precision**-0.5)


def normal_inverse_gamma(rng, number, dtype):
    unit = spread(rng, 6)
    a, b, k = number(spread(rng, 2)), number(unit**2), number(spread(rng, 2))
    y = rng.normal(unit * spread(rng, 2), unit, rng.integers(1, 200)).astype(dtype)
    n, v = len(y), pm.InverseGamma("v", a, b)
    pm.Normal("y", pm.Normal("mu", 0, pm.math.sqrt(v / k)), pm.math.sqrt(v), observed=y)
    scale = b + (n * y.var() + k * n / (k + n) * y.mean() ** 2) / 2
    return {
        "v": stats.invgamma(a + n / 2, scale=scale),
        "mu": lambda v: stats.norm(y.sum() / (k + n), np.sqrt(v / (k + n))),
    }


def dirichlet(rng, number, dtype):
    alpha = np.array([number(spread(rng, 2)) for _ in range(rng.integers(2, 9))])
    y = rng.multinomial(int(10 ** rng.uniform(0, 7)), rng.dirichlet(np.ones(len(alpha)) / 3))
    pm.Multinomial("y", y.sum(), pm.Dirichlet("p", alpha), observed=y)
    return stats.dirichlet(alpha + y)


def regression(rng, number, dtype):
    x = np.vander(rng.uniform(0, spread(rng, 1), 30), rng.integers(2, 5)).astype(dtype)
    sigma, tau = number(spread(rng, 1)), number(spread(rng, 1))
    y = rng.normal(x.sum(axis=1), sigma).astype(dtype)
    pm.Normal("y", x @ pm.Normal("beta", 0, tau, shape=x.shape[1]), sigma, observed=y)
    wide = x.astype(float)  # The normal equations in float32 are not a right formula.
    cov = np.linalg.inv(wide.T @ wide / sigma**2 + np.eye(x.shape[1]) / tau**2)
    return pm.MvNormal.dist(cov @ wide.T @ y / sigma**2, (cov + cov.T) / 2)


BUILDS = [binomial, poisson, exponential, normal_mean, normal_inverse_gamma, dirichlet, regression]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("build", BUILDS)
def test_no_false_alarm(build, kind):
    for seed in range(15):
        rng = np.random.default_rng([seed, list(KINDS).index(kind)])
        with pm.Model() as model:
            claim = build(rng, KINDS[kind], np.float32 if kind == "float32" else float)
        result = checks.verify(model, claim, sample=False, seed=seed)
        assert result, f"seed {seed}: {result}"


def test_float32_data_do_not_hide_a_slip():
    y = np.random.default_rng(0).exponential(3, 1000).astype(np.float32)
    with pm.Model() as model:
        pm.Exponential("y", pm.Gamma("lam", 2, 1), observed=y)
    assert checks.verify(model, stats.gamma(1002, scale=1 / (1 + y.sum())), sample=False)
    assert not checks.verify(model, stats.gamma(1002, scale=1 / y.sum()), sample=False)


def test_whole_numbers_in_float32_are_known_by_the_claim():
    y = np.array([3, 1, 4, 1, 5, 9, 2], dtype=np.float32)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x"), 1, observed=y)
    mean, sd = 7 * y.mean() / 8, np.sqrt(np.float32(1 / 8))
    evidence = stats.multivariate_normal(np.zeros(7), np.eye(7) + 1).logpdf(y)

    def verify(posterior=None, **claims):
        return checks.verify(model, posterior, sample=False, **claims)

    verify(lambda x: -(x**2) / 2 - 7 * (x - y.mean()) ** 2 / 2).assert_agrees()
    verify(pm.Normal.dist(mean, sd)).assert_agrees()
    verify(log_evidence=float(np.float32(evidence))).assert_agrees()
    assert not verify(pm.Normal.dist(3.125, 1.000001 / 8**0.5))
    assert "float32 would explain" in verify(stats.norm(7 * float(y.mean()) / 8, 8**-0.5)).reason


def test_a_log_density_of_many_elements_that_no_search_settles_in():
    y = np.random.default_rng(1).normal(size=1000)
    with pm.Model() as model:
        x = pm.NormalMixture("x", [0.5, 0.5], [0, 0], [1e-3, 10], shape=1000)
        pm.Normal("y", x, 1, observed=y)

    def claim(sd):
        spike, slab = stats.norm(0, 1e-3), stats.norm(0, sd)
        return lambda x: np.logaddexp(spike.logpdf(x), slab.logpdf(x)) - (x - y) ** 2 / 2

    checks.verify(model, claim(10), sample=False).assert_agrees()
    assert checks.verify(model, claim(10.1), sample=False).verdict == "formula_mismatch"
