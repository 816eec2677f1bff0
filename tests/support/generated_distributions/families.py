"""Distributions as practitioners write them for a CustomDist, each beside SciPy's own.

A family has one parameter `a` that the model may give a prior, and one fixed parameter `b`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from scipy import stats

LOG_2PI = np.log(2 * np.pi)


@dataclass(frozen=True)
class Family:
    positive: bool
    """Whether `a` must be positive."""
    reference: Callable
    logp: Callable
    random: Callable
    logcdf: Callable | None = None
    dtype: str = "float64"


def on(inside, logp):
    return pt.switch(inside, logp, -np.inf)


FAMILIES = {
    "normal mean": Family(
        False,
        stats.norm,
        lambda x, a, b: -(((x - a) / b) ** 2 + LOG_2PI) / 2 - pt.log(b),
        lambda rng, a, b, size: rng.normal(a, b, size),
        lambda x, a, b: pt.log(pt.erfc((a - x) / b / np.sqrt(2)) / 2),
    ),
    "normal precision": Family(
        True,
        lambda a, b: stats.norm(b, a**-0.5),
        lambda x, a, b: (pt.log(a) - a * (x - b) ** 2 - LOG_2PI) / 2,
        lambda rng, a, b, size: rng.normal(b, a**-0.5, size),
    ),
    "Laplace": Family(
        False,
        stats.laplace,
        lambda x, a, b: -abs(x - a) / b - pt.log(2 * b),
        lambda rng, a, b, size: rng.laplace(a, b, size),
    ),
    "Gumbel": Family(
        False,
        stats.gumbel_r,
        lambda x, a, b: (a - x) / b - pt.exp((a - x) / b) - pt.log(b),
        lambda rng, a, b, size: rng.gumbel(a, b, size),
        lambda x, a, b: -pt.exp((a - x) / b),
    ),
    "Cauchy": Family(
        False,
        stats.cauchy,
        lambda x, a, b: -pt.log(np.pi * b) - pt.log1p(((x - a) / b) ** 2),
        lambda rng, a, b, size: a + b * rng.standard_cauchy(size),
    ),
    "gamma rate": Family(
        True,
        lambda a, b: stats.gamma(b, scale=1 / a),
        lambda x, a, b: on(x > 0, b * pt.log(a) + (b - 1) * pt.log(x) - a * x - pt.gammaln(b)),
        lambda rng, a, b, size: rng.gamma(b, 1 / a, size),
        lambda x, a, b: pt.log(pt.gammainc(b, a * x)),
    ),
    "gamma shape, not in logs": Family(
        True,
        lambda a, b: stats.gamma(a, scale=1 / b),
        lambda x, a, b: on(x > 0, pt.log(b**a * x ** (a - 1) * pt.exp(-b * x) / pt.gamma(a))),
        lambda rng, a, b, size: rng.gamma(a, 1 / b, size),
    ),
    "Weibull": Family(
        True,
        lambda a, b: stats.weibull_min(b, scale=a),
        lambda x, a, b: on(x > 0, pt.log(b / a) + (b - 1) * pt.log(x / a) - (x / a) ** b),
        lambda rng, a, b, size: a * rng.weibull(b, size),
        lambda x, a, b: pt.log(1 - pt.exp(-((x / a) ** b))),
    ),
    "uniform": Family(
        True,
        lambda a, b: stats.uniform(0, a * b),
        lambda x, a, b: on((x >= 0) & (x <= a * b), -pt.log(a * b)),
        lambda rng, a, b, size: rng.uniform(0, a * b, size),
    ),
    "Poisson": Family(
        True,
        lambda a, b: stats.poisson(a * b),
        lambda x, a, b: on(x >= 0, x * pt.log(a * b) - a * b - pt.gammaln(x + 1)),
        lambda rng, a, b, size: rng.poisson(a * b, size),
        dtype="int64",
    ),
    "geometric": Family(
        True,
        lambda a, b: stats.geom(b / (a + b)),
        lambda x, a, b: on(x >= 1, pt.log(b / (a + b)) + (x - 1) * pt.log(a / (a + b))),
        lambda rng, a, b, size: rng.geometric(b / (a + b), size),
        lambda x, a, b: pt.log1p(-((a / (a + b)) ** x)),
        dtype="int64",
    ),
}
