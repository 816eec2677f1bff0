"""The allowance for draws that were printed to a few digits or kept as float32.

A rounded value stands for a cell of values. Mostly the cell is far too narrow to matter. Where it
is not (1.00000 from a distribution that piles up at 1) the value is drawn afresh from the exact
distribution within its cell, as is done for discrete values, so that right draws stay right.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from checks.claims.claim import Claim
from checks.claims.laws import element_law, log_density
from checks.core.arrays import Array, Points, chunks, rows, take
from checks.stats.constraints import Constraints
from checks.stats.scores import JointScorer

_MAX_DIGITS = 12
_INSPECTED = 200
_PILOT, _MIN_PILOT, _PILOT_VALUES = 2000, 200, 200_000
_NARROW = 0.02
"""A cell this narrow, in interquartile ranges, adds 1e-4 of the variance at most."""
_INVISIBLE = 1e-4
"""A cell this narrow holds less mass than the test for gaps can see."""
_NEAR_BOUND = 100
"""Within this many cells of a bound, the density can change much across one cell."""


@dataclass(frozen=True)
class Grid:
    """The values that rounded draws can take: so many digits or decimals, or float32."""

    digits: int | None
    decimals: int | None
    single: bool

    @classmethod
    def of(cls, values: Array) -> Self | None:
        """Return the coarsest grid that the values lie on, or None if they have all digits."""
        flat = rows(values)
        size = np.unique(abs(flat[:: max(1, flat.size // 100_000)][: 1 + 200_000 // flat[0].size]))
        size = size[np.isfinite(size) & (size > 0)]
        if not size.size:
            return None
        seen = size[np.linspace(0, size.size - 1, _INSPECTED).astype(int)].tolist()
        texts = [np.format_float_scientific(x).split("e") for x in seen]
        digits = [len(mantissa) - 1 for mantissa, _ in texts]
        with np.errstate(over="ignore"):
            single = all(x in (float(np.float32(x)), float(str(np.float32(x)))) for x in seen)
        if max(digits) > _MAX_DIGITS and not single:
            return None
        decimals = max(d - 1 - int(power) for d, (_, power) in zip(digits, texts, strict=True))
        printed = max(digits) <= _MAX_DIGITS
        fixed = printed and decimals < 20 and np.array_equal(values.round(decimals), values)
        return cls(max(digits) if printed else None, decimals if fixed else None, single)

    @np.errstate(all="ignore")
    def step(self, values: Array) -> Array:
        """Return the width of each value's cell."""
        size = abs(values)
        step = np.full(size.shape, 0.0 if self.decimals is None else 10.0**-self.decimals)
        if self.digits is not None:
            step = np.fmax(step, 10.0 ** (np.floor(np.log10(size)) + 1 - self.digits))
        if self.single:
            step = np.fmax(step, 2.0 ** np.fmax(np.floor(np.log2(size)) - 23, -149))
        return step

    @np.errstate(all="ignore")
    def round(self, values: Array) -> Array:
        """Return the nearest values on the grid."""
        step = self.step(values)
        return np.where(step > 1e-300, np.round(values / step) / (1 / step), values)


