"""Ratios of gamma functions without cancellation.

A difference of `gammaln` at arguments near 1e12 keeps two digits. Here each gamma function is
split into Stirling's approximation and its small error, and the large parts are combined on paper
into deviances, which are small and positive (Loader 2000, "Fast and accurate computation of
binomial probabilities"). Callers switch floating-point warnings off.
"""

from functools import cache

import numpy as np
from scipy import special

from closed_form.arrays import Array, choose, every

LOG_2PI = float(np.log(2 * np.pi))


def stirling_error(x: Array) -> Array:
    """Return log Γ(x) − [(x − ½) log x − x + ½ log 2π]."""
    r = 1 / (x * x)
    series = (
        1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r / 521))))
    ) / x
    if every(x >= 12):
        return series
    return choose(x >= 12, series, special.gammaln(x) - (x - 0.5) * np.log(x) + x - LOG_2PI / 2)


def deviance(x: Array, mean: Array, gap: Array = None) -> Array:
    """Return x log(x / mean) + mean − x. Pass `gap` = x − mean if it is known more exactly."""
    gap = x - mean if gap is None else gap
    v = gap / (x + mean)
    w = v * v
    odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w * (1 / 13 + w / 15)))))
    direct = choose(x > 0, x * log_ratio(x, mean), 0.0) - gap
    return choose(w < 0.01, gap * v + 2 * x * v * w * odd, direct)


def log_ratio(x: Array, y: Array) -> Array:
    """Return log(x / y), even where the ratio overflows or underflows."""
    value = np.log(x / y)
    return (
        value if every(abs(value) < 700) else choose(abs(value) < 700, value, np.log(x) - np.log(y))
    )


@np.errstate(all="ignore")
def log_growth(x: Array, base: Array) -> Array:
    """Return log(x / base), to full relative accuracy when x is close to `base`."""
    return choose(abs(x - base) < base / 2, np.log1p((x - base) / base), log_ratio(x, base))


def grown(base: Array, log_factor: Array) -> Array:
    """Return base × exp(log_factor): the inverse of `log_growth`."""
    root = np.exp(log_factor / 2)
    return choose(abs(log_factor) < 0.5, base + base * np.expm1(log_factor), base * root * root)


def product_gap(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Return ab − cd with the rounding errors of both products put back (Dekker 1971)."""

    def rounding(x: Array, y: Array) -> Array:
        big_x, big_y = x * 134217729.0, y * 134217729.0
        x1, y1 = big_x - (big_x - x), big_y - (big_y - y)
        x2, y2 = x - x1, y - y1
        return ((x1 * y1 - x * y) + x1 * y2 + x2 * y1) + x2 * y2

    lost = rounding(a, b) - rounding(c, d)
    return (a * b - c * d) + choose(np.isfinite(lost), lost, 0.0)


def gamma_rest(x: Array) -> Array:
    """Return log Γ(x) − x log x + x."""
    return stirling_error(x) + (LOG_2PI - np.log(x)) / 2


def factorial_rest(n: Array) -> Array:
    """Return log n! − n log n + n, which is 0 at 0."""
    if np.size(n) > 1024 and n.min() >= 0 and n.max() < 1024:
        return _small_factorial_rests()[n.astype(np.intp)]
    return choose(n > 0, stirling_error(n) + (LOG_2PI + np.log(n)) / 2, 0.0)


@cache
def _small_factorial_rests() -> Array:
    return factorial_rest(np.arange(1024.0))


def rising_rest(a: Array, n: Array) -> Array:
    """Return `gamma_rest(a + n) − gamma_rest(a)`."""
    return stirling_error(a + n) - stirling_error(a) - np.log1p(n / a) / 2


@np.errstate(all="ignore")
def log_rising(a: Array, n: Array) -> Array:
    """Return log Γ(a + n) − log Γ(a)."""
    return rising_rest(a, n) + (a * np.log1p(n / a) - n) + n * np.log(a + n)


def log_shares(a: Array, b: Array) -> tuple[Array, Array]:
    """Return log(a / (a + b)) and log(b / (a + b))."""
    odds = log_ratio(a, b)
    return special.log_expit(odds), special.log_expit(-odds)


def log1mexp(x: Array) -> Array:
    """Return log(1 − exp(x)) for x <= 0."""
    return choose(x > -0.693, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def log_tails_from(log_tail: Array, upper: Array) -> tuple[Array, Array]:
    """Return both log tails from the smaller one, which is the upper tail where `upper`."""
    other = log1mexp(np.minimum(log_tail, 0.0))
    return choose(upper, other, log_tail), choose(upper, log_tail, other)


def probit(log_cdf: Array, log_sf: Array) -> Array:
    """Return the standard normal quantile, taken from whichever tail is the smaller."""
    score = special.ndtri_exp(np.minimum(log_cdf, log_sf))
    return choose(log_cdf <= log_sf, score, -score)
