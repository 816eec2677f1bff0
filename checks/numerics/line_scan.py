"""Find points at which a posterior may have mass that neither a claim nor a local search shows."""

from collections.abc import Iterator

import numpy as np

from checks.core.arrays import Array, Points, concatenate, count, take
from checks.model.density import Density
from checks.numerics.probes import interior, singular
from checks.numerics.spacing import evenly_spaced

_REACH = 28.0
"""In sinh⁻¹ of widths: a line runs out to about 1e12 widths."""
_AXES = 8
_FEWEST_STEPS = 29
_LANDMARKS = 64
_OF_DATA = 8
_EXTREME = 1e100


def along_lines(density: Density, row: Array, widths: Array, size: int) -> tuple[Array, Array]:
    """Scan lines through `row`. Returns the rows where the density peaks, and a few of the rest.

    The lines follow single elements and then all elements at once, in about `size` steps that
    grow geometrically. Any other mode is either a peak on a line or the higher tail far out.
    """
    places = np.flatnonzero(~density.space.whole)
    if not len(places):
        return np.empty((0, len(row))), np.empty((0, len(row)))
    directions = [np.arange(len(row)) == place for place in evenly_spaced(places, _AXES)]
    if len(places) > 1:
        directions.append(~density.space.whole)
    stride = max(1, size // len(directions) // _FEWEST_STEPS)
    steps = np.sinh(np.linspace(-_REACH, _REACH, (_FEWEST_STEPS - 1) * stride + 1))
    rows = row + steps[:, None, None] * np.array(directions) * widths
    flat = rows.reshape(-1, len(row))
    heights, usable = (
        np.full(len(flat), -np.inf),
        is_safe_magnitude(density, density.space.constrain(flat)),
    )
    if usable.any():
        heights[usable] = density.unconstrained(flat[usable])
    heights = heights.reshape(rows.shape[:2])
    peaks = (heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])
    highest = np.argsort(-heights[1:-1][peaks])[:_LANDMARKS]
    return rows[1:-1][peaks][highest], rows[::stride][np.isfinite(heights[::stride])]


@np.errstate(all="ignore")
def at_landmarks(density: Density, point: Points, spread: Points) -> Points:
    """Return copies of one point, each with a variable set to a number from the model's graph.

    A narrow mode is usually at such a number: the mean of a mixture's component, or a datum. Each
    is missed by a tiny share of `spread`, since the number may also be a bound.
    """
    density(point)
    arrays = [a for a in density.constants if a.dtype.kind in "fi" and a.size]
    numbers = np.unique(np.concatenate([[0.0], *(_some(a.ravel()) for a in arrays)]))
    numbers = evenly_spaced(numbers[np.isfinite(numbers)], _LANDMARKS)
    parts = [point]
    for name in [name for name in density.names if name not in density.space.discrete][:_AXES]:
        shape = point[name].shape[1:]
        values = np.concatenate([np.multiply.outer(numbers, np.ones(shape)), *_rows(arrays, shape)])
        moved = take(point, np.zeros(len(values), dtype=int))
        parts.append(moved | {name: values + 1e-9 * abs(values) + 1e-7 * spread[name]})
    return concatenate(parts)


def is_safe_magnitude(density: Density, points: Points) -> Array:
    """Return False at points so extreme that their squares and products could overflow."""
    keep = interior(points, density.space.discrete) & ~singular(points)
    for values in points.values():
        sizes = abs(values.reshape(count(points), -1))
        keep &= ((sizes < _EXTREME) & ((sizes > 1 / _EXTREME) | (sizes == 0))).all(axis=1)
    return keep


def _rows(arrays: list[Array], shape: tuple[int, ...]) -> Iterator[Array]:
    """Yield whole values for a vector or a matrix, from the arrays that end in its shape."""
    for array in arrays if shape else ():
        if array.shape[-len(shape) :] == shape:
            yield evenly_spaced(array.reshape(-1, *shape), _OF_DATA)


def _some(values: Array) -> Array:
    """Return all the values of a small array, and a few of a large one."""
    return values if len(values) <= _LANDMARKS else evenly_spaced(values, _OF_DATA)
