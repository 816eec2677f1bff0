"""Expectations under a distribution of one number, from its density alone."""

from functools import cached_property

import numpy as np

from checks.core.arrays import Array
from checks.expectations.adapters import Distribution
from checks.expectations.averages import Average, Function
from checks.expectations.quadrature import Integral, integral
from checks.numerics.mass import landmarks

_PILOT = 2000
_MARKS = np.linspace(0.002, 0.998, 25)
_REPEATS = 8
"""A value that comes this often among the pilot draws of a continuous distribution is an atom."""
_TURN = 2 * np.pi


class ScalarMeasure:
    """A scalar density with its atoms. Draws serve only to show where the mass lies."""

    def __init__(self, distribution: Distribution, rng: np.random.Generator) -> None:
        self.distribution, self.discrete = distribution, distribution.discrete
        self.support = float(distribution.support[0]), float(distribution.support[1])
        pilot = distribution.draw(_PILOT, rng).astype(float) if distribution.draw else np.empty(0)
        pilot = pilot[np.isfinite(self.logpdf(pilot))] if len(pilot) else pilot
        self.atoms = self._atoms(pilot)
        self.marks = self._marks(pilot[~np.isin(pilot, self.atoms)])
        self.circular = self._is_circular()
        """Whether the support is one turn, so that the values may be angles."""

    @np.errstate(all="ignore")
    def logpdf(self, x: Array) -> Array:
        """Return the log density, which is -inf where the distribution gives NaN."""
        values = np.asarray(self.distribution.logpdf(x), dtype=float)
        return np.where(np.isnan(values), -np.inf, values)

    def average(self, function: Function) -> Average:
        """Return the expectation of a function, by quadrature or by summing."""
        shape = np.shape(function(np.append(self.marks, self.atoms)[:1]))[1:]
        found = self.integral(function)
        value, error, size = (a[1:].reshape(shape) for a in (found.value, found.error, found.size))
        return Average(value, error, size, "summation" if self.discrete else "quadrature")

    @cached_property
    def mass(self) -> Integral:
        """The integral of the density itself."""
        return self.integral(lambda x: np.empty((len(x), 0)))

    @np.errstate(all="ignore")
    def integral(self, function: Function, cuts: Array | None = None) -> Integral:
        """Integrate the density, and it times a function. Cells will end at the `cuts`."""

        def weighted(x: Array, is_atom: bool = False) -> Array:
            density = np.exp(self.logpdf(x)) * (is_atom | ~np.isin(x, self.atoms))
            values = np.asarray(function(x[density > 0]), dtype=float) if density.any() else None
            columns = np.zeros((len(x), width))
            columns[:, 0] = density
            if values is not None and width > 1:
                columns[density > 0, 1:] = values.reshape(len(values), -1)
                columns[:, 1:] *= density[:, None]
            return columns

        width = 1 + np.size(function(np.append(self.marks, self.atoms)[:1]))
        if len(self.marks):
            marks = self.marks if cuts is None or self.discrete else np.append(self.marks, cuts)
            found = integral(weighted, self.support, marks, self.discrete)
        else:
            zeros = np.zeros(width)
            found = Integral(zeros, zeros, zeros, np.empty(0), np.empty(0))
        if not len(self.atoms):
            return found
        terms, edges = weighted(self.atoms, True), np.union1d(found.edges, self.atoms)
        below = (edges[:, None] >= self.atoms) @ terms[:, 0]
        if len(found.edges):
            below = below + np.interp(edges, found.edges, found.below)
        value, size = found.value + terms.sum(axis=0), found.size + abs(terms).sum(axis=0)
        return Integral(value, found.error, size, edges, below)

    def wrapped(self, x: Array) -> Array:
        """Return the values, with angles moved into the turn that is the support."""
        outside = self.circular & ((x < self.support[0]) | (x > self.support[1]))
        turn = self.support[1] - self.support[0]
        return np.where(outside, self.support[0] + (x - self.support[0]) % turn, x)

    def _atoms(self, pilot: Array) -> Array:
        """Return the values that hold mass and that the quadrature or the sum would miss."""
        if self.distribution.values is not None:
            return np.asarray(self.distribution.values, dtype=float)
        values, counts = np.unique(pilot, return_counts=True)
        often = values[counts >= _REPEATS]
        # Draws also pile up where they round onto a pole, but there the density is above 1.
        return np.empty(0) if self.discrete or not len(often) else often[self.logpdf(often) <= 0]

    def _marks(self, pilot: Array) -> Array:
        """Return points in the mass that is not in atoms, from the draws or else from a scan."""
        if len(pilot):
            return np.unique(np.quantile(pilot, _MARKS, method="nearest"))
        if len(self.atoms):
            return np.empty(0)
        low, high = self.support
        origin = low if np.isfinite(low) else high if np.isfinite(high) else 0.0
        found = origin + landmarks(lambda x: self.logpdf(origin + x), self.discrete)
        return np.unique(np.quantile(found, np.linspace(0, 1, len(_MARKS)), method="nearest"))

    def _is_circular(self) -> bool:
        """Return whether the values may be angles, and cut a periodic density to one turn."""
        if self.discrete or not len(self.marks):
            return False
        here = self.logpdf(self.marks)
        if np.isinf(self.support).all() and np.allclose(here, self.logpdf(self.marks + _TURN)):
            grid = np.append(self.marks, np.linspace(-np.pi, np.pi, 64))
            peak = grid[self.logpdf(grid).argmax()]
            self.support = peak - np.pi, peak + np.pi
            direction = self.average(lambda x: np.stack([np.sin(x), np.cos(x)], axis=1)).value
            turned = (np.arctan2(*direction) - peak + np.pi) % _TURN - np.pi
            self.support = peak + turned - np.pi, peak + turned + np.pi
        return bool(np.isclose(self.support[1] - self.support[0], _TURN))
