"""Beta quantiles that are checked against the cdf before they are believed.

SciPy's inverse is sometimes far off (0.2508 for the 97.5% point of Beta(1000, 9092), which is
0.10499) and takes many evaluations of the cdf. A good start and one step of fifth order take one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from closed_form.arrays import Array, blockwise, choose, mend
from closed_form.numerics.incomplete import LARGE_SHAPE, beta_log_kernel

type Stepper = Callable[[Array, Array, Array, Array, Array], Array]

_NEARLY_NORMAL = 8
"""With both shapes this large, the rule below gives the tail to 2e-12 within 8 sds."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(22)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


def _start(a: Array, b: Array, z: Array) -> Array:
    """Return the approximate logit of the quantile z sds down (Abramowitz and Stegun, 26.5.22)."""
    s, t = 1 / (2 * a - 1), 1 / (2 * b - 1)
    h, excess = 2 / (s + t), (z * z - 3) / 6
    w = z * np.sqrt(h + excess) / h - (t - s) * (excess + 5 / 6 - 2 / (3 * h))
    return np.log(a / b) - 2 * w


def _step_by_scipy(a: Array, b: Array, q: Array, x: Array, y: Array) -> Array:
    """Return Newton's step on the logit scale: (q − cdf) / density."""
    log_beta = special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b)
    kernel = a * np.log(x) + b * np.log1p(-x) - log_beta
    kernel = mend(kernel, a + b < 1e4, beta_log_kernel, a, b, x, y, a * y - b * x)
    return (q - special.betainc(a, b, x)) * np.exp(-kernel)


def _step_by_quadrature(a: Array, b: Array, q: Array, x: Array, y: Array) -> Array:
    """Take Newton's step for a nearly normal distribution,
    where 22 nodes cost less than `betainc` does.
    """
    total, slope, least = a + b, a * y - b * x, np.minimum(x, y)
    reach = 60 / (slope + np.sqrt(slope * slope + 60 * total * x * y))  # the density falls by e³⁰
    reach *= 1 + reach * ((y - x) / 6 + reach / 30)  # further if this is the longer tail
    signed = np.copysign(reach, x - y)
    logs = np.expm1(np.multiply.outer(_NODES, signed))
    logs *= least
    np.log1p(logs, out=logs)
    logs *= -total
    logs += np.multiply.outer(_NODES, total * least * signed - slope * reach)
    area = reach * (_WEIGHTS @ np.exp(logs, out=logs))
    return q * np.exp(-beta_log_kernel(a, b, x, y, slope)) - area


def _refine(stepper: Stepper, a: Array, b: Array, q: Array, logit: Array, tries: int = 4) -> Array:
    """Revert the cdf's Taylor series about `logit`; NaN if that does not settle in `tries`."""
    x = 1 / (1 + np.exp(-logit))
    y = 1 - x
    r = stepper(a, b, q, x, y)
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
    logit = np.log(x / y) + r * choose(size < 0.8, series, np.nan)

    def again(a: Array, b: Array, q: Array, logit: Array) -> Array:
        return _refine(stepper, a, b, q, logit, tries - 1) if tries > 1 else np.nan

    return mend(logit, (size < 1e-4) | np.isnan(logit), again, a, b, q, logit)


def _logit_quantile(a: Array, b: Array, q: Array, z: Array) -> Array:
    def from_scipy(a: Array, b: Array, q: Array) -> Array:
        return _refine(_step_by_scipy, a, b, q, special.logit(special.betaincinv(a, b, q)))

    # Beyond this region SciPy's cdf is not good enough.
    least = np.minimum(a, b)
    tame = (least < LARGE_SHAPE) & (q > 1e-200)
    if not least.ndim:  # for one value, SciPy's own inverse is the cheapest start
        return from_scipy(a, b, q) if tame else np.float64(np.nan)
    start = _start(a, b, z)
    normal = (least >= _NEARLY_NORMAL) & (z < 8)
    logit = np.full(start.shape, np.nan)
    logit = mend(logit, ~normal, partial(_refine, _step_by_quadrature), a, b, q, start)
    logit = mend(
        logit, normal | ~tame | (least < 1), partial(_refine, _step_by_scipy), a, b, q, start
    )
    return mend(logit, np.isfinite(logit) | ~tame, from_scipy, a, b, q)


def _repeats(a: Array, b: Array) -> tuple[Array, Array, Array] | None:
    """Return the distinct pairs and each element's place among them,
    if a small grid holds them all.

    It does when many groups add small counts to one prior. Unlike sorting, this costs next to
    nothing when it fails.
    """
    if a.shape != b.shape or a.size < 1000 or (np.ptp(a) + 2) * (np.ptp(b) + 2) > a.size:
        return None
    cells = (np.rint(a - a.min()) * np.rint(np.ptp(b) + 1) + np.rint(b - b.min())).astype(np.intp)
    grid_a, grid_b = np.zeros((2, cells.max() + 1))
    grid_a[cells], grid_b[cells] = a, b
    if (grid_a[cells] != a).any() or (grid_b[cells] != b).any():
        return None
    used = grid_a > 0
    return grid_a[used], grid_b[used], (np.cumsum(used) - 1)[cells]


def beta_logit_quantile(a: Array, b: Array, q: Array, upper: bool) -> Array:
    """Return the logit of the quantile with mass q below (or above) it;
    NaN where a search is needed.
    """
    if upper:
        return -beta_logit_quantile(b, a, q, False)
    z = -special.ndtri(q)
    if not (a.ndim or b.ndim or z.ndim):
        logit = _logit_quantile(a, b, q, z)
    elif not z.ndim and (repeats := _repeats(a, b)):
        logit = blockwise(_logit_quantile, *repeats[:2], q, z, block=8192)[repeats[2]]
    else:
        logit = blockwise(_logit_quantile, a, b, q, z, block=8192)
    return choose(abs(logit) < 600, logit, np.nan)
