"""All the conditionals of a Gibbs sampler in one call."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from checks.api.conditional import verify_conditionals

pytestmark = pytest.mark.slow
X = np.random.default_rng(0).normal(size=(7, 3)) + 1
Y = X @ [1.0, 0, -1] + np.random.default_rng(1).normal(size=7)


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"term": ["age", "dose", "sex"]}) as model:
        tau = pm.Gamma("tau", 2, 1)
        pm.Deterministic("s2", 1 / tau)
        pm.Normal("y", X @ pm.Normal("beta", dims="term"), tau=tau, observed=Y)
    return model


def tau(beta):
    return stats.gamma(5.5, scale=1 / (1 + ((Y - X @ beta) ** 2).sum() / 2))


def s2(beta):
    return stats.invgamma(5.5, scale=1 + ((Y - X @ beta) ** 2).sum() / 2)


def whole(tau):
    cov = np.linalg.inv(np.eye(3) + tau * X.T @ X)
    return stats.multivariate_normal(tau * cov @ X.T @ Y, cov)


def every(beta, tau, prior=1.0):
    squares = (X**2).sum(axis=0)
    precision = prior + tau * squares
    return stats.norm(tau * (X.T @ (Y - X @ beta) + squares * beta) / precision, precision**-0.5)


def one(j, beta, tau, prior=1.0):
    law = every(beta, tau, prior)
    return stats.norm(law.mean()[j], law.std()[j])


def findings(model, claims, **options):
    result = verify_conditionals(model, claims, states=4, **options)
    return [(finding.code, finding.subject) for finding in result.findings]


@pytest.mark.parametrize(
    "claims", [{"beta": whole, "tau": tau}, {"beta": every, "s2": s2}, {"beta": one, "tau": tau}]
)
def test_a_right_appendix(model, claims):
    assert findings(model, claims) == []


@pytest.mark.parametrize(
    "beta",
    [
        lambda beta, tau: every(beta, tau, [1, 1, 2]),
        lambda j, beta, tau: one(j, beta, tau, [1, 1, 2]),
    ],
)
def test_the_last_element_is_checked_too(model, beta):
    assert findings(model, {"beta": beta, "tau": tau}) == [("wrong-conditional", "beta[sex]")]


def test_whatever_is_left_out_is_named(model):
    assert findings(model, {"beta": whole}) == [("conditional-left-out", "tau")]
    some = {
        "beta[0]": lambda beta, tau: one(0, beta, tau),
        "beta[sex]": lambda beta, tau: one(2, beta, tau),
    }
    assert findings(model, some | {"tau": tau}) == [("conditional-left-out", "beta[dose]")]
    assert findings(model, {"tau": s2}) == [
        ("wrong-conditional", "tau"),
        ("conditional-left-out", "beta"),
    ]


def test_a_collapsed_variable_is_not_left_out(model):
    def marginal(tau):
        likelihood = stats.multivariate_normal(cov=X @ X.T + np.eye(7) / tau).logpdf(Y)
        return likelihood + stats.gamma(2).logpdf(tau)

    assert findings(model, {"tau": marginal}, integrate_out="beta") == []


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({}, "must be a dict"),
        (tau, "must be a dict"),
        ({"tau": None}, "None"),
        ({"taux": tau}, "Did you mean tau"),
    ],
)
def test_bad_input(model, claims, words):
    with pytest.raises(ValueError, match=words):
        verify_conditionals(model, claims)
