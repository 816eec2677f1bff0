"""The shapes in which vectors and designs are accepted."""

from numpy.typing import ArrayLike

from closed_form.arrays import Array
from closed_form.constraints import REAL, Constraint
from closed_form.numerics.matrices import require_size

type Columns = dict[str, tuple[Array, Constraint]]

VECTOR_AXES = {"y": 1, "value": 1, "mu": 1, "mean": 1}
VECTOR_AXES |= {"cov": 2, "scale": 2, "scatter": 2, "noise_cov": 2}
"""The `column_axes` of the families for normal vectors."""

CHECKED = Constraint("already checked", lambda x: True)


def vectors(name: str, value: ArrayLike, size: int) -> Array:
    """Return rows of `size` numbers (any size if 0).

    A flat list is one row, or a column if size is 1.
    """
    rows = REAL.check(name, value)
    if rows.ndim < 2:
        rows = rows.reshape((-1, 1) if size == 1 else (1, -1) if rows.size else (0, size))
    if size:
        require_size(name, rows, size, "the prior")
    return rows


def design(
    X: ArrayLike, y: ArrayLike, size: int, outcome: Constraint = REAL, name: str = "y"
) -> Columns:
    """Return a design matrix and one response for each of its rows, ready for `_read`."""
    response = outcome.check(name, y)
    response = response.reshape(response.shape or (1,))
    rows = REAL.check("X", X)
    if rows.ndim == 1 and not size and rows.shape == response.shape[-1:]:
        rows = rows[:, None]
    rows = vectors("X", rows, size)
    if response.shape[-1] != rows.shape[-2]:
        raise ValueError(
            f"{name} must have one value for each of the {rows.shape[-2]} rows of X in its last "
            f"axis, but its shape is {response.shape}"
        )
    return {"X": (rows, CHECKED.vector), "y": (response, CHECKED)}


def new_rows(X: ArrayLike, size: int) -> tuple[Array, bool]:
    """Return the design of a prediction as a matrix, and whether it was given as one flat row."""
    given = REAL.check("X", X)
    return vectors("X", given, size), given.ndim < 2 and given.size == size
