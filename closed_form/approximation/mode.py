"""The mode of a log density and its curvature there.

Newton's method with finite differences, in coordinates that each step whitens anew, so that the
differences are always taken over a fixed share of a standard deviation, whatever the scales.
"""

from collections.abc import Callable

import numpy as np

from closed_form.arrays import Array

type LogDensity = Callable[[Array], Array]
"""From a matrix with one point a row to one value a row. Outside the support, −inf or NaN."""

_STEPS = 2.0 ** np.arange(-30, 4)


class NoModeError(ValueError):
    """The search ended on a boundary, on a plateau or at infinity; `point` is where."""

    def __init__(self, message: str, point: Array = None) -> None:
        super().__init__(message)
        self.point = point


def _derivatives(
    f: LogDensity, gradient: Callable[[Array], Array] | None, x: Array, basis: Array, h: float
) -> Array:
    """Return the gradient, and below it the Hessian, along the rows of `basis`."""
    moves = h * basis
    if gradient is not None:
        change = np.array([gradient(x + move) - gradient(x - move) for move in moves]) @ basis.T
        inside = f(np.concatenate([x + moves, x - moves])).sum() * 0
        return np.vstack([basis @ gradient(x), (change + change.T) / (4 * h)]) + inside
    centre, ahead, behind = np.split(f(np.vstack([x, x + moves, x - moves])), [1, 1 + len(x)])
    bends = ahead + behind - 2 * centre
    hessian = np.diag(bends)
    for i in range(1, len(x)):
        both = moves[i] + moves[:i]
        across = f(np.concatenate([x + both, x - both])).reshape(2, -1).sum(axis=0) - 2 * centre
        hessian[i, :i] = hessian[:i, i] = (across - bends[i] - bends[:i]) / 2
    return np.vstack([(ahead - behind) / (2 * h), hessian / h**2])


@np.errstate(all="ignore")
def find_mode(
    log_density: LogDensity,
    start: Array,
    gradient: Callable[[Array], Array] | None = None,
    scale: Array = 1.0,
) -> tuple[Array, Array]:
    """Return the local mode uphill from `start`, and the inverse of minus the Hessian there.

    `gradient` takes one point. `scale` is a rough standard deviation of each coordinate.

    >>> mode, cov = find_mode(lambda x: 4 * np.log(x[:, 0]) - 2 * x[:, 0], np.array([9.0]))
    >>> print(mode.round(6), cov.round(6))
    [2.] [[1.]]
    """
    x = np.array(start, dtype=float)
    basis = np.diag(scale * np.ones(len(x)))
    for _ in range(100):
        height = log_density(x[None])[0]
        rounding, grain = 1e-15 * (1 + abs(height)), 2 * np.spacing(np.maximum(abs(x), 1e-200))
        for h in 0.04 * 4.0 ** -np.arange(8):
            # Multiples of the spacing of floats at x, so that no point is rounded.
            moves = np.round(basis * h / (2 * grain)) * (2 * grain) / h
            wide, narrow = (_derivatives(log_density, gradient, x, moves, k) for k in (h, h / 2))
            allowed = 2e-4 * max(1, abs(narrow).max()) + 1e3 * rounding / h**2
            if np.isfinite(wide).all() and abs(wide - narrow).max() < allowed:
                break
        else:
            raise NoModeError("the density is highest on the boundary, or has no smooth peak", x)
        best = (4 * narrow - wide) / 3  # Richardson's extrapolation
        bends, axes = np.linalg.eigh(-best[1:])
        whiten = axes.T / np.sqrt(np.maximum(abs(bends), 1e-2))[:, None]
        slope, basis = whiten @ best[0], whiten @ moves
        step, distance = slope @ basis, np.linalg.norm(slope)
        settled = bends.min() > 0.5 and bends.max() < 2
        if settled and (
            distance < 1e-8 or (abs(step) <= grain + 1e-8 * abs(basis).max(axis=0)).all()
        ):
            return x + step, basis.T @ basis
        trials = x + _STEPS[:, None] * step
        gains = np.fmax(log_density(trials), -np.inf) - height
        # This close, the step is surer than a comparison of heights.
        sure = settled and distance < 1e-3 and gains[_STEPS == 1][0] > -1e-7 - rounding
        if sure and distance < 1e-5:
            x = x + step
            if distance < 1e-7 + 1e3 * rounding:
                return x, basis.T @ basis
        elif sure or gains.max() > 0:
            x = x + step if sure else trials[gains.argmax()]
    raise NoModeError("the density is flat, or rises all the way to the boundary", x)
