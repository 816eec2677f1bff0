"""The precision of Zellner's g-prior."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import POSITIVE, REAL
from closed_form.multivariate.sample import Sample
from closed_form.numerics.matrices import diagonal, mark_singular, per_matrix, triangle


def zellner_root(X: ArrayLike, g: ArrayLike, flat_intercept: bool) -> Array:
    """Return a triangular root of XᵀX / g, centred if `flat_intercept`."""
    rows = REAL.matrix.check("X", X)
    sample = Sample.of([rows])
    root = mark_singular(triangle(sample.rows_about(0.0)))
    if not (diagonal(root) > 0).all():
        raise ValueError(
            "X must have linearly independent columns for a g-prior, which inverts XᵀX, but the "
            f"{rows.shape[-1]} columns of its {rows.shape[-2]} rows are collinear"
        )
    if flat_intercept:
        if sample.root.any(axis=-2).all(axis=-1).any():
            raise ValueError("X must have a constant column for a flat intercept, but it has none")
        root = triangle(sample.root)
    return root / per_matrix(np.sqrt(POSITIVE.check("g", g)))
