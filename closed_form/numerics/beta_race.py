"""P(X < Y) for independent beta variables, to full relative accuracy however small it is.

This one integral gives the tails of the beta-binomial and beta negative binomial distributions in a
time that does not depend on the number of trials, since the k-th smallest of n uniforms is beta.
"""

import numpy as np
from scipy import special

from closed_form.arrays import Array, blockwise, mend
from closed_form.numerics.incomplete import beta_log_kernel, beta_log_tails_at_logit, logit_bend
from closed_form.numerics.stirling import log_ratio, log_tails_from, product_gap


def _log_below(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Return log ∫ (density of Y) × (cdf of X) on the logit scale,
    where the integrand is log-concave.
    """
    # P(X < Y) is also P(1 − Y < 1 − X). The narrower of the two serves as the density.
    swap = special.zeta(2, a) + special.zeta(2, b) < special.zeta(2, c) + special.zeta(2, d)
    a, b, c, d = (v[:, None] for v in np.where(swap, [d, c, b, a], [a, b, c, d]))
    # The peak is near the mode of Y or, if X lies above it, of the two densities' product.
    apart = a / b > c / d
    top, bottom = c + apart * a, d + apart * b
    total = top + bottom
    p, q = top / total, bottom / total
    scale = np.minimum(1 / np.sqrt(total * p * q), 1.0)
    # The trapezoid rule, in steps that widen into the tails, which fall like exp(−shape × t).
    slowest = min(c.min(), d.min(), 4.0)
    step = 0.25 if slowest == 4 else 0.16 if slowest > 0.4 else 1 / 32
    count = int(3 * np.arcsinh(4 + 16 / slowest) / step) + 1
    nodes = np.arange(-count, count + 1) * step / 3
    t = scale * 3 * np.sinh(nodes)
    gap = product_gap(c, bottom, d, top) / total
    density = beta_log_kernel(c, d, p, q, gap) + gap * t - (c + d) * logit_bend(p, q, t)
    # Near the peak, rounding the logit would lose more digits than large shapes can spare.
    logit, moved = log_ratio(top, bottom) + t, p * q * np.expm1(t) / (q + p * np.exp(t))
    near = product_gap(a, bottom, b, top) / total - (a + b) * moved
    far = a * special.expit(-logit) - b * special.expit(logit)
    below, _ = beta_log_tails_at_logit(a, b, logit, np.where(abs(t) < 0.1, near, far))
    terms = density + below + np.log(step * scale * np.cosh(nodes))
    peak = terms.max(axis=1, keepdims=True)
    return peak[:, 0] + np.log(np.exp(terms - peak).sum(axis=1))


@np.errstate(all="ignore")
def beta_race(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array]:
    """Return log P(X < Y) and log P(X > Y) for X ~ Beta(a, b) and Y ~ Beta(c, d)."""

    def log_below(*shapes: Array) -> Array:
        return blockwise(_log_below, *shapes, block=128)

    upper = a / b < c / d
    shapes = [np.where(upper, *pair) for pair in ((c, a), (d, b), (a, c), (b, d))]
    tail = log_below(*shapes)
    lopsided = tail > -0.1  # the guess at which tail is the smaller was wrong
    tail = mend(tail, ~lopsided, log_below, *shapes[2:], *shapes[:2])
    return log_tails_from(tail, upper ^ lopsided)
