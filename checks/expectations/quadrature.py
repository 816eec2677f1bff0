"""Integrals and sums over one variable, with an error estimate and a test for divergence.

The range is cut into cells at points in the mass. Beyond the outermost, the cells form a ladder,
each twice as wide as the last or half as far from a bound. What lies past the ladder's end is
extrapolated as a geometric series, which is exact for a power law and shows a divergent integral.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Legendre

from checks.core.arrays import Array

type Integrand = Callable[[Array], Array]
"""From points to a matrix with a row for each. Its first column is the density."""

_ORDER = 9
"""Lobatto's rule includes the ends of a cell, so that no jump can hide beside one."""
_LEGENDRE = Legendre.basis(_ORDER - 1)
_NODES = np.concatenate([[-1], _LEGENDRE.deriv().roots().real, [1]])
_WEIGHTS = 2 / (_ORDER * (_ORDER - 1) * _LEGENDRE(_NODES) ** 2)
_TOLERANCE = 1e-12
"""The error allowed in one cell, as a share of the integral of the absolute value."""
_NEGLIGIBLE = 1e-16
_MOST_HALVINGS, _MOST_CELLS = 200, 512
"""A pole takes many halvings of few cells. Many cells at once mean that the density is noisy."""
_RUNGS = 200
"""A ladder spans up to 60 orders of magnitude, where a fourth power does not yet overflow."""
_NEAREST = 2.0**-32
"""The closest relative approach to a bound. Nearer than this, the nodes are mostly rounding."""
_MOST_TERMS, _LONGEST_GAP = 2**19, 64
_DIVERGENT = 0.9999
"""A ratio of successive cells above this is taken for 1, as it is for a logarithmic divergence."""


@dataclass(frozen=True)
class Integral:
    """The integral of each column of an integrand, and the mass in each cell."""

    value: Array
    """Infinite if the integral diverges, and NaN if it does so in both directions."""
    error: Array
    """Infinite if nothing is known of the value."""
    size: Array
    """About the integral of the absolute value."""
    edges: Array
    """The upper edge of each cell, in order. For a sum, each value."""
    below: Array
    """The integral of the first column up to each edge, that edge included."""


@dataclass(frozen=True)
class _Cells:
    edges: Array
    values: Array
    error: Array


