"""Call a user's function of one value at many values."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from checks.core.arrays import Array, count, take

_COMPARED = 4


@np.errstate(all="ignore")
def at_each(function: Callable[[Mapping[str, Any]], Any], points: Mapping[str, Array]) -> Array:
    """Return the function's value at each point, in one call if that gives the same values.

    No signature tells whether a function takes arrays. One that reads `x[0]` wants the points along
    the last axis, and one that reads `x[..., 0]` wants them along the first.
    """

    def singly(place: int) -> Array:
        try:
            return np.asarray(function(take(points, place)), dtype=float)
        except OverflowError:
            return np.array(np.inf)

    total = count(points)
    places = np.linspace(0, total - 1, min(total, _COMPARED)).astype(int)
    expected = np.array([singly(place) for place in places])
    for axis in (0, -1) if total > _COMPARED else ():
        # Whatever it raises here, it raises again point by point if that was a real error.
        with suppress(Exception):
            moved = {name: np.moveaxis(values, 0, axis).copy() for name, values in points.items()}
            values = np.moveaxis(np.asarray(function(moved), dtype=float), axis, 0)
            if values.shape == (total, *expected.shape[1:]) and np.allclose(
                values[places], expected, rtol=1e-12, atol=0, equal_nan=True
            ):
                return values
    return expected if total <= _COMPARED else np.array([singly(place) for place in range(total)])
