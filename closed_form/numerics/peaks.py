"""Where the mass of a one-peaked integrand lies, for many integrands at once.

Everything takes `f(rows, u)`: the log integrands of those rows at a matrix of points, one row
each. Nothing needs a derivative or a starting value of the right magnitude.
"""

from collections.abc import Callable

import numpy as np

from closed_form.arrays import Array

type Rows = Callable[[Array, Array], Array]

DROP = 38.0
"""An integrand is cut off where its log has fallen this far."""

_OFFSETS = np.array([-27.0, -7, -2.5, -1, 0, 1, 2.5, 7, 27])
_REACHES = (1.1 * 1.2 ** np.arange(36)).reshape(-1, 6)


def locate(f: Rows, start: Array, step: Array) -> tuple[Array, Array, Array]:
    """Return a point near each peak, the peak's width and its height.

    The width is NaN if there is none.

    A comb of points moves outward until its highest point is inside, then closes in on the
    parabola through that point and its neighbours.
    """
    centre, width = start.astype(float), step.astype(float)
    height, rows = np.full(len(centre), -np.inf), np.arange(len(centre))
    for _ in range(60):
        u = centre[rows, None] + width[rows, None] * _OFFSETS
        values = f(rows, u)
        best, top = values.argmax(axis=1), values.max(axis=1)
        flat = ~(top - values.min(axis=1) > 1e-3)
        lost = flat | (best == 0) | (best == len(_OFFSETS) - 1)
        near = np.arange(len(rows))[:, None], best.clip(1, len(_OFFSETS) - 2)[:, None] + [-1, 0, 1]
        left, middle, right = u[near].T
        fall_left, _, fall_right = np.minimum(top - values[near].T, 1e30)
        rise, span = fall_left / (middle - left), right - left
        bend = 2 * (rise + fall_right / (right - middle)) / span
        vertex = np.where(bend > 0, (left + middle) / 2 + rise / bend, middle)
        # At a great height, rounding alone makes falls.
        close = np.maximum(fall_left, fall_right) <= 8 + 1e-10 * abs(top)
        done = (~lost & close) | (top == np.inf)
        outward = np.where(flat, centre[rows], u[np.arange(len(rows)), best])
        centre[rows] = np.where(lost, outward, vertex)
        width[rows] = np.where(lost, 20 * width[rows], np.clip(bend**-0.5, span / 50, span))
        height[rows] = top
        rows = rows[~done]
        if not rows.size:
            break
    width[rows] = np.nan
    return centre, np.where(np.isfinite(height), width, np.nan), height


def rounding(f: Rows, rows: Array, centre: Array, width: Array) -> Array:
    """Return the rounding error of f, from third differences over steps too
    small for it to bend.
    """
    values = f(rows, centre[:, None] + width[:, None] * 1e-5 * np.arange(7))
    return abs(np.diff(values, 3)).max(axis=1) + 1e-15 * abs(values[:, 0])


def reach(f: Rows, rows: Array, floor: Array, sign: float) -> Array:
    """Return how far from 0, in the direction of `sign`,
    f first is below `floor`; NaN if it never is.
    """
    ends, open_ = np.full(len(rows), np.nan), np.arange(len(rows))
    for t in sign * _REACHES:
        if not open_.size:
            break
        low = f(rows[open_], np.broadcast_to(t, (len(open_), len(t)))) < floor[open_, None]
        found = low.any(axis=1)
        ends[open_[found]] = t[low.argmax(axis=1)[found]]
        open_ = open_[~found]
    return ends
