"""Find the modes of a posterior with few continuous dimensions, each with its own axes."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from checks.core.arrays import Array
from checks.numerics.line_scan import along_lines, at_landmarks, is_safe_magnitude
from checks.numerics.mode_search import hidden_modes
from checks.numerics.unbounded_transform import NO_MASS, UnboundedTransform

_CLIMBS = 10
_SCANNED = 2048
_WORK = 10_000_000
"""Points times data size."""
_RESOLVED = 40.0
"""A mode more sds than this from any other could fall between their nodes."""


@dataclass(frozen=True)
class Mode:
    """A mode's place, spread and log density, in the coordinates of an `UnboundedTransform`."""

    centre: Array
    frame: Array
    """Columns of about one sd each, over the continuous coordinates."""
    height: float

    @property
    def log_mass(self) -> float:
        """The log of the mode's mass, by Laplace's approximation and up to a constant."""
        return float(self.height + np.linalg.slogdet(self.frame)[1])

    def sds(self, x: Array) -> Array:
        """Express offsets from the centre in sds along the frame."""
        return np.asarray(x @ np.linalg.inv(self.frame).T)


def modes_of(transform: UnboundedTransform, starts: Array) -> list[Mode] | None:
    """Return the modes that matter, from `starts[0]` on, or None if some cannot be resolved."""
    first = _mode_from(transform, starts[0])
    if first is None or transform.whole.all():
        return [first] if first else None
    modes, free = [first], ~transform.whole
    others = np.concatenate([starts[1:], _mode_candidates(transform, first)])
    others = others[np.argsort(-transform(others), kind="stable")]
    others = others[_apart(transform, first, others)]
    for _ in range(_CLIMBS):
        if not len(others):
            break
        mode, others = _mode_from(transform, others[0]), others[1:]
        if mode is None or _unreliable(transform, mode.centre):
            continue
        others = others[_apart(transform, mode, others)]
        if all(abs(mode.sds((old.centre - mode.centre)[free])).max() > 1 for old in modes):
            modes.append(mode)
    if len(others):
        far = [abs(m.sds((others - m.centre)[:, free])).max(axis=1) > _RESOLVED for m in modes]
        if (np.all(far, axis=0) & (transform(others) > first.height - NO_MASS / 2)).any():
            return None
    most = max(mode.log_mass for mode in modes)
    return [mode for mode in modes if mode.log_mass > most - NO_MASS]


def _mode_candidates(transform: UnboundedTransform, mode: Mode) -> Array:
    """Return coordinates from which another mode may be reached."""
    density, space = transform.density, transform.density.space
    row, step = transform.rows(mode.centre[None]), np.zeros(len(mode.centre))
    step[~transform.whole] = np.linalg.norm(mode.frame, axis=1)
    widths = abs(transform.rows(mode.centre[None] + step) - row)[0]
    peaks, _ = along_lines(density, row[0], widths, min(_SCANNED, _WORK // density.data_size))
    point, moved = space.constrain(row), space.constrain(row + widths)
    marks = at_landmarks(density, point, {name: abs(moved[name] - point[name]) for name in point})
    hidden = hidden_modes(density, row[0], widths, point)
    hidden = hidden[is_safe_magnitude(density, space.constrain(hidden))] if len(hidden) else hidden
    rows = np.concatenate(
        [peaks, hidden, space.unconstrain(marks)[is_safe_magnitude(density, marks)]]
    )
    return transform.coordinates(rows[np.isfinite(rows).all(axis=1)])


def _unreliable(transform: UnboundedTransform, x: Array) -> bool:
    density = transform.density
    return bool(density.unreliable(density.space.constrain(transform.rows(x[None])))[0])


def _apart(transform: UnboundedTransform, mode: Mode, others: Array) -> Array:
    """Return whether a valley lies between the mode and each point, as it does not in a tail."""
    if not len(others):
        return np.zeros(0, dtype=bool)
    # The steps shorten towards the point, where the valley beside a narrow mode would be.
    shares = np.concatenate([np.linspace(0, 0.9, 10), 1 - 0.1 * 0.3 ** np.arange(1, 6), [1]])
    paths = mode.centre + shares[:, None, None] * (others - mode.centre) * ~transform.whole
    heights = transform(paths.reshape(-1, len(mode.centre))).reshape(paths.shape[:2])
    return np.asarray(heights.min(axis=0) < heights[-1] - 0.5 - 1e-6 * abs(heights[-1]))


def _mode_from(transform: UnboundedTransform, start: Array) -> Mode | None:
    """Climb to a mode and measure its spread, or return None if it has no width."""
    centre = start if transform.whole.all() else _climb(transform, start)
    frame = _frame(transform, centre)
    return None if frame is None else Mode(centre, frame, float(transform(centre[None])[0]))


def _climb(transform: UnboundedTransform, start: Array) -> Array:
    """Climb from `start` to a mode by Nelder-Mead, which copes with one on an edge."""
    free = ~transform.whole

    def depth(x: Array) -> float:
        moved = start.copy()
        moved[free] += x
        return float(-transform(moved[None])[0])

    simplex = np.vstack([np.zeros(free.sum()), np.diag(_widths(transform, start))])
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": 1e-3, "maxfev": 600}
    mode = start.copy()
    mode[free] += optimize.minimize(depth, simplex[0], method="Nelder-Mead", options=options).x
    return mode


def _widths(transform: UnboundedTransform, x: Array) -> Array:
    """Return each continuous axis's longest step that lowers the log density by under a half."""
    steps, top = 2.0 ** np.arange(-45, 60), transform(x[None])[0]
    widths = []
    for axis in np.eye(len(x))[~transform.whole]:
        heights = transform(x + np.concatenate([steps, -steps])[:, None] * axis).reshape(2, -1)
        kept = np.logical_and.accumulate(heights > top - 0.5 - 1e-14 * abs(top), axis=1)
        widths.append(steps[kept.any(axis=0)].max(initial=0))
    return np.array(widths)


def _frame(transform: UnboundedTransform, centre: Array) -> Array | None:
    """Return axes of about one sd, from the curvature if there is one, or else the widths."""
    widths = _widths(transform, centre)
    if not widths.all():
        return None
    if len(widths) < 2:
        return np.diag(widths)
    axes = np.eye(len(centre))[~transform.whole] * widths[:, None] / 8
    corners = np.array([a * axes[:, None] + b * axes for a in (1, -1) for b in (1, -1)])
    f = transform(centre + corners.reshape(-1, len(centre))).reshape(corners.shape[:3])
    curvature = -16 * (f[0] - f[1] - f[2] + f[3])
    if np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0:
        return np.asarray(widths[:, None] * np.linalg.cholesky(np.linalg.inv(curvature)))
    return np.diag(widths)
