"""The names of a variable's elements, in the model's own coordinates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from checks.core.arrays import label


def element_name(model: Any, name: str, index: Iterable[int]) -> str:
    """Return the name of one element, such as "theta[Choate]", or "theta[0]" without coords."""
    return _named(name, index, _coords_of(model, name))


def element_labels(model: Any, name: str, shape: tuple[int, ...]) -> Iterator[str]:
    """Yield the name of each element of a variable of this shape, in flat order."""
    coords = _coords_of(model, name)
    fitting = {
        axis: each for axis, each in coords.items() if shape[axis : axis + 1] == (len(each),)
    }
    return (_named(name, index, fitting) for index in np.ndindex(shape))


def _coords_of(model: Any, name: str) -> dict[int, Sequence[str]]:
    """Return the labels of each axis that has distinct ones."""
    dims = model.named_vars_to_dims.get(name) or ()
    axes = {axis: list(map(str, model.coords.get(dim) or ())) for axis, dim in enumerate(dims)}
    return {axis: each for axis, each in axes.items() if each and len(set(each)) == len(each)}


def _named(name: str, index: Iterable[int], coords: dict[int, Sequence[str]]) -> str:
    return label(
        name, [coords[axis][at] if axis in coords else at for axis, at in enumerate(index)]
    )
