"""Conditionals are tried where the model goes, and hints hold wherever they are tried."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks
import closed_form as cf

pytestmark = pytest.mark.slow
Y = np.array([0.2, -0.9, 1.4])


def findings(*arguments, states=6, datasets=4, **options):
    return checks.verify_conditional(
        *arguments, states=states, datasets=datasets, **options
    ).findings


@pytest.fixture(scope="module")
def normal():
    with pm.Model() as model:
        mu, s2 = pm.Normal("mu", pm.Data("m0", 0.0), 1), pm.InverseGamma("s2", 30, 30)
        pm.Normal("y", mu, s2**0.5, observed=Y)
    return model


def mean(s2, m0=0.0, spread=np.sqrt):
    variance = 1 / (1 + 3 / s2)
    return stats.norm(variance * (m0 + Y.sum() / s2), spread(variance))


def variance(mu):
    return stats.invgamma(31.5, scale=30 + ((Y - mu) ** 2).sum() / 2)


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("mu", lambda s2: mean(max(s2, 1e-3))),
        ("mu", lambda s2: mean(min(s2, 500))),
        ("mu", lambda mu, s2: mean(min(s2, 500)).logpdf(mu)),
        ("s2", lambda mu: variance(max(mu, -200))),
    ],
)
def test_a_clamp_far_beyond_the_prior(normal, name, claim):
    assert [finding.code for finding in findings(normal, name, claim)] == ["wrong-conditional"]


def test_right_formulas_that_lose_their_digits_far_out(normal):
    assert not findings(
        normal,
        "mu",
        lambda s2: mean(s2, spread=lambda _: (s2 / 3 - (s2 / 3) ** 2 / (1 + s2 / 3)) ** 0.5),
    )
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Normal("a", 0, 3) + pm.Normal("b") * Y, observed=[1, 0, 1])

    def naive(a, b):
        p = 1 / (1 + np.exp(-a - b * Y))
        return np.log([p[0], 1 - p[1], p[2]]).sum() - b**2 / 2

    assert not findings(model, "b", naive)


@pytest.mark.parametrize("groups", [4, 300])
def test_half_the_states_are_near_distant_data_under_vague_priors(groups):
    group = np.repeat(np.arange(groups), 4)
    y = np.random.default_rng(0).normal(-700 + group % 3)
    with pm.Model() as model:
        between, within = pm.Gamma("between", 1e-3, 1e-3), pm.Gamma("within", 1e-3, 1e-3)
        theta = pm.Normal("theta", pm.Normal("mu", 0, 1e4), tau=between, shape=groups)
        pm.Normal("y", theta[group], tau=within, observed=y)
    seen = []

    def claim(theta, between):
        seen.append(theta.mean())
        precision = 1e-8 + groups * between
        return stats.norm(between * theta.sum() / precision, precision**-0.5)

    assert not findings(model, "mu", claim, states=8)
    assert np.sum(abs(np.array(seen[:8]) - y.mean()) < 3) >= 4


def test_an_ignored_hyperparameter_is_named_only_where_it_matters(normal):
    def limits(name, claim):
        return " ".join(checks.verify_conditional(normal, name, claim, states=4).not_covered)

    assert "m0" in limits("mu", lambda s2: mean(s2))
    assert "m0" not in limits("mu", lambda s2, m0: mean(s2, m0)) + limits("s2", variance)


def test_group_sizes_vary():
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu"), shape=3)
        pm.Normal("y", theta[pm.Data("g", np.arange(9) % 3)], observed=np.tile(Y, 3))

    def claim(mu, y, g, balanced=False):
        sizes = len(y) / 3 if balanced else np.bincount(g, minlength=3)
        return stats.norm((mu + np.bincount(g, y, 3)) / (1 + sizes), (1 + sizes) ** -0.5)

    assert not findings(model, "theta", claim)
    (finding,) = findings(
        model, "theta", lambda mu, y, g: claim(mu, y, g, len(y) == 9), datasets=12
    )
    assert finding.code == "wrong-on-other-data"


def test_a_cause_tells_slips_apart_and_holds_at_several_states(normal):
    def cause(claim, seed=0):
        return findings(normal, "mu", claim, seed=seed)[0].cause

    as_variance = [cause(lambda s2: mean(s2, spread=float), seed) for seed in (0, 1)]
    assert as_variance[0] == as_variance[1] != cause(lambda s2: mean(s2, spread=np.reciprocal))
    calls = []

    def once_by_accident(s2):
        calls.append(s2)
        return mean(s2, spread=float if abs(s2 - calls[0]) < 1e-9 else np.cbrt)

    assert cause(once_by_accident) == "sd"


def test_one_wrong_label_among_hundreds():
    y = np.random.default_rng(0).normal(size=300)
    with pm.Model() as model:
        w, mu = pm.Dirichlet("w", np.ones(3)), pm.Normal("mu", shape=3)
        pm.Normal("y", mu[pm.Categorical("z", w, shape=300)], observed=y)

    def labels(w, mu, slip=0.0):
        logs = np.log(w) - (y[:, None] - mu) ** 2 / 2
        logs[217, 2] += slip
        return cf.Categorical(special.softmax(logs, axis=1))

    assert not findings(model, "z", labels)
    assert "z[217] = " in findings(model, "z", lambda w, mu: labels(w, mu, 1e-3))[0].message


@pytest.mark.parametrize("slip", ["bound", "mean", "dependence"])
def test_one_wrong_truncated_normal_among_many(slip):
    y, odd = np.arange(60) % 2, np.arange(60) == 41
    with pm.Model() as model:
        z = pm.Normal("z", pm.Normal("m"), shape=60, initval=2.0 * y - 1)
        pm.Potential("signs", pm.math.switch((z > 0) ^ (y == 1), -np.inf, 0).sum())

    def latents(m, bound=0.0):
        return stats.truncnorm(np.where(y, bound - m, -np.inf), np.where(y, np.inf, -m), m)

    assert not findings(model, "z", latents)
    if slip == "dependence":
        with model:
            pm.Potential("tie", -1e-3 * odd * (z - z[::-1]) ** 2)
    claims = {"bound": lambda m: latents(m, 1e-3 * odd), "mean": lambda m: latents(m + 1e-3 * odd)}
    (finding,) = findings(model, "z", claims.get(slip, latents))
    assert finding.code == "wrong-conditional"
    assert slip == "dependence" or "z[41]" in finding.message


@pytest.mark.parametrize("seed", range(3))
def test_a_shrinkage_factor_that_rounds_under_a_vague_prior(seed):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), tau=pm.Gamma("tau", 0.05, 0.05), observed=Y)

    def claim(tau, least=0.0):
        shrinkage = 1 / (1 + 3 * tau)
        variance = (1 - shrinkage) / (3 * max(tau, least))
        return stats.norm((1 - shrinkage) * Y.mean(), variance**0.5)

    assert not findings(model, "mu", claim, states=24, seed=seed)
    assert findings(model, "mu", lambda tau: claim(tau, 1e-6), states=24, seed=seed)
