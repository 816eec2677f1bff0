"""Every evidence against the textbook formula in 60 digits, at every magnitude."""

import json
import os
import zlib

import mpmath as mp
import numpy as np
import pytest
from exact_oracles import DIGITS, log_beta, log_choose
from mpmath import fsum, log, loggamma

import closed_form as cf

POINTS = int(os.environ.get("CLOSED_FORM_POINTS", "40"))

pytestmark = pytest.mark.filterwarnings("error")


def gamma_integral(a, b, n, t):
    return a * log(b) - loggamma(a) + loggamma(a + n) - (a + n) * log(b + t)


def beta_integral(a, b, s, f):
    return log_beta(a + s, b + f) - log_beta(a, b)


def dirichlet_integral(alpha, counts):
    rises = fsum(loggamma(a + c) - loggamma(a) for a, c in zip(alpha, counts, strict=True))
    return rises + loggamma(sum(alpha)) - loggamma(sum(alpha) + sum(counts))


def binomial(alpha, beta, y, n):
    return sum(map(log_choose, n, y, strict=True)) + beta_integral(alpha, beta, sum(y), sum(n - y))


def normal(mean, kappa, shape, scale, y):
    n, z = len(y), y - mean
    misfit = sum(z * z) - sum(z) ** 2 / (kappa + n)
    return (log(kappa / (kappa + n)) - n * log(2 * mp.pi)) / 2 + gamma_integral(
        shape, scale, n / 2, misfit / 2
    )


def normal_mean(mean, sd, y, sigma):
    w, z = 1 / sigma**2, y - mean
    misfit = sum(w * z * z) - sum(w * z) ** 2 / (sum(w) + sd**-2)
    return -(sum(map(log, 2 * mp.pi / w)) + log(1 + sum(w) * sd**2) + misfit) / 2


def von_mises(mean, kappa, y, c):
    length = abs(kappa * mp.expj(mean) + sum(c * [*map(mp.expj, y)]))
    below = fsum(log(2 * mp.pi * mp.besseli(0, value)) for value in c)
    return log(mp.besseli(0, length) / mp.besseli(0, kappa)) - below


def logs(values):
    return np.array([*map(log, values)])


def log_normal(mean, kappa, shape, scale, y):
    """Of the logs as float64 holds them: with an sd of 1e-7, their last bit is the tenth digit."""
    rounded = np.array([mp.mpf(np.log(float(value))) for value in y])
    return normal(mean, kappa, shape, scale, rounded) - sum(rounded)


# Each takes the hyperparameters and then the data, in the order of the signatures.
TEXTBOOK = {
    "BetaBinomial": binomial,
    "Hypergeometric": lambda _, a, b, s, x, y, n: binomial(a, b, y, n),
    "BetaBernoulli": lambda a, b, y: beta_integral(a, b, sum(y), sum(1 - y)),
    "BetaGeometric": lambda a, b, y: beta_integral(a, b, len(y), sum(y)),
    "BetaNegativeBinomial": lambda a, b, y, r: (
        sum(map(log_choose, y + r - 1, y, strict=True)) + beta_integral(a, b, sum(r), sum(y))
    ),
    "DirichletCategorical": lambda a, y: dirichlet_integral(a, [sum(y == k) for k in range(3)]),
    "DirichletMultinomial": lambda a, y: (
        dirichlet_integral(a, sum(y))
        + fsum(loggamma(sum(row) + 1) - sum(map(loggamma, row + 1)) for row in y)
    ),
    "GammaPoisson": lambda a, b, y, t: (
        sum(y * logs(t)) - sum(map(loggamma, y + 1)) + gamma_integral(a, b, sum(y), sum(t))
    ),
    "GammaExponential": lambda a, b, t, c: gamma_integral(a, b, sum(1 - c), sum(t)),
    "GammaGamma": lambda a, b, y, k: (
        sum((k - 1) * logs(y)) - sum(map(loggamma, k)) + gamma_integral(a, b, sum(k), sum(y))
    ),
    "GammaInverseGamma": lambda a, b, y, k: (
        -sum((k + 1) * logs(y)) - sum(map(loggamma, k)) + gamma_integral(a, b, sum(k), sum(1 / y))
    ),
    "InverseGammaWeibull": lambda a, b, t, k, c: (
        sum((1 - c) * logs(k * t ** (k - 1))) + gamma_integral(a, b, sum(1 - c), sum(t**k))
    ),
    "GammaPareto": lambda a, b, y, m: gamma_integral(a, b, len(y), sum(logs(y / m))) - sum(logs(y)),
    "UniformPareto": lambda a, b, y: (
        log(a / (a + len(y))) + a * log(b) - (a + len(y)) * log(max(b, *y))
    ),
    "Normal": normal,
    "LogNormal": log_normal,
    "NormalMean": normal_mean,
    "NormalVariance": lambda a, b, y, mu: (
        gamma_integral(a, b, len(y) / 2, sum((y - mu) ** 2) / 2) - len(y) * log(2 * mp.pi) / 2
    ),
    "VonMises": von_mises,
}


