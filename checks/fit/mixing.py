"""ESS and R-hat of many series at once (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

The values are ArviZ's, and the tests hold them to it. ArviZ takes one series and one statistic at a
time and sorts the draws again for each, which on long chains costs more than all the tests.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft, special

from checks.arrays import Array

QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class Mixing:
    """One value a series."""

    quantiles: Array
    """At `QUANTILES`, on a new first axis."""
    ess_mean: Array
    ess_bulk: Array
    ess_tail: Array
    r_hat: Array


@np.errstate(all="ignore")
def mixing(series: Array) -> Mixing:
    """`series` is (series, chain, draw), with at least 8 draws."""
    halves = _halves(series)
    flat = halves.reshape(len(series), -1)
    order = flat.argsort(axis=1)
    ascending = np.take_along_axis(flat, order, axis=1)
    whole = ascending if flat.size == series.size else series.reshape(len(series), -1)
    quantiles = np.quantile(whole, QUANTILES, axis=1)
    z = _rank_scores(ascending, order).reshape(halves.shape)

    middle = flat.shape[1] // 2
    folded = abs(ascending - ascending[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
    merge = folded.argsort(axis=1, kind="stable")  # Two sorted runs, so this is one pass.
    z_folded = _rank_scores(*(np.take_along_axis(a, merge, axis=1) for a in (folded, order)))
    # A lone chain is compared in quarters.
    pieces = _halves if series.shape[1] == 1 else np.asarray
    return Mixing(
        quantiles=quantiles,
        # Rescaled, since the squares of very large or very small draws are not floats.
        ess_mean=_ess(halves / abs(ascending[:, [0, -1]]).max(axis=1)[:, None, None]),
        ess_bulk=_ess(z),
        ess_tail=np.minimum(*(_ess(halves <= q[:, None, None]) for q in quantiles[[0, -1]])),
        r_hat=np.fmax(_r_hat(pieces(z)), _r_hat(pieces(z_folded.reshape(z.shape)))),
    )


def _halves(series: Array) -> Array:
    count, _, draws = series.shape
    even = np.delete(series, draws // 2, axis=2) if draws % 2 else series
    return even.reshape(count, -1, draws // 2)


@lru_cache(maxsize=1)
def _blom(size: int) -> Array:
    """The normal scores of the ranks 1, 1.5, 2, ..., size."""
    lower = special.ndtri((np.arange(size) / 2 + 5 / 8) / (size + 1 / 4))
    return np.concatenate([lower, -lower[-2::-1]])


def _rank_scores(ascending: Array, order: Array) -> Array:
    """Normal scores of mean ranks, put back in the order of the draws."""
    size = ascending.shape[1]
    fresh = np.ones(ascending.shape, dtype=bool)
    np.not_equal(ascending[:, 1:], ascending[:, :-1], out=fresh[:, 1:])
    if fresh.all():
        scores = _blom(size)[::2]
    else:
        starts = np.flatnonzero(fresh)
        ties = np.diff(starts, append=fresh.size)
        scores = np.repeat(_blom(size)[2 * (starts % size) + ties - 1], ties).reshape(fresh.shape)
    z = np.empty(ascending.shape)
    np.put_along_axis(z, order, scores, axis=1)
    return z


def _r_hat(chains: Array) -> Array:
    draws = chains.shape[2]
    between = chains.mean(axis=2).var(axis=1, ddof=1)
    return np.asarray(np.sqrt(between / chains.var(axis=2, ddof=1).mean(axis=1) + 1 - 1 / draws))


def _ess(chains: Array) -> Array:
    """Geyer's initial monotone sequence, on autocorrelations pooled over chains."""
    count, pieces, draws = chains.shape
    means = chains.mean(axis=2, keepdims=True)
    centred, each = chains - means, np.arange(count)
    # The sequence nearly always ends early, and fewer lags need less padding.
    for lags in (min(draws, max(64, draws // 16)), draws):
        size = fft.next_fast_len(draws + lags, real=True)
        parts = fft.rfft(centred, size).view(float)
        squares = np.einsum("scf,scf->sf", parts, parts)
        power = squares[:, ::2] + squares[:, 1::2]
        covariance = fft.irfft(power, size)[:, :lags] / (pieces * draws)
        total = covariance[:, :1] + means.var(axis=1, ddof=1)
        rho = 1 - (covariance[:, :1] * draws / (draws - 1) - covariance) / total
        rho[:, 0] = 1
        last = (lags - 3) // 2
        pairs = rho[:, : 2 * last + 2].reshape(count, -1, 2).sum(axis=2)
        ended = ~(pairs > 0)
        if lags == draws or ended.any(axis=1).all():
            break
    ended[:, last] = True
    end = ended.argmax(axis=1)
    monotone = np.minimum.accumulate(pairs, axis=1)
    after = rho[each, 2 * end]
    time = 2 * monotone.sum(axis=1, where=np.arange(last + 1) < end[:, None]) - 1
    time += np.where((after > 0) | (pairs[each, end] >= 0), after, 0)
    time = np.maximum(time, 1 / np.log10(pieces * draws))
    return np.where(total[:, 0] > 0, pieces * draws / time, pieces * draws)
