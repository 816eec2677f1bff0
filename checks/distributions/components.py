"""Split a distribution into independent components, each with one log-density term."""

from functools import cached_property

import numpy as np

from checks.core.arrays import Array, label
from checks.distributions.functions import DistributionFunctions, Uncheckable

_PILOT = 2000
_PILOT_ELEMENTS = 400_000
_LEAST_PILOT = 100
_JUMP = 1e-3
"""A change in logp between neighbouring floats above this is no smooth change."""
_STEEP = 1e-10
"""Far out in a tail, a smooth logp also changes by this share of itself between floats."""
_LOG_COARSE = np.log(1e-12)
"""Floats are too coarse for a density where a single one carries more than this mass."""


class IndependentComponents:
    """A distribution at fixed parameters, with values as (point, component, coordinate).

    `Normal.dist(shape=3)` has three components of one coordinate, and a Dirichlet has one of three.
    `count` is the number of components, and `width` the number of coordinates in each.
    """

    def __init__(
        self, functions: DistributionFunctions, rng: np.random.Generator, pilot: int = 0
    ) -> None:
        self.functions = functions
        self.window = (-np.inf, np.inf)
        """The range outside which the density is taken as zero."""
        count = pilot or int(
            np.clip(_PILOT_ELEMENTS // max(1, functions.size), _LEAST_PILOT, _PILOT)
        )
        draws = functions.draw(count, rng).astype(float)
        self.count = self._independent_terms(draws[:16], rng)
        self.width = functions.size // self.count
        self.pilot = self.cut(draws)
        """Draws that set scales and proposals, and that no test uses."""
        whole = (draws == np.round(draws)) & (abs(draws) < 2**30) & (functions.role != "free")
        self.discrete = functions.integer or bool(whole.all() and np.ptp(draws) > 0)
        """A CustomDist of counts is often left with the default dtype, which only samplers mind."""
        if not self.discrete and whole.mean() > 0.2 and _lattice(self.pilot, self.cut(whole)):
            raise Uncheckable("its draws are counts mixed with fractions, as from a bound of 1.5")
        simplex = self.width > 1 and np.allclose(self.pilot.sum(axis=2), 1)
        self._rounded_edge = simplex and bool((self.pilot <= 0).any())
        """Weights found by subtraction from 1 have no digits left near the edge."""

    def cut(self, values: Array) -> Array:
        """Reshape values from the variable's shape to (point, component, coordinate)."""
        return values.reshape(len(values), self.count, -1)

    def whole(self, values: Array) -> Array:
        """Reshape values from (point, component, coordinate) to the variable's shape."""
        return values.reshape(len(values), *self.functions.shape)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return new draws, as (point, component, coordinate)."""
        return self.cut(self.functions.draw(count, rng).astype(float))

    def logp(self, values: Array, jitter: np.random.Generator | None = None) -> Array:
        """Return each component's log density. NaN becomes -inf, as in a sampler."""
        with np.errstate(invalid="ignore"):
            terms = self.cut(self.functions.logp(self.whole(values), jitter)).sum(axis=2)
        low, high = self.window
        outside = ((values < low) | (values > high)).any(axis=2)
        return np.where(np.isnan(terms) | outside, -np.inf, terms)

    @cached_property
    def labels(self) -> list[str]:
        """The name of each element, in flat order."""
        return [label(self.functions.name, index) for index in np.ndindex(self.functions.shape)]

    def name_of(self, component: int) -> str:
        """Return the name of a component that is one element, or else that of the variable."""
        return self.labels[component] if self.width == 1 else self.functions.name

    @np.errstate(all="ignore")
    def singular(self, values: Array, logp: Array) -> tuple[Array, Array]:
        """Return which values lie on a point mass, and which where floats are too coarse.

        A continuous draw never lands exactly on a jump of logp, unless that point has mass.
        """
        if self.discrete:
            return np.zeros(logp.shape, dtype=bool), np.zeros(logp.shape, dtype=bool)
        jumps, coarse = np.zeros((2, *logp.shape), dtype=bool)
        for side in (-np.inf, np.inf):
            beside = np.nextafter(values, side)
            there = self.logp(beside)
            jumps |= ~(abs(there - logp) < _JUMP + _STEEP * abs(logp))
            gap = np.where(np.isinf(values), abs(beside), abs(beside - values))
            coarse |= there + np.log(gap).sum(axis=2) > _LOG_COARSE
        if self.width > 1:
            coarse |= on_edge(values)
        coarse = jumps & (coarse | np.isposinf(logp))
        if self._rounded_edge:
            coarse |= on_edge(values)
        return jumps & ~coarse & np.isfinite(logp), coarse

    def _independent_terms(self, draws: Array, rng: np.random.Generator) -> int:
        """Return the number of terms in logp, or 1 if any depends on another's elements."""
        terms = self.functions.logp(draws)
        count = terms.shape[1]
        if count not in np.cumprod(self.functions.shape):
            return 1
        values = draws.reshape(len(draws), count, -1)
        kept = rng.random(terms.shape) < 0.5
        mixed = np.where(kept[..., None], values, np.roll(values, 1, axis=0))
        again = self.functions.logp(mixed.reshape(draws.shape))
        return count if np.allclose(again[kept], terms[kept], equal_nan=True) else 1


def _lattice(values: Array, whole: Array) -> bool:
    """Return whether the first element takes more whole values than a few atoms would explain."""
    return len(np.unique(values[whole[:, 0, 0], 0, 0])) > 2


def on_edge(values: Array) -> Array:
    """Return which vectors have a coordinate that is zero up to rounding, as a simplex may."""
    size = abs(values)
    return np.asarray(size.min(axis=-1) < 1e-12 * size.max(axis=-1))
