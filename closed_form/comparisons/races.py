"""P(A > B + margin): for independent distributions, and for two parts of one joint distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from closed_form.arrays import Array, every
from closed_form.distributions.beta import Beta
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.mixture import VectorMixture
from closed_form.distributions.normal import Normal
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.transformed import RootInverseGamma
from closed_form.families.poisson_change_point import PoissonChangePointModel
from closed_form.numerics.beta_race import beta_race
from closed_form.numerics.incomplete import beta_log_tails_at_odds

TOLERANCE = 1e-9
"""The absolute error of an answer that is integrated or summed."""
_MAX_TERMS = 5_000_000


@np.errstate(all="ignore")
def independently(a: ScalarLaw, b: ScalarLaw, margin: Array) -> Array:
    """Return the probability that A exceeds B, where the two are independent."""
    if (answer := _by_formula(a, b, margin)) is not None:
        return answer
    ndim = len(np.broadcast_shapes(a.batch_shape, b.batch_shape, np.shape(margin)))
    return (_by_sum if a.discrete or b.discrete else _by_integral)(a, b, margin, ndim)


@np.errstate(all="ignore")
def jointly(whole: Any, first: Any, second: Any, margin: float) -> float:
    """Return the probability that one element of a distribution,
    or parameter of a model, exceeds another.

    Raises NotImplementedError where there is no exact answer.
    """
    match whole:
        case Dirichlet():
            return _proportions(whole.alpha, first, second, margin)
        case VectorMixture():
            parts = (whole.components[k] for k in range(len(whole.weights)))
            return float(whole.weights @ [jointly(part, first, second, margin) for part in parts])
        case PoissonChangePointModel() if {first, second} == {"early", "late"}:
            switches = {"switch": np.arange(whole.first, whole.last + 1)}
            a, b = (whole.joint.given(name, switches).marginals() for name in (first, second))
            return float(whole["switch"].p @ independently(a, b, np.float64(margin)))
        case _ if hasattr(whole, "difference"):
            return float(whole.difference(first, second).sf(margin))
    raise NotImplementedError


def _proportions(alpha: Array, first: int, second: int, margin: float) -> float:
    """Compare two Dirichlet proportions.

    Their total is beta, and so, independently, is the first one's share of it.
    """
    if margin < 0:
        return 1 - _proportions(alpha, second, first, -margin)
    share, rest = Beta(alpha[first], alpha[second]), np.delete(alpha, [first, second]).sum()
    if margin == 0 or rest == 0:
        return float(share.sf((1 + margin) / 2))
    total = Beta(alpha[first] + alpha[second], rest)
    return float(
        _average(lambda q: share.sf((1 + margin / total.ppf(q)) / 2), 0, "two proportions")
    )


def _by_formula(a: ScalarLaw, b: ScalarLaw, margin: Array) -> Array | None:
    if isinstance(a, Normal) and isinstance(b, Normal):
        return special.ndtr((a.loc - b.loc - margin) / np.hypot(a.sd, b.sd))
    if not every(margin == 0):
        return None
    if isinstance(a, Beta) and isinstance(b, Beta):
        return np.exp(beta_race(a.alpha, a.beta, b.alpha, b.beta)[1])
    if isinstance(a, Gamma) and isinstance(b, Gamma):
        return np.exp(beta_log_tails_at_odds(a.shape, b.shape, a.rate, b.rate)[1])
    if isinstance(a, RootInverseGamma) and isinstance(b, RootInverseGamma):
        a, b = a.inner, b.inner
    if isinstance(a, InverseGamma) and isinstance(b, InverseGamma):
        return np.exp(beta_log_tails_at_odds(a.shape, b.shape, a.scale, b.scale)[0])
    return None


def _by_sum(a: ScalarLaw, b: ScalarLaw, margin: Array, ndim: int) -> Array:
    """Sum over the values of whichever discrete distribution has fewer that matter."""
    ranges = {law: law.interval(1 - TOLERANCE / 10) for law in (a, b) if law.discrete}
    law = min(ranges, key=lambda law: np.max(ranges[law][1] - ranges[law][0]))
    low, high = ranges[law]
    terms = np.max(high - low) + 1
    if terms * np.broadcast(a.support()[0], b.support()[0], margin).size > _MAX_TERMS:
        raise ValueError(f"the sum over {law!r} must have at most {_MAX_TERMS} terms")
    k = low + np.arange(terms).reshape((-1,) + (1,) * ndim)
    if law is b:
        return (b.pmf(k) * a.sf(k + margin)).sum(axis=0)
    return (a.pmf(k) * b.cdf(np.ceil(k - margin) - 1 if b.discrete else k - margin)).sum(axis=0)


def _by_integral(a: ScalarLaw, b: ScalarLaw, margin: Array, ndim: int) -> Array:
    """Average the wider distribution's tail over the narrower distribution,
    on the scale of its normal scores.
    """
    (a_low, a_high), (b_low, b_high) = a.interval(1 - 2e-5), b.interval(1 - 2e-5)
    piled = (a_low == a.support()[0]) & (a_low == b_low + margin)
    if np.any(piled | (a_high == a.support()[1]) & (a_high == b_high + margin)):
        raise ArithmeticError(f"{a!r} and {b!r} both pile up closer to an end than floats can rank")
    a_narrower = np.subtract(*a.interval(0.5)) > np.subtract(*b.interval(0.5))

    def tail(q: Array) -> Array:
        return np.where(a_narrower, b.cdf(a.ppf(q) - margin), a.sf(b.ppf(q) + margin))

    return _average(tail, ndim, f"{a!r} and {b!r}")


def _average(function: Callable[[Array], Array], ndim: int, pair: str) -> Array:
    """Return the mean of a function of a uniform number, whose values have `ndim` axes."""
    from scipy.integrate import cubature

    def integrand(points: Array) -> Array:
        z = points.reshape((-1,) + (1,) * ndim)
        return function(special.ndtr(z)) * Normal(0, 1).pdf(z)

    result = cubature(integrand, [-7.0], [7.0], atol=TOLERANCE / 100, rtol=0, max_subdivisions=300)
    if not np.all(result.error < TOLERANCE):
        raise ArithmeticError(f"P(A > B) cannot be found to {TOLERANCE} for {pair}")
    return result.estimate
