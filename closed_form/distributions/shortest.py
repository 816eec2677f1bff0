"""Highest-density intervals: the shortest that leave out a given mass.

An interval is named by its split, the logit of the share of that mass which lies below it.
"""

import numpy as np
from scipy import special

from closed_form.arrays import Array, floats
from closed_form.distributions.searches import argmin, column, pick
from closed_form.distributions.univariate import Univariate

_PEAKS = 4
"""The components of a mixture about which the search takes a closer look."""


def _ends(law: Univariate, outside: float, split: Array) -> tuple[Array, Array, Array]:
    """Return the interval at `split`, and by how much the log density is
    higher at its lower end.
    """
    low, high = law.ppf(outside * special.expit(split)), law.isf(outside * special.expit(-split))
    return low, high, law.logpdf(low) - law.logpdf(high)


def shortest_interval(law: Univariate, outside: float) -> tuple[Array, Array]:
    """Return the shortest interval that leaves out at most `outside`."""
    if law.discrete:
        return _shortest_run(law, outside)
    return _about_the_peak(law, outside) if law.one_peak else _anywhere(law, outside)


def _about_the_peak(law: Univariate, outside: float) -> tuple[Array, Array]:
    """Level the two ends by the secant method: the gap is nearly linear in the split."""
    split, slope = floats(0), floats(1)
    low, high, gap = _ends(law, outside, split)
    for _ in range(8):
        step = np.where(abs(gap) > 1e-11, np.clip(-gap / slope, -3, 3), 0)
        step = np.where(slope > 0.05, step, 0)  # a J or U shape, which has no level to find
        if not step.any():
            break
        split, before = split + step, gap
        low, high, gap = _ends(law, outside, split)
        slope = np.where(step != 0, (gap - before) / step, slope)
    level = (abs(gap) < 1e-9) & (law.logpdf((low + high) / 2) > law.logpdf(low) - 1e-12)
    if not law.batch_shape:
        return (low, high) if level else _anywhere(law, outside)
    if not level.all():
        low[~level], high[~level] = _anywhere(law[~level], outside)
    return low, high


def _anywhere(law: Univariate, outside: float) -> tuple[Array, Array]:
    """Find the best basin on a grid of splits and level its ends, or stop at the support's end."""
    inner = np.linspace(-8, 8, 17 if law.batch_shape else 65)
    splits = column(law, np.r_[-np.inf, -700, -40, inner, 40, 700, np.inf])
    if (peaks := law._peaks(_PEAKS)).size:  # intervals that start at, straddle or end at each
        below = law.cdf(peaks) - (1 - outside) * np.reshape(
            [0, 0.5, 1], (3,) + (1,) * peaks[0].ndim
        )
        near = special.logit(np.clip(below / outside, 1e-17, 1 - 1e-16))
        near = near.reshape(3 * peaks.shape[1], *law.batch_shape)
        splits = np.sort(np.concatenate([splits + np.zeros(law.batch_shape), near]), axis=0)
    lows, highs, gaps = _ends(law, outside, splits)
    splits = np.broadcast_to(splits, lows.shape)
    # The width falls while the lower end is the less dense, so a minimum is an upward crossing.
    crossing = (gaps[1:-2] < 0) & (gaps[2:-1] >= 0)
    widths = highs - lows
    cell = 1 + argmin(np.where(crossing, np.minimum(widths[1:-2], widths[2:-1]), np.inf))
    a, b, at_a, at_b = (pick(v, cell + k) for v in (splits, gaps) for k in (0, 1))
    found = crossing.any(axis=0)
    for _ in range(60):  # the Illinois method
        active = found & (abs(at_b) > 1e-12) & (abs(b - a) > 1e-11)
        if not active.any():
            break
        new = b - at_b * (b - a) / (at_b - at_a)
        new = np.where(active, np.where((new - a) * (new - b) < 0, new, (a + b) / 2), b)
        at_new = _ends(law, outside, new)[2]
        crossed = at_new * at_b < 0
        a, at_a, b, at_b = np.where(crossed, b, a), np.where(crossed, at_b, at_a / 2), new, at_new
    low, high = (np.where(found, end, np.nan) for end in _ends(law, outside, b)[:2])
    lows, highs = np.stack([low, lows[0], lows[-1]]), np.stack([high, highs[0], highs[-1]])
    best = argmin(highs - lows)
    return pick(lows, best)[()], pick(highs, best)[()]


def _shortest_run(law: Univariate, outside: float) -> tuple[Array, Array]:
    """Return the fewest consecutive integers that hold the mass and,
    of those, the most probable.
    """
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
            best = argmin(highs - lows - excess)
            return pick(lows, best)[()], pick(highs, best)[()]
        # Counting only the needed part of the last integer makes the width smooth enough to zoom.
        best = argmin(highs - lows - np.nan_to_num(excess / law.pmf(highs)).clip(0, 1))
        first, last = pick(lows, best - 3), pick(lows, best + 3)