class Rounding:
    """The rounding that was found in some draws, and its effect under their claim."""

    def __init__(self, claim: Claim, points: Points, rng: np.random.Generator) -> None:
        self.joint = claim.drawable
        width = sum(values[0].size for values in points.values())
        size = int(np.clip(_PILOT_VALUES // width, _MIN_PILOT, _PILOT))
        self._pilot = self.joint.rvs(size, rng=rng)
        self._marginals, self._rng = claim.marginals, rng
        laws = self.joint.conditionals(self._pilot)
        self.continuous = [name for name, law in laws.items() if not law.discrete]
        found = {name: Grid.of(points[name]) for name in self.continuous}
        self.grids = {name: grid for name, grid in found.items() if grid is not None}
        self._events = {name: len(law.event_shape) for name, law in laws.items()}

    def restore(self, points: Points) -> Points:
        """Return values that the printed ones could have been, with constraints mended."""
        restored = dict(points)
        for name, grid in self.grids.items():
            pilot = self._pilot[name]
            quartiles = np.quantile(pilot, [0.25, 0.5, 0.75], axis=0, method="nearest")
            constraints, atoms = Constraints.of(pilot, self._events[name]), self._atoms(name)
            restored[name] = np.empty(points[name].shape)
            for place, part in chunks({name: points[name]}):
                given = values = part[name]
                step = grid.step(given)
                if name in self._marginals:
                    values = self._within_cells(name, given, step, quartiles)
                for atom in atoms:
                    values = np.where(abs(given - atom) <= step * (0.5 + 1e-9), atom, values)
                restored[name][place] = constraints.mended(values, given, step, grid.single)
        return restored

    def rounded(self, exact: Points) -> Points:
        """Return exact draws, rounded as the given ones were."""
        return exact | {name: grid.round(exact[name]) for name, grid in self.grids.items()}

    def imitate(self, exact: Points) -> Points:
        """Return exact draws, rounded as the given ones were and then restored."""
        return self.restore(self.rounded(exact))

    def blur(self) -> float:
        """Return the root mean square error, in sds, that rounding leaves in any coordinate."""
        if not self.grids:
            return 0.0
        pair = self._pilot, self.imitate(self._pilot)
        possible = log_density(self.joint, pair[1]) > -np.inf
        possible |= ~(log_density(self.joint, pair[0]) > -np.inf)
        if possible.mean() < 0.9:
            return np.inf
        before, after = (
            JointScorer(self.joint, len(possible), np.random.default_rng(0))(
                take(points, possible)
            ).values
            for points in pair
        )
        return float(np.sqrt(((before - after) ** 2).mean(axis=1).max()))

    def _atoms(self, name: str) -> Array:
        """Return the point masses of a continuous variable, other than those on its bounds."""
        elements = element_law(self._marginals[name]) if name in self._marginals else None
        if elements is None:
            return np.empty(0)
        ordered = np.sort(self._pilot[name], axis=0)
        repeated = np.unique(ordered[2:][ordered[2:] == ordered[:-2]])
        return np.asarray(
            repeated[~np.isin(repeated, np.concatenate(elements.support(), axis=None))]
        )

    @np.errstate(all="ignore")
    def _within_cells(self, name: str, values: Array, step: Array, quartiles: Array) -> Array:
        """Spread each value over its cell: evenly if narrow, and by the density if wide."""
        elements = element_law(self._marginals[name])
        if elements is None or elements.circular:
            return values
        low, high = elements.support()
        spread = np.maximum(quartiles[2] - quartiles[0], abs(values - quartiles[1]) / 10)
        room = np.minimum(abs(values - low), abs(high - values))
        wide = (step > _NARROW * spread) | (room < _NEAR_BOUND * step)
        touched = rows(wide).any(axis=1)
        x, half = values[touched], step[touched] / 2
        # Across a narrow cell the density is flat, but left as points, the cells would be gaps.
        if (visible := ~wide & (step > _INVISIBLE * spread)).any():
            values = values + visible * step * self._rng.uniform(-0.5, 0.5, values.shape)
        if not touched.any():
            return values
        # Below a power of ten the digits are finer, so the cell of 1.00000 starts at 0.9999995.
        inward = self.grids[name].step(x * (1 - 1e-13)) / 2
        start, stop = x - np.where(x > 0, inward, half), x + np.where(x < 0, inward, half)
        (below, above), (upto, beyond) = (np.exp(elements.log_tails(at)) for at in (start, stop))
        u = self._rng.random(x.shape)
        under, over = below + u * (upto - below), above + u * (beyond - above)
        # What lies closer to a bound than any float is the bound, with no search for it.
        first, last = elements.cdf(np.nextafter(low, high)), elements.sf(np.nextafter(high, low))
        on_bound, lower = (under < first) | (over < last), under < 0.5
        fresh = np.select(
            [under < first, over < last, lower],
            [low, high, elements.ppf(np.where(lower & ~on_bound, under, 0))],
            elements.isf(np.where(lower | on_bound, 0, over)),
        )
        usable = wide[touched] & ((upto > below) | (above > beyond)) & np.isfinite(fresh)
        values = values.copy()
        values[touched] = np.where(usable, np.clip(fresh, start, stop), values[touched])
        return values
