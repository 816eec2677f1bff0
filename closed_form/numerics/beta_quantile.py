"""Beta quantiles that are checked against the cdf before they are believed.

SciPy's inverse is sometimes far off (0.2508 for the 97.5% point of Beta(1000, 9092), which is
0.10499) and takes many evaluations of the cdf. A good start and one step of fifth order take one.
"""

import numpy as np
from scipy import special

from closed_form.arrays import Array, blockwise, choose, mend
from closed_form.numerics.incomplete import LARGE_SHAPE


def _start(a: Array, b: Array, q: Array) -> Array:
    """The approximate logit of the lower quantile (Abramowitz and Stegun, 26.5.22)."""
    z, s, t = -special.ndtri(q), 1 / (2 * a - 1), 1 / (2 * b - 1)
    h, excess = 2 / (s + t), (z * z - 3) / 6
    w = z * np.sqrt(h + excess) / h - (t - s) * (excess + 5 / 6 - 2 / (3 * h))
    return np.log(a / b) - 2 * w


def _refine(a: Array, b: Array, q: Array, logit: Array, log_beta: Array, tries: int) -> Array:
    """Revert the cdf's Taylor series about `logit`; NaN if that does not settle in `tries`."""
    x = 1 / (1 + np.exp(-logit))
    y = 1 - x
    log_x, log_y = np.log(x), np.log1p(-x)
    r = (q - special.betainc(a, b, x)) * np.exp(log_beta - a * log_x - b * log_y)
    # The log density's first four derivatives, each times that power of Newton's step r.
    g1, g2 = (a * y - b * x) * r, -(a + b) * x * y * r * r
    g3, g4 = g2 * (y - x) * r, g2 * (1 - 6 * x * y) * r * r
    square = g1 * g1
    series = (
        1
        - g1 / 2
        + (2 * square - g2) / 6
        + (g1 * (7 * g2 - 6 * square) - g3) / 24
        + (square * (24 * square - 46 * g2) + 7 * g2 * g2 + 11 * g1 * g3 - g4) / 120
    )
    size = square - g2 + r * r / 4
    logit = log_x - log_y + r * choose(size < 0.5, series, np.nan)

    def again(a: Array, b: Array, q: Array, logit: Array, log_beta: Array) -> Array:
        return _refine(a, b, q, logit, log_beta, tries - 1) if tries > 1 else np.nan

    return mend(logit, ~(size > 1e-4), again, a, b, q, logit, log_beta)


def _logit_quantile(a: Array, b: Array, q: Array) -> Array:
    def from_scipy(a: Array, b: Array, q: Array, log_beta: Array) -> Array:
        return _refine(a, b, q, special.logit(special.betaincinv(a, b, q)), log_beta, 2)

    # Outside this region SciPy's cdf, or a difference of log gammas, is not good enough.
    region = (np.minimum(a, b) < LARGE_SHAPE) & (a + b < 1e7) & (q > 1e-200)
    log_beta = special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b)
    logit = _refine(
        a, b, q, choose(region & (a >= 1) & (b >= 1), _start(a, b, q), np.nan), log_beta, 3
    )
    logit = mend(logit, np.isfinite(logit) | ~region, from_scipy, a, b, q, log_beta)
    return choose(abs(logit) < 600, logit, np.nan)


def beta_logit_quantile(a: Array, b: Array, q: Array, upper: bool) -> Array:
    """The logit of the quantile with mass q below (or above) it; NaN where a search is needed."""
    if upper:
        return -beta_logit_quantile(b, a, q, False)
    if a.ndim or b.ndim or np.ndim(q):
        return blockwise(_logit_quantile, a, b, q, block=4096)
    return _logit_quantile(a, b, q)
