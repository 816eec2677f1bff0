"""Every subset's regression, from one pass down a binary tree.

Coefficients are integrated out one at a time. Each splits every partial model in two, its spike and
its slab, and leaves a triangular root that is one row smaller. Most nodes are near the leaves,
where the roots are tiny, so the whole tree costs a few dozen operations a subset.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from closed_form.arrays import Array
from closed_form.distributions.spread import Spread
from closed_form.numerics.matrices import per_matrix, triangle


@dataclass(frozen=True)
class _Level:
    """At each node, β | later coefficients ~ Normal(centre − gain · later, σ² sd²)."""

    branches: int
    gain: Array
    centre: Array
    sd: Array


class SubsetTree:
    """The regressions of a root of [X, y] under priors βⱼ ~ Normal(0, σ² vⱼ²).

    vⱼ is `slab[j]` or, where `free[j]`, also `spike[j]`; 0 is a point mass and inf is flat.
    Subset k has the binary digits of k as its free indicators, the first one leading.
    """

    def __init__(self, root: Array, spike: Array, slab: Array, free: Array) -> None:
        self._order = np.argsort(free, kind="stable")  # what does not branch goes first
        self._back = np.argsort(self._order)
        batch = np.broadcast_shapes(root.shape[:-2], spike.shape[:-1], slab.shape[:-1])
        root = triangle(root[..., [*self._order, -1]])[..., None, :, :]
        self.log_volume: Array = np.zeros((*batch, 1))
        """log √(det V' / det V) of each subset, a flat prior counting as 1 in det V."""
        self._levels: list[_Level] = []
        for j in self._order:
            choices = np.broadcast_arrays(*([spike[..., j]] if free[j] else []), slab[..., j])
            root = self._descend(root, np.stack(choices, -1)[..., None, :], batch)
        self.misfit: Array = root[..., 0, 0] ** 2
        """The least penalised sum of squares of each subset."""

    def _descend(self, root: Array, v: Array, batch: tuple[int, ...]) -> Array:
        # A rotation of the prior's row (a, 0, ..., 0) / b with the root's first row.
        a, b = np.isfinite(v) * 1.0, np.where(np.isfinite(v), v, 1.0)
        pivot, row = root[..., 0, :1], root[..., None, 0, 1:]
        length = np.hypot(a, b * pivot)
        sd, branches, size = b / length, v.shape[-1], row.shape[-1]
        slope = ((sd * pivot * sd)[..., None] * row).reshape(*length.shape[:-2], -1, size)
        slope = np.broadcast_to(slope, batch + slope.shape[-2:])
        sd = np.broadcast_to(sd.reshape(*sd.shape[:-2], -1), slope.shape[:-1])
        self._levels.append(_Level(branches, slope[..., :-1], slope[..., -1], sd))
        self.log_volume = (self.log_volume[..., None] - np.log(length)).reshape(sd.shape)
        rest = np.empty((*batch, *length.shape[-2:], size, size))
        rest[...] = root[..., None, 1:, 1:]
        _rotate_in(rest, (a / length)[..., None] * row + np.zeros(rest.shape[:-1]))
        return rest.reshape(*sd.shape, size, size)

    def project(self, x: Array) -> tuple[Array, Array]:
        """Return the mean of x · β in each subset, and its variance over σ²."""
        left, mean, variance = x[..., None, self._order], np.zeros(1), np.zeros(1)
        for level in self._levels:
            left = np.repeat(left, level.branches, axis=-2)
            mean = np.repeat(mean, level.branches, axis=-1) + left[..., 0] * level.centre
            variance = np.repeat(variance, level.branches, axis=-1) + (left[..., 0] * level.sd) ** 2
            left = left[..., 1:] - left[..., :1] * level.gain
        return mean, variance

    def standardise(self, beta: Array) -> tuple[Array, Array, Array]:
        """Return, for each subset, β's squared distance, the log of its volume, and its dimension.

        Zeros belong to the subsets with a point mass there, if there are such.
        """
        beta, totals = beta[..., None, self._order], [np.zeros(1)] * 3
        for j, level in enumerate(self._levels):
            gap = beta[..., j] - level.centre + np.vecdot(level.gain, beta[..., j + 1 :])
            varies, at_mass = level.sd > 0, (beta[..., j] == 0) & (level.sd == 0).any()
            square = np.where(varies == at_mass, np.inf, np.where(varies, gap / level.sd, 0) ** 2)
            terms = square, np.log(np.where(varies, level.sd, 1.0)), varies
            totals = [
                np.repeat(t, level.branches, -1) + u for t, u in zip(totals, terms, strict=True)
            ]
        return totals[0], totals[1], totals[2]

    def moments(self, weights: Array, variance: Array) -> tuple[Array, Array]:
        """Return the mean and covariance of β, given each subset's probability and mean of σ²."""
        mean, cov = np.zeros((*weights.shape, 0)), np.zeros((*weights.shape, 0, 0))
        for level in reversed(self._levels):
            cross = -np.matvec(cov, level.gain)
            cov = np.pad(cov, [(0, 0)] * weights.ndim + [(1, 0)] * 2)
            cov[..., 0, 1:] = cov[..., 1:, 0] = cross
            cov[..., 0, 0] = level.sd**2 * variance - np.vecdot(cross, level.gain)
            mean = np.concatenate(
                [(level.centre - np.vecdot(level.gain, mean))[..., None], mean], -1
            )
            if level.branches == 2:
                total = weights[..., ::2] + weights[..., 1::2]
                share = weights[..., 1::2] / np.where(total > 0, total, 1.0)
                step = mean[..., 1::2, :] - mean[..., ::2, :]
                mean = mean[..., ::2, :] + share[..., None] * step
                between = per_matrix(1 - share) * step[..., None] * step[..., None, :]
                cov = per_matrix(1 - share) * cov[..., ::2, :, :] + per_matrix(share) * (
                    cov[..., 1::2, :, :] + between
                )
                variance = (1 - share) * variance[..., ::2] + share * variance[..., 1::2]
                weights = total
        return mean[..., 0, self._back], cov[..., 0, self._back[:, None], self._back]

    def _path(self, subset: Array) -> Iterator[tuple[_Level, tuple[Array, ...]]]:
        for level in self._levels:
            *batch, nodes = level.sd.shape
            node = subset // (self.misfit.shape[-1] // nodes)
            yield level, (*np.indices(batch, sparse=True), node)

    def conditional(self, subset: Array) -> tuple[Array, Spread, Array]:
        """Return, for the given subsets, β's mean, its covariance over σ², and which elements vary.

        An element that does not vary is given unit variance.
        """
        size = len(self._levels)
        shape = np.broadcast_shapes(np.shape(subset), self.misfit.shape[:-1])
        upper, centre, sd = (np.zeros(shape + (size,) * ndim) for ndim in (2, 1, 1))
        for j, (level, node) in enumerate(self._path(subset)):
            upper[..., j, j + 1 :], centre[..., j] = level.gain[node], level.centre[node]
            sd[..., j] = level.sd[node]
        varies = sd > 0
        solved = np.linalg.inv(np.eye(size) + upper * varies[..., None, :])
        factor = (solved * np.where(varies, sd, 1.0)[..., None, :])[..., self._back, :]
        mean = np.matvec(solved, centre)[..., self._back]
        if (self._order != np.arange(size)).any():
            factor = triangle(factor.mT).mT
        return mean, Spread(factor), varies[..., self._back]


def _rotate_in(root: Array, row: Array) -> None:
    """Add a row to triangular roots, in place, by Givens rotations."""
    for i in range(row.shape[-1]):
        top, rest = root[..., i, i:], row[..., i:]
        length = np.hypot(top[..., :1], rest[..., :1])
        empty = length == 0
        cos, sin = (top[..., :1] + empty) / (length + empty), rest[..., :1] / (length + empty)
        top[...], rest[...] = cos * top + sin * rest, cos * rest - sin * top
