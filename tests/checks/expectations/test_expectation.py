"""`verify_expectation`: real slips, hard densities, vectors, posteriors and bad input."""

import math

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks
import closed_form as cf
from checks import verify_expectation


def uniform_from_beta(log_term):
    def divergence(low, high, a, b):
        width = high - low
        lower = (log_term(high) - log_term(low)) / width - 1
        upper = (log_term(1 - low) - log_term(1 - high)) / width - 1
        return special.betaln(a, b) - np.log(width) - (a - 1) * lower - (b - 1) * upper

    return divergence


def weibull_skewness(last):
    def skewness(k):
        mean = special.gamma(1 + 1 / k)
        sd = np.sqrt(special.gamma(1 + 2 / k) - mean**2)
        return special.gamma(1 + 3 / k) / sd**3 - 3 * mean / sd - last(mean / sd)

    return skewness


SLIPS = {
    "a misplaced bracket in a KL": (
        lambda m, s: stats.norm(m, s),
        lambda m2, t: stats.norm(m2, t),
        lambda m, s, m2, t: np.log(t / s) + (s**2 + (m - m2) ** 2) / (2 * t**2) - 0.5,
        lambda m, s, m2, t: np.log(t / s) + s**2 + (m - m2) ** 2 / (2 * t**2) - 0.5,
    ),
    "the sign of a log scale": (
        lambda scale: stats.t(5, scale=scale),
        "entropy",
        lambda scale: stats.t(5).entropy() + np.log(scale),
        lambda scale: stats.t(5).entropy() - np.log(scale),
    ),
    "a rate for a scale": (
        lambda rate: cf.Gamma(1, rate),
        "variance",
        lambda rate: rate**-2,
        lambda rate: rate**2,
    ),
    "a power upside down": (
        lambda k: stats.weibull_min(k),
        "skewness",
        weibull_skewness(lambda c: c**3),
        weibull_skewness(lambda c: 3**c),
    ),
    "a shifted digamma in a log determinant": (
        lambda nu, w: cf.Gamma(nu / 2, 0.5 / w),
        np.log,
        lambda nu, w: special.digamma(nu / 2) + np.log(2 * w),
        lambda nu, w: special.digamma((nu + 1) / 2) + np.log(2) + w,
    ),
    "a moment that exists only for some parameters": (
        lambda nu: stats.t(nu),
        lambda x: x**2,
        lambda nu: nu / (nu - 2),
        lambda nu: nu / (nu - 1),
    ),
    "a whole parameter and a probability": (
        lambda n, p: stats.binom(n, p),
        lambda x, n: (n - x) * x,
        lambda n, p: n * (n - 1) * p * (1 - p),
        lambda n, p: n * n * p * (1 - p),
    ),
    "a scale that the distribution only squares": (
        lambda s: cf.Normal(0, math.sqrt(s**2)),
        abs,
        lambda s: s * math.sqrt(2 / math.pi),
        lambda s: s**2 * math.sqrt(2 / math.pi),
    ),
    "a formula that is right only for a positive mean": (
        lambda m: cf.Normal(m, 1),
        lambda x: x**3,
        lambda m: m**3 + 3 * m,
        lambda m: m**3 + 3 * abs(m),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("law", "f", "right", "wrong"), SLIPS.values(), ids=SLIPS)
def test_a_formula_is_told_from_its_slip(law, f, right, wrong):
    assert verify_expectation(law, f, right).verdict == "agree"
    assert [found.code for found in verify_expectation(law, f, wrong).findings] == [
        "wrong-expectation"
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_zero_times_log_zero_is_caught_at_the_parameters_given():
    laws = (lambda low, high: stats.uniform(low, high - low), lambda a, b: stats.beta(a, b))
    ends = {"low": [0.0, 0.2], "high": [1.0], "a": [2], "b": [3]}
    right = uniform_from_beta(lambda x: special.xlogy(x, x))
    assert verify_expectation(*laws, right, parameters=ends)
    wrong = uniform_from_beta(lambda x: x * np.log(x))
    assert verify_expectation(*laws, wrong, parameters=ends).verdict == "formula_mismatch"
    assert verify_expectation(*laws, wrong)


COVARIANCE = np.array([[2, 0.6], [0.6, 1]])
KNOWN = {
    "a pole": (stats.gamma(0.2), np.log, special.digamma(0.2)),
    "a heavy tail": (stats.pareto(1.3), "mean", 1.3 / 0.3),
    "a kink": (stats.laplace(0.3, 2), "entropy", 1 + np.log(4)),
    "a jump": (stats.norm(), lambda x: 1.0 if x > 0.7 else 0.0, special.ndtr(-0.7)),
    "far from zero": (stats.norm(1e6, 0.1), "variance", 0.1**2),
    "in the tail": (stats.norm(), lambda x: math.exp(6 * x), math.exp(18)),
    "counts": (stats.poisson(1e4), lambda k: k * (k - 1), 1e8),
    "a table": (stats.rv_discrete(values=([0.5, 2.25], [0.2, 0.8])), "mean", 1.9),
    "new style": (stats.Normal(mu=1, sigma=2), lambda x: x**2, 5),
    "PyMC": (pm.Gamma.dist(3, 2), "mean", 1.5),
    "a vector": (stats.multivariate_normal([1, 2], COVARIANCE), lambda x: x[0] * x[1], 2.6),
    "a simplex": (cf.Dirichlet([2, 3, 4]), np.log, special.digamma([2, 3, 4]) - special.digamma(9)),
    "a matrix": (cf.Wishart(5, COVARIANCE), np.linalg.det, 20 * 1.64),
    "a KL of vectors": (
        cf.MultivariateNormal([0, 0], COVARIANCE),
        cf.MultivariateNormal([0, 0], np.eye(2)),
        (1 - np.log(1.64)) / 2,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("law", "f", "value"), KNOWN.values(), ids=KNOWN)
def test_quadrature_sees_one_part_in_a_million(law, f, value):
    assert verify_expectation(law, f, value).verdict == "agree"
    assert verify_expectation(law, f, value * (1 + np.pi * 1e-6)).verdict == "formula_mismatch"


def test_a_divergent_expectation_has_no_finite_value():
    assert verify_expectation(stats.cauchy(), "mean", 0).verdict == "formula_mismatch"
    assert verify_expectation(stats.t(2), "variance", np.inf)
    assert verify_expectation(stats.norm(), stats.expon(), np.inf)
    assert verify_expectation(stats.norm(), stats.expon(), 3).verdict == "formula_mismatch"


def test_a_typed_number_is_held_to_the_digits_that_it_has():
    assert verify_expectation(stats.norm(), "entropy", 1.41894)
    assert not verify_expectation(stats.norm(), "entropy", 1.41893)


@pytest.mark.slow
def test_a_matrix_is_sampled_at_a_stated_resolution():
    law, f = stats.wishart(6, np.eye(4)), lambda x: np.linalg.slogdet(x)[1]
    value = special.digamma([3, 2.5, 2, 1.5]).sum() + 4 * np.log(2)
    result = verify_expectation(law, f, value)
    assert result and 1e-6 < result.checks[0].tolerance < 0.1
    assert verify_expectation(law, f, value + 0.2).verdict == "formula_mismatch"


def test_under_a_conjugate_posterior():
    with pm.Model():
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[3, 0, 4])
        assert verify_expectation(f=lambda lam: 1 / lam, value=lambda y: 4 / (1 + y.sum()))
        assert verify_expectation(f="entropy", value=stats.gamma(9, scale=0.25).entropy())
        result = verify_expectation(f=lambda lam: 1 / lam, value=4 / 9)
    assert result.findings[0].size == pytest.approx(4 / 9 - 0.5) and result.plot().axes


def test_under_a_posterior_on_a_grid():
    with pm.Model() as model:
        pm.Normal("y", pm.Laplace("a", 0, 1) * 0 + pm.Logistic("b", 0, 1), 1, observed=0.8)
    weight = lambda b: stats.logistic.pdf(b) * stats.norm.pdf(0.8 - b)  # noqa: E731
    grid = np.linspace(-12, 12, 2001)
    mean = np.average(grid, weights=weight(grid))
    assert verify_expectation(model, lambda b: b, mean)
    assert verify_expectation(model, lambda b: b, mean + 0.05).verdict == "formula_mismatch"


@pytest.mark.slow
def test_under_a_posterior_that_must_be_sampled():
    with pm.Model() as model:
        pm.Logistic("b", 1, 1, shape=5)
    assert verify_expectation(model, lambda b: b.sum(), 5)
    assert verify_expectation(model, lambda b: b.sum(), 6).verdict == "formula_mismatch"


def test_a_wrong_formula_has_a_plot_and_a_record():
    result = verify_expectation(lambda rate: cf.Gamma(1, rate), "mean", lambda rate: rate)
    assert "reciprocal" in result.reason and result.plot().axes
    assert checks.Result.model_validate_json(result.model_dump_json()).findings == result.findings


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ((stats.norm(), "mean", None), "nothing is claimed"),
        ((stats.norm(), "average", 0), "f must be"),
        ((stats.norm(), "mean", "zero"), "must be a number"),
        ((3, "mean", 0), "the distribution must be"),
        ((stats.gamma, "mean", 0), "with its parameters"),
        ((stats.gamma(-1), "mean", 0), "outside their range"),
        ((stats.norm(), "mean", [0, 0]), "shape"),
        ((lambda s: stats.norm(0, s), "sd", lambda sigma: sigma), "sigma"),
        ((stats.norm(), stats.poisson(1), 0), "same values"),
    ],
)
def test_bad_input_is_refused(arguments, word):
    with pytest.raises(ValueError, match=word):
        verify_expectation(*arguments)
