"""The models of the sampler suite. Each declares its variables inside a `pm.Model` context.

The names of a function's arguments are those of the target's exported data. `K` is a size.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np


def normal(mean: Any, sd: Any, y: Any) -> None:
    import pymc as pm

    x = pm.Normal("x", mean, sd)
    pm.Normal("y", x, sd, observed=y)


def correlated_normal(mean: Any, cov: Any, y: Any) -> None:
    import pymc as pm

    x = pm.MvNormal("x", mean, cov)
    pm.MvNormal("y", x, cov, observed=y)


def heavy_tail(df: float) -> None:
    import pymc as pm

    pm.StudentT("x", df, shape=2)


def skewed(shape: float, rate: float, y: int) -> None:
    import pymc as pm

    lam = pm.Gamma("lam", shape, rate)
    pm.Poisson("y", lam, observed=y)


def banana(bend: float) -> None:
    import pymc as pm

    a = pm.Normal("a")
    pm.Normal("b", bend * a**2)


def two_modes(weights: Any, means: Any, sds: Any) -> None:
    import pymc as pm

    pm.NormalMixture("x", weights, means, sigma=sds)


def funnel(K: int) -> None:
    import pymc as pm

    v = pm.Normal("v", 0, 3)
    pm.Normal("x", 0, pm.math.exp(v / 2), shape=K)


def ordered(K: int) -> None:
    import pymc as pm

    start = np.linspace(-1, 1, K)
    pm.Normal("x", shape=K, transform=pm.distributions.transforms.ordered, initval=start)


def simplex(alpha: Any, y: Sequence[int]) -> None:
    import pymc as pm

    p = pm.Dirichlet("p", alpha)
    pm.Multinomial("y", sum(y), p, observed=y)


def zero_sum(K: int, sd: float) -> None:
    import pymc as pm

    pm.ZeroSumNormal("x", sd, shape=K)


def dependent_interval(shape: float) -> None:
    import pymc as pm

    a = pm.Gamma("a", shape, 1)
    pm.Uniform("b", 0, a)


def lkj_correlation(K: int, eta: float) -> None:
    import pymc as pm

    pm.LKJCorr("L", n=K, eta=eta)


def cholesky_covariance(K: int, eta: float, shape: float, rate: float) -> None:
    import pymc as pm

    sds = pm.Gamma.dist(shape, rate, shape=K)
    pm.LKJCholeskyCov("L", n=K, eta=eta, sd_dist=sds, compute_corr=False)


def wishart(df: int, V: Any) -> None:
    import pymc as pm

    pm.Wishart("W", df, V)


def categorical(p: Any, means: Any, y: float) -> None:
    import pymc as pm

    c = pm.Categorical("c", p)
    pm.Normal("y", pm.math.constant(means)[c], observed=y)


def die(sides: int) -> None:
    import pymc as pm

    pm.DiscreteUniform("k", 1, sides)


def count(rate: float, p: float, y: int) -> None:
    import pymc as pm

    n = pm.Poisson("n", rate)
    pm.Binomial("y", n, p, observed=y)


def ising(K: int, coupling: float, field: float) -> None:
    import pymc as pm

    spin = 2 * pm.Bernoulli("s", 0.5, shape=(K, K)) - 1
    bonds = (spin[1:] * spin[:-1]).sum() + (spin[:, 1:] * spin[:, :-1]).sum()
    pm.Potential("lattice", coupling * bonds + field * spin.sum())


def mixed(p: Any, means: Any, sds: Any) -> None:
    import pymc as pm

    c = pm.Categorical("c", p)
    pm.Normal("x", pm.math.constant(means)[c], pm.math.constant(sds)[c])
