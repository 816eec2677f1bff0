"""Every scalar law against mpmath, at seeded random parameters of every magnitude.

Set CLOSED_FORM_POINTS to try more points; `pytest -s` prints the worst errors.
"""

import os
import zlib

import exact_oracles
import mpmath as mp
import numpy as np
import pytest

import closed_form as cf

POINTS = int(os.environ.get("CLOSED_FORM_POINTS", "30"))
TOLERANCE = 1e-10

pytestmark = pytest.mark.filterwarnings("error")


def positive(rng):
    top = rng.choice([3, 12])
    value = 10 ** rng.uniform(-3, top)
    return np.ceil(value) if rng.random() < 0.25 else value


def count(rng):
    return np.floor(10 ** rng.uniform(0, 9))


def real(rng):
    return rng.choice([0, rng.normal()])


def power(rng):
    return 10 ** rng.uniform(-1, 1.5)


LAWS = {
    "Beta": (positive, positive),
    "Gamma": (positive, positive),
    "InverseGamma": (positive, positive),
    "Normal": (real, positive),
    "StudentT": (positive, real, positive),
    "LogStudentT": (positive, real, power),
    "BetaPrime": (positive, positive, positive),
    "Burr": (positive, positive, power),
    "Lomax": (positive, positive),
    "LogLomax": (positive, positive, positive),
    "Pareto": (positive, positive),
    "UniformPareto": (positive, positive),
    "VonMises": (real, positive),
    "VonMisesSum": (real, positive, positive),
    "BetaBinomial": (count, positive, positive),
    "ShiftedBetaBinomial": (count, positive, positive, count),
    "NegativeBinomial": (positive, positive, positive),
    "BetaNegativeBinomial": (count, positive, positive),
}


def log_error(log_value, truth):
    """The relative error of a value, or of its log once the value is beyond float64."""
    log_truth = mp.log(truth)
    error = float(abs(mp.mpf(float(log_value)) - log_truth) / max(1, abs(log_truth) / 700))
    return np.inf if np.isnan(error) else error


def inversion_error(law, x, q, upper):
    """How far q is outside what the neighbours of x give: 0 if no float, or integer, is better."""
    step = max(law.discrete, 4 * np.spacing(min(abs(x), 1e308)))
    x = np.clip(x, -1.7e308, 1.7e308)
    left, right = np.sort(
        law.log_tails([x - step, x + step * (not law.discrete or x > 1e15)])[upper]
    )
    if abs(x) > 1e308:
        left, right = (-np.inf, right) if upper == (x > 0) else (left, 0)
    return max(left - np.log(q), np.log(q) - right, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", LAWS)
def test_density_tails_and_quantiles(name):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    errors, compared = [], 0
    points = POINTS // 3 if name.startswith("VonMises") else POINTS
    for _ in range(points):
        parameters = [float(draw(rng)) for draw in LAWS[name]]
        law, upper = getattr(cf, name)(*parameters), bool(rng.integers(2))
        q = 10 ** -rng.uniform(0.5, rng.choice([2, 20, 300]))
        x = float(law.isf(q) if upper else law.ppf(q))
        where = (parameters, x, q, upper)
        errors.append((inversion_error(law, x, q, upper), "quantile", where))
        low, high = law.support()
        x = min(x, 1e15) if law.discrete else x
        if not (
            low <= x <= high
            if law.discrete
            else low + 1e-5 * law.circular < x < high - 1e-5 * law.circular
        ):
            continue
        with mp.workdps(40 if law.circular else exact_oracles.DIGITS):
            density, tails = getattr(exact_oracles, name)(*map(mp.mpf, [x, *parameters]))
            errors.append((log_error(law.logpdf(x), density), "density", where))
            if tails:
                compared += 1
                errors.append(
                    (max(map(log_error, law.log_tails(x), tails, strict=True)), "tails", where)
                )
    errors.sort(key=lambda entry: -np.nan_to_num(entry[0], nan=np.inf))
    print(f"\n{name}: worst {errors[0][0]:.1e} ({errors[0][1]}), {compared} tails compared")
    assert compared >= points // 4
    assert errors[0][0] < TOLERANCE, "\n".join(map(str, errors[:6]))


def test_scipys_known_faults_are_not_inherited():
    assert cf.Beta(1000, 9092).ppf(0.975) == pytest.approx(0.10499, abs=5e-6)
    b = np.arange(9000, 9200)
    assert cf.Beta(1000, b).cdf(cf.Beta(1000, b).ppf(0.975)) == pytest.approx(0.975, rel=1e-12)
    with mp.workdps(exact_oracles.DIGITS):
        truth = exact_oracles.gamma_tails(mp.mpf(1e8), mp.mpf(1e8 - 5e4))[0]
        assert log_error(cf.Gamma(1e8, 1).logcdf(1e8 - 5e4), truth) < 1e-12
        assert log_error(cf.Gamma(2, 1).logsf(5000), mp.gammainc(2, 5000)) < 1e-12
    assert np.all(
        np.diff(cf.VonMises(3, 2).cdf(np.linspace(-10, 10, 99)), prepend=0, append=1) >= 0
    )
