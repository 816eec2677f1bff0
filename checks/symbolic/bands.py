"""The diagonals of a precision matrix that is zero away from them, as a time series' is."""

from sympy import Add, Expr, Mul

from checks.symbolic.algebra import substituted
from checks.symbolic.fits import Fit
from checks.symbolic.nodes import Equal, Index

_WIDEST = 12
"""A matrix with more diagonals than this above its main one is treated as full."""


def bands_of(fit: Fit) -> list[tuple[Index, Expr]] | None:
    """Return the entry (t, t + lag) for each lag from 0, beside its index t. None if not banded."""
    if len(fit.event) != 1 or fit.batch:
        return None
    precision = fit.parameters["precision"]
    row, column = precision.axes
    lags = []
    for term in Add.make_args(precision.expr):
        gaps = (f.args[0] - f.args[1] for f in Mul.make_args(term) if isinstance(f, Equal))
        offsets = (gap + sign * (row - column) for gap in gaps for sign in (1, -1))
        lags.append(next((abs(int(x)) for x in offsets if x.is_Integer), _WIDEST + 1))
    if max(lags) > _WIDEST:
        return None
    indices = [Index.new(row.size - lag) for lag in range(max(lags) + 1)]
    return [
        (t, substituted(precision.expr, {row: t, column: t + lag})) for lag, t in enumerate(indices)
    ]
