"""A posterior with few dimensions, as weights on a grid: summed if discrete, else integrated.

Continuous axes are whitened about a mode and stretched by sinh, where the trapezoid rule converges
geometrically. Every other node makes a coarser rule, and the gap to it is the error. Each mode has
its own nodes, and a smooth partition of unity shares the density among them.
"""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from checks.core.arrays import Array, Points, take
from checks.core.progress import progress
from checks.model.density import Density
from checks.numerics.modes import Mode, modes_of
from checks.numerics.probes import interior
from checks.numerics.unbounded_transform import NO_MASS, UnboundedTransform

_RULES = (
    {0: (0.0, 1), 1: (14.0, 4001), 2: (7.0, 201), 3: (6.0, 75)},
    {0: (0.0, 1), 1: (14.0, 2001), 2: (6.0, 101), 3: (4.5, 41)},
    {0: (0.0, 1), 1: (8.0, 201), 2: (4.5, 45), 3: (4.0, 29)},
)
"""The finest first. By continuous dimension: the reach in sinh⁻¹ of sds, and an axis's nodes."""
MAX_CONTINUOUS = max(_RULES[0])
_MAX_NODES = 2**20
_WORK = 300_000_000
"""Nodes times data size."""
_ROUGH_CUT = 8
_OWN_MODES = 16
"""With no more states of the discrete variables than this, each state has its own modes."""
_SHARPNESS = 6
"""A mode's share of a point goes as the density of its nodes there, to this power."""
_BEYOND = 1e4
"""Mass beyond the last usable nodes is put at this many times theirs."""
_FACE = 2000
"""Nodes of a face of the discrete box that are moved outward, to see if the mass goes on."""
_AT_ONCE = 2**15


@dataclass(frozen=True)
class Grid:
    """Weighted points that stand for a posterior, and the log of its total mass."""

    points: Points
    weights: Array
    """They sum to one."""
    log_total: float
    error: float
    """Of `log_total`."""
    lattice: Array
    """Which of the coarser rules each point belongs to."""
    rim: Array
    """True at the last usable points, beyond which some mass may be missed."""
    method: str

    def mean(self, values: Array) -> tuple[float, float]:
        """Return the posterior mean of values at the points, and its error."""
        mean = float(self.weights @ values)
        sums, totals = (np.bincount(self.lattice, w) for w in (self.weights * values, self.weights))
        gap = abs(sums[totals > 0] / totals[totals > 0] - mean).max()
        return mean, float(gap + _BEYOND * self.weights[self.rim] @ abs(values[self.rim] - mean))

    def draws(self, size: int, rng: np.random.Generator) -> Points:
        """Draw points by their weights."""
        return take(self.points, rng.choice(len(self.weights), size, p=self.weights))


def within_reach(density: Density) -> bool:
    """Return whether the posterior has few enough dimensions for a grid."""
    whole = density.space.whole
    return bool((~whole).sum() <= MAX_CONTINUOUS and 2 ** int(whole.sum()) <= _MAX_NODES)


class _Nodes(NamedTuple):
    """Nodes with their log masses, and the `lattice` and `rim` that `Grid` describes."""

    x: Array
    logs: Array
    """Of the mass at each node."""
    lattice: Array
    rim: Array


