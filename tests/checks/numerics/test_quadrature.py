"""Evidences of awkward posteriors, against sums and integrals that share no code with the grid."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import checks


def log_integral(density, low, high):
    return np.log(integrate.quad(density, low, high, epsabs=0, epsrel=1e-12)[0])


def across_the_cut_of_a_circle():
    y = np.array([2.9, -2.6, 3.1])
    pm.VonMises("y", pm.VonMises("mu", 3, 0.5), 2, observed=y)
    pdf = stats.vonmises.pdf
    return log_integral(lambda mu: pdf(y, 2, mu).prod() * pdf(mu, 0.5, 3), -np.pi, np.pi)


def an_indicator_and_two_means():
    y = np.array([30.3, 29.1, 31.0])
    mean = pm.math.switch(pm.Bernoulli("pick", 0.3), pm.Normal("a", 0, 20), pm.Normal("b", 25, 2))
    pm.Normal("y", mean, 1, observed=y)
    each = [stats.multivariate_normal([m] * 3, np.eye(3) + s**2) for m, s in [(0, 20), (25, 2)]]
    return special.logsumexp([law.logpdf(y) for law in each], b=[0.3, 0.7])


def a_count_that_trades_off_against_a_chance():
    y, n = np.array([20, 25, 22]), np.arange(25, 400)
    pm.Binomial("y", pm.Poisson("n", 60), pm.Beta("p", 1, 1), observed=y)
    ways = np.log(special.comb(n[:, None], y)).sum(axis=1)
    return special.logsumexp(stats.poisson.logpmf(n, 60) + ways + special.betaln(68, 3 * n - 66))


def a_change_point_and_two_rates():
    y, places = np.repeat([4, 1], 20), np.arange(40)
    rates, point = pm.Exponential("rates", 1, shape=2), pm.DiscreteUniform("point", 0, 39)
    pm.Poisson("y", pm.math.where(places < point, rates[0], rates[1]), observed=y)
    before = np.cumsum(y) - y
    sides = [(before, places), (y.sum() - before, 40 - places)]
    each = sum(special.gammaln(1 + k) - (1 + k) * np.log(1 + n) for k, n in sides)
    return special.logsumexp(each) - np.log(40) - special.gammaln(y + 1).sum()


def a_window_that_the_data_leave():
    centre = pm.Uniform("centre", -1000, 1000)
    pm.Uniform("y", centre - 0.5, centre + 0.5, observed=[50.3, 49.6, 50.45])
    return np.log(0.15 / 2000)


def a_bound_above_the_data():
    pm.Uniform("y", 0, pm.LogNormal("upper", 0, 1), observed=[1, 3.3, 2])
    return log_integral(lambda upper: stats.lognorm.pdf(upper, 1) / upper**3, 3.3, np.inf)


def counts_without_zeros():
    y = np.array([1, 1, 2, 1])
    pm.Truncated("y", pm.Poisson.dist(pm.Exponential("lam", 0.1)), lower=1, observed=y)

    def joint(lam):
        return 0.1 * np.exp(-0.1 * lam) * stats.poisson.pmf(y, lam).prod() / np.expm1(-lam) ** 4

    return log_integral(joint, 0, 60)


def most_of_the_mass_beyond_the_last_float():
    p = pm.Beta("p", 11, 0.001)
    pm.Potential("tilt", pm.math.log(2 - p))
    return np.log(2 - 11 / 11.001)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        across_the_cut_of_a_circle,
        an_indicator_and_two_means,
        a_count_that_trades_off_against_a_chance,
        a_change_point_and_two_rates,
        a_window_that_the_data_leave,
        a_bound_above_the_data,
        counts_without_zeros,
    ],
)
def test_the_evidence(build):
    with pm.Model() as model:
        evidence = build()
    checks.verify(model, log_evidence=evidence, sample=False).assert_agrees()
    wrong = checks.verify(model, log_evidence=evidence + 0.01, sample=False)
    assert wrong.verdict == "formula_mismatch"


def test_rounding_onto_a_bound_is_not_taken_for_an_edge():
    with pm.Model() as model:
        evidence = most_of_the_mass_beyond_the_last_float()
    assert checks.verify(model, log_evidence=evidence, sample=False).verdict == "inconclusive"
