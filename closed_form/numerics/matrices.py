"""Batched linear algebra on square roots, which have twice the digits of the matrices themselves.

A root of A is any U with UᵀU = A. Adding to A is stacking rows under U.
"""

from collections.abc import Sequence

import numpy as np

from closed_form.arrays import Array, choose
from closed_form.constraints import Constraint

EPSILON = float(np.finfo(float).eps)
_COLLINEAR = 256 * EPSILON


def diagonal(matrix: Array) -> Array:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def per_matrix(number: Array) -> Array:
    """Reshape a number for each matrix of a batch so that it can multiply that matrix."""
    return np.asarray(number)[..., None, None]


def squared_norm(vector: Array) -> Array:
    return np.vecdot(vector, vector)


def times(matrix: Array, vector: Array) -> Array:
    """Multiply each vector by its matrix, in one BLAS call where the matrix is shared."""
    return vector @ matrix.T if matrix.ndim == 2 else np.matvec(matrix, vector)


def stacked(blocks: Sequence[Array], axis: int) -> Array:
    """Join matrices along `axis` (-2 or -1), broadcasting their batch axes."""
    batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    return np.concatenate([np.broadcast_to(b, batch + b.shape[-2:]) for b in blocks], axis=axis)


def triangle(*blocks: Array) -> Array:
    """Return the square, upper triangular root of the stacked rows,
    with no negative on its diagonal.
    """
    rows = stacked(blocks, -2)
    missing = max(rows.shape[-1] - rows.shape[-2], 0)
    rows = stacked([rows, np.zeros((missing, rows.shape[-1]))], -2)
    # Householder QR keeps the digits of light rows if heavy ones come first (Cox and Higham 1998).
    order = np.argsort(-abs(rows).max(axis=-1, initial=0), axis=-1)
    root = np.linalg.qr(np.take_along_axis(rows, order[..., None], axis=-2), mode="r")
    return np.where(diagonal(root)[..., None] < 0, -root, root) + 0.0


def _unit_columns(matrix: Array) -> tuple[Array, Array]:
    norms = np.linalg.norm(matrix, axis=-2)
    norms = np.where(norms > 0, norms, 1.0)
    return matrix / norms[..., None, :], norms


def mark_singular(root: Array) -> Array:
    """Return a triangular root, with its least pivot made 0 if its columns are
    collinear to rounding.
    """
    unit, _ = _unit_columns(root)
    singular = np.linalg.svd(unit, compute_uv=False)[..., -1:] < _COLLINEAR
    least = singular & (diagonal(unit) == diagonal(unit).min(axis=-1, keepdims=True))
    return np.where(least[..., None] & np.eye(root.shape[-1], dtype=bool), 0.0, root)


def least_squares(matrix: Array, target: Array) -> Array:
    """Return a best solution of a singular system."""
    unit, norms = _unit_columns(matrix)
    return np.matvec(np.linalg.pinv(unit, rtol=_COLLINEAR), target) / norms


def log_det(root: Array) -> Array:
    """Return log det(UᵀU) of a triangular U."""
    return 2 * np.log(abs(diagonal(root))).sum(axis=-1)


def log_det_gain(root: Array, rows: Array) -> Array:
    """Return log det(UᵀU + rowsᵀrows) − log det(UᵀU), to full relative accuracy however small."""
    gain = log_det(triangle(root, rows)) - log_det(root)
    if (gain > 1).all():
        return gain
    stretch = np.linalg.svd(rows @ np.linalg.inv(root), compute_uv=False)
    return choose(gain > 1, gain, np.log1p(stretch**2).sum(axis=-1))


def _symmetric(matrix: Array) -> Array:
    """Return whether each matrix is finite and symmetric,
    up to the rounding of a matrix inverse.
    """
    sd = np.sqrt(abs(diagonal(matrix)))
    close = abs(matrix - matrix.mT) <= 1e-8 * sd[..., None] * sd[..., None, :]
    return (close & np.isfinite(matrix)).all(axis=(-2, -1))


@np.errstate(all="ignore")
def cholesky(matrix: Array) -> tuple[Array, Array]:
    """Return the lower Cholesky factor, and whether the matrix is symmetric and positive definite.

    Where it is not, the factor is that of a nearby or arbitrary matrix that is.
    """
    valid = _symmetric(matrix) & (diagonal(matrix) > 0).all(axis=-1)
    matrix = np.where(per_matrix(valid), matrix, np.eye(matrix.shape[-1]))
    try:
        return np.linalg.cholesky(matrix), valid
    except np.linalg.LinAlgError:  # LAPACK does not say which member of a batch failed
        lower = np.zeros(matrix.shape)
        for j in range(matrix.shape[-1]):
            column = matrix[..., j:, j] - np.matvec(lower[..., j:, :j], lower[..., j, :j])
            positive = column[..., :1] > 0
            valid = valid & positive[..., 0]
            floor = np.sqrt(EPSILON * matrix[..., j, j, None]) * np.eye(1, column.shape[-1])[0]
            lower[..., j:, j] = np.where(positive, column / np.sqrt(column[..., :1]), floor)
        return lower, valid


def spectrum(matrix: Array) -> tuple[Array, Array, Array]:
    """Return scales s, eigenvalues λ and eigenvectors V with A = s V λ Vᵀ s.

    Rounding-level λ are 0.
    """
    sd = np.sqrt(choose(diagonal(matrix) > 0, diagonal(matrix), 1.0))
    values, vectors = np.linalg.eigh(matrix / sd[..., None] / sd[..., None, :])
    return sd, np.where(abs(values) > 16 * EPSILON * values[..., -1:], values, 0.0), vectors


def semidefinite_root(matrix: Array) -> Array:
    """Return a root of a matrix that may be singular."""
    sd, values, vectors = spectrum(matrix)
    return np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * sd[..., None, :]


def _definite(matrix: Array) -> Array:
    if not matrix.shape[-1] == matrix.shape[-2] > 0:
        return np.zeros(matrix.shape[:-2], bool)
    lower, valid = cholesky(matrix)
    return valid & (diagonal(lower) ** 2 > 4 * EPSILON * diagonal(matrix)).all(axis=-1)


@np.errstate(all="ignore")
def _semidefinite(matrix: Array) -> Array:
    if matrix.shape[-1] != matrix.shape[-2]:
        return np.zeros(matrix.shape[:-2], bool)
    valid = _symmetric(matrix)
    return valid & (spectrum(np.where(per_matrix(valid), matrix, 0.0))[1] > -1e-9).all(axis=-1)


POSITIVE_DEFINITE = Constraint("a symmetric, positive definite matrix", _definite, ndim=2)
SEMIDEFINITE = Constraint("a symmetric, positive semidefinite matrix", _semidefinite, ndim=2)


def require_size(name: str, value: Array, size: int, of: str) -> None:
    """Raise unless the last axis of `value` has `size` elements, one for each of `of`."""
    if value.shape[-1:] != (size,):
        raise ValueError(
            f"{name} must have {size} columns, to match {of}, but its shape is {value.shape}"
        )
