"""Time the deterministic checks of a user's own model, from its graph to the verdict.

Each figure is the median of three calls, each on a freshly built model. Imports are not counted.
"""

import statistics
import time
from contextlib import suppress

import numpy as np
import pymc as pm
from scipy import special, stats

import checks
import closed_form as cf

RNG = np.random.default_rng(0)
REPEATS = 3


def rates(groups, each):
    y = RNG.poisson(4, (each, groups))
    pm.Poisson("y", pm.Gamma("lam", 2, 1, shape=groups), observed=y)
    return stats.gamma(2 + y.sum(axis=0), scale=1 / (1 + each))


def regression(rows, columns):
    x, y = RNG.normal(size=(rows, columns)), RNG.normal(size=rows)
    sigma2 = pm.InverseGamma("sigma2", 3, 2)
    beta = pm.MvNormal("beta", np.zeros(columns), sigma2 * np.eye(columns))
    pm.Normal("y", x @ beta, pm.math.sqrt(sigma2), observed=y)
    prior = cf.LinearRegressionModel(mean=np.zeros(columns), cov=np.eye(columns), shape=3, scale=2)
    return prior.update(X=x, y=y)


def coin():
    pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=3)
    return stats.beta(4, 8)


def logistic(rows):
    x = RNG.normal(size=rows)
    y = RNG.random(rows) < special.expit(x)
    pm.Bernoulli("y", logit_p=pm.Normal("a") + pm.Normal("b") * x, observed=y)


def schools(groups):
    theta = pm.Normal("theta", pm.Flat("mu"), pm.HalfCauchy("tau", 5), shape=groups)
    pm.Normal("y", theta, 10, observed=RNG.normal(8, 12, groups))
    return lambda theta, tau: stats.norm(theta.mean(), tau / np.sqrt(groups))


def right(model, claim):
    checks.verify(model, claim, sample=False).assert_agrees()


def wrong(model, _):
    assert checks.verify(model, stats.beta(8, 4), sample=False).verdict == "formula_mismatch"


def everything(model, claim):
    new, evidence = stats.betabinom(10, 4, 8), -np.log(11)
    checks.verify(model, claim, predictive=new, log_evidence=evidence, sample=False).assert_agrees()


def of_the_data(model, _):
    checks.verify(model, lambda y: stats.beta(1 + y, 11 - y), sample=False).assert_agrees()


def evidence(model, _):
    assert checks.verify(model, log_evidence=0).verdict == "formula_mismatch"


def derive(model, _):
    with suppress(checks.NotConjugate):
        checks.derive(model)


def conditional(model, claim):
    checks.verify_conditional(model, "mu", claim).assert_agrees()


CASES = [
    ("Beta-binomial", "right posterior", coin, right),
    ("Beta-binomial", "wrong posterior, diagnosed", coin, wrong),
    ("Beta-binomial", "posterior, predictive and evidence", coin, everything),
    ("Beta-binomial", "a function of the data, 20 data sets", coin, of_the_data),
    ("Beta-binomial", "derive", coin, derive),
    ("Poisson, 100,000 observations", "right posterior", lambda: rates(1, 100_000), right),
    ("Poisson, 10,000 rates", "right posterior", lambda: rates(10_000, 1), right),
    ("Poisson, 10,000 rates", "derive", lambda: rates(10_000, 1), derive),
    ("Regression, 100 × 3", "right posterior", lambda: regression(100, 3), right),
    ("Regression, 100 × 3", "derive", lambda: regression(100, 3), derive),
    ("Regression, 2,000 × 50", "derive", lambda: regression(2000, 50), derive),
    ("Logistic, 100 observations", "evidence by quadrature", lambda: logistic(100), evidence),
    ("Logistic, 100,000 observations", "derive, refused", lambda: logistic(100_000), derive),
    ("Eight schools", "a full conditional at 24 states", lambda: schools(8), conditional),
]


def seconds(build, check):
    with pm.Model() as model:
        claim = build()
    started = time.perf_counter()
    check(model, claim)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(f"The first call in a process takes {seconds(coin, right):.2f} s.\n")
    print("| Model | Check | Seconds |\n|---|---|---|")
    for name, what, build, check in CASES:
        median = statistics.median(seconds(build, check) for _ in range(REPEATS))
        print(f"| {name} | {what} | {median:.2f} |", flush=True)
