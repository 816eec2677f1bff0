"""Coordinates in which a posterior is smooth and unbounded, as the trapezoid rule needs.

PyMC's transforms remove the bounds of a prior. That leaves circles, and the edges that the data
set, as the largest observation does for the bound of a uniform.
"""

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.model.density import Density
from checks.numerics.line_scan import is_safe_magnitude

NO_MASS = 50.0
"""A point this far below the mode, in log density, adds nothing to an integral."""
_STEPS = 2.0 ** np.arange(-30, 40)


class UnboundedTransform:
    """A map from bounded coordinates to the real line, for quadrature.

    A circle is cut opposite the first walker.
    """

    def __init__(self, density: Density, walkers: Array) -> None:
        self.density, self.whole = density, density.space.whole
        self._angles, self._ends = density.space.angles, {}
        for place in np.flatnonzero(~self.whole).tolist():
            if self._angles[place]:
                self._ends[place] = walkers[0, place] - np.pi, walkers[0, place] + np.pi
            elif not self.whole.any():
                low, high = (_edge(density, walkers, place, side) for side in (-1, 1))
                if np.isfinite([low, high]).any():
                    self._ends[place] = low, high

    def __call__(self, x: Array) -> Array:
        """Return the log density at coordinates x."""
        logp = self.density.unconstrained(self.rows(x))
        for place, (low, high) in self._ends.items():
            u = x[:, place]
            if np.isfinite(high - low):
                logp = logp + np.log(high - low) + special.log_expit(u) + special.log_expit(-u)
            else:
                logp = logp + u
        return logp

    def rows(self, x: Array) -> Array:
        """Convert coordinates to the model's unconstrained rows."""
        rows = x.copy()
        for place, (low, high) in self._ends.items():
            u = x[:, place]
            if np.isfinite(high - low):
                rows[:, place] = low + (high - low) * special.expit(u)
            else:
                rows[:, place] = low + np.exp(u) if np.isfinite(low) else high - np.exp(u)
        return rows

    def coordinates(self, rows: Array) -> Array:
        """Invert `rows`. A row beyond an end is moved just inside it."""
        x = rows.copy()
        for place, (low, high) in self._ends.items():
            value = rows[:, place]
            if np.isfinite(high - low):
                share = (value - low) / (high - low)
                share = share % 1 if self._angles[place] else share
                x[:, place] = special.logit(np.clip(share, 1e-6, 1 - 1e-6))
            else:
                gap = value - low if np.isfinite(low) else high - value
                x[:, place] = np.log(np.maximum(gap, 1e-12))
        return x


def _edge(density: Density, walkers: Array, place: int, side: int) -> float:
    """Find where the density drops to zero for good along one axis, the same for every walker.

    Infinite if it does not, or only where it is negligible or has underflowed.
    """

    def at(values: Array, rows: Array = walkers[:1]) -> Array:
        moved = np.repeat(rows, len(values), axis=0)
        moved[:, place] = np.tile(values, len(rows))
        return moved

    start, space = walkers[0, place], density.space
    values = np.concatenate([[start], start + side * _STEPS])
    heights = density.unconstrained(at(values))
    last = np.flatnonzero(np.isfinite(heights))[-1]
    if last == len(_STEPS) or heights[max(0, last - 1)] < heights[0] - NO_MASS:
        return side * np.inf
    inside, outside = values[last : last + 2]
    for _ in range(10):
        values = np.linspace(inside, outside, 65)
        last = min(63, np.flatnonzero(np.isfinite(density.unconstrained(at(values))))[-1])
        inside, outside = values[last : last + 2]
    beyond = at(np.array([outside + 1e-7 * (outside - start)]), walkers)
    points = space.constrain(beyond)
    exact = np.allclose(space.unconstrain(points), beyond, rtol=1e-12, atol=1e-12)
    empty = np.isneginf(density(points, np.random.default_rng(0))).all()
    matters = density.unconstrained(at(np.array([inside])))[0] > heights[0] - NO_MASS
    within = (side * (walkers[:, place] - outside) < 0).all()
    is_edge = exact and empty and matters and within and is_safe_magnitude(density, points).all()
    return float(inside) if is_edge else side * np.inf
