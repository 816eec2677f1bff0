"""`verify_em`: full, generalised and wrong steps, for each kind of latent variable."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from checks import verify_em

Y = np.array([0.0, 1, 3, 5, 0.4, 4.2, 3.6])
FLOOR = 0.1


def kind_of(result):
    if result.verdict != "agree":
        return result.verdict
    return "generalised" if "generalised" in result.reason else "full"


def two_normals():
    """Two normals with one variance, which a penalty keeps above a floor."""
    with pm.Model() as model:
        p, mu, v = pm.Uniform("p"), pm.Flat("mu", shape=2), pm.HalfFlat("v")
        pm.Potential("floor", -len(Y) * FLOOR / (2 * v))
        pm.Normal("y", mu[pm.Bernoulli("z", p, shape=len(Y))], v**0.5, observed=Y)
    return model


def mixture_step(slip=None):
    def step(state, data):
        y = data["y"][:, None]
        logs = np.log([1 - state["p"], state["p"]]) - (y - state["mu"]) ** 2 / (2 * state["v"])
        r = special.softmax(logs, axis=1)
        weights = np.exp(r) if slip == "logs" else r
        mu = (weights * y).sum(axis=0) / weights.sum(axis=0)
        mu = (mu + state["mu"]) / 2 if slip == "damped" else mu
        squares = (r * (y - (state["mu"] if slip == "old means" else mu)) ** 2).sum()
        v = (squares + FLOOR) / len(y) if slip == "floor" else squares / len(y) + FLOOR
        p = {"fixed weight": state["p"], "unscaled": r[:, 1].sum()}.get(slip, r[:, 1].mean())
        return {"p": p, "mu": mu, "v": v}

    return step


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slip", "kind", "subject"),
    [
        (None, "full", None),
        ("damped", "generalised", None),
        ("old means", "generalised", None),
        ("floor", "formula_mismatch", "v"),
        ("logs", "formula_mismatch", "mu"),
        ("fixed weight", "formula_mismatch", "p"),
        ("unscaled", "formula_mismatch", "the EM step"),
    ],
)
def test_a_mixture(slip, kind, subject):
    result = verify_em(two_normals(), mixture_step(slip), latent=["z"])
    assert kind_of(result) == kind, result
    assert [found.subject for found in result.findings] == [subject] * bool(subject)
    assert slip == "unscaled" or result.plot().axes


@pytest.mark.parametrize(("lost", "kind"), [(0, "full"), (1, "formula_mismatch")])
def test_data_far_from_where_flat_priors_start(lost, kind):
    y = 700 + 120 * np.concatenate([Y, Y + 0.3, Y - 0.5])
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.5, shape=len(y))
        pm.Normal("y", pm.Flat("mu", shape=2)[z], pm.HalfFlat("sd", shape=2)[z], observed=y)

    def step(state, data):
        r = stats.norm.pdf(y[:, None], state["mu"], state["sd"])
        r /= r.sum(axis=1, keepdims=True)
        mu = y @ r / r.sum(axis=0)
        squares = (r * (y[:, None] - mu) ** 2).sum(axis=0)
        return {"mu": mu, "sd": np.sqrt(squares / (r.sum(axis=0) - lost))}

    assert kind_of(verify_em(model, step, latent=["z"])) == kind


@pytest.mark.parametrize(("spread", "kind"), [(1, "full"), (0, "formula_mismatch")])
def test_normal_factors_with_dependent_elements(spread, kind):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(12, 3)) * [3, 2, 0.5]
    with pm.Model() as model:
        loadings, noise = pm.Flat("W", shape=(3, 2)), pm.HalfFlat("v")
        pm.Normal("y", pm.Normal("z", shape=(12, 2)) @ loadings.T, noise**0.5, observed=y)

    def step(state, data):
        W, v = state["W"], state["v"]
        cov = np.linalg.inv(np.eye(2) + W.T @ W / v)
        z = y @ W @ cov / v
        squares = z.T @ z + spread * len(y) * cov
        W = y.T @ z @ np.linalg.inv(squares)
        return {"W": W, "v": ((y**2).sum() - np.trace(W @ squares @ W.T)) / y.size}

    assert kind_of(verify_em(model, step, latent="z")) == kind


@pytest.mark.slow
@pytest.mark.parametrize(("count", "kind"), [(1, "full"), (0, "formula_mismatch")])
def test_gamma_weights_of_a_robust_mean_with_a_prior(count, kind):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 1, 2), tau=pm.Gamma("u", 2, 2, shape=len(Y)), observed=Y)

    def step(state, data):
        u = (2 + count / 2) / (2 + (data.y - state.mu) ** 2 / 2)
        return {"mu": (u @ data.y + 0.25) / (u.sum() + 0.25)}

    assert kind_of(verify_em(model, step, latent=["u"])) == kind


@pytest.mark.parametrize(("shift", "kind"), [(1, "full"), (0, "formula_mismatch")])
def test_censored_values(shift, kind):
    with pm.Model() as model:
        mu = pm.Flat("mu")
        z = pm.Normal("z", mu, shape=2, initval=[5, 5])
        pm.Potential("above", pm.math.switch(z > 4, 0, -np.inf))
        pm.Normal("y", mu, observed=Y)

    def step(state, data):
        mean = state["mu"] + shift * stats.norm.pdf(4 - state["mu"]) / stats.norm.sf(
            4 - state["mu"]
        )
        return {"mu": (Y.sum() + 2 * mean) / (len(Y) + 2)}

    assert kind_of(verify_em(model, step, latent=["z"])) == kind


@pytest.mark.parametrize(
    ("step", "options", "words"),
    [
        (None, {"latent": "z"}, "must be a function"),
        (mixture_step(), {}, "z is discrete"),
        (mixture_step(), {"latent": "zz"}, "latent names zz"),
        (mixture_step(), {"latent": "z", "start": {"p": 0.5}}, "start must be"),
        (mixture_step(), {"latent": "z", "start": {"p": 2, "mu": 0, "v": 1}}, "outside"),
        (lambda state, data: None, {"latent": "z"}, "must return a dict"),
        (lambda state, data: {"p": 0.5}, {"latent": "z"}, "returns no mu"),
        (lambda state, data: state | {"sd": 1}, {"latent": "z"}, "returns sd"),
        (lambda state, data: state | {"mu": 1}, {"latent": "z"}, "shape"),
    ],
)
def test_bad_input_is_refused(step, options, words):
    with pytest.raises(ValueError, match=words):
        verify_em(two_normals(), step, **options)
