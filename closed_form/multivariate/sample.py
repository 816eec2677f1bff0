"""Rows of data reduced, in linear time and little memory, to a mean and a root of the scatter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose
from closed_form.constraints import COUNT, REAL, require
from closed_form.core.labels import Labels
from closed_form.numerics.matrices import (
    SEMIDEFINITE,
    diagonal,
    per_matrix,
    require_size,
    semidefinite_root,
    spectrum,
    stacked,
    times,
)

_BLOCK = 1 << 17


@dataclass(frozen=True)
class Sample:
    """Total weight, mean and scatter Σ (row − mean)(row − mean)ᵀ = rootᵀ root.

    The mean is one of the rows plus a small offset, so that a shift of the data costs no digits.
    """

    weight: Array
    anchor: Array
    offset: Array
    root: Array

    @classmethod
    def of(
        cls,
        parts: Sequence[Array],
        codes: Array = None,
        labels: Labels | None = None,
        sd: Array = None,
    ) -> Self:
        """Reduce the matrices `parts`, side by side, for each group. Rows weigh 1 / sd²."""
        if codes is None:
            return cls(*_reduce(parts, sd))
        sizes = np.bincount(codes, minlength=len(labels or ()))
        order, starts = np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes
        batch, k = parts[0].shape[:-2], sum(part.shape[-1] for part in parts)
        results = [np.zeros(batch + sizes.shape + event) for event in ((), (k,), (k,), (k, k))]
        for size in np.unique(sizes):  # groups of one size are one batch
            groups = np.flatnonzero(sizes == size)
            rows = order[starts[groups, None] + np.arange(size)]
            found = _reduce([p[..., rows, :] for p in parts], None if sd is None else sd[..., rows])
            for result, value in zip(results, found, strict=True):
                result[(slice(None),) * len(batch) + (groups,)] = value
        return cls(*results)

    @classmethod
    def from_summary(cls, n: ArrayLike, mean: ArrayLike, cov: ArrayLike) -> Self:
        """Build the reduced sample from its size, mean and covariance (divisor n − 1)."""
        count, centre = COUNT.check("n", n), REAL.vector.check("mean", mean)
        root = semidefinite_root(SEMIDEFINITE.check("cov", cov))
        require_size("cov", root, centre.shape[-1], "mean")
        return cls(count, centre, 0 * centre, per_matrix(np.sqrt(np.maximum(count - 1, 0))) * root)

    def gap(self, point: Array) -> Array:
        """Return the mean less `point`."""
        return (self.anchor - point) + self.offset

    def rows_about(self, point: Array, weight: Array = None) -> Array:
        """Return a root of the scatter plus weight × gap gapᵀ.

        By default that is the scatter about it.
        """
        weight = self.weight if weight is None else weight
        return stacked([per_matrix(np.sqrt(weight)) * self.gap(point)[..., None, :], self.root], -2)

    def residual_rows(self, beta: Array) -> Array:
        """Return a root of the cross-products of [X, y − Xβ], for a sample of [X, y]."""
        anchor, offset = (residuals(row[..., None, :], beta) for row in (self.anchor, self.offset))
        level = per_matrix(np.sqrt(self.weight)) * (anchor + offset)
        return stacked([level, residuals(self.root, beta)], -2)


def residuals(rows: Array, beta: Array) -> Array:
    """Turn rows [X, y] into rows [X, y − Xβ]."""
    return stacked([rows[..., :-1], (rows[..., -1] - times(rows[..., :-1], beta))[..., None]], -1)


def cross_product_rows(xtx: ArrayLike, xty: ArrayLike, yty: ArrayLike | None = None) -> Array:
    """Return rows [X, y] that have the given cross-products;
    the best fit is exact if `yty` is None.
    """
    gram, cross = SEMIDEFINITE.check("xtx", xtx), REAL.vector.check("xty", xty)
    require_size("xty", cross, gram.shape[-1], "xtx")
    sd, values, vectors = spectrum(gram)
    fitted = times(vectors.mT, cross / sd) / np.sqrt(choose(values > 0, values, np.inf))
    rows = stacked([semidefinite_root(gram), fitted[..., None]], -1)
    if yty is None:
        return rows
    total, explained = REAL.check("yty", yty), (fitted**2).sum(axis=-1)
    rule = "at least the sum of squares that xtx and xty explain"
    require(total >= explained * (1 - 1e-8), "yty", total, rule, that=explained)
    corner = np.eye(rows.shape[-1])[-1:]
    return stacked([rows, per_matrix(np.sqrt(np.maximum(total - explained, 0))) * corner], -2)


def _reduce(parts: Sequence[Array], sd: Array) -> tuple[Array, Array, Array, Array]:
    anchor = stacked([part[..., :1, :] for part in parts], -1).sum(axis=-2)
    n, k = parts[0].shape[-2], anchor.shape[-1] + 1
    step = max(4 * k, _BLOCK // max(anchor.size, 1))

    def blocks() -> Iterator[Array]:
        """Yield [1, row − anchor], whose triangular root has the mean in its first row."""
        for start in range(0, n, step):
            rows = [part[..., start : start + step, :] for part in parts]
            block = stacked([np.ones((rows[0].shape[-2], 1)), *rows], -1)
            block[..., 1:] -= anchor[..., None, :]
            yield block if sd is None else block / sd[..., start : start + step, None]

    root = _root_if_well_conditioned(sum(b.mT @ b for b in blocks())) if n > step else None
    if root is None:
        root = np.zeros((*anchor.shape[:-1], k, k))
        for block in blocks():
            root = np.linalg.qr(stacked([block, root], -2), mode="r")
    level = root[..., 0, 0]
    offset = root[..., 0, 1:] / np.where(level != 0, level, 1.0)[..., None]
    weight = np.full(level.shape, float(n)) if sd is None else level**2
    return weight[()], anchor, offset, root[..., 1:, 1:]


def _root_if_well_conditioned(gram: Array) -> Array:
    """Find the root by Cholesky's method if that is safe.

    It is several times quicker than QR, but squares the condition number.
    """
    constant = diagonal(gram) == 0
    filled = gram + constant[..., None] * np.eye(gram.shape[-1])
    if not np.isfinite(gram).all() or (spectrum(filled)[1] < 1e-4).any():
        return None
    return np.linalg.cholesky(filled).mT * ~constant[..., None]
