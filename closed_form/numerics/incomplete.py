"""Both log tails of the gamma and beta distributions, at any shapes and any depth.

SciPy's incomplete functions are used where they are right. At large shapes (`gammainc` is 35% off
at 1e8) and where they underflow, the tail is the density times a well-scaled integral. On the log
or logit scale both densities are log-concave, so one fixed double-exponential rule serves.
"""

import numpy as np
from scipy import special

from closed_form.arrays import Array, blockwise, choose, every, mend
from closed_form.numerics.stirling import (
    deviance,
    gamma_rest,
    log_rising,
    log_tails_from,
    product_gap,
)

LARGE_SHAPE = 2e4
_SMALLEST = 1e-250

# Nodes exp(t − exp(−t)), the rule of Takahasi and Mori for integrands that decay exponentially.
_T = np.arange(-3.5, 4.1, 0.125)
_NODES = np.exp(_T - np.exp(-_T))
_WEIGHTS = 0.125 * _NODES * (1 + np.exp(-_T))


def exp_excess(t: Array) -> Array:
    """Return exp(t) − 1 − t."""
    series = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t / 40320)))
    return choose(abs(t) < 0.03, t * t * (0.5 + t * (1 / 6 + t * series)), np.expm1(t) - t)


def logit_bend(p: Array, q: Array, t: Array) -> Array:
    """Return log(q + p eᵗ) − pt for p + q = 1: the log-logit density's
    departure from its tangent.
    """
    bend = np.log1p(q * exp_excess(-p * t) + p * exp_excess(q * t))
    if every(bend < np.inf):
        return bend
    return choose(bend < np.inf, bend, np.logaddexp(np.log(q) - p * t, np.log(p) + q * t))


def gamma_log_kernel(a: Array, x: Array, gap: Array = None) -> Array:
    """Return log [xᵃ exp(−x) / Γ(a)]. `gap` is a − x."""
    return -deviance(a, x, gap) - gamma_rest(a)


def beta_gap(a: Array, b: Array, x: Array, y: Array) -> Array:
    """Return ay − bx, taking the smaller of x and y = 1 − x as exact."""
    x_lost, y_lost = choose(x > y, (1 - x) - y, 0.0), choose(x > y, 0.0, (1 - y) - x)
    return product_gap(a, y, b, x) + (a * y_lost - b * x_lost)


def beta_log_kernel(a: Array, b: Array, x: Array, y: Array, gap: Array) -> Array:
    """Return log [xᵃ yᵇ / B(a, b)] for y = 1 − x. `gap` is ay − bx."""
    rests = gamma_rest(a + b) - gamma_rest(a) - gamma_rest(b)
    lift = choose((a + b) * x < 1e-290, 2.0**200, 1.0)  # out of the subnormal numbers
    return (
        rests
        - a * np.log(lift)
        - deviance(a, (a + b) * (x * lift), gap)
        - deviance(b, (a + b) * y, -gap)
    )


def _gamma_far_tail(a: Array, x: Array, gap: Array) -> Array:
    scale = 1 / (abs(gap) + np.sqrt(x))
    t = (choose(gap > 0, -scale, scale))[:, None] * _NODES
    area = np.exp(gap[:, None] * t - x[:, None] * exp_excess(t)) @ _WEIGHTS
    return choose(x < np.inf, gamma_log_kernel(a, x, gap) + np.log(area * scale), -np.inf)


def _beta_far_tail(a: Array, b: Array, x: Array, y: Array, gap: Array) -> Array:
    scale = 1 / (abs(gap) + np.sqrt((a + b) * x * y))
    t = (choose(gap > 0, -scale, scale))[:, None] * _NODES
    bend = (a + b)[:, None] * logit_bend(x[:, None], y[:, None], t)
    area = np.exp(gap[:, None] * t - bend) @ _WEIGHTS
    return beta_log_kernel(a, b, x, y, gap) + np.log(area * scale)


