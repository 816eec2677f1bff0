import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from checks.claims.laws import as_law, independent
from closed_form.distributions.gamma import Gamma

COV = np.array([[2.0, 0.5], [0.5, 1.0]])
SCALARS = [
    stats.norm(1, 2),
    stats.t(4, 1, 2),
    stats.beta(2, b=3),
    stats.beta(2, 3, loc=1, scale=2),
    stats.gamma(3, scale=2),
    stats.gamma(3, 2),
    stats.expon(scale=3),
    stats.chi2(5, scale=2),
    stats.invgamma(3, scale=2),
    stats.pareto(3, scale=2),
    stats.lomax(3, scale=2),
    stats.betaprime(3, 4, scale=2),
    stats.betabinom(9, 2, 3),
    stats.betabinom(9, 2, 3, loc=4),
    stats.betanbinom(3, 5, 2),
    stats.nbinom(3, 0.2),
    stats.poisson([3, 8]),
]


@pytest.mark.parametrize("frozen", SCALARS, ids=lambda frozen: frozen.dist.name)
def test_a_frozen_law_keeps_its_density_and_cdf(frozen):
    law = as_law(frozen, "x")
    x = law.rvs(20, rng=0)
    density = frozen.logpmf if law.discrete else frozen.logpdf
    np.testing.assert_allclose(law.logpdf(x), density(x), rtol=1e-9)
    np.testing.assert_allclose(law.cdf(x), frozen.cdf(x), rtol=1e-9)


@pytest.mark.parametrize(
    "frozen",
    [
        stats.multivariate_normal([1, 2], COV),
        stats.multivariate_t([1, 2], COV, df=5),
        stats.dirichlet([1, 2, 3]),
        stats.dirichlet_multinomial([1, 2, 3], 7),
        stats.multinomial(7, [0.2, 0.8]),
        stats.wishart(4.5, COV),
        stats.invwishart(4.5, COV),
        stats.matrix_normal(np.ones((2, 3)), COV),
    ],
    ids=lambda frozen: type(frozen).__name__,
)
def test_a_vector_law_takes_its_own_batched_draws(frozen):
    law = as_law(frozen, "x")
    x = law.rvs(5, rng=0)
    density = frozen.logpmf if law.discrete else frozen.logpdf
    np.testing.assert_allclose(law.logpdf(x), [density(value) for value in x], rtol=1e-9)


@pytest.mark.parametrize(
    ("make", "frozen"),
    [
        (lambda: stats.Normal(mu=1, sigma=2), stats.norm(1, 2)),
        (lambda: stats.Binomial(n=9, p=0.3), stats.binom(9, 0.3)),
        (lambda: stats.make_distribution(stats.gamma)(a=3) / 7, stats.gamma(3, scale=1 / 7)),
        (lambda: pm.Gamma.dist(3, 7), stats.gamma(3, scale=1 / 7)),
        (lambda: pm.Gamma.dist(3, 7, shape=4), stats.gamma([3] * 4, scale=1 / 7)),
        (lambda: pm.Exponential.dist(7), stats.expon(scale=1 / 7)),
        (lambda: pm.InverseGamma.dist(3, 7), stats.invgamma(3, scale=7)),
        (lambda: pm.Normal.dist(1, tau=4), stats.norm(1, 0.5)),
        (lambda: pm.StudentT.dist(4, mu=1, sigma=3), stats.t(4, 1, 3)),
        (lambda: pm.Pareto.dist(3, 2), stats.pareto(3, scale=2)),
        (lambda: pm.BetaBinomial.dist(n=9, alpha=2, beta=3), stats.betabinom(9, 2, 3)),
        (lambda: pm.NegativeBinomial.dist(n=3, p=0.2), stats.nbinom(3, 0.2)),
        (lambda: pm.Poisson.dist([2, 5]), stats.poisson([2, 5])),
        (lambda: pm.Uniform.dist(2, 5), stats.uniform(2, 3)),
        (lambda: pm.LogNormal.dist(0, 2), stats.lognorm(2)),
    ],
)
def test_new_style_and_pymc_laws_match_their_frozen_twins(make, frozen):
    law, twin = as_law(make(), "x"), as_law(frozen, "x")
    x = law.rvs(20, rng=0)
    assert (law.discrete, law.batch_shape) == (twin.discrete, twin.batch_shape)
    np.testing.assert_allclose(law.logpdf(x), twin.logpdf(x), rtol=1e-9)
    np.testing.assert_allclose(law.cdf(x), twin.cdf(x), rtol=1e-8)
    np.testing.assert_allclose(law.ppf(0.3), twin.ppf(0.3), rtol=1e-8)


def test_pymc_vector_laws():
    for dist, frozen in [
        (pm.MvNormal.dist([1, 2], tau=np.linalg.inv(COV)), stats.multivariate_normal([1, 2], COV)),
        (pm.MvStudentT.dist(5, mu=[1, 2], scale=COV), stats.multivariate_t([1, 2], COV, df=5)),
        (pm.Wishart.dist(4, COV), stats.wishart(4, COV)),
        (pm.Multinomial.dist(7, [0.2, 0.8]), stats.multinomial(7, [0.2, 0.8])),
    ]:
        law = as_law(dist, "x")
        x = law.rvs(4, rng=0)
        np.testing.assert_allclose(law.logpdf(x), as_law(frozen, "x").logpdf(x), rtol=1e-9)


def test_a_smaller_law_is_repeated_independently():
    law = as_law(Gamma([[2], [50]], 1), "x", (2, 3))
    draws = law.rvs(4000, rng=0)
    np.testing.assert_allclose(draws.mean(axis=0), [[2] * 3, [50] * 3], rtol=0.1)
    assert abs(np.corrcoef(draws[:, 0].T) - np.eye(3)).max() < 0.1
    joint = independent({"x": law, "y": as_law(stats.norm(), "y", ())})
    assert {k: v.shape for k, v in joint.rvs(5, rng=0).items()} == {"x": (5, 2, 3), "y": (5,)}


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (3.0, "not float"),
        (stats.beta, "call scipy.stats.beta with its parameters"),
        (stats.beta(-1, 2), "alpha"),
        (stats.poisson(np.nan), "outside their range"),
        (stats.norm([0, 1, 2]), r"shape \(2,\), but the claim for it has shape \(3,\)"),
        (pm.Normal.dist(pm.Normal.dist()), "not random variables"),
    ],
)
def test_a_bad_claim_names_the_variable(claim, words):
    with pytest.raises(ValueError, match=f"theta.*{words}"):
        as_law(claim, "theta", (2,))


@pytest.mark.slow
def test_a_scipy_law_needs_no_pymc():
    code = (
        "import sys, scipy.stats, checks.claims.laws as laws;"
        "laws.as_law(scipy.stats.poisson(2), 'x'); assert 'pytensor' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_pymc_laws_that_share_their_programs_keep_their_own_parameters():
    first, second = (as_law(pm.Uniform.dist(low, 3 * low), "x") for low in (1.0, 10.0))
    assert np.array_equal([first.support(), second.support()], [[1, 3], [10, 30]])
    assert np.allclose([first.pdf(2), second.pdf(2), second.cdf(15)], [0.5, 0, 0.25])
    assert first.rvs(20, rng=0).max() <= 3 and second.rvs(20, rng=0).min() >= 10
    assert np.isclose(as_law(pm.Interpolated.dist(np.arange(5.0), np.ones(5)), "x").pdf(1), 0.25)
