import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import closed_form as cf

magnitudes = st.floats(-3, 12).map(lambda power: 10.0**power)


def log_integral(p, a, b):
    """Of x^(p − 1) exp(−(ax + b / x) / 2), by the trapezoid rule in log x at 40 digits."""
    r = mp.sqrt(p * p + a * b)
    centre, step = mp.log((p + r) / a if p > 0 else b / (r - p)), 0.25 / mp.sqrt(1 + r)
    terms = [
        p * u - (a * mp.exp(u) + b * mp.exp(-u)) / 2
        for u in (centre + step * k for k in range(-90, 91))
    ]
    return mp.log(step * mp.fsum(map(mp.exp, terms)))


@pytest.mark.slow
@given(magnitudes, st.sampled_from([-1, 1]), magnitudes, magnitudes, st.floats(-3, 3))
def test_evidence_against_mpmath(order, sign, a, b, skew):
    y, p = [0.3, -1.7, 4.0], sign * (order + 4)
    found = cf.NormalVarianceMeanModel(p=p, a=a, b=b).log_evidence(y, skew)
    with mp.workdps(40):
        p, a, b, skew, y = mp.mpf(p), mp.mpf(a), mp.mpf(b), mp.mpf(skew), list(map(mp.mpf, y))
        after = log_integral(p - 1.5, a + 3 * skew**2, b + mp.fsum(v * v for v in y))
        expected = after - log_integral(p, a, b) + skew * mp.fsum(y) - 1.5 * mp.log(2 * mp.pi)
    assert found == pytest.approx(float(expected), rel=1e-10)


@pytest.mark.parametrize(
    ("p", "a", "b"), [(1, 2, 1), (-0.5, 0.01, 3), (0, 1e-3, 1e-3), (7, 30, 90)]
)
def test_mixing_law_against_scipy(p, a, b):
    law = cf.GeneralisedInverseGaussian(p, a, b)
    other = stats.geninvgauss(p, np.sqrt(a * b), scale=np.sqrt(b / a))
    x = law.ppf([1e-8, 0.3, 0.99])
    assert law.logpdf(x) == pytest.approx(other.logpdf(x), rel=1e-11)
    assert (law.mean(), law.var()) == pytest.approx(other.stats(), rel=1e-10)
    tail = mp.quad(
        lambda u: other.pdf(float(mp.exp(u))) * mp.exp(u), np.log(x[0]) + np.array([-9, -1, 0])
    )
    assert float(tail) == pytest.approx(1e-8, rel=1e-8)


def test_predictive_against_scipy():
    p, a, b, skew, loc = 1.5, 2.0, 3.0, -0.8, 1.0
    law = cf.NormalVarianceMeanModel(p=p, a=a, b=b).predictive(skew, loc)
    other = stats.genhyperbolic(p, np.sqrt((a + skew**2) * b), skew * b**0.5, loc, b**0.5)
    x = np.array([-12, -1, 0.5, 5])
    assert law.logpdf(x) == pytest.approx(other.logpdf(x), rel=1e-12)
    assert law.cdf(x) == pytest.approx(other.cdf(x), rel=1e-8)
    assert (law.mean(), law.var()) == pytest.approx(other.stats(), rel=1e-10)
    assert stats.kstest(law.rvs(4000, rng=0), law.cdf).pvalue > 1e-5


@pytest.mark.parametrize(
    "params", [(-1e9, 1e-3, 1e9), (0, 1e-10, 1e-10), (40, 1e-9, 1e-9), ([1, -3], 2, 1)]
)
def test_quantiles_invert_the_far_tails(params):
    q = np.array([[1e-100], [1e-6], [0.4]])
    for law in (cf.GeneralisedInverseGaussian(*params), cf.GeneralisedHyperbolic(*params, 0.5)):
        assert law.cdf(law.ppf(q)) / q == pytest.approx(1, rel=1e-8)
        assert law.sf(law.isf(q)) / q == pytest.approx(1, rel=1e-8)


def test_summary_equals_the_full_data():
    prior, y = cf.NormalVarianceMeanModel(p=1, a=2, b=1), np.array([1, 4, 2.5])
    summarised = prior.update_from_summary(3, y.mean(), y.std(ddof=1), skew=0.5, loc=1)
    assert summarised.hyperparameters == pytest.approx(prior.update(y, 0.5, 1).hyperparameters)
