"""The hierarchical normal and the change point, against integrals that share no code with them."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import closed_form as cf

pytestmark = pytest.mark.filterwarnings("error")

Y, SIGMA = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
PRIOR = cf.HierarchicalNormalModel(mean=0, sd=5, scale=5)


def integral(y, sigma, function=lambda tau, mean, var: 1.0):
    """∫ function × p(τ) p(y | τ) dτ by dense matrices; mean and var are of θ₀ given τ and y."""

    def integrand(log_tau):
        tau = np.exp(log_tau)
        prior = 25 + tau**2 * np.eye(len(y))
        cov = prior + np.diag(sigma**2)
        gain = np.linalg.solve(cov, prior[0])
        log_density = -(y @ np.linalg.solve(cov, y) + np.linalg.slogdet(2 * np.pi * cov)[1]) / 2
        weight = np.exp(log_density) * 10 * tau / (np.pi * (25 + tau**2))
        return weight * function(tau, gain @ y, sigma[0] ** 2 * gain[0])

    cuts = np.arange(-30, 32, 4.0)
    return sum(integrate.quad(integrand, a, a + 4, epsabs=0, epsrel=1e-10)[0] for a in cuts)


def test_the_eight_schools():
    post = PRIOR.update(Y, SIGMA)
    assert post["mu"].mean() == pytest.approx(4.396820714, abs=1e-9)
    assert post["tau"].mean() == pytest.approx(3.597705484, abs=1e-9)
    assert PRIOR.log_evidence(Y, SIGMA) == pytest.approx(-31.311347352, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "sigma"),
    [
        (Y, SIGMA),
        (Y[:1], SIGMA[:1]),
        (np.array([300.0, -200, 50]), np.array([0.1, 30, 1])),
        (np.array([400, 0.0, 0.1, -0.1, 0.05, 0, 0.1]), np.array([60, *[0.1] * 6])),  # two peaks
        *[(np.r_[far, np.zeros(5)], np.r_[1000, [1e-2] * 5]) for far in (9e3, 11e3, 13e3)],
        (np.r_[1.1e5, 40, np.zeros(5)], np.r_[1e4, 5, [1e-2] * 5]),  # three
    ],
)
def test_against_dense_quadrature(y, sigma):
    post, total = PRIOR.update(y, sigma), integral(y, sigma)
    theta = post["theta"].marginals()[0]
    x = theta.ppf(0.9)
    assert PRIOR.log_evidence(y, sigma) == pytest.approx(np.log(total), abs=1e-8)
    assert post["tau"].mean() == pytest.approx(integral(y, sigma, lambda t, m, v: t) / total, 1e-7)
    assert theta.mean() == pytest.approx(integral(y, sigma, lambda t, m, v: m) / total, 1e-7)
    below = integral(y, sigma, lambda t, m, v: stats.norm.cdf(x, m, v**0.5))
    assert below / total == pytest.approx(0.9, abs=1e-8)


def test_a_batch_whose_members_have_unequal_numbers_of_peaks():
    y, sigma = np.outer([0, 11e3], np.eye(6)[0]), np.r_[1000, [1e-2] * 5]
    batch, loop = PRIOR.update(y, sigma)["tau"], [PRIOR.update(row, sigma)["tau"] for row in y]
    assert batch.mean() == pytest.approx([law.mean() for law in loop], rel=1e-8)
    assert batch.ppf(0.9) == pytest.approx([law.ppf(0.9) for law in loop], rel=1e-8)


def test_moments_are_infinite_when_the_tail_of_tau_makes_them_so():
    flat = cf.HierarchicalNormalModel.reference()
    assert not flat.update(Y[:2], SIGMA[:2]).proper
    three, four, five = (flat.update(Y[:n], SIGMA[:n]) for n in (3, 4, 5))
    assert np.isnan(three["mu"].mean())
    assert four["mu"].var() == four.predictive(1).var() == four["tau"].var() == np.inf
    assert np.isfinite([*three["theta"].var(), five["mu"].var(), five["tau"].var()]).all()
    assert PRIOR.predictive(1).sf(1e9) / PRIOR.predictive(1).sf(1e8) == pytest.approx(0.1)


@pytest.mark.slow
def test_the_joint_law_of_theta():
    law = PRIOR.update(Y[:2], SIGMA[:2])["theta"]
    sides = [
        integrate.tanhsinh(
            lambda b: law.pdf(np.stack([0 * b + 3, b], -1)), *ends, rtol=1e-8
        ).integral
        for ends in [(-200, 3 - 1e-9), (3 + 1e-9, 200)]
    ]
    assert sum(sides) == pytest.approx(law.marginals()[0].pdf(3), rel=1e-6)
    draws = law.rvs(4000, rng=0)
    assert stats.kstest(law.normal_scores(draws, rng=1).ravel(), "norm").pvalue > 1e-4
    assert stats.kstest(law.normal_scores(draws + 2, rng=1).ravel(), "norm").pvalue < 1e-4


def test_units_are_new_by_default_and_can_be_named_or_summarised():
    post, names = PRIOR.update(Y, SIGMA), list("HGFEDCBA")
    assert PRIOR.update(Y[:3], SIGMA[:3]).update(Y[3:], SIGMA[3:]) == post
    assert PRIOR.update(Y, SIGMA, by=[0, 1] * 4)[1] == PRIOR.update(Y[1::2], SIGMA[1::2])
    named = PRIOR.update(Y, SIGMA, unit=names)
    assert named == post.named(names)
    assert named.update(5, 2, unit="G") == post.update(5, 2, unit=1).named(names)
    assert named.predictive(3, "G").mean() == pytest.approx(post["theta"].mean()[1])
    summarised = PRIOR.update_from_summary(
        4, pd.Series(Y, names), pd.Series(2 * SIGMA, names)[::-1]
    )
    assert summarised["theta"].marginals()["G"].mean() == pytest.approx(post["theta"].mean()[1])
    new, seen = post.predictive(3), post.observe(7, sigma=3)
    assert len(seen.estimates) == 9
    assert new.logpdf(7) == pytest.approx(post.log_evidence(7, 3))
    with pytest.raises(ValueError, match="'Z'"):
        named.predictive(3, "Z")


def test_the_change_point_against_quadrature():
    counts, time, exposure = np.array([4, 6, 1, 0, 2]), np.array([-3, 0, 0.5, 1, 7]), 1.5

    def side(chosen, power=0):
        def integrand(lam):
            likelihood = stats.poisson.pmf(counts[chosen], lam * exposure).prod()
            return lam**power * likelihood * stats.gamma.pdf(lam, 2, scale=2)

        return integrate.quad(integrand, 0, 80, epsabs=0, epsrel=1e-10)[0]

    switches = np.arange(-1, 3)
    masses = np.array([side(time < k) * side(time >= k) for k in switches])
    late = sum(side(time < k) * side(time >= k, 1) for k in switches) / masses.sum()
    prior = cf.PoissonChangePointModel(shape=2, rate=0.5, first=-1, last=2)
    post = prior.update(counts, time, exposure)
    assert post["switch"].pmf(switches) == pytest.approx(masses / masses.sum(), rel=1e-8)
    assert post["switch"].cdf(switches) == pytest.approx(masses.cumsum() / masses.sum(), rel=1e-8)
    assert post["late"].mean() == pytest.approx(late, rel=1e-8)
    assert prior.log_evidence(counts, time, exposure) == pytest.approx(np.log(masses.mean()))


def test_a_switch_that_is_all_but_impossible_keeps_its_log_mass():
    prior = cf.PoissonChangePointModel(shape=1, rate=0.001, first=1, last=3)
    switch = prior.update([9000, 9000, 10, 10], range(4))["switch"]
    assert switch.interval() == (2, 2)
    assert -1e5 < switch.logpmf(3) == switch.logsf(2) < -1000
    with pytest.raises(ValueError, match="in order"):
        prior.replace(last=0)