@np.errstate(all="ignore")
def grid_of(density: Density, walkers: Array, rough: bool = False) -> Grid | None:
    """Build the finest grid that the budget allows. With `rough`, the budget is smaller.

    The result is None if the posterior is too large, or has too many modes. `walkers` lie in it.
    """
    transform = UnboundedTransform(density, walkers)
    dim, starts = int((~transform.whole).sum()), transform.coordinates(walkers)
    budget = min(_MAX_NODES, _WORK // density.data_size) // (_ROUGH_CUT if rough else 1)
    axes = [
        rule[dim] for rule in (_RULES[1:] if rough else _RULES) if rule[dim][1] ** dim <= budget
    ]
    modes = modes_of(transform, starts) if axes else None
    if modes is None:
        return None
    starts = np.concatenate([[mode.centre for mode in modes], starts])
    grids = (_grid(transform, modes, starts, axis, budget // axis[1] ** dim) for axis in axes)
    return next(filter(None, grids), None)


def _grid(
    transform: UnboundedTransform,
    modes: list[Mode],
    starts: Array,
    axis: tuple[float, int],
    states: int,
) -> Grid | None:
    """Build one rule's grid, or return None if the discrete variables exceed `states` states."""
    density, dim = transform.density, len(modes[0].frame)
    box = _box(transform, starts, states)
    while box is not None and (nodes := _nodes(transform, modes, starts, box, axis)) is not None:
        weights = special.softmax(nodes.logs)
        leaks = _leaks(transform, nodes.x, weights, box)
        wider = box + (leaks > 1e-14) * np.array([[-1], [1]]) * (box[1] - box[0] + 1)
        if (wider == box).all() or np.prod(wider[1] - wider[0] + 1) > states:
            coarse = np.bincount(nodes.lattice, weights, minlength=2**dim) * 2**dim
            error = abs(coarse - 1).max() + _BEYOND * (weights[nodes.rim].sum() + leaks.sum())
            return Grid(
                density.space.constrain(transform.rows(nodes.x)),
                weights,
                float(special.logsumexp(nodes.logs)),
                float(error),
                nodes.lattice,
                nodes.rim,
                "quadrature" if dim else "enumeration",
            )
        box = wider
    return None


def _nodes(
    transform: UnboundedTransform,
    modes: list[Mode],
    starts: Array,
    box: Array,
    axis: tuple[float, int],
) -> _Nodes | None:
    """Return the nodes that hold any mass, over all the discrete states in the box."""
    whole, sizes = transform.whole, (box[1] - box[0] + 1).astype(int)
    states = box[0] + np.indices(sizes).reshape(len(sizes), prod(sizes)).T
    groups = [(states, modes)]
    if 1 < len(states) <= _OWN_MODES and not whole.all():
        groups = []
        for state in states:
            moved = starts.copy()
            moved[:, whole] = state
            heights = transform(moved)
            own = (
                modes_of(transform, moved[np.argsort(-heights)])
                if heights.max() > -np.inf
                else modes
            )
            if own is None:
                return None
            groups.append((state[None], own))
    parts = [_about(transform, some, mode, own, axis) for some, own in groups for mode in own]
    nodes = _Nodes(*map(np.concatenate, zip(*parts, strict=True)))
    keep = nodes.logs > nodes.logs.max(initial=-np.inf) - 2 * NO_MASS
    return _Nodes(*(column[keep] for column in nodes)) if keep.any() else None


def _about(
    transform: UnboundedTransform,
    states: Array,
    mode: Mode,
    modes: list[Mode],
    axis: tuple[float, int],
) -> _Nodes:
    """Place one mode's nodes in each of the states, and weigh them by its share of the mass."""
    density, whole, dim = transform.density, transform.whole, len(mode.frame)
    reach, length = axis
    steps = np.indices([length] * dim).reshape(dim, length**dim).T
    t = np.linspace(-reach, reach, length)[steps]
    free = mode.centre[~whole] + np.sinh(t) @ mode.frame.T
    volume = np.log(2 * reach / max(1, length - 1) or 1) * dim - _crowding(mode, free, whole)
    if len(modes) > 1:
        rivals = [_log_share(other, free, whole, reach) for other in modes]
        volume += _log_share(mode, free, whole, reach) - special.logsumexp(rivals, axis=0)
    x = np.empty((len(states) * len(free), len(whole)))
    x[:, whole], x[:, ~whole] = states.repeat(len(free), axis=0), np.tile(free, (len(states), 1))
    logs, usable = np.tile(volume, len(states)), np.ones(len(x), dtype=bool)
    far = np.tile((abs(t) > 3).any(axis=1), len(states))
    with progress("Integrating the posterior", len(x)) as advance:
        for start in range(0, len(x), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            # After the centre, as `interior` tells what is constant from the first point.
            points = density.space.constrain(transform.rows(np.vstack([mode.centre, x[part]])))
            usable[part] = interior(points, density.space.discrete)[1:]
            logs[part] += transform(x[part])
            advance(len(x[part]))
    suspect = np.flatnonzero(usable & far & (logs > mode.log_mass - 15))
    if len(suspect):
        usable[suspect] = ~density.unreliable(density.space.constrain(transform.rows(x[suspect])))
    neighbours = np.ones((1,) + (3,) * dim, dtype=bool)
    rim = ~ndimage.binary_erosion(usable.reshape(len(states), *[length] * dim), neighbours).ravel()
    lattice = np.tile((steps % 2) @ 2 ** np.arange(dim), len(states)).astype(int)
    keep = usable & (logs > logs[usable].max(initial=-np.inf) - 2 * NO_MASS)
    return _Nodes(x[keep], logs[keep], lattice[keep], rim[keep])


def _crowding(mode: Mode, free: Array, whole: Array) -> Array:
    """Return the log of how densely a mode's nodes lie at these continuous coordinates."""
    sds = mode.sds(free - mode.centre[~whole])
    return np.asarray(-np.log(np.hypot(1, sds)).sum(axis=1) - np.linalg.slogdet(mode.frame)[1])


def _log_share(mode: Mode, free: Array, whole: Array, reach: float) -> Array:
    """Return a mode's unnormalised log share of each point, which fades before its nodes end."""
    out = mode.sds(free - mode.centre[~whole]) / np.sinh(reach - 1.5)
    return np.asarray(_SHARPNESS * (_crowding(mode, free, whole) - (out**2).sum(axis=1)))


def _leaks(transform: UnboundedTransform, x: Array, weights: Array, box: Array) -> Array:
    """Return the mass one step beyond each face of the box."""
    leaks = np.zeros(box.shape)
    for side, axis in np.ndindex(box.shape):
        place = np.flatnonzero(transform.whole)[axis]
        face = np.flatnonzero(x[:, place] == box[side, axis])
        face = face[np.argsort(-weights[face])[:_FACE]]
        if len(face):
            moved = x[face] + (2 * side - 1) * (np.arange(x.shape[1]) == place)
            leaks[side, axis] = weights[face] @ np.exp(transform(moved) - transform(x[face]))
    return leaks


def _box(transform: UnboundedTransform, starts: Array, budget: int) -> Array | None:
    """Return the range of each discrete element, grown until the faces of the box hold no mass."""
    density, whole, centre = transform.density, transform.whole, starts[0]
    low, high = starts[:, whole].min(axis=0), starts[:, whole].max(axis=0)
    if density.prior_sample and whole.any():
        drawn = density.space.unconstrain(density.prior_sample)[:, whole]
        wide = np.minimum(low, drawn.min(axis=0)), np.maximum(high, drawn.max(axis=0))
        if np.prod(wide[1] - wide[0] + 1) <= max(budget / 4, min(budget, _OWN_MODES)):
            low, high = wide
    floor = transform(centre[None])[0] - NO_MASS
    grown = True
    while grown:
        grown = False
        for axis, side in np.ndindex(len(low), 2):
            sizes = (high - low + 1).astype(int).tolist()
            if prod(sizes) > budget:
                return None
            # Where it is cheap, go on to the end of the support: a far mode may lie there.
            cheap = sizes[axis] == 1 or (sizes[axis] < 2**14 and 8 * prod(sizes) < budget)
            across = [*sizes[:axis], 1, *sizes[axis + 1 :]]
            x = np.tile(centre, (prod(across), 1))
            x[:, whole] = np.indices(across).reshape(len(low), -1).T + low
            x[:, np.flatnonzero(whole)[axis]] = high[axis] + 1 if side else low[axis] - 1
            if (transform(x) > (-np.inf if cheap else floor)).any():
                (high if side else low)[axis] += (2 * side - 1) * max(1, sizes[axis] // 4)
                grown = True
    return np.array([low, high]) if np.prod(high - low + 1) <= budget else None
