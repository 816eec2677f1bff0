"""Gibbs samplers, right and with planted slips."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import checks

pytestmark = pytest.mark.slow

# Rubin (1981), as in Gelman et al., Bayesian Data Analysis, section 5.5.
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
# Gaver and O'Muircheartaigh (1987), as in the BUGS example "Pump".
FAILURES = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
HOURS = np.array([94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5])


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        mu, tau2 = pm.Flat("mu"), pm.InverseGamma("tau2", 0.001, 0.001)
        theta = pm.Normal("theta", mu, pm.Deterministic("tau", pm.math.sqrt(tau2)), shape=8)
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return model


@pytest.fixture(scope="module")
def pumps():
    with pm.Model() as model:
        alpha, beta = pm.Exponential("alpha", 1), pm.Gamma("beta", 0.1, 1)
        pm.Poisson("x", pm.Gamma("lam", alpha, beta, shape=10) * HOURS, observed=FAILURES)
    return model


def theta(state, power=0.5):
    variance = 1 / (1 / ERRORS**2 + 1 / state["tau2"])
    return stats.norm(variance * (state["y"] / ERRORS**2 + state.mu / state.tau2), variance**power)


def tau2(theta, mu, groups=8):
    return stats.invgamma(0.001 + groups / 2, scale=0.001 + np.sum((theta - mu) ** 2) / 2)


def alpha(lam, beta, prior=1):
    return lambda a: a * (np.log(beta * lam).sum() - prior) - 10 * special.gammaln(a)


@pytest.mark.parametrize(
    ("which", "name", "right", "wrong", "words"),
    [
        ("model", "theta", theta, lambda s: theta(s, 1), "variance was given for the sd"),
        ("model", "tau2", tau2, lambda theta, mu: tau2(theta, mu, 7), "off by a half"),
        (
            "model",
            "mu",
            lambda theta, tau: pm.Normal.dist(theta.mean(), tau / np.sqrt(8)),
            lambda theta, tau: stats.norm(theta.mean(), tau / 8),
            "sd ",
        ),
        (
            "pumps",
            "lam",
            lambda s: stats.gamma(s["alpha"] + FAILURES, scale=1 / (s["beta"] + HOURS)),
            lambda s: stats.gamma(s["alpha"] + FAILURES, scale=s["beta"] + HOURS),
            "scale was given for the rate",
        ),
        (
            "pumps",
            "beta",
            lambda alpha, lam: stats.gamma(0.1 + 10 * alpha, scale=1 / (1 + lam.sum())),
            lambda alpha, lam: stats.gamma(10 * alpha, scale=1 / lam.sum()),
            "prior",
        ),
        ("pumps", "alpha", alpha, lambda lam, beta: alpha(lam, beta, 0), "not proportional"),
    ],
)
def test_planted_slips(request, which, name, right, wrong, words):
    model = request.getfixturevalue(which)
    checks.verify_conditional(model, name, right).assert_agrees()
    result = checks.verify_conditional(model, name, wrong)
    assert result.verdict == "formula_mismatch" and words in result.reason, result


def test_a_slip_in_only_some_states(model):
    def clipped(theta, tau):
        return stats.norm(theta.mean(), max(tau, 0.5) / np.sqrt(8))

    assert checks.verify_conditional(model, "mu", clipped).verdict == "formula_mismatch"


def test_a_block(model):
    def block(tau2):
        weights = 1 / (ERRORS**2 + tau2)
        variance = 1 / (1 / ERRORS**2 + 1 / tau2)
        return {
            "mu": stats.norm(weights @ EFFECTS / weights.sum(), weights.sum() ** -0.5),
            "theta": lambda mu: stats.norm(
                variance * (EFFECTS / ERRORS**2 + mu / tau2), np.sqrt(variance)
            ),
        }

    checks.verify_conditional(model, ["mu", "theta"], block, states=4).assert_agrees()


def test_mixture_labels_whose_probabilities_round_to_one():
    y = np.array([-9.0, -8, 0.1, 7, 12])
    with pm.Model() as model:
        w, means = pm.Beta("w", 2, 2), pm.Normal("means", [-5, 5], 5)
        pm.Normal("y", pt.as_tensor(means)[pm.Bernoulli("z", w, shape=5)], 1, observed=y)

    def labels(w, means, odds=1):
        logs = stats.norm(means).logpdf(y[:, None])
        return stats.bernoulli(special.expit(odds * special.logit(w) + logs[:, 1] - logs[:, 0]))

    checks.verify_conditional(model, "z", labels).assert_agrees()
    assert not checks.verify_conditional(model, "z", lambda w, means: labels(w, means, 0))
    weight = checks.verify_conditional(model, "w", lambda z: stats.beta(2 + z.sum(), 7 - z.sum()))
    weight.assert_agrees()


@pytest.mark.parametrize(
    ("name", "claim", "words"),
    [
        ("thetas", theta, "thetas, which is not a free variable.*Did you mean theta"),
        ("y", theta, "y, which is observed"),
        ("mu", lambda s: stats.norm(s["mu"]), "claim for mu raised KeyError.*mu is not given"),
        ("mu", lambda s: 1 / 0, "claim for mu raised ZeroDivisionError"),
        ("mu", lambda s: stats.norm(np.nan), "claim for mu is not a valid.*nan"),
        ("mu", lambda s: stats.norm(s["theta"]), r"mu has shape \(\)"),
        ("mu", lambda s: 0.5, "claim for mu must be .* not float"),
        ("mu", lambda s: None, "claim for mu returned None"),
    ],
)
def test_bad_input(model, name, claim, words):
    with pytest.raises(ValueError, match=words):
        checks.verify_conditional(model, name, claim)
