"""Comparing two priors on the same data, and two posteriors with each other."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, common_shape, every
from closed_form.constraints import REAL
from closed_form.distributions.beta import Beta
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.normal import Normal
from closed_form.distributions.scalar import ScalarLaw
from closed_form.model import ConjugateModel
from closed_form.numerics.beta_race import beta_race
from closed_form.numerics.incomplete import beta_log_tails_at_odds

TOLERANCE = 1e-9
"""The absolute error that `probability_greater` keeps to where it integrates or sums."""
_MAX_TERMS = 5_000_000

type Hypothesis = ConjugateModel | Mapping[str, ArrayLike]


def log_bayes_factor(first: ConjugateModel, second: Hypothesis, /, **data: Any) -> Array:
    """log p(data | first) − log p(data | second).

    `second` is another prior, or a point null such as `{"p": 0.5}`. Under a point null any other
    parameter keeps the prior that `first` gives it conditionally (the Savage-Dickey ratio).
    """
    if not isinstance(second, Mapping):
        return first.log_evidence(**data) - second.log_evidence(**data)
    if len(second) != 1 or not second.keys() <= set(first.parameters):
        raise ValueError(f"a point null must fix one of {first.parameters}, but it is {second}")
    ((name, value),) = second.items()
    before = first[name].logpdf(value)
    if not every(np.isfinite(before)):
        raise ValueError(f"{name} must have a positive, finite prior density, but it is {value!r}")
    return before - first.update(**data)[name].logpdf(value)


def bayes_factor(first: ConjugateModel, second: Hypothesis, /, **data: Any) -> Array:
    """How many times likelier the data are under `first`. See `log_bayes_factor`.

    >>> from closed_form.families.beta_binomial import BetaBinomialModel
    >>> uniform = BetaBinomialModel(alpha=1, beta=1)
    >>> print(f"{bayes_factor(uniform, {'p': 0.5}, successes=9, trials=10):.3f}")
    9.309
    """
    with np.errstate(over="ignore"):
        return np.exp(log_bayes_factor(first, second, **data))


def probability_greater(
    a: ScalarLaw | ConjugateModel, b: ScalarLaw | ConjugateModel, margin: ArrayLike = 0.0
) -> Array:
    """P(A > B + margin) for independent A and B: laws, or models with one parameter.

    Two normals and, with no margin, two betas, gammas or inverse gammas keep their relative
    accuracy however small the answer. Other pairs are within `TOLERANCE`, or an error is raised.

    >>> print(f"{probability_greater(Beta(2, 1), Beta(1, 1)):.6f}")
    0.666667
    """
    first, second, shift = _scalar_law("a", a), _scalar_law("b", b), REAL.check("margin", margin)
    shape = common_shape({"a": first.batch_shape, "b": second.batch_shape, "margin": shift.shape})
    with np.errstate(all="ignore"):
        answer = _by_formula(first, second, shift)
        if answer is None:
            answer = (_by_sum if first.discrete or second.discrete else _by_integral)(
                first, second, shift, len(shape)
            )
    return np.clip(answer + np.zeros(shape), 0, 1)


def _scalar_law(name: str, given: ScalarLaw | ConjugateModel) -> ScalarLaw:
    single = isinstance(given, ConjugateModel) and len(given.parameters) == 1
    law = given[given.parameters[0]] if single else given  # type: ignore[union-attr]
    if not isinstance(law, ScalarLaw) or law.circular:
        raise ValueError(
            f"{name} must be the law of one number on a line, such as model['mu'], "
            f"but it is {given!r}"
        )
    return law


def _by_formula(a: ScalarLaw, b: ScalarLaw, margin: Array) -> Array | None:
    if isinstance(a, Normal) and isinstance(b, Normal):
        return special.ndtr((a.loc - b.loc - margin) / np.hypot(a.sd, b.sd))
    if not every(margin == 0):
        return None
    if isinstance(a, Beta) and isinstance(b, Beta):
        return np.exp(beta_race(a.alpha, a.beta, b.alpha, b.beta)[1])
    if isinstance(a, Gamma) and isinstance(b, Gamma):
        return np.exp(beta_log_tails_at_odds(a.shape, b.shape, a.rate, b.rate)[1])
    if isinstance(a, InverseGamma) and isinstance(b, InverseGamma):
        return np.exp(beta_log_tails_at_odds(a.shape, b.shape, a.scale, b.scale)[0])
    return None


def _by_sum(a: ScalarLaw, b: ScalarLaw, margin: Array, ndim: int) -> Array:
    """Sum over the values of whichever discrete law has fewer that matter."""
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
    """Average the wider law's tail over the narrower law, on the scale of its normal scores."""
    from scipy.integrate import cubature

    (a_low, a_high), (b_low, b_high) = a.interval(1 - 2e-5), b.interval(1 - 2e-5)
    piled = (a_low == a.support()[0]) & (a_low == b_low + margin)
    if np.any(piled | (a_high == a.support()[1]) & (a_high == b_high + margin)):
        raise ArithmeticError(f"{a!r} and {b!r} both pile up closer to an end than floats can rank")
    a_narrower = np.subtract(*a.interval(0.5)) > np.subtract(*b.interval(0.5))

    def integrand(points: Array) -> Array:
        z = points.reshape((-1,) + (1,) * ndim)
        q = special.ndtr(z)
        tail = np.where(a_narrower, b.cdf(a.ppf(q) - margin), a.sf(b.ppf(q) + margin))
        return tail * Normal(0, 1).pdf(z)

    result = cubature(integrand, [-7.0], [7.0], atol=TOLERANCE / 100, rtol=0, max_subdivisions=300)
    if not np.all(result.error < TOLERANCE):
        raise ArithmeticError(f"P(A > B) cannot be found to {TOLERANCE} for {a!r} and {b!r}")
    return result.estimate
