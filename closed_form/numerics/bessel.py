"""The integral of x^(p − 1) exp(−(ax + b / x) / 2), which is 2 (b / a)^(p / 2) Kₚ(√(ab)).

Kₚ overflows once a few hundred observations have lowered p. So the integral over u = log x is
split into the height of its peak, which is elementary, and an area under a curve of height 1.
Callers switch floating-point warnings off.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special

from closed_form.arrays import Array, choose, mend
from closed_form.numerics.incomplete import exp_excess
from closed_form.numerics.stirling import LOG_2PI

_LARGE = 50.0


def _debye_polynomials(count: int) -> list[Polynomial]:
    """Return the polynomials Uₖ(t) / tᵏ of the uniform expansion of Kₚ
    (DLMF 10.41.4 and 10.41.9).
    """
    t, terms = Polynomial([0, 1]), [Polynomial([1])]
    for _ in range(count):
        last = terms[-1]
        terms.append(t**2 * (1 - t**2) * last.deriv() / 2 + ((1 - 5 * t**2) * last).integ() / 8)
    return [Polynomial(term.coef[k::2]) for k, term in enumerate(terms)]


_DEBYE = _debye_polynomials(9)


def _area_by_series(order: Array, r: Array) -> Array:
    total: Array = 0.0
    for term in reversed(_DEBYE):
        total = term((order / r) ** 2) - total / r
    return np.log(total) + (LOG_2PI - np.log(r)) / 2


def _area_by_bessel(order: Array, w: Array, r: Array) -> Array:
    scaled = np.log(2 * special.kve(order, w)) - w
    small = special.gammaln(order) + order * np.log(2 / w) - w * w / (4 * np.maximum(order - 1, 1))
    return choose(np.isfinite(scaled), scaled, small) + r - order * (np.log(order + r) - np.log(w))


class Peak(NamedTuple):
    """The integrand over log x: where it peaks, its two curvatures there, and its log area."""

    x: Array
    right: Array
    left: Array
    log_area: Array


def peak(p: Array, a: Array, b: Array) -> Peak:
    """Return the peak for these parameters."""
    order, w = abs(p), np.sqrt(a) * np.sqrt(b)
    r = np.hypot(p, w)
    large, small = (r + order) / 2, w * (w / (r + order)) / 2
    area = mend(_area_by_series(order, r), r >= _LARGE, _area_by_bessel, order, w, r)
    x = choose(p > 0, 2 * large / a, b / (2 * large))
    return Peak(x, choose(p > 0, large, small), choose(p > 0, small, large), area)


def log_height(d: Array, right: Array, left: Array, log_area: Array) -> Array:
    """Return the normalised log integrand at a distance d from the peak, in log x."""
    return -right * exp_excess(d) - left * exp_excess(-d) - log_area


def tilt(p: Array, a: Array, b: Array, dp: Array, da: Array, db: Array) -> tuple[Array, Array]:
    """Return a point x and a number c such that g = x^dp exp(−(da x + db / x)
    / 2) has mean g(x) eᶜ.

    That mean is a ratio of two of the integrals. In this form its large parts never meet.
    """
    before, after = peak(p, a, b), peak(p + dp, a + da, b + db)
    return after.x, log_height(np.log(after.x / before.x), *before[1:]) + after.log_area
