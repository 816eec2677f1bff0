"""Neither side is trusted: not the claim's total mass, and not the model's arithmetic."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks
import closed_form as cf

pytestmark = pytest.mark.slow

Y, SE = np.array([28.0, 8, -3, 7]), np.array([15.0, 10, 16, 11])


def verify(model, posterior=None, **claims):
    return checks.verify(model, posterior, sample=False, **claims)


@pytest.fixture(scope="module")
def counts():
    """The posterior is Gamma(9, 3)."""
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[3, 4])
    return model


class Scaled(stats.rv_continuous):
    def _pdf(self, x, factor):
        return factor * stats.gamma.pdf(x, 9, scale=1 / 3)

    def _ppf(self, q, factor):
        return stats.gamma.ppf(q, 9, scale=1 / 3)


def test_a_density_must_integrate_to_one(counts):
    verify(counts, Scaled(a=0)(1)).assert_agrees()
    for factor in (0.5, 1.0001):
        result = verify(counts, Scaled(a=0)(factor))
        assert result.verdict == "formula_mismatch"
        assert f"integrates to {factor}, not 1" in result.reason


def test_a_law_of_a_vector_must_too():
    class Doubled(cf.MultivariateNormal):
        def _logpdf(self, x):
            return super()._logpdf(x) + np.log(2)

    with pm.Model() as model:
        pm.Normal("x", shape=5)
    assert "total mass is 2, not 1" in verify(model, Doubled(np.zeros(5), np.eye(5))).reason


def test_an_infinite_log_density(counts):
    result = verify(counts, lambda lam: np.inf if lam > 4 else 8 * np.log(lam) - 3 * lam)
    assert result.verdict == "formula_mismatch" and "+inf" in result.reason


def haldane(successes):
    p = pm.Uniform("p", 0, 1)
    pm.Potential("prior", -pm.math.log(p) - pm.math.log(1 - p))
    pm.Binomial("y", 10, p, observed=successes)
    return lambda p: (successes - 1) * np.log(p) + (9 - successes) * np.log1p(-p)


def groups(power):
    tau = pm.HalfFlat("tau")
    pm.Potential("prior", -power * pm.math.log(tau))
    pm.Normal("y", pm.Normal("theta", pm.Flat("mu"), tau, shape=4), SE, observed=Y)
    return lambda mu, tau, theta: (
        -(4 + power) * np.log(tau) - (((theta - mu) / tau) ** 2 + ((Y - theta) / SE) ** 2).sum() / 2
    )


def regression(x):
    b = pm.Flat("b", shape=2)
    pm.Normal("y", b[0] + b[1] * np.array(x), 1, observed=Y)
    return lambda b: -((Y - b[0] - b[1] * np.array(x)) ** 2).sum() / 2


def logistic(y):
    b, x = pm.Flat("b", shape=2), np.arange(1.0, 7)
    pm.Bernoulli("y", logit_p=b[0] + b[1] * x, observed=y)
    return lambda b: special.log_expit((2 * np.array(y) - 1) * (b[0] + b[1] * x)).sum()


@pytest.mark.parametrize(
    ("build", "proper", "improper", "words"),
    [
        (haldane, 9, 10, "as p goes to 1"),
        (groups, 0, 1, "as tau goes to 0"),
        (regression, [1, 2, 2, 2], [2, 2, 2, 2], "along a combination of b"),
        (logistic, [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 1, 1], "as b grows"),
    ],
)
def test_an_improper_posterior(build, proper, improper, words):
    with pm.Model() as model:
        verify(model, build(proper)).assert_agrees()
    with pm.Model() as model:
        result = verify(model, build(improper))
    assert result.verdict == "inconclusive"
    assert "improper" in result.reason and words in result.reason


def test_a_truncated_normal_whose_bounds_are_rounded():
    for mean in np.linspace(0.1, 1.3, 7):
        with pm.Model() as model:
            pm.Normal("y", pm.Uniform("p", 0, 1), 0.17, observed=mean)
        low, high = -mean / 0.17, (1 - mean) / 0.17
        verify(model, stats.truncnorm(low, high, mean, 0.17)).assert_agrees()
    assert "wrong support" in verify(model, stats.truncnorm(low, high - 1e-6, mean, 0.17)).reason


def test_a_singular_normal():
    with pm.Model() as model:
        pm.Normal("y", pm.ZeroSumNormal("x", 20, shape=4), 10, observed=Y)
    cov = 80 * (np.eye(4) - 1 / 4)
    for factor, verdict in [(1, "agree"), (1.001, "formula_mismatch")]:
        law = stats.multivariate_normal(cov @ Y / 100, factor * cov, allow_singular=True)
        assert verify(model, law).verdict == verdict


def test_probabilities_that_round_to_one_in_the_model_or_in_the_claim():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = rng.random(40) < stats.norm.cdf(x)
    with pm.Model() as probit:
        pm.Bernoulli("y", pm.math.invprobit(pm.Normal("b", 0, 10) * x), observed=y)
    assert verify(probit, lambda b: special.log_ndtr((2 * y - 1) * b * x).sum() - b**2 / 200)
    with pm.Model() as logit:
        pm.Bernoulli("y", logit_p=pm.Normal("b", 0, 10) * x, observed=y)

    def plain(b, variance=100):
        p = 1 / (1 + np.exp(-b * x))
        return np.log(np.where(y, p, 1 - p)).sum() - b**2 / 2 / variance

    verify(logit, plain).assert_agrees()
    assert verify(logit, lambda b: plain(b, 101)).verdict == "formula_mismatch"


def test_censored_gamma_lifetimes():
    t = np.array([1, 2.5, 4, 4, 0.7])
    with pm.Model() as model:
        lifetime = pm.Gamma.dist(2, pm.Exponential("lam", 0.1))
        pm.Censored("t", lifetime, lower=None, upper=4, observed=t)
    assert verify(model, lambda lam: 6 * np.log(lam) - 12.3 * lam + 2 * np.log1p(4 * lam))


def test_the_jitter_of_a_gaussian_process():
    x = np.linspace(0, 5, 10)[:, None]
    y = np.sin(x[:, 0]) + 0.2 * np.random.default_rng(0).normal(size=10)
    with pm.Model() as model:
        gp = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, pm.Gamma("ell", 2, 1)))
        gp.marginal_likelihood("y", x, y, sigma=0.2)

    def textbook(variance):
        def log_density(ell):
            cov = np.exp(-((x - x.T) ** 2) / 2 / ell**2) + variance * np.eye(10)
            return np.log(ell) - ell + stats.multivariate_normal(cov=cov).logpdf(y)

        return verify(model, log_density)

    for variance, named in [(0.04, True), (0.04 + 1e-6, False)]:
        result = textbook(variance)
        assert result and ("jitter" in str(result)) == named
    result = textbook(0.04 + 2e-6)
    assert result.verdict == "formula_mismatch" and "jitter" not in str(result)


@pytest.mark.filterwarnings("ignore:No safe default transform")
def test_a_density_of_ones_own_inside_a_mixture(counts):
    doubled = pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.Gamma.dist(9, 3), x) + np.log(2),
        random=lambda rng, size: rng.gamma(9, 1 / 3, size),
    )
    claim = pm.Mixture.dist([0.5, 0.5], [doubled, pm.Gamma.dist(9, 3)])
    assert "integrates to 1.5" in verify(counts, claim).reason


def test_one_empty_group_of_many_under_a_flat_prior():
    seen = np.delete(np.arange(60), 31)
    with pm.Model() as model:
        pm.Exponential("y", pm.HalfFlat("rate", shape=60)[seen], observed=np.ones(59))
    result = verify(model, lambda rate: (np.log(rate) - rate)[seen])
    assert result.verdict == "inconclusive" and "as rate[31] goes to ∞" in result.reason
