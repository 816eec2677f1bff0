"""Models as practitioners write them, each with its data and its textbook Gibbs updates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import special

PRIORS = {
    "informative": (3.0, 3.0, 2.0),
    "BUGS": (1000.0, 0.001, 0.001),
    "improper": (np.inf, 0.0, 0.0),
}
"""The sd of a location, and the shape and the scale of an inverse gamma variance."""


@dataclass(frozen=True)
class Story:
    """A model with its data, and a function `(state, y, draws)` that updates each variable."""

    model: pm.Model
    y: np.ndarray
    start: Callable
    """A function from the data to a state from which a chain can start."""
    updates: dict[str, Callable]


def location(name, prior, **shape):
    sd = PRIORS[prior][0]
    return pm.Flat(name, **shape) if sd == np.inf else pm.Normal(name, 0, sd, **shape)


def variance(name, prior):
    if prior != "improper":
        return pm.InverseGamma(name, *PRIORS[prior][1:])
    s2 = pm.HalfFlat(name)
    pm.Potential(f"prior of {name}", -pm.math.log(s2))
    return s2


def new_variance(draws, name, prior, residuals):
    _, shape, scale = PRIORS[prior]
    return 1 / draws.gamma(name, shape + len(residuals) / 2, scale + residuals @ residuals / 2)


def units(rng, prior):
    """Return a centre and a scale for the data. Under vague priors they may be anything."""
    scale = 1.0 if prior == "informative" else 10 ** rng.uniform(-1, 2)
    return scale * rng.normal(0, 1 if prior == "informative" else 10), scale


def design(rng, rows, columns):
    shared = rng.normal(size=(rows, 1))
    return np.column_stack([np.ones(rows), 0.6 + shared + rng.normal(size=(rows, columns - 1))])


def normal(rng, prior):
    n, (sd, shape, rate) = int(rng.integers(5, 20)), PRIORS[prior]
    y = rng.normal(*units(rng, prior), n)
    with pm.Model() as model:
        tau = variance("tau", prior) if prior == "improper" else pm.Gamma("tau", shape, rate)
        pm.Normal("y", location("mu", prior), tau=tau, observed=y)

    def mu(s, y, draws):
        precision = sd**-2 + n * s["tau"]
        return draws.normal("mu", s["tau"] * y.sum() / precision, 1 / precision)

    def tau(s, y, draws):
        return draws.gamma("tau", shape + n / 2, rate + ((y - s["mu"]) ** 2).sum() / 2)

    return Story(model, y, lambda y: {"mu": y.mean(), "tau": 1 / y.var()}, {"mu": mu, "tau": tau})


def regression(rng, prior):
    n, p, (_, scale) = int(rng.integers(12, 30)), int(rng.integers(2, 6)), units(rng, prior)
    X = design(rng, n, p)
    y = scale * (X @ rng.normal(size=p) + rng.normal(size=n))
    with pm.Model() as model:
        sigma = variance("s2", prior) ** 0.5
        pm.Normal("y", X @ location("beta", prior, shape=p), sigma, observed=y)

    def beta(s, y, draws):
        cov = np.linalg.inv(X.T @ X / s["s2"] + np.eye(p) / PRIORS[prior][0] ** 2)
        return draws.mvnormal("beta", cov @ X.T @ y / s["s2"], cov)

    def s2(s, y, draws):
        return new_variance(draws, "s2", prior, y - X @ s["beta"])

    return Story(model, y, lambda y: {"beta": np.zeros(p), "s2": y.var()}, {"beta": beta, "s2": s2})


def one_way(rng, prior):
    groups, (centre, scale) = int(rng.choice([5, 8, 60])), units(rng, prior)
    sizes = rng.integers(2, 6, groups)
    group = np.repeat(np.arange(groups), sizes)
    y = centre + scale * (rng.normal(0, 1.5, groups)[group] + rng.normal(size=len(group)))
    # A prior of 1 / σ² for the variance between groups would leave the posterior improper.
    between = "BUGS" if prior == "improper" else prior
    with pm.Model() as model:
        theta = pm.Normal(
            "theta", location("mu", prior), variance("t2", between) ** 0.5, size=groups
        )
        pm.Normal("y", theta[group], variance("s2", prior) ** 0.5, observed=y)

    def theta(s, y, draws):
        spread = 1 / (sizes / s["s2"] + 1 / s["t2"])
        total = np.bincount(group, y) / s["s2"] + s["mu"] / s["t2"]
        return draws.normal("theta", spread * total, spread)

    def mu(s, y, draws):
        spread = 1 / (groups / s["t2"] + PRIORS[prior][0] ** -2)
        return draws.normal("mu", spread * s["theta"].sum() / s["t2"], spread)

    def start(y):
        return {
            "theta": np.bincount(group, y) / sizes,
            "mu": y.mean(),
            "t2": y.var(),
            "s2": y.var(),
        }

    updates = {
        "theta": theta,
        "mu": mu,
        "t2": lambda s, y, draws: new_variance(draws, "t2", between, s["theta"] - s["mu"]),
        "s2": lambda s, y, draws: new_variance(draws, "s2", prior, y - s["theta"][group]),
    }
    return Story(model, y, start, updates)


def horseshoe(rng, prior):
    """The sampler of Makalic and Schmidt (2016), whose own prior is the improper one."""
    n, p, (_, shape, scale) = int(rng.integers(15, 30)), int(rng.integers(3, 7)), PRIORS[prior]
    X = rng.normal(size=(n, p))
    y = 2 * X[:, 0] + rng.normal(size=n)
    with pm.Model() as model:
        s2 = variance("s2", prior)
        l2 = pm.InverseGamma("l2", 0.5, 1 / pm.InverseGamma("nu", 0.5, 1, shape=p))
        t2 = pm.InverseGamma("t2", 0.5, 1 / pm.InverseGamma("xi", 0.5, 1))
        pm.Normal("y", X @ pm.Normal("beta", 0, (l2 * t2 * s2) ** 0.5), s2**0.5, observed=y)

    def beta(s, y, draws):
        cov = np.linalg.inv(X.T @ X + np.diag(1 / (s["l2"] * s["t2"])))
        return draws.mvnormal("beta", cov @ X.T @ y, s["s2"] * cov)

    def s2(s, y, draws):
        squares = ((y - X @ s["beta"]) ** 2).sum() + (s["beta"] ** 2 / s["l2"]).sum() / s["t2"]
        return 1 / draws.gamma("s2", shape + (n + p) / 2, scale + squares / 2)

    def l2(s, y, draws):
        return 1 / draws.gamma("l2", 1, 1 / s["nu"] + s["beta"] ** 2 / (2 * s["t2"] * s["s2"]))

    def t2(s, y, draws):
        squares = (s["beta"] ** 2 / s["l2"]).sum() / s["s2"]
        return 1 / draws.gamma("t2", (p + 1) / 2, 1 / s["xi"] + squares / 2)

    updates = {"beta": beta, "s2": s2, "l2": l2, "t2": t2}
    updates["nu"] = lambda s, y, draws: 1 / draws.gamma("nu", 1, 1 + 1 / s["l2"])
    updates["xi"] = lambda s, y, draws: 1 / draws.gamma("xi", 1, 1 + 1 / s["t2"])
    ones = dict.fromkeys(("beta", "l2", "nu"), np.ones(p)) | dict.fromkeys(("s2", "t2", "xi"), 1.0)
    return Story(model, y, lambda y: ones, updates)


def counts(rng, prior):
    n, (_, shape, rate) = int(rng.integers(3, 12)), PRIORS[prior]
    exposure = rng.uniform(0.5, 3, n)
    y = 1 + rng.poisson(rng.uniform(1, 5) * exposure)
    with pm.Model() as model:
        lam = variance("lam", prior) if prior == "improper" else pm.Gamma("lam", shape, rate)
        pm.Poisson("y", lam * exposure, observed=y)

    def lam(s, y, draws):
        return draws.gamma("lam", shape + y.sum(), rate + exposure.sum())

    return Story(model, y, lambda y: {"lam": 1.0}, {"lam": lam})


def proportions(rng, prior):
    trials = rng.integers(3, 15, rng.choice([4, 80]))
    a, y = (2.0 if prior == "informative" else 0.5), rng.binomial(trials, 0.3)
    with pm.Model() as model:
        pm.Binomial("y", trials, pm.Beta("p", a, a, shape=len(trials)), observed=y)
    updates = {"p": lambda s, y, draws: draws.beta("p", a + y, a + trials - y)}
    return Story(model, y, lambda y: {"p": (y + 1) / (trials + 2)}, updates)


def binary_data(rng, noise):
    n = rng.integers(40, 70)
    X = design(rng, n, 2)
    return X, (X @ rng.normal(0, 0.4, 2) + noise(size=n) > 0).astype(int)


def probit(rng, prior):
    """The data augmentation of Albert and Chib (1993)."""
    X, y = binary_data(rng, rng.normal)
    with pm.Model() as model:
        z = pm.Normal("z", X @ location("beta", prior, shape=2), 1)
        pm.Bernoulli("y", pm.math.switch(z > 0, 1.0, 0.0), observed=y)
    cov = np.linalg.inv(X.T @ X + np.eye(2) / PRIORS[prior][0] ** 2)

    def z(s, y, draws):
        mean = (2 * y - 1) * (X @ s["beta"])
        below = np.log(draws.rng.random(len(y))) + special.log_ndtr(mean)
        return (2 * y - 1) * (mean - special.ndtri_exp(below))

    updates = {"z": z, "beta": lambda s, y, draws: draws.mvnormal("beta", cov @ X.T @ s["z"], cov)}
    return Story(model, y, lambda y: {"z": y - 0.5, "beta": np.zeros(2)}, updates)


def logistic(rng, prior):
    X, y = binary_data(rng, rng.logistic)
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=X @ location("beta", prior, shape=2), observed=y)

    def beta(s, y, draws):
        def logp(beta):
            penalty = beta @ beta / (2 * PRIORS[prior][0] ** 2)
            return y @ X @ beta - np.logaddexp(0, X @ beta).sum() - penalty

        return draws.metropolis("beta", s["beta"], logp, 0.4)

    return Story(model, y, lambda y: {"beta": np.zeros(2)}, {"beta": beta})


def mixture(rng, prior):
    prior = "BUGS" if prior == "improper" else prior  # An empty cluster needs a proper prior.
    n, (sd, shape, rate) = int(rng.integers(15, 30)), PRIORS[prior]
    y = rng.normal(np.arange(n) % 2 * 6 - 3)
    with pm.Model() as model:
        z = pm.Bernoulli("z", pm.Beta("w", 3, 3), shape=n)
        means, precisions = location("mu", prior, shape=2), pm.Gamma("tau", shape, rate, shape=2)
        pm.Normal("y", means[z], tau=precisions[z], observed=y)

    def z(s, y, draws):
        logs = np.log([1 - s["w"], s["w"]]) + np.log(s["tau"]) / 2
        return draws.labels("z", logs - s["tau"] * (y[:, None] - s["mu"]) ** 2 / 2)

    def mu(s, y, draws):
        precision = sd**-2 + np.bincount(s["z"], minlength=2) * s["tau"]
        return draws.normal("mu", s["tau"] * np.bincount(s["z"], y, 2) / precision, 1 / precision)

    def tau(s, y, draws):
        squares = np.bincount(s["z"], (y - s["mu"][s["z"]]) ** 2, 2)
        return draws.gamma("tau", shape + np.bincount(s["z"], minlength=2) / 2, rate + squares / 2)

    def w(s, y, draws):
        return draws.beta("w", 3 + s["z"].sum(), 3 + n - s["z"].sum())

    def start(y):
        return {"z": (y > 0).astype(int), "mu": np.array([-3.0, 3]), "tau": np.ones(2), "w": 0.5}

    return Story(model, y, start, {"z": z, "mu": mu, "tau": tau, "w": w})


FAST_MIXING = (normal, regression, counts, proportions)
"""The stories whose chains settle within a few sweeps on any data, as a calibration needs."""
STORIES = (*FAST_MIXING, one_way, horseshoe, probit, logistic, mixture)
