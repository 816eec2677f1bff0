"""Claims that are right wherever their own draws fall, and wrong somewhere else."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import checks
import closed_form as cf


def verify(model, posterior=None, **claims):
    return checks.verify(model, posterior, sample=False, **claims)


@pytest.mark.slow
@pytest.mark.parametrize(("where", "sd", "weight"), [(-3000, 1, 0.01), (37.3, 1e-3, 1e-6)])
def test_a_far_mode(where, sd, weight):
    y, weights, means, sds = 0.9 * where, np.array([1 - weight, weight]), [0, where], [1, sd]
    with pm.Model() as model:
        pm.Normal("y", pm.NormalMixture("mu", weights, mu=means, sigma=sds), 5, observed=y)
    result = verify(model, stats.norm(y / 26, (25 / 26) ** 0.5))
    assert result.verdict == "formula_mismatch" and "between the two is 1," in result.reason
    with pytest.raises(checks.NotConjugate):
        checks.derive(model)
    evidence = special.logsumexp(stats.norm(means, np.hypot(sds, 5)).logpdf(y), b=weights)
    verify(model, log_evidence=evidence).assert_agrees()


def test_a_far_mode_of_one_element_in_thirty():
    means, y = np.zeros((30, 2)), np.zeros(30)
    means[17, 1], y[17] = -500, -400
    with pm.Model() as model:
        mu = pm.NormalMixture("mu", [0.9999, 0.0001], mu=means, sigma=1, shape=30)
        pm.Normal("y", mu, 10, observed=y)
    assert "As mu[17] alone" in verify(model, stats.norm(y / 101, 1.01**-0.5)).reason


@pytest.mark.slow
def test_a_narrow_mode_off_every_axis():
    sd = 1e-3
    with pm.Model() as model:
        a, b = pm.Normal("a"), pm.Normal("b")
        spike = -((a - 1.3) ** 2 + (b + 0.7) ** 2) / 2 / sd**2 - 2 * np.log(sd)
        pm.Potential("spike", pt.logaddexp(0, spike))
    assert verify(model, {"a": stats.norm(), "b": stats.norm()}).verdict == "formula_mismatch"
    evidence = np.log1p(2 * np.pi * stats.norm(0, np.hypot(1, sd)).pdf([1.3, -0.7]).prod())
    verify(model, log_evidence=evidence).assert_agrees()
    assert verify(model, log_evidence=0.0).verdict == "formula_mismatch"


@pytest.mark.slow
def test_a_narrow_mode_at_no_number_of_the_model():
    with pm.Model() as model:
        x, shift = pm.Normal("x", 0, 10), pm.Normal("shift", 5, 0.01)
        pm.NormalMixture("y", [0.99, 0.01], [x, 3 * x + shift], [1, 1e-4], observed=2.2)
    wide = stats.norm(2.2 / 1.01, 1.01**-0.5)
    assert verify(model, {"x": wide, "shift": stats.norm(5, 0.01)}).verdict == "formula_mismatch"
    assert checks.verify_conditional(model, "x", lambda shift: wide).verdict == "formula_mismatch"


def test_a_narrow_mode_behind_a_condition():
    with pm.Model() as model:
        a, b = pm.Normal("a"), pm.Normal("b")
        inside = (abs(a - 1.3) < 0.01) & ~(abs(b + 0.4) >= 0.01)
        pm.Potential("box", pt.switch(inside, 10.0, 0.0))
    assert verify(model, {"a": stats.norm(), "b": stats.norm()}).verdict == "formula_mismatch"


def test_a_mode_that_only_the_claim_has():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 1000, 1), 1, observed=1000.0)
    assert "at x = -1000" in verify(model, lambda x: -((abs(x) - 1000) ** 2)).reason
    verify(model, lambda x: -((x - 1000) ** 2) / 2 - min((x - 1000) ** 2 / 2, 1e4)).assert_agrees()
    stray = pm.NormalMixture.dist([0.9999, 0.0001], [1000, 1150.0], [0.5**0.5, 0.01])
    assert "is 0.9999, not 1" in verify(model, stray).reason


@pytest.mark.slow
def test_one_category_of_thousands():
    means = np.random.default_rng(0).normal(size=3000)
    with pm.Model() as model:
        z = pm.Categorical("z", np.full(3000, 1 / 3000))
        pm.Normal("y", pt.as_tensor(means)[z], 1, observed=0.3)
    right = special.softmax(stats.norm(means).logpdf(0.3))
    wrong = right * np.where(np.arange(3000) == 2222, 1.5, 1)
    for form in (lambda p: cf.Categorical(p / p.sum()), lambda p: lambda z: np.log(p[z])):
        verify(model, form(right)).assert_agrees()
        assert "z = 2222" in verify(model, form(wrong)).reason


def test_one_state_of_many_labels():
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.1, shape=12)
        pm.Potential("bonus", 40.0 * pt.eq(z, np.arange(12) % 2).all())
    assert verify(model, stats.bernoulli(0.1)).verdict == "formula_mismatch"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factor", "words"), [(1.001, "gives no probability to"), (0.9999, "allows")]
)
def test_the_bound_of_every_element(factor, words):
    y = np.random.default_rng(0).uniform(0, 10, (5, 200))
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("u", 2, 1, shape=200), observed=y)
    scale = y.max(axis=0)
    verify(model, stats.pareto(7, scale=scale)).assert_agrees()
    scale[131] *= factor
    reason = verify(model, stats.pareto(7, scale=scale)).reason
    assert f"it {words} u" in reason and "u[131]" in reason


def test_the_ends_of_a_circular_law_are_no_bounds():
    means = np.linspace(-3, 3, 20)
    with pm.Model() as model:
        pm.VonMises("angle", means, 2)
    verify(model, stats.vonmises(2, means)).assert_agrees()
