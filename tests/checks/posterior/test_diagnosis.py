"""Wrong formulas are caught and explained, and their corrections pass."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks

TIMES = np.array([10.0, 15, 20, 25, 30])
Y = np.array([2.1, 3.4, 1.9, 2.8])


def reason(model, **claims):
    result = checks.verify(model, sample=False, **claims)
    assert result.verdict == "formula_mismatch", result
    return result.reason


def passes(model, **claims):
    checks.verify(model, sample=False, **claims).assert_agrees()


@pytest.fixture(scope="module")
def waiting():
    with pm.Model() as model:
        pm.Exponential("times", pm.Gamma("lam", 1, 1), observed=TIMES)
    return model


@pytest.fixture(scope="module")
def coin():
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Beta("p", 2, 5), observed=3)
    return model


@pytest.fixture(scope="module")
def mean():
    """The posterior is Normal(2.4, variance 4 / 17)."""
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2), 1, observed=Y)
    return model


# The next three were returned by conjugate-models 0.14.
def test_real_swapped_gamma(waiting):
    assert reason(waiting, posterior={"lam": stats.gamma(101, scale=1 / 6)}) == (
        "You claimed Gamma(shape=101, rate=6); this model's posterior is "
        "Gamma(shape=6, rate=101): the two are swapped."
    )
    passes(waiting, posterior={"lam": stats.gamma(6, scale=1 / 101)})


def test_real_predictive_with_the_right_mean():
    with pm.Model() as model:
        pm.Poisson("count", 7 * pm.Gamma("lam", 3, 2))
    assert "not the predictive of count" in reason(model, predictive=stats.nbinom(21, 2 / 3))
    passes(model, predictive=stats.nbinom(3, 2 / 9))


def test_real_hypergeometric_posterior():
    with pm.Model() as model:
        marked = pm.BetaBinomial("marked", n=20, alpha=1, beta=1)
        pm.HyperGeometric("found", N=20, k=marked, n=5, observed=4)
    assert "mean 14.71" in reason(model, posterior=stats.betabinom(20, 5, 17))
    passes(model, posterior=stats.betabinom(15, 5, 2, loc=4), log_evidence=np.log(1 / 6))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "claim", "words"),
    [
        ("waiting", stats.gamma(6, scale=101), "scale was given for the rate"),
        ("waiting", stats.gamma(6, 101), "took the rate for a location: write scale=1 / rate"),
        ("waiting", stats.gamma(6, 1 / 101), "took the scale for a location"),
        ("waiting", stats.gamma(7, scale=1 / 101), "shape is off by one (too large)"),
        ("waiting", stats.gamma(1, scale=1), "the data left out"),
        ("waiting", stats.gamma(6 * (1 + 1e-6), scale=1 / 101), "shape is too large by 6e-06"),
        ("waiting", stats.invgamma(6, scale=101), "not in the claimed family"),
        ("coin", stats.beta(3, 7), "the prior, Beta(alpha=2, beta=5), is left out"),
        ("coin", stats.beta(4, 8), "the likelihood alone"),
        ("coin", stats.beta(5, 15), "beta is too large by 3"),
        ("coin", stats.norm(5 / 17, 0.107), "wrong support"),
        ("coin", stats.binom(10, 0.3), "p is continuous"),
        ("coin", lambda p: 3 * np.log(p) + 7 * np.log1p(-p), "Beta(alpha=5, beta=12)"),
        ("mean", stats.norm(2.4, 4 / 17), "the variance was given for the sd"),
        ("mean", stats.norm(2.4, 17 / 4), "the precision was given for the sd"),
        ("mean", pm.Normal.dist(2.4, tau=(4 / 17) ** 0.5), "the sd was given for the precision"),
        ("mean", stats.norm(Y.mean(), 0.5), "the prior left out"),
        (
            "mean",
            stats.t(30, 2.4, (4 / 17) ** 0.5),
            "total variation distance between the two is 0.01",
        ),
    ],
)
def test_slips(request, model, claim, words):
    assert words in reason(request.getfixturevalue(model), posterior=claim)


def test_a_support_that_drops_mass():
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("upper", 2, 1), observed=[3, 7])
    for scale in (1, 7.0001, 10):
        said = reason(model, posterior=stats.pareto(4, scale=scale))
        assert "wrong support" in said and "Pareto(shape=4, scale=7)" in said
    passes(model, posterior=stats.pareto(4, scale=7))


def test_the_distance_to_a_posterior_with_no_formula():
    with pm.Model() as model:
        pm.Potential("laplace", -abs(pm.Flat("x")))
    x = np.linspace(-30, 30, 60001)
    distance = np.trapezoid(abs(stats.norm.pdf(x) - stats.laplace.pdf(x)), x) / 2
    said = reason(model, posterior=stats.norm())
    assert "not in that family" in said and f"{distance:.2g}" in said


def test_dependence_left_out():
    with pm.Model() as model:
        a, b = pm.Normal("a"), pm.Normal("b")
        pm.Normal("y", a + b, 1, observed=3)
    laws = dict.fromkeys("ab", stats.norm(1, (2 / 3) ** 0.5))
    assert "not independent" in reason(model, posterior=laws)
    passes(model, marginals=laws)
    passes(model, posterior=laws | {"b": lambda a: stats.norm((3 - a) / 2, 0.5**0.5)})
    said = reason(model, posterior=laws | {"b": lambda a: stats.norm((3 - a) / 2, 0.5)})
    assert "For b given a" in said and "variance was given for the sd" in said


def test_a_precision_matrix_for_the_covariance():
    x = np.column_stack([np.ones(4), np.arange(4)])
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("beta", shape=2), 1, observed=Y)
    precision = x.T @ x + np.eye(2)
    claim = stats.multivariate_normal(np.linalg.solve(precision, x.T @ Y), precision)
    assert "inverse of the cov matrix" in reason(model, posterior=claim)


@pytest.mark.slow
def test_truncated_hyperparameters_are_shown():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=pm.Data("counts", [3.7, 4]))
    said = reason(model, posterior=stats.gamma(9.7, scale=1 / 3))
    assert "Gamma(shape=9, rate=3)" in said and "truncates" in said
    y = Y.reshape(2, 2)
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("tau", 4.9, np.eye(2)), observed=y)
    said = reason(model, posterior=stats.wishart(6.9, np.linalg.inv(np.eye(2) + y.T @ y)))
    assert "posterior has 6." in said and "truncates" in said


@pytest.mark.slow
def test_constants_missing_from_the_evidence(coin, mean):
    true = stats.betabinom(10, 2, 5).logpmf(3)
    for claim, words in [
        (true - np.log(120), "leaves out the binomial coefficient of y"),
        (true + special.betaln(2, 5), "leaves out the normalising constant of the prior"),
        (np.exp(true), "not its log"),
        (-true, "sign"),
        (true + 1e-6, "off by +1e-06"),
        (round(true, 3) + 0.002, "off by"),
    ]:
        assert words in reason(coin, log_evidence=claim)
    passes(coin, log_evidence=round(true, 4))
    true = stats.multivariate_normal(np.zeros(4), np.eye(4) + 4).logpdf(Y)
    assert "(2π)" in reason(mean, log_evidence=true + 2 * np.log(2 * np.pi))


def test_a_flat_prior_is_not_blamed_for_a_tiny_error():
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=3)
    result = checks.verify(model, posterior={"p": stats.beta(4.000004, 8)}, sample=False)
    assert result.verdict == "formula_mismatch"
    assert "left out" not in result.reason


def test_a_missed_mode_is_not_called_near():
    with pm.Model() as model:
        pm.NormalMixture("mu", w=[0.5, 0.5], mu=[0, 60], sigma=[1, 0.05])
    result = checks.verify(model, posterior={"mu": stats.norm(0, 1)}, sample=False)
    assert result.verdict == "formula_mismatch"
    assert "roughly 0." not in result.reason


def test_a_small_term_is_not_put_down_to_rounding(waiting):
    assert "rate is too small by 0.01" in reason(waiting, posterior=stats.gamma(6, 0, 1 / 100.99))
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2), 1, observed=Y)
    assert "sd is rounded to 3 digits" in reason(model, posterior=stats.norm(2.4, 0.485))


def test_a_long_array_is_left_out_and_the_slip_comes_first():
    y = np.arange(12)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1, shape=12), observed=y)
    said = reason(model, posterior=stats.gamma(2 + y + (y == 7), scale=1 / 2))
    assert said.startswith("The claim for lam is wrong: shape[7] is off by one") and len(said) < 200


def test_no_sd_is_quoted_where_there_is_none():
    with pm.Model() as model:
        pm.Cauchy("x", 0, 1)
    said = reason(model, posterior=stats.norm())
    quoted = said.partition("quartiles of about ")[2].rstrip(".").split(", ")
    assert list(map(float, quoted)) == pytest.approx([-1, 0, 1], abs=0.02) and " sd " not in said


@pytest.mark.slow
def test_a_wishart_with_a_wrong_scale_is_not_said_to_be_truncated():
    y = Y.reshape(2, 2)
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("tau", 4, np.eye(2)), observed=y)
    claim = stats.wishart(6, np.linalg.inv(1.5 * np.eye(2) + y.T @ y))
    assert "truncates" not in reason(model, posterior=claim)


@pytest.mark.slow
def test_a_short_figure_is_not_said_to_be_rounded():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[495, 1])
    (finding,) = checks.verify(model, stats.gamma(500, scale=1 / 3), sample=False).findings
    assert finding.cause == "shape: off by the 2 observations of y (too large)"
    assert "rounded" not in reason(model, posterior=stats.gamma(500, scale=1 / 3.1))


def test_a_vague_prior_that_is_left_out_is_not_put_down_to_float32():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 2000), 1, observed=Y + 100)
    (finding,) = checks.verify(model, stats.norm(Y.mean() + 100, 0.5), sample=False).findings
    assert finding.cause == "prior left out"


@pytest.mark.slow
@pytest.mark.parametrize("conjugate", [True, False])
def test_a_later_element_that_is_wrong_is_shown_and_plotted(conjugate):
    size = 9 if conjugate else 4
    last = np.arange(size) == size - 1
    with pm.Model() as model:
        if conjugate:
            pm.Poisson("y", pm.Gamma("x", 2, 1, shape=size), observed=np.arange(size))
        else:
            pm.Binomial("x", 3, 0.5, shape=size)
    claim = (
        stats.gamma(2 + np.arange(size) + 1e-3 * last, scale=1 / 2)
        if conjugate
        else stats.binom(3, 0.5 + 0.2 * last)
    )
    result = checks.verify(model, claim, sample=False)
    assert f"x[{size - 1}]" in result.reason and result.reason.count("…") < 2
    assert result.detached().panels[0].name == f"x[{size - 1}]"