@np.errstate(all="ignore")
def integral(
    integrand: Integrand, support: tuple[float, float], marks: Array, discrete: bool = False
) -> Integral:
    """Integrate over the support, or sum in steps of 1. `marks` are points in the mass."""
    rule = _summed if discrete else _integrated
    marks = _inner_marks(np.unique(marks), support, discrete)
    parts = list(rule(integrand, marks[:-1], marks[1:], np.zeros(1)))
    size: Array = np.nan_to_num(abs(np.vstack([c.values for c in parts])), posinf=0).sum(axis=0)
    width = max(1.0, np.ptp(marks) // 4) if discrete else np.ptp(marks) / 4
    error, beyond = 0 * size, []
    for start, bound, side in ((marks[0], support[0] - discrete, -1), (marks[-1], support[1], 1)):
        rungs, complete = _ladder(start, bound, side * width, discrete)
        totals = []
        ladder = (cells for a, b in _blocks(rungs) for cells in rule(integrand, a, b, size))
        for cells in ladder:
            parts.append(cells)
            totals.append(last := cells.values.sum(axis=0))
            size += np.nan_to_num(abs(last), posinf=0)
            # A count may skip some values, so a short run of zeros is not the end.
            empty = last[0] == 0 and (not discrete or len(cells.edges) > _LONGEST_GAP)
            if empty or (last[0] > 0 and (abs(last) < _NEGLIGIBLE * size).all()):
                complete = True
                break
        rest, doubt = (0 * size, 0) if complete or not totals else _remainder(np.array(totals))
        beyond.append(rest)
        error += doubt
    edges = np.concatenate([cells.edges for cells in parts])
    values = np.concatenate([cells.values for cells in parts])
    order = np.argsort(edges)
    value = values.sum(axis=0) + sum(beyond)
    error = np.where(np.isfinite(value), error + sum(cells.error for cells in parts), 0)
    error = np.where(np.isnan(values).any(axis=0) | np.isnan(error), np.inf, error)
    return Integral(value, error, size, edges[order], beyond[0][0] + values[order, 0].cumsum())


def _inner_marks(marks: Array, support: tuple[float, float], discrete: bool) -> Array:
    """Return at least two marks that are clear of the bounds. A sum's cells omit their low edge."""
    low, high = support
    if discrete:
        centre = marks[len(marks) // 2]
        ends = marks[[0, -1]].clip(centre - _MOST_TERMS // 64, centre + _MOST_TERMS // 64)
        return np.asarray(ends.clip(low, high) - [1, 0])
    margins = [max(abs(b) * _NEAREST * 64, 1e-100) if np.isfinite(b) else 0 for b in support]
    marks = marks[(marks > low + margins[0]) & (marks < high - margins[1])]
    if len(marks) < 2:
        low = low if np.isfinite(low) else min(high, 0, *marks) - 2
        return np.linspace(low, high if np.isfinite(high) else max(low, 0, *marks) + 2, 5)[1:-1]
    return np.union1d(marks, np.clip(0.0, marks[0], marks[-1]))


def _ladder(start: float, bound: float, width: float, discrete: bool) -> tuple[Array, bool]:
    """Return the edges of the cells from `start` towards a bound, and whether they reach it."""
    powers = 2.0 ** np.arange(_RUNGS)
    outward = start + width * (powers - 1)
    if discrete:
        outward = outward[abs(outward - start) <= _MOST_TERMS]
        if abs(bound - start) <= _MOST_TERMS:
            return np.append(outward[abs(outward - start) < abs(bound - start)], bound), True
    if discrete or np.isinf(bound):
        return outward, False
    outward = outward[abs(outward - start) <= abs(bound - start) / 2]
    gaps = (outward[-1] - bound) / powers[1:]
    return np.append(outward, bound + gaps[abs(gaps) > _NEAREST * abs(bound)]), False


def _blocks(rungs: Array) -> Iterator[Array]:
    """Yield cells' low and high edges in ever longer runs, to spare a light tail its far end."""
    first, length = 0, 4
    while first < len(rungs) - 1:
        run = rungs[first : first + length + 1]
        yield np.sort([run[:-1], run[1:]], axis=0)
        first, length = first + length, 2 * length


def _remainder(totals: Array) -> tuple[Array, Array]:
    """Return the sum of the cells past a ladder's end, and its error, from the last three."""
    if len(totals) < 3:
        return 0 * totals[-1], 10 * abs(totals[-1])
    last = totals[-1]
    ratios = np.nan_to_num(totals[-2:] / totals[-3:-1])
    earlier, rest = last * ratios / (1 - ratios)
    diverges = (ratios > _DIVERGENT).all(axis=0)
    doubt = np.where((abs(ratios) < _DIVERGENT).all(axis=0), 30 * abs(rest - earlier), np.inf)
    return np.where(diverges, last * np.inf, rest), np.where(diverges, 0, doubt)


def _summed(integrand: Integrand, low: Array, high: Array, size: Array) -> Iterator[_Cells]:
    """Yield the terms in each cell, which runs from just above `low` to `high`."""
    for first, last in zip(low, high, strict=True):
        points = first + np.arange(1, round(last - first) + 1)
        terms = integrand(points)
        yield _Cells(points, terms, np.zeros(terms.shape[1]))


def _lobatto(integrand: Integrand, low: Array, high: Array) -> Array:
    half = (high - low) / 2
    values = integrand(((low + half)[:, None] + half[:, None] * _NODES).ravel())
    values = values.reshape(len(low), _ORDER, -1)
    # An isolated point with no finite value, as at a pole or at 0 log 0, holds no mass.
    isolated = (~np.isfinite(values)).sum(axis=1, keepdims=True) == 1
    values = np.where(isolated & ~np.isfinite(values), 0, values)
    return np.asarray(half[:, None] * (_WEIGHTS @ values))


def _integrated(integrand: Integrand, low: Array, high: Array, size: Array) -> Iterator[_Cells]:
    """Halve the cells until each agrees with its halves, and yield the pieces of each in turn."""
    count, whole = len(low), _lobatto(integrand, low, high)
    size = size + np.nan_to_num(abs(whole), posinf=0).sum(axis=0)
    owner, settled = np.arange(count), []
    for halving in range(_MOST_HALVINGS):
        middle = (low + high) / 2
        halves = _lobatto(integrand, np.append(low, middle), np.append(middle, high))
        left, right = np.split(halves, 2)
        gap = np.nan_to_num(abs(left + right - whole), posinf=0)
        rough = (gap > _TOLERANCE * size).any(axis=1)
        more = rough & (high - low > 64 * np.spacing(abs(middle)))
        more &= more.sum() <= _MOST_CELLS and halving < _MOST_HALVINGS - 1
        # Beside a pole the gap falls slowly, and so is far less than the error.
        error = gap * np.where(rough, 100, 1)[:, None]
        settled.append([each[~more] for each in (owner, high, left + right, error)])
        if not more.any():
            break
        low, high = np.append(low[more], middle[more]), np.append(middle[more], high[more])
        owner, whole = np.tile(owner[more], 2), np.concatenate([left[more], right[more]])
    owner, edges, values, errors = map(np.concatenate, zip(*settled, strict=True))
    for own in (owner == place for place in range(count)):
        yield _Cells(edges[own], values[own], errors[own].sum(axis=0))
