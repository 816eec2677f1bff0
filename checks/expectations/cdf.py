"""The CDF that comes from integrating a scalar density, to which draws and quantiles are held."""

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import Panel
from checks.expectations.scalar import ScalarMeasure
from checks.stats.means import Spectrum
from checks.stats.panels import ranked_panel

_LEVELS = special.ndtr(np.linspace(-6, 6, 241))
"""The CDF is interpolated between these levels, which are 0.05 apart as normal scores."""
_PICTURED = 40_000


class IntegratedCdf:
    """The CDF of a density that is scaled to a total of 1. It is exact at the `cuts`."""

    def __init__(self, measure: ScalarMeasure, cuts: Array | None = None) -> None:
        self.measure, found = measure, measure.mass
        # The first pass places its cuts by a coarse CDF, and the second corrects them.
        for _ in range(0 if measure.discrete else 2 if cuts is None else 1):
            even = np.interp(found.value[0] * _LEVELS, found.below, found.edges)
            found = measure.integral(
                lambda x: np.empty((len(x), 0)), even if cuts is None else cuts
            )
        self.error = float(found.error[0])
        self._total = found.value[0]
        self.edges, self._below = found.edges, found.below / self._total

    def at(self, x: Array) -> tuple[Array, Array]:
        """Return the mass strictly below each value, and that with the value's own mass."""
        atoms, discrete = self.measure.atoms, self.measure.discrete
        own = np.where(discrete | np.isin(x, atoms), self._mass_at(x), 0)
        if discrete:
            up_to = np.append(0, self._below)[np.searchsorted(self.edges, x, side="right")]
            return up_to - own, up_to
        jumps = self._mass_at(atoms) if len(atoms) else atoms
        smooth = self._below - (self.edges[:, None] >= atoms) @ jumps
        up_to = np.interp(x, self.edges, smooth) + (x[:, None] >= atoms) @ jumps
        return up_to - own, up_to

    def quantiles(self, levels: Array) -> Array:
        """Return about the smallest value that has each of these masses at or below it."""
        if self.measure.discrete:
            return np.asarray(self.edges.take(np.searchsorted(self._below, levels), mode="clip"))
        return np.asarray(np.interp(levels, self._below, self.edges))

    def normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        """Return scores that are standard normal if the values follow the density."""
        below, up_to = self.at(x)
        # Past the last cell, all that is known of a value is that it lies there.
        below = np.where(x <= self.edges[0], 0, np.where(x > self.edges[-1], up_to, below))
        up_to = np.where(x > self.edges[-1], 1, up_to)
        uniform = below + rng.random(len(x)) * (up_to - below)
        return np.asarray(special.ndtri(uniform.clip(1e-16, 1 - 1e-16)))

    def panel(self, name: str, draws: Array | None, rng: np.random.Generator) -> Panel:
        """Return a picture of some draws under the density. By default the draws are exact."""
        expected = self.quantiles((np.arange(_PICTURED) + 0.5) / _PICTURED)
        draws = rng.choice(expected, _PICTURED // 10) if draws is None else draws
        whole = self.measure.discrete and not np.any(expected % 1)
        expected = expected.astype(np.int64 if whole else float)
        runs = draws[: len(draws) // 20 * 20].reshape(20, -1)
        return ranked_panel(name, runs, expected, Spectrum(0), rng)

    def _mass_at(self, x: Array) -> Array:
        return np.asarray(np.exp(self.measure.logpdf(x)) / self._total)
