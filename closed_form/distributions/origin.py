"""Where a distribution came from, so that two distributions can be matched by label and
known to be dependent.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from closed_form.arrays import Array, Shape, take
from closed_form.core.labels import Labels

_ARRAYS = ("row", "member", "design", "element", "group")


def places_in(shape: Shape) -> Array:
    """Return the flat place of each member of a batch."""
    return np.arange(prod(shape)).reshape(shape) if shape else 0


@dataclass(slots=True)
class Origin:
    """The arrays broadcast against the distribution's batch, and are indexed along with it."""

    source: object
    """Stands for the model, or the distribution of a vector, that the distribution belongs to."""
    row: Array
    """The place in the source's batch. Different rows are independent."""
    quantity: Hashable
    """Which of the source's quantities this is: a name, or an object for each prediction."""
    whole: Any
    """The model or the distribution of a vector that this distribution was taken from."""
    member: Array
    """The place in the batch of `whole`."""
    design: Array = 0
    """The place in the batch of a prediction, whose members are separate new observations."""
    element: Array = -1
    """The place in the vector; −1 until `marginals()` has split one."""
    group: Array = -1
    """The place in `groups`."""
    groups: Labels | None = None
    elements: Labels | None = None

    def part(self, batch_shape: Shape, index: Any) -> Self:
        """Return the origin of part of the batch."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        parts: dict[str, Any] = {
            k: take(v, batch_shape, 0, index) for k, v in arrays.items() if np.ndim(v)
        }
        return replace(self, **parts)

    def split(self, law: Any, shape: Shape) -> Self:
        """Return the origin of the elements of `law`, which add last axes of
        this shape to the batch.
        """
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["member"] = places_in(law.batch_shape)
        new = tuple(range(-len(shape), 0))
        arrays = {k: np.expand_dims(v, new) if np.ndim(v) else v for k, v in arrays.items()}
        arrays["element"] = places_in(shape)
        return replace(self, whole=law, **arrays)

    def labelled_axes(self, batch_shape: Shape) -> dict[int, Labels]:
        """Return the labels along each axis of the batch that has any. Axes count from the end."""
        found = {}
        for places, labels in ((self.group, self.groups), (self.element, self.elements)):
            if labels is None or not np.ndim(places) or not np.size(places):
                continue
            places = np.broadcast_to(places, batch_shape)
            varying = [axis for axis in range(-places.ndim, 0) if np.ptp(places, axis=axis).any()]
            if len(varying) == 1:
                line = np.moveaxis(places, varying[0], -1)[(0,) * (places.ndim - 1)]
                found[varying[0]] = tuple(labels[place] for place in line)
        return found
