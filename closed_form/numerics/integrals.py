"""The integrals behind evidences and predictive masses, in the form that keeps their digits."""

import numpy as np

from closed_form.arrays import Array, choose
from closed_form.core.observations import Observations
from closed_form.numerics.stirling import (
    deviance,
    factorial_rest,
    gamma_rest,
    log_shares,
    product_gap,
    rising_rest,
)


def _beta_rest(a: Array, b: Array, s: Array, f: Array, gap: Array) -> Array:
    share = (a + b) / (a + b + s + f)
    rests = rising_rest(a, s) + rising_rest(b, f) - rising_rest(a + b, s + f)
    return rests - deviance(a, (a + s) * share, gap) - deviance(b, (b + f) * share, -gap)


@np.errstate(all="ignore")
def log_beta_ratio(a: Array, b: Array, s: Array, f: Array) -> Array:
    """Return log [B(a + s, b + f) / B(a, b)]."""
    log_p, log_q = log_shares(a + s, b + f)
    gap = product_gap(a, f, b, s) / (a + b + s + f)
    return _beta_rest(a, b, s, f, gap) + s * log_p + f * log_q


@np.errstate(all="ignore")
def log_beta_binomial(a: Array, b: Array, s: Array, f: Array) -> Array:
    """Return log [C(s + f, s) B(a + s, b + f) / B(a, b)]."""
    total = a + b + s + f
    gap, share = product_gap(a, f, b, s) / total, (s + f) / total
    ways = factorial_rest(s + f) - factorial_rest(s) - factorial_rest(f)
    misfit = deviance(s, (a + s) * share, -gap) + deviance(f, (b + f) * share, gap)
    return ways + _beta_rest(a, b, s, f, gap) - misfit


@np.errstate(all="ignore")
def log_gamma_ratio(a: Array, b: Array, n: Array, t: Array) -> Array:
    """Return log [Γ(a + n) bᵃ / (Γ(a) (b + t)ᵃ⁺ⁿ)]: the mean of λⁿ exp(−λt) under Gamma(a, b)."""
    rate = (a + n) / (b + t)
    misfit = deviance(a, b * rate, product_gap(a, t, b, n) / (b + t))
    return rising_rest(a, n) - misfit + n * np.log(rate) - t * rate


def _gamma_pooled(a: Array, b: Array, n: Array, t: Array) -> Array:
    """Return `log_gamma_ratio` + n log(t / n) + n."""
    rate, gap = (a + n) / (b + t), product_gap(a, t, b, n) / (b + t)
    return rising_rest(a, n) - deviance(a, b * rate, gap) - deviance(n, t * rate, -gap)


@np.errstate(all="ignore")
def log_gamma_poisson(a: Array, b: Array, n: Array, t: Array) -> Array:
    """Return `log_gamma_ratio` + log(tⁿ / n!): the negative binomial mass."""
    return _gamma_pooled(a, b, n, t) - factorial_rest(n)


@np.errstate(all="ignore")
def log_dirichlet_multinomial(alpha: Array, counts: Array, ordered: bool = False) -> Array:
    """Return log [B(α + y) / B(α)], times the multinomial coefficient unless `ordered`.

    It is the product over categories of "this one, or a later one".
    """
    term = log_beta_ratio if ordered else log_beta_binomial
    return term(alpha[..., :-1], later(alpha), counts[..., :-1], later(counts)).sum(axis=-1)


def later(values: Array) -> Array:
    """Return, for each element of the last axis but the final one, the sum of those after it."""
    return np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]


@np.errstate(all="ignore")
def log_allocation(data: Observations, counts: Array, weights: Array) -> Array:
    """Return log [Y! ∏ (wᵢ / W)^yᵢ / yᵢ!]: the chance that a total Y falls on the
    observations as it did.

    It is the part of an evidence that the sufficient statistic Y = Σy leaves out.
    """
    total, weight = data.sum(counts), data.sum(weights)

    def term(y: Array, w: Array, rate: Array) -> Array:
        return factorial_rest(y) + deviance(y, w * rate)

    rate = choose(weight > 0, total / weight, 0.0)
    return factorial_rest(total) - data.sum_of(term, counts, weights, data.each(rate))


def log_binomial_evidence(a: Array, b: Array, data: Observations, y: Array, n: Array) -> Array:
    """Return log [∏ C(nᵢ, yᵢ) × B(a + Σy, b + Σ(n − y)) / B(a, b)]."""
    total, trials = data.sum(y), data.sum(n)

    def log_binomial(y: Array, n: Array, total: Array, trials: Array) -> Array:
        """Return the log binomial mass at the pooled proportion,
        where the deviances are smallest.
        """
        share = n / np.maximum(trials, 1)
        ways = factorial_rest(n) - factorial_rest(y) - factorial_rest(n - y)
        return ways - deviance(y, total * share) - deviance(n - y, (trials - total) * share)

    with np.errstate(all="ignore"):
        apart = data.sum_of(log_binomial, y, n, data.each(total), data.each(trials))
        split = apart - log_binomial(total, trials, total, trials)
    return log_beta_binomial(a, b, total, trials - total) + split


@np.errstate(all="ignore")
def log_gamma_gamma(a: Array, b: Array, data: Observations, k: Array, y: Array) -> Array:
    """Return log [∏ (yᵢ^kᵢ / Γ(kᵢ)) × bᵃ Γ(a + Σk) / (Γ(a) (b + Σy)^(a + Σk))]."""
    shape, total = data.sum(k), data.sum(y)

    def term(k: Array, y: Array, rate: Array) -> Array:
        return gamma_rest(k) + deviance(k, y * rate)

    split = data.sum_of(term, k, y, data.each(shape / total))
    return _gamma_pooled(a, b, shape, total) - split


def log_arrangements(data: Observations, categories: list[Array], trials: Array) -> Array:
    """Return log of the product of each observation's multinomial
    coefficient over the pooled one.
    """
    return sum(log_allocation(data, counts, trials) for counts in categories) - log_allocation(
        data, trials, trials
    )
