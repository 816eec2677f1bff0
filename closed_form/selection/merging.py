"""Scalar mixtures with a component for each subset, thinned when there are too many to sum often.

A table's rows hold each component's location, scale and log weight.
"""

from collections.abc import Iterable

import numpy as np

from closed_form.arrays import Array, Shape, choose
from closed_form.distributions.mixture import Mixture

POINT = 1e-300
"""The scale of the t distribution that stands for a point mass at 0."""
_MOST_COMPONENTS, _CELL = 2**14, 0.02
_MERGING_ERROR = 2e-3
"""A cell's variance, _CELL² / 12, times z⁴ / 2: the log density's error out to z = 3 sds."""


class SpikedMixture(Mixture):
    """A mixture in which components of scale `POINT` are point masses at 0.

    They show in the distribution function. The density is that of the rest.
    """

    def _logpdf(self, x: Array) -> Array:
        return super()._logpdf(choose(abs(x) < 1e-100, 1e-100, x))

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        return super()._log_tails(choose(x == 0, 1e-200, x))

    def _quantile(self, q: Array, upper: bool) -> Array:
        return _snapped(super()._quantile(q, upper))

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """Return the shortest interval that holds `mass`. The search has to see the point mass."""
        low, high = Mixture(self.components, log_weights=self.log_weights).hdi(mass)
        return _snapped(low), _snapped(high)


def _snapped(x: Array) -> Array:
    return choose(abs(x) < 1e-250, 0.0, x)


def members(loc: Array, scale: Array, log_weights: Array) -> Array:
    """Return the table of each member of a batch, in a flat list."""
    tables = np.stack(np.broadcast_arrays(loc, scale, log_weights), -2)
    return tables.reshape(-1, *tables.shape[-2:])


def gathered(tables: Iterable[Array], shape: Shape, count: int) -> tuple[Array, float]:
    """Return tables of `count` components as one array of that `shape`,
    and the error from thinning.
    """
    merge = count > _MOST_COMPONENTS
    kept = [_merged(*table) if merge else table for table in tables]
    padded = np.zeros((len(kept), 3, max((table.shape[-1] for table in kept), default=1)))
    padded[:, 1], padded[:, 2] = 1.0, -np.inf
    for row, table in zip(padded, kept, strict=True):
        row[:, : table.shape[-1]] = table
    return padded.reshape(shape + padded.shape[1:]), _MERGING_ERROR * merge


def _merged(loc: Array, scale: Array, log_weights: Array) -> Array:
    """Merge, keeping mean and variance, components that differ by under `_CELL` of their scale."""
    band = np.round(np.log(scale) / _CELL)
    unit = np.exp(band * _CELL)
    place = np.round((loc - loc[log_weights.argmax()]) * (scale > POINT) / unit / _CELL)
    _, first, cell = np.unique(place * 2**17 + band, return_index=True, return_inverse=True)
    weights = np.exp(np.maximum(log_weights, -600))
    total = np.bincount(cell, weights)
    gap = (loc - loc[first][cell]) / unit
    shift = np.bincount(cell, weights * gap) / total
    variance = np.bincount(cell, weights * ((scale / unit) ** 2 + gap**2)) / total - shift**2
    return np.stack([loc[first] + shift * unit[first], variance**0.5 * unit[first], np.log(total)])
