"""Distributions as users claim them, each with a map from standard normals to exact draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Target:
    kind: str
    claim: dict
    size: int
    """The number of independent standard normals that make one draw."""
    draws: Callable
    """From (chain, draw, size) normals to a dict of (chain, draw, ...) values."""


def quantiles(law, z):
    """Return the law's quantiles at normal scores, accurately in both tails."""
    values, low = np.empty(z.shape), z < 0
    for side, method, sign in ((low, "ppf", 1), (~low, "isf", -1)):
        values[side] = getattr(law, method)(special.ndtr(sign * z[side]))
    return values


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def scalar(rng):
    a, b = log_uniform(rng, 0.3, 300, 2)
    scale = log_uniform(rng, 1e-4, 1e4)
    laws = [
        stats.norm(scale * rng.normal(0, 10), scale),
        stats.beta(a, b),
        stats.gamma(a, scale=scale),
        stats.invgamma(1 + a, scale=scale),
        stats.t(1 + a / 10, scale=scale),
        stats.lognorm(rng.uniform(0.1, 2), scale=scale),
        stats.cauchy(0, scale),
        stats.uniform(-scale, 2 * scale),
        stats.pareto(1 + a),
    ]
    law = laws[rng.integers(len(laws))]
    return Target("scalar", {"x": law}, 1, lambda z: {"x": quantiles(law, z[..., 0])})


def vague(rng):
    """A precision under Gamma(0.001, 0.001) with little data, beside a mean under N(0, 1000)."""
    tau, mu = stats.gamma(0.001 + rng.choice([0.1, 0.5, 1]), scale=1000), stats.norm(0, 1000)

    def draws(z):
        return {"tau": quantiles(tau, z[..., 0]), "mu": 1000 * z[..., 1]}

    return Target("vague", {"tau": tau, "mu": mu}, 2, draws)


def counts(rng):
    laws = [
        stats.poisson(log_uniform(rng, 5, 500)),
        stats.binom(int(rng.integers(20, 200)), rng.uniform(0.3, 0.7)),
        stats.nbinom(int(rng.integers(3, 20)), rng.uniform(0.1, 0.5)),
    ]
    law = laws[rng.integers(len(laws))]
    return Target("counts", {"k": law}, 1, lambda z: {"k": quantiles(law, z[..., 0])})


def long_vector(rng):
    size = int(log_uniform(rng, 6, 150))
    mean, sd = rng.normal(0, 5, size), log_uniform(rng, 0.1, 10, size)
    return Target("long vector", {"b": stats.norm(mean, sd)}, size, lambda z: {"b": mean + sd * z})


def matrix(rng):
    shape = (int(rng.integers(2, 4)), int(rng.integers(2, 4)))
    mean = rng.normal(0, 3, shape)

    def draws(z):
        return {"m": mean + z.reshape(*z.shape[:2], *shape)}

    return Target("matrix", {"m": stats.norm(mean)}, mean.size, draws)


def correlated(rng):
    size = int(rng.integers(2, 20))
    root = rng.normal(size=(size, size + 2))
    mean, cov = rng.normal(size=size), root @ root.T
    factor, law = np.linalg.cholesky(cov), stats.multivariate_normal(mean, cov)
    return Target("correlated", {"b": law}, size, lambda z: {"b": mean + z @ factor.T})


def mean_and_variance(rng):
    variance = stats.invgamma(log_uniform(rng, 1, 50), scale=log_uniform(rng, 0.01, 100))
    centre, kappa = rng.normal(0, 10), log_uniform(rng, 0.01, 100)

    def draws(z):
        sigma2 = quantiles(variance, z[..., 0])
        return {"sigma2": sigma2, "mu": centre + np.sqrt(sigma2 / kappa) * z[..., 1]}

    claim = {"sigma2": variance, "mu": lambda sigma2: stats.norm(centre, np.sqrt(sigma2 / kappa))}
    return Target("mean and variance", claim, 2, draws)


def simplex(rng):
    alpha = log_uniform(rng, 1, 50, int(rng.integers(3, 7)))

    def draws(z):
        left, parts = np.ones(z.shape[:2]), []
        for i in range(len(alpha) - 1):  # Stick breaking.
            stick = stats.beta(alpha[i], alpha[i + 1 :].sum())
            parts.append(left * quantiles(stick, z[..., i]))
            left = left - parts[-1]
        return {"p": np.stack([*parts, left], axis=-1)}

    return Target("simplex", {"p": stats.dirichlet(alpha)}, len(alpha) - 1, draws)


TARGETS = (
    scalar,
    scalar,
    vague,
    counts,
    long_vector,
    matrix,
    correlated,
    mean_and_variance,
    simplex,
)