def random_case(name, rng):
    """A prior of any magnitude, and data from its predictive or in conflict with it."""

    def positive(size=None):
        return 10 ** rng.uniform(-3, rng.choice([2, 12]), size)

    def count():
        return np.floor(10 ** rng.uniform(0, 9))

    def prior():
        special = {"mean": rng.normal(), "population": 1e10, "sampled": 0, "found": 0}
        return family(
            **{
                key: special.get(key, positive(3 if rule.ndim else None))
                for key, rule in family.constraints.items()
            }
        )

    family, n = getattr(cf, f"{name}Model"), rng.choice([1, 2, 7])
    design = {
        "BetaBinomial": count,
        "Hypergeometric": count,
        "BetaNegativeBinomial": count,
        "DirichletMultinomial": count,
        "GammaPoisson": positive,
        "GammaGamma": positive,
        "GammaInverseGamma": positive,
        "GammaPareto": positive,
        "NormalMean": positive,
        "NormalVariance": rng.normal,
        "VonMises": positive,
        "InverseGammaWeibull": lambda: rng.uniform(0.3, 5),
    }
    model = prior()
    design = [np.array([design[name]() for _ in range(n)])] if name in design else []
    source = model if rng.random() < 0.7 else prior()
    law = source.predictive(*design)
    y = law.rvs(() if design else n, rng=rng)
    if design and rng.random() < 0.5:  # alike, as observations that share a parameter are
        design = [np.full(n, design[0][0])]
        y = np.array([y[0]] * n)
    if law.discrete:
        y = np.minimum(y, 1e9)
    else:
        y = np.clip(y, 1e-30 if np.all(law.support()[0] >= 0) else -1e30, 1e30)
    censored = [rng.random(n) < 0.3] if name in ("GammaExponential", "InverseGammaWeibull") else []
    return model, [y, *([] if name == "DirichletMultinomial" else design), *censored]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_log_evidence(name):
    rng, errors = np.random.default_rng(zlib.crc32(name.encode())), []
    exact = np.frompyfunc(lambda value: mp.mpf(float(value)), 1, 1)
    for _ in range(POINTS):
        model, data = random_case(name, rng)
        with mp.workdps(DIGITS + 30):
            truth = TEXTBOOK[name](*map(exact, [*model.hyperparameters.values(), *data]))
            # A log density passes through zero by chance; a log probability only as it nears 1.
            size = (
                abs(truth)
                if name.startswith(("Beta", "Dir", "Hyper", "GammaPoi"))
                else max(abs(truth), 1)
            )
            error = float(abs(model.log_evidence(*data) - truth) / size)
        errors.append((np.nan_to_num(error, nan=np.inf), float(truth), repr(model), str(data)))
    errors.sort(reverse=True)
    print(f"\n{name}: worst {errors[0][0]:.1e}")
    assert errors[0][0] < 1e-10, "\n".join(map(str, errors[:4]))


@pytest.mark.parametrize(
    ("name", "prior", "data", "design", "at"),
    [
        ("BetaBinomial", (2, 5), (7e7, 8e8), [400], 35),
        ("BetaBinomial", (2, 5), (7e7, 8e8), [400], 160),
        ("BetaBinomial", (0.3, 0.3), (0, 6e8), [2000], 0),
        ("BetaBinomial", (0.002, 0.002), (0, 80), [3e6], 25),
        ("BetaGeometric", (1, 2), (9e8,), [], 3),
        ("BetaGeometric", (4e7, 6e8), (20,), [], 700),
        ("GammaPoisson", (2, 1), (8e10, 1e9), [1], 12),
        ("GammaPoisson", (1, 3), (170, 6e7), [0.002], 1),
        ("GammaPoisson", (3e11, 1e11), (4, 1), [1], 90),
    ],
)
def test_a_predictive_at_hard_magnitudes_is_a_ratio_of_evidences(name, prior, data, design, at):
    family = getattr(cf, f"{name}Model")
    law = family(**dict(zip(family.constraints, prior, strict=True))).update(*data)
    law = law.predictive(*design)

    def evidence(*rows):
        columns = (np.array([*map(mp.mpf, column)]) for column in zip(*rows, strict=True))
        return mp.exp(TEXTBOOK[name](*map(mp.mpf, prior), *columns))

    with mp.workdps(3 * DIGITS):
        masses = [evidence(data, (k, *design)) / evidence(data) for k in range(at + 1)]
        truth = [float(value) for value in (log(masses[-1]), fsum(masses), 1 - fsum(masses))]
    np.testing.assert_allclose([law.logpmf(at), law.cdf(at), law.sf(at)], truth, rtol=1e-10)


@pytest.mark.parametrize(
    ("prior", "at"),
    [((4e11, 9e10), 0.3), ((2e9, 7), 1e-20), ((0.004, 3e8), 5e14), ((6e7, 1e9), 4e3)],
)
def test_a_waiting_time_at_hard_magnitudes_is_a_ratio_of_evidences(prior, at):
    law = cf.GammaExponentialModel(shape=prior[0], rate=prior[1]).update([2.5]).predictive()
    with mp.workdps(3 * DIGITS):
        before, seen, censored = (
            gamma_integral(*map(mp.mpf, prior), events, mp.mpf(2.5) + wait)
            for events, wait in [(1, 0), (2, at), (1, at)]
        )
        truth = [seen - before, -mp.expm1(censored - before), mp.exp(censored - before)]
    found = law.logpdf(at), law.cdf(at), law.sf(at)
    np.testing.assert_allclose(found, np.array(truth, dtype=float), rtol=1e-10)


def test_hard_values(shared_data):
    entries = json.loads((shared_data / "hard_values.json").read_text())
    errors = []
    for entry in entries:
        prior = getattr(cf, entry["family"])(**entry["prior"])
        if entry["quantity"] == "log_evidence":
            value = prior.log_evidence(**entry["data"])
        else:
            law = prior.update(**entry["data"]).predictive(**entry["predictive_args"])
            value = getattr(law, entry["quantity"].removeprefix("predictive."))(entry["at"])
        errors.append(abs(value / entry["value"] - 1))
        assert errors[-1] < 1e-10, entry
    print(f"\n{len(errors)} hard values: worst {max(errors):.1e}")
    assert errors
