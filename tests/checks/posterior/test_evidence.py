"""Evidences with latent variables integrated out, and as functions of hyperparameters."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import checks

pytestmark = pytest.mark.slow

GROUP = np.repeat(np.arange(6), 3)
Y = np.random.default_rng(1).normal(size=6)[GROUP] + np.random.default_rng(2).normal(size=18)
SAME_GROUP = GROUP[:, None] == GROUP
X = np.linspace(0, 3, 6)[:, None]


def codes(model, claim, **options):
    result = checks.verify(model, log_evidence=claim, sample=False, **options)
    return [finding.code for finding in result.findings]


def log_quad(logf, low, high):
    top = max(map(logf, np.linspace(low, high, 41)[1:-1]))
    return top + np.log(integrate.quad(lambda x: np.exp(logf(x) - top), low, high, epsrel=1e-10)[0])


def normal_effects():
    variance = pm.InverseGamma("variance", 3, 2)
    u = pm.Normal("u", pm.Normal("mu", 0, 2), variance**0.5, shape=6)
    pm.Normal("y", u[GROUP], 1, observed=Y)

    def logf(t):
        cov = np.eye(18) + np.exp(t) * SAME_GROUP + 4
        prior = stats.invgamma(3, scale=2).logpdf(np.exp(t)) + t
        return stats.multivariate_normal(cov=cov).logpdf(Y) + prior

    return log_quad(logf, -6, 8)


def gamma_rates():
    y = np.array([0, 3, 1, 7, 2])
    a, b = pm.Gamma("a", 4, 2), pm.Gamma("b", 3, 3)
    pm.Poisson("y", pm.Gamma("lam", a, b, shape=5), observed=y)
    t = np.linspace(-8, 4, 241)
    a, b = np.meshgrid(np.exp(t), np.exp(t))
    logs = stats.nbinom(a[..., None], (b / (1 + b))[..., None]).logpmf(y).sum(axis=-1)
    logs += stats.gamma(4, scale=1 / 2).logpdf(a) + stats.gamma(3, scale=1 / 3).logpdf(b)
    return special.logsumexp(logs + np.log(a * b)) + 2 * np.log(t[1] - t[0])


def mixture_labels():
    y = np.random.default_rng(0).normal(np.arange(40) % 3 == 0) * 2
    pm.Normal("y", pm.Normal("mu", 0, 3) * pm.Bernoulli("z", 0.3, shape=40), 2, observed=y)

    def logf(mu):
        each = 0.7 * stats.norm.pdf(y, 0, 2) + 0.3 * stats.norm.pdf(y, mu, 2)
        return np.log(each).sum() + stats.norm.logpdf(mu, 0, 3)

    return log_quad(logf, -20, 20)


def change_point():
    after = np.arange(6) >= pm.DiscreteUniform("k", 1, 5)
    means = pm.Normal("means", shape=(2, 3))
    pm.Normal("y", means[after.astype(int)], 1, observed=Y.reshape(6, 3))
    sides = [np.arange(6) >= k for k in range(1, 6)]
    laws = [stats.multivariate_normal(cov=np.eye(6) + (s[:, None] == s)) for s in sides]
    return special.logsumexp([law.logpdf(Y.reshape(6, 3).T).sum() for law in laws]) - np.log(5)


@pytest.mark.parametrize("build", [normal_effects, gamma_rates, mixture_labels, change_point])
def test_latent_variables_are_integrated_out(build):
    with pm.Model() as model:
        true = build()
    (check,) = checks.verify(model, log_evidence=true + 0.02, sample=False).checks
    assert check.passed is False and abs(check.error - 0.02) < check.tolerance < 1e-3
    assert build is gamma_rates or codes(model, true) == []  # Two dimensions take seconds.


def gp_evidence(y, length, variance):
    cov = np.exp(-0.5 * ((X - X.T) / length) ** 2) + variance * np.eye(6)
    return stats.multivariate_normal(cov=cov).logpdf(y)


@pytest.mark.parametrize("free", [False, True])
def test_the_marginal_likelihood_of_a_gaussian_process(free):
    with pm.Model() as model:
        length = pm.Gamma("length", 4, 4) if free else pm.Data("length", 0.8)
        noise = pm.HalfNormal("noise") if free else pm.Data("noise", 1.0)
        gp = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, length))
        gp.marginal_likelihood("y", X, Y[::3], sigma=noise)
    right = codes(model, lambda y, length, noise: gp_evidence(y, length, noise**2), datasets=3)
    wrong = codes(model, lambda y, length, noise: gp_evidence(y, length, noise), datasets=3)
    assert right == [] and wrong[0] == ("wrong-evidence" if free else "wrong-on-other-data")


def test_an_evidence_given_a_variance_with_the_effects_integrated_out():
    with pm.Model() as model:
        normal_effects()

    def evidence(variance, of_mu=4):
        cov = np.eye(18) + variance * SAME_GROUP + of_mu
        return stats.multivariate_normal(cov=cov).logpdf(Y)

    assert codes(model, evidence) == []
    assert codes(model, lambda variance: evidence(variance, 2)) == ["wrong-evidence"]


def test_dependent_labels_are_not_summed_one_by_one():
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.5, shape=30)
        pm.Normal("y", z + z[np.arange(30) - 1], 1, observed=np.zeros(30))
    assert codes(model, -40.0) == ["claim-not-checkable"]
