"""Quantiles and modes of any scalar distribution, by search over the whole batch."""

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.univariate import Univariate

TIE = 2e-13
"""A discrete tail this close to q, relatively, reaches it: so `ppf(cdf(k))` is k."""
_CANDIDATES, _REFINED = 200, 8
"""The components that the search for a mode looks at, and the peaks that it zooms in on."""


def _halfway(low: Array, high: Array) -> Array:
    """Return the float with as many floats below it as above it, so 64 halvings always suffice."""
    ranks = [np.sign(x).astype(np.int64) * np.asarray(abs(x)).view(np.int64) for x in (low, high)]
    middle = (ranks[0] >> 1) + (ranks[1] >> 1) + (ranks[0] & ranks[1] & 1)
    return np.sign(middle) * np.asarray(abs(middle)).view(np.float64)


def quantile(law: Univariate, q: Array, upper: bool, guess: Array = None) -> Array:
    """Solve tail(x) = q by Newton's method on the log tail, kept in a bracket by bisection."""
    target, low, high = np.broadcast_arrays(np.log(q), *law.support())
    if guess is None or np.isnan(guess).any():
        normal = law.mean() + (-1 if upper else 1) * special.ndtri(q) * law.std()
        guess = normal if guess is None else np.where(np.isnan(guess), normal, guess)
    sign, positive = -1.0 if upper else 1.0, low == 0
    if law.discrete:
        low, target = low - 1, target - sign * TIE
    x, end = np.full(target.shape, np.nan), np.nan if law.discrete else low
    last_miss: Array
    step, last_miss, done = guess, np.inf, np.zeros(target.shape, bool)
    for _ in range(200):
        middle = _halfway(low, high)
        if law.discrete:
            middle = np.maximum(np.floor(middle), low + 1)
            step = np.clip(np.ceil(step), low + 1, high - 1)
        closed = ~done & ((middle <= low) | (middle >= high))
        x, done = np.where(closed, np.where(low == end, low, high), x), done | closed
        if done.all():
            break
        x = np.where(done, x, np.where((step > low) & (step < high), step, middle))
        tail = law.log_tails(x)[upper]
        miss = sign * (tail - target)
        low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
        move = -miss * np.exp(tail - law.logpdf(x))
        # A long step of a positive variable is taken in log x, where a power law is a line.
        scaled = np.clip(x * np.exp(move / x), 5e-324, np.finfo(float).max)
        step = np.where(positive & (x > 0) & (abs(move) > x / 2), scaled, x + move)
        if not law.discrete:
            done = done | (abs(miss) < 1e-14 * (1 - target)) | ((step == x) & (abs(miss) < 1e-6))
        # Newton's method keeps its turn only while it is gaining quickly.
        gaining = abs(miss) < last_miss / 2
        step, last_miss = np.where(gaining, step, np.nan), np.where(gaining, abs(miss), np.inf)
    return x[()] + 0.0  # never -0.0


def column(law: Univariate, values: Array) -> Array:
    """Return `values` along a new first axis, ahead of the batch."""
    return np.reshape(values, (-1,) + (1,) * len(law.batch_shape))


def pick(values: Array, index: Array) -> Array:
    """Return each batch member's own entry of the first axis."""
    return np.take_along_axis(values, np.clip(index, 0, len(values) - 1)[None], axis=0)[0]


def argmin(values: Array) -> Array:
    """Return the place of the smallest value along the first axis, ignoring NaN."""
    return np.asarray(np.argmin(np.where(np.isnan(values), np.inf, values), axis=0))


def mode(law: Univariate) -> Array:
    """Return the highest point of the density: the tallest peaks on a grid,
    each refined by zooming in.

    The grid holds quantiles and the distribution's own `_peaks`, which quantiles can step over.
    """
    grid = law.ppf(column(law, np.r_[0, 1e-9, 1e-4, np.linspace(0.005, 0.995, 100), 1 - 1e-9, 1]))
    peaks = law._peaks(_CANDIDATES)
    grid = np.concatenate([grid, peaks.reshape(3 * peaks.shape[1], *law.batch_shape)])
    grid = np.sort(np.where(np.isfinite(grid), grid, grid[50]), axis=0)
    heights = law.logpdf(grid)
    rising = np.concatenate([np.ones_like(grid[:1], bool), heights[1:] > heights[:-1]])
    falling = np.concatenate([heights[:-1] >= heights[1:], np.ones_like(grid[:1], bool)])
    tallest = np.argsort(np.where(rising & falling, -heights, np.inf), axis=0, kind="stable")
    best = np.take_along_axis(grid, tallest[: min(_REFINED, 1 + peaks.shape[1])], axis=0)
    grid = grid[:, None]
    for _ in range(14):
        low = np.where(grid < best, grid, grid[0]).max(axis=0)
        high = np.where(grid > best, grid, grid[-1]).min(axis=0)
        grid = np.concatenate([np.linspace(low, best, 9), np.linspace(best, high, 9)])
        grid = np.round(grid) if law.discrete else grid
        best = pick(grid, argmin(-law.logpdf(grid)))
    return pick(best, argmin(-law.logpdf(best)))