def gamma_log_tails(a: Array, x: Array, gap: Array = None) -> tuple[Array, Array]:
    """Return log P(a, x) and log Q(a, x). Pass `gap` = a − x if it is known more exactly."""
    gap = a - x if gap is None else gap
    upper, moderate = gap <= 0, a < LARGE_SHAPE
    tail = mend(np.zeros(np.shape(gap)), upper | ~moderate, special.gammainc, a, x)
    # A small shape puts nearly all the mass below the mean.
    upper = upper | (tail > 0.9)
    tail = mend(tail, ~(upper & moderate), special.gammaincc, a, x)
    log_tail = mend(
        np.log(tail),
        tail > _SMALLEST,
        lambda *args: blockwise(_gamma_far_tail, *args, block=256),
        *(a, x, gap),
    )
    return log_tails_from(log_tail, upper)


def _beta_lower(a: Array, b: Array, x: Array, y: Array) -> Array:
    """Return I_x(a, b), from y where rounding x would cost digits;
    `betaincc` is several times slower.
    """
    exact = (x <= 0.5) | ((y > 1e-3) & (a < 1e3))
    value = mend(np.zeros(np.shape(exact)), ~exact, special.betainc, a, b, x)
    return mend(value, exact, special.betaincc, b, a, y)


def beta_log_tails(
    a: Array, b: Array, x: Array, y: Array, gap: Array = None
) -> tuple[Array, Array]:
    """Return log I_x(a, b) and log I_y(b, a) for y = 1 − x.

    `gap` is ay − bx, if known more exactly.
    """
    rough = a * y - b * x if gap is None else gap
    upper, moderate = rough <= 0, np.minimum(a, b) < LARGE_SHAPE
    near = choose(upper, b, a), choose(upper, a, b), choose(upper, y, x), choose(upper, x, y)
    tail = mend(np.zeros(np.shape(rough)), ~moderate, _beta_lower, *near)
    # A small shape puts nearly all the mass on one side of the mean.
    lopsided = tail > 0.9
    tail = mend(tail, ~lopsided, _beta_lower, near[1], near[0], near[3], near[2])
    trusted = tail > _SMALLEST
    if every(trusted):
        return log_tails_from(np.log(tail), upper ^ lopsided)
    gap = beta_gap(a, b, x, y) if gap is None else gap
    log_tail = mend(
        np.log(tail),
        trusted,
        lambda *args: blockwise(_beta_far_tail, *args, block=256),
        *(a, b, x, y, gap),
    )
    return log_tails_from(log_tail, np.where(trusted, upper ^ lopsided, gap <= 0))


def beta_log_tails_at_odds(a: Array, b: Array, top: Array, bottom: Array) -> tuple[Array, Array]:
    """Return `beta_log_tails` at x = top / (top + bottom), without rounding that ratio."""
    total = top + bottom
    gap = product_gap(a, bottom, b, top) / total
    tails = beta_log_tails(a, b, top / total, bottom / total, gap)
    return beyond_floats(a, b, np.log(top) - np.log(bottom), tails)


def beta_log_tails_at_logit(
    a: Array, b: Array, logit: Array, gap: Array = None
) -> tuple[Array, Array]:
    """Return `beta_log_tails` at x = expit(logit), even where x or 1 − x underflows."""
    tails = beta_log_tails(a, b, special.expit(logit), special.expit(-logit), gap)
    return beyond_floats(a, b, logit, tails)


def beyond_floats(
    a: Array, b: Array, logit: Array, tails: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Use the first term of the series of I_x(a, b), xᵃ / (a B(a, b)), where x underflows."""
    fine = ~(abs(logit) > 690)
    if every(fine):
        return tails
    near, far = choose(logit > 0, b, a), choose(logit > 0, a, b)
    first = log_rising(far, near) - special.gammaln(near + 1) - near * abs(logit)
    below, above = log_tails_from(first, logit > 0)
    return choose(fine, tails[0], below), choose(fine, tails[1], above)
