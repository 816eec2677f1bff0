"""The mass that a log density of one variable puts below given points, by sum or quadrature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from checks.core.arrays import Array

type LogDensity = Callable[[Array], Array]

_ORDER = 8
_LEGENDRE = legendre.Legendre.basis(_ORDER)
# Lobatto's rule has nodes at the ends of a panel, so that no jump of the density can hide there.
_NODES = np.concatenate([[-1], _LEGENDRE.deriv().roots().real, [1]])
_WEIGHTS = 1 / (_ORDER * (_ORDER + 1) * _LEGENDRE(_NODES) ** 2)
_PANEL_ERROR = 1e-10
_ROUNDS = 140
_PANELS = 2000
_TAIL_PANELS = 24
_UNSEEN = 30
"""An atom that none of n draws hit has a mass under this over n."""


@dataclass(frozen=True)
class Mass:
    """A CDF at some points, not divided by its total."""

    points: Array
    """In order."""
    below: Array
    """The mass strictly below each point."""
    up_to: Array
    """The same with the point's own mass."""
    total: float
    error: float
    """A generous estimate of the numerical error of any of these."""

    def at(self, points: Array) -> tuple[Array, Array]:
        """Return `below` and `up_to` at some of `points`."""
        index = np.searchsorted(self.points, points).clip(max=len(self.points) - 1)
        return self.below[index], self.up_to[index]


@np.errstate(all="ignore")
def summed(logp: LogDensity, marks: Array, budget: int) -> Mass | None:
    """Sum over the integers around `marks`, or return None if there are more than `budget`."""
    low, high, pad = marks.min(), marks.max(), 32 + np.ptp(marks) // 4
    mass = None
    while high - low + 2 * pad < budget:
        points = np.arange(low - pad, high + pad + 1)
        each = np.exp(logp(points))
        outer = each[(points < low - pad // 2) | (points > high + pad // 2)].sum()
        up_to = each.cumsum()
        mass = Mass(points, up_to - each, up_to, up_to[-1], _beyond(outer, up_to[-1]))
        if outer < _PANEL_ERROR or up_to[-1] > 2:
            break
        pad *= 8
    return mass


@np.errstate(all="ignore")
def integrated(logp: LogDensity, marks: Array, atoms: Array, draws: int) -> Mass:
    """Integrate over the line. `marks` lie in the mass, and `atoms` were met among the `draws`."""
    steps = max(np.ptp(marks), 1e-9 * abs(marks).max(), 1e-300) * 4.0 ** np.arange(-4, _TAIL_PANELS)
    points = np.concatenate([marks, atoms, [0.0], marks.min() - steps, marks.max() + steps])
    points = np.unique(points[abs(points) < 1e305])
    edges = _edges(logp, points)
    points = np.union1d(points, edges)
    panels, error = _adaptive(logp, points)
    own = np.zeros(len(points))
    if len(atoms):
        own[np.searchsorted(points, atoms)] = np.exp(logp(atoms))
    # A bound may hold an atom too small to have been drawn, or only the density's last value.
    for edge in np.setdiff1d(edges, atoms):
        mass, missing = np.exp(logp(np.array([edge])))[0], 1 - panels.sum() - own.sum()
        if mass < min(_UNSEEN / draws, missing + 1e-7):
            own[np.searchsorted(points, edge)] = mass
    up_to = np.append(0, panels.cumsum()) + own.cumsum()
    error += _beyond(panels[0] + panels[-1], up_to[-1])
    return Mass(points, up_to - own, up_to, up_to[-1], error)


@np.errstate(all="ignore")
def landmarks(logp: LogDensity, discrete: bool) -> Array:
    """Find points in the mass without draws: by a wide grid that closes in on its highest point."""
    side = np.geomspace(1e-8, 1e8, 400)
    grids = [np.concatenate([-side[::-1], [0], side])]
    grids = [np.unique(grids[0].round())] if discrete else grids
    for _ in range(8):
        top = np.argmax(logp(grids[-1])).clip(1, len(grids[-1]) - 2)
        grid = np.linspace(grids[-1][top - 1], grids[-1][top + 1], 17)
        grids.append(grid.round() if discrete else grid)
    points = np.unique(np.concatenate(grids))
    weights = logp(points) + np.log(np.gradient(points))
    weights[np.isposinf(weights)] = -np.inf
    return np.asarray(points[weights >= weights.max() - 30])


def _beyond(outermost: float, total: float) -> float:
    """Bound the mass past the last points. A tail can only add to a total already over 1."""
    return 0.0 if total > 1.01 else 100 * outermost


def _edges(logp: LogDensity, points: Array) -> Array:
    """Return the last float inside the support, wherever it ends between two of `points`."""
    inside = np.isfinite(logp(points))
    (changes,) = np.nonzero(inside[:-1] != inside[1:])
    changes = np.union1d(changes[:2], changes[-2:])
    if not len(changes):
        return np.array([])
    good, bad = points[changes + ~inside[changes]], points[changes + inside[changes]]
    rows = np.arange(len(changes))
    for _ in range(16):
        grid = np.linspace(good, bad, 17, axis=1)
        first = np.isfinite(logp(grid.ravel())).reshape(grid.shape).argmin(axis=1).clip(min=1)
        good, bad = grid[rows, first - 1], grid[rows, first]
    return np.asarray(good)


def _adaptive(logp: LogDensity, points: Array) -> tuple[Array, float]:
    """Integrate between each two points. A panel is split until its halves add up to it."""
    low, high, owner = points[:-1], points[1:], np.arange(len(points) - 1)
    whole, sums, error = _rule(logp, low, high), np.zeros(len(owner)), 0.0
    for turn in range(_ROUNDS):
        # Floats are dense near zero, where a density may be infinite: close in on it faster.
        share = np.select([low == 0, high == 0], [1 / 256, 255 / 256], 1 / 2)
        middle = np.where(share > 1 / 2, low / 256, low + share * (high - low))
        halves = _rule(logp, np.append(low, middle), np.append(middle, high)).reshape(2, -1)
        both = halves.sum(axis=0)
        gap = abs(both - whole)
        rough = gap > _PANEL_ERROR * np.maximum(1, both)
        narrow = high - low < 16 * np.spacing(abs(middle))
        stuck = narrow | (turn == _ROUNDS - 1) | (len(low) > _PANELS)
        split = rough & ~stuck
        error += np.nansum(gap[~split & (both < 1)]) + 1000 * both[narrow | (rough & stuck)].sum()
        np.add.at(sums, owner[~split], both[~split])
        if not split.any():
            break
        low, high = np.append(low[split], middle[split]), np.append(middle[split], high[split])
        whole, owner = halves[:, split].ravel(), np.tile(owner[split], 2)
    return sums, float(error)


def _rule(logp: LogDensity, low: Array, high: Array) -> Array:
    """Apply Lobatto's rule to each panel, with the end nodes just inside, off any atom or pole."""
    width = (high - low)[:, None]
    nodes = low[:, None] + width * ((_NODES + 1) / 2).clip(1e-11, 1 - 1e-11)
    nodes = nodes.clip(np.nextafter(low, np.inf)[:, None], np.nextafter(high, -np.inf)[:, None])
    heights = logp(nodes.ravel()).reshape(nodes.shape)
    inner = (nodes > low[:, None]) & (nodes < high[:, None])
    return np.asarray(np.exp(np.where(inner, heights, -np.inf) + np.log(width)) @ _WEIGHTS)
