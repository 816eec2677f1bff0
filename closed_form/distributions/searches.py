"""Quantiles, modes and shortest intervals of any scalar law, by search over the whole batch."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from closed_form.arrays import Array

if TYPE_CHECKING:
    from closed_form.distributions.scalar import ScalarLaw

TIE = 2e-13
"""A discrete tail this close to q, relatively, reaches it: so `ppf(cdf(k))` is k."""


def _halfway(low: Array, high: Array) -> Array:
    """The float with as many floats below it as above it, so 64 halvings always suffice."""
    ranks = [np.sign(x).astype(np.int64) * np.asarray(abs(x)).view(np.int64) for x in (low, high)]
    middle = (ranks[0] >> 1) + (ranks[1] >> 1) + (ranks[0] & ranks[1] & 1)
    return np.sign(middle) * np.asarray(abs(middle)).view(np.float64)


def quantile(law: "ScalarLaw", q: Array, upper: bool, guess: Array = None) -> Array:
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


def _column(law: "ScalarLaw", values: Array) -> Array:
    return np.reshape(values, (-1,) + (1,) * len(law.batch_shape))


def _pick(values: Array, index: Array) -> Array:
    return np.take_along_axis(values, np.clip(index, 0, len(values) - 1)[None], axis=0)[0]


def _argmin(values: Array) -> Array:
    return np.asarray(np.argmin(np.where(np.isnan(values), np.inf, values), axis=0))


def mode(law: "ScalarLaw") -> Array:
    """The highest point of a grid of quantiles, refined by zooming in on it."""
    grid = law.ppf(_column(law, np.r_[0, 1e-9, 1e-4, np.linspace(0.005, 0.995, 100), 1 - 1e-9, 1]))
    grid = np.where(np.isfinite(grid), grid, grid[len(grid) // 2])
    grid = np.sort(grid, axis=0)
    for _ in range(14):
        best = _pick(grid, _argmin(-law.logpdf(grid)))
        low = np.where(grid < best, grid, grid[0]).max(axis=0)
        high = np.where(grid > best, grid, grid[-1]).min(axis=0)
        grid = np.concatenate([np.linspace(low, best, 9), np.linspace(best, high, 9)])
        grid = np.round(grid) if law.discrete else grid
    return best


def shortest_interval(law: "ScalarLaw", outside: float) -> tuple[Array, Array]:
    """The shortest interval that leaves out at most `outside`.

    A grid over the split of that mass between the tails finds the best basin, which may be an
    end of the support. Within it, the two ends have equal density.
    """
    if law.discrete:
        return _shortest_run(law, outside)

    def ends(split: Array) -> tuple[Array, Array]:
        return law.ppf(outside * special.expit(split)), law.isf(outside * special.expit(-split))

    def imbalance(split: Array) -> Array:
        low, high = ends(split)
        return law.logpdf(low) - law.logpdf(high)

    inner = np.linspace(-3, 3, 7 if law.batch_shape else 31)
    splits = _column(law, np.r_[-np.inf, -700, -40, -8, inner, 8, 40, 700, np.inf])
    lows, highs = ends(splits)
    gaps = law.logpdf(lows) - law.logpdf(highs)
    splits = np.broadcast_to(splits, lows.shape)
    # The width falls while the lower end is the less dense, so a minimum is an upward crossing.
    crossing = (gaps[1:-2] < 0) & (gaps[2:-1] >= 0)
    widths = highs - lows
    cell = 1 + _argmin(np.where(crossing, np.minimum(widths[1:-2], widths[2:-1]), np.inf))
    a, b, at_a, at_b = (_pick(v, cell + k) for v in (splits, gaps) for k in (0, 1))
    found = crossing.any(axis=0)
    for _ in range(60):  # the Illinois method
        active = found & (abs(at_b) > 1e-12) & (abs(b - a) > 1e-11)
        if not active.any():
            break
        new = b - at_b * (b - a) / (at_b - at_a)
        new = np.where(active, np.where((new - a) * (new - b) < 0, new, (a + b) / 2), b)
        at_new = imbalance(new)
        crossed = at_new * at_b < 0
        a, at_a, b, at_b = np.where(crossed, b, a), np.where(crossed, at_b, at_a / 2), new, at_new
    low, high = (np.where(found, end, np.nan) for end in ends(b))
    lows, highs = np.stack([lows[0], lows[-1], low]), np.stack([highs[0], highs[-1], high])
    best = _argmin(highs - lows)
    return _pick(lows, best)[()], _pick(highs, best)[()]


def _shortest_run(law: "ScalarLaw", outside: float) -> tuple[Array, Array]:
    """The fewest consecutive integers that hold the mass and, of those, the most probable."""
    first, last = law.support()[0], law.ppf(outside)
    first = np.where(np.isfinite(first), first, law.ppf(1e-12))
    points = 17 if law.batch_shape else 257
    while True:
        count = int(min(points, np.max(last - first) + 1))
        lows = np.round(np.linspace(first, last, count))
        spare = outside - law.cdf(lows - 1)
        highs = law.isf(spare)
        excess = spare - law.sf(highs)
        if np.all(last - first < np.maximum(points, last * 1e-14)):
            best = _argmin(highs - lows - excess)
            return _pick(lows, best)[()], _pick(highs, best)[()]
        # Counting only the needed part of the last integer makes the width smooth enough to zoom.
        best = _argmin(highs - lows - np.nan_to_num(excess / law.pmf(highs)).clip(0, 1))
        first, last = _pick(lows, best - 3), _pick(lows, best + 3)
