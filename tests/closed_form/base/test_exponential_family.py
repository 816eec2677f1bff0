"""Families that have a closed form are built numerically, and must reproduce it."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import closed_form as cf

LINE, INF = (-np.inf, np.inf), np.inf
POISSON = cf.ExponentialFamily(
    statistics=lambda y: y,
    log_partition=np.exp,
    log_base=lambda y: -special.gammaln(y + 1),
    parameters={"eta": LINE},
    support=(0, INF),
    discrete=True,
)
WAITING = {
    "statistics": lambda y: -y,
    "log_partition": lambda rate: -np.log(rate),
    "parameters": {"rate": (0, INF)},
    "support": (0, INF),
}
EXPONENTIAL = cf.ExponentialFamily(**WAITING, log_base=lambda y: 0)
NORMAL = cf.ExponentialFamily(
    statistics=lambda y: (y, y * y),
    log_partition=lambda a, b: -a * a / (4 * b) - np.log(-2 * b) / 2,
    log_base=lambda y: -np.log(2 * np.pi) / 2,
    parameters={"a": LINE, "b": (-INF, 0)},
)


@given(st.floats(-3, 5), st.floats(-3, 9))
def test_the_normaliser_is_within_its_reported_error(log_total, log_count):
    total, count = 10.0**log_total, 10.0**log_count
    prior = POISSON.prior(totals=total, count=count)
    with mp.workdps(30):
        miss = abs(prior.log_normaliser - (mp.loggamma(total) - total * mp.log(count)))
    assert miss <= prior.error < 1e-8


def test_counts_reproduce_the_gamma_poisson():
    y, k = [3, 0, 7], np.arange(30)
    prior, exact = POISSON.prior(totals=0.5, count=2), cf.GammaPoissonModel(shape=0.5, rate=2)
    assert prior.log_evidence(y) == pytest.approx(exact.log_evidence(y), abs=1e-10)
    q = [1e-100, 1e-5, 0.5, 1 - 1e-9]
    assert np.exp(prior.update(y)["eta"].ppf(q)) == pytest.approx(
        exact.update(y)["lam"].ppf(q), rel=1e-8
    )
    law, other = prior.update(y).predictive(), exact.update(y).predictive()
    assert law.pmf(k) == pytest.approx(other.pmf(k), rel=1e-9, abs=0)
    assert law.sf(k) == pytest.approx(other.sf(k), rel=1e-9, abs=0)
    assert (law.mean(), law.var()) == pytest.approx((other.mean(), other.var()), rel=1e-9)
    assert abs(law.rvs(4000, rng=0).mean() - other.mean()) < 5 * other.std() / 4000**0.5


def test_heavy_tails_and_infinite_moments():
    law, x = EXPONENTIAL.prior(totals=-1, count=[0, 0.5, 3]).predictive(), [[1e-9], [1], [1e12]]
    other = stats.lomax([1, 1.5, 4])
    assert law.sf(x) == pytest.approx(other.sf(x), rel=1e-8, abs=0)
    assert law.mean() == pytest.approx([INF, 2, 1 / 3])
    assert law.var() == pytest.approx([INF, INF, 2 / 9])
    assert law[2].median() == pytest.approx(other.median()[2])


def test_a_moment_that_is_only_just_finite():
    shapes = np.array([1.0001, 1.01, 2.00001, 2.02])
    law, other = EXPONENTIAL.prior(totals=-1, count=shapes - 1).predictive(), stats.lomax(shapes)
    assert law.mean() == pytest.approx(other.mean(), rel=1e-8)
    assert law.var() == pytest.approx(other.var(), rel=1e-7)


def test_two_parameters_reproduce_the_normal_inverse_gamma():
    y, x = [1.2, -0.7, 3.1], np.array([-40, -1, 2, 9])
    prior = NORMAL.prior(totals=[2, 5], count=2)
    exact = cf.NormalModel(mean=1, kappa=2, shape=2.5, scale=1.5)
    assert abs(prior.log_evidence(y) - exact.log_evidence(y)) < prior.evidence_error(y) < 1e-8
    posterior, known = prior.update(y), exact.update(y)
    assert -2 * posterior["b"].ppf(0.1) == pytest.approx(known.precision.ppf(0.9), rel=1e-8)
    assert posterior["a"].mean() == pytest.approx(known.mean * known.precision.mean(), rel=1e-8)
    law = posterior.predictive()
    assert law.logpdf(x) == pytest.approx(known.predictive().logpdf(x), abs=law.error)
    assert law.cdf(x) == pytest.approx(known.predictive().cdf(x), abs=1e-9)
    a, b = (posterior.joint.rvs(2000, rng=0)[name] for name in "ab")
    scores = known.joint.normal_scores({"sigma2": -0.5 / b, "mu": -0.5 * a / b})
    assert stats.kstest(np.ravel(list(scores.values())), "norm").pvalue > 1e-5


@pytest.mark.parametrize(
    ("family", "totals", "count"),
    [
        (POISSON, 0, 1),
        (POISSON, -1, 1),
        (POISSON, 0, 0),
        (EXPONENTIAL, 0, 1),
        (NORMAL, [1, 1], 1),
        (NORMAL, [2, 1], 1),
    ],
)
def test_an_improper_prior_is_an_error(family, totals, count):
    with pytest.raises(ValueError, match="improper"):
        family.prior(totals=totals, count=count)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: POISSON.prior(totals=1, count=1).update([2.7]), "whole number"),
        (lambda: NORMAL.prior(totals=1, count=1), "each statistic"),
        (
            lambda: cf.ExponentialFamily(**WAITING).prior(totals=-1, count=1).predictive(),
            "log_base",
        ),
        (
            lambda: (
                cf.ExponentialFamily(**WAITING, log_base=lambda y: 1)
                .prior(totals=-1, count=1)
                .predictive()
                .cdf(1)
            ),
            "total probability",
        ),
        (lambda: cf.GammaShapeRateModel(log_product=0, total=1, count=1), "improper"),
        (
            lambda: cf.GammaShapeRateModel(log_product=-5, total=1, count=1, total_count=2),
            "improper",
        ),
        (lambda: cf.BetaShapesModel(log_product=-0.5, log_complement=-0.5, count=1), "improper"),
        (lambda: cf.VonMisesConcentrationModel.from_resultant(resultant=2, count=2), "improper"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


FAMILIES = {
    "gamma_shape": (
        cf.GammaShapeModel(log_product=0, count=1),
        lambda rng, n: {"y": rng.gamma(3, 0.5, n), "rate": 2},
        lambda a, logs, c: a * logs - c * mp.loggamma(a),
    ),
    "gamma_shape_rate": (
        cf.GammaShapeRateModel(log_product=0, total=3, count=2),
        lambda rng, n: {"y": rng.gamma(3, 0.5, n)},
        lambda a, b, logs, t, c, s: a * (logs + s * mp.log(b)) - b * t - c * mp.loggamma(a),
    ),
    "beta_shapes": (
        cf.BetaShapesModel(log_product=-1, log_complement=-1, count=1),
        lambda rng, n: {"y": rng.beta(2, 5, n)},
        lambda a, b, logs, others, c: a * logs + b * others - c * log_beta(a, b),
    ),
    "von_mises_concentration": (
        cf.VonMisesConcentrationModel(spread=1, count=1),
        lambda rng, n: {"angles": rng.vonmises(1, 3, n), "mean": 1},
        lambda k, spread, c: k * (c - spread) - c * mp.log(mp.besseli(0, k)),
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_million_observations_against_mpmath(family):
    prior, simulate, log_density = FAMILIES[family]
    posterior = prior.update(**simulate(np.random.default_rng(0), 10**6))
    # Gauss-Hermite about the mean: so narrow a posterior is all but normal.
    draws = posterior.joint.rvs(2000, rng=0)
    cloud = np.array([draws[name] for name in posterior.parameters])
    root = np.linalg.cholesky(np.atleast_2d(np.cov(cloud)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(14)
    with mp.workdps(30):
        total, given = 0, [mp.mpf(value) for value in posterior.hyperparameters.values()]
        for index in map(list, np.ndindex((14,) * len(root))):
            point = map(mp.mpf, cloud.mean(axis=1) + root @ nodes[index])
            weight = np.prod(weights[index] * np.exp(nodes[index] ** 2 / 2) * np.diag(root))
            total += mp.exp(log_density(*point, *given)) * weight
        assert abs(posterior.log_normaliser - mp.log(total)) <= posterior.error < 1e-8


@pytest.mark.parametrize("family", FAMILIES)
def test_distribution_functions_integrate_the_densities(family):
    prior, simulate, _ = FAMILIES[family]
    data = simulate(np.random.default_rng(0), 3)
    posterior = prior.update(**data)
    _, *design = data.values()
    for law in [posterior.predictive(*design), *(posterior[name] for name in prior.parameters)]:
        low, high = law.ppf([0.05, 0.8])
        assert integrate.fixed_quad(law.pdf, low, high, n=60)[0] == pytest.approx(0.75, abs=1e-9)


def test_the_gamma_predictive_mean_is_that_of_its_density():
    law = FAMILIES["gamma_shape_rate"][0].update([1.2, 3.4, 2.2]).predictive()
    u = np.linspace(-25, 16, 400)
    assert integrate.trapezoid(np.exp(law.logpdf(np.exp(u)) + 2 * u), u) == pytest.approx(
        law.mean()
    )


def test_summaries_equal_the_full_data():
    y = np.array([0.2, 0.35, 0.3])
    logs, (shape, both, beta, angle) = np.log(y).sum(), (row[0] for row in FAMILIES.values())
    for summarised, full in [
        (shape.update_from_summary(3, logs, rate=2), shape.update(y, rate=2)),
        (both.update_from_summary(3, logs, y.sum()), both.update(y)),
        (beta.update_from_summary(3, logs, np.log1p(-y).sum()), beta.update(y)),
        (angle.update_from_summary(3, np.cos(y).sum()), angle.update(y, mean=0)),
    ]:
        assert summarised.hyperparameters == pytest.approx(full.hyperparameters)
