"""A model with its long axes cut short, on which a formula is quick to confirm.

A formula in index notation is the same at every size. So it is enough to hold it to PyMC's density
of a few rows, which makes the time independent of the size of the data. If a graph does not
survive the cut, the formula is confirmed at full size.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort

from checks.core.arrays import Array
from checks.interpreter.graph import evaluate
from checks.symbolic.scalar_ops import op_name

_LONG = 200
"""An axis up to this long is left whole."""
_SHORTEST, _APART = 32, 20
"""Long axes become 32, 52, 72, … long, so that none can be mistaken for another."""
_NEAR = 8
"""Lengths this close, as those of a series and its lag are, keep their difference."""
_SIZES_FROM = {"Alloc": 1, "Reshape": 1, "SpecifyShape": 1, "Subtensor": 1, "IncSubtensor": 2}
_SIZES_FROM |= {"ARange": 0, "Eye": 0, "AllocEmpty": 0, "Split": 1}
"""For each op that takes lengths, the place of the first among its inputs."""


class Cut:
    """A rule that shortens every long axis, in arrays and in graphs alike."""

    def __init__(
        self, lengths: Iterable[int] = (), indexed: Iterable[int] = (), spread: bool = True
    ) -> None:
        """Labels point into axes of the `indexed` lengths. The rows kept are `spread`, or first."""
        self._anchors: list[int] = []
        for length in sorted({n for n in lengths if n > _LONG}):
            if not self._anchors or length > self._anchors[-1] + _NEAR:
                self._anchors.append(length)
        self._indexed, self._spread = sorted(n for n in indexed if self.length(n) < n), spread

    def __bool__(self) -> bool:
        return bool(self._anchors)

    def length(self, length: int) -> int:
        """Return the new length of an axis."""
        for place, anchor in enumerate(self._anchors):
            if abs(length - anchor) <= _NEAR:
                return min(length, _SHORTEST + _APART * place + length - anchor)
        return length

    def array(self, value: Array) -> Array:
        """Return some rows of an array, with any labels wrapped into their new range."""
        if not self or not value.ndim:
            return value
        if value.size in value.shape and np.array_equal(value.ravel(), np.arange(value.size)):
            shape = [self.length(n) for n in value.shape]
            return np.arange(np.prod(shape), dtype=value.dtype).reshape(shape)
        for axis, old in enumerate(value.shape):
            new = self.length(old)
            value = value.take(
                np.linspace(0, (old if self._spread else new) - 1, new).round().astype(int), axis
            )
        if (
            self._indexed
            and value.dtype.kind in "iu"
            and value.size
            and value.max() < self._indexed[-1]
        ):
            value = value % self.length(self._indexed[0])
        return value

    def graphs(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Return new inputs and outputs of a graph, with its constants and its data cut."""
        if not self:
            return list(inputs), list(outputs)
        new = {
            v: pt.tensor(v.name, dtype=v.dtype, shape=[n and self.length(n) for n in v.type.shape])
            for v in inputs
        }

        def rebuilt(variable: Any) -> Any:
            if variable not in new:
                is_array = isinstance(variable, pt.TensorVariable) and variable.ndim
                new[variable] = pt.constant(self.array(_data(variable))) if is_array else variable
            return new[variable]

        def as_size(variable: Any) -> Any:
            if variable.owner and op_name(variable) not in ("Shape", "Shape_i"):
                node = variable.owner
                return node.op.make_node(*map(as_size, node.inputs)).outputs[variable.index]
            if variable.owner or variable in inputs or "int" not in getattr(variable, "dtype", ""):
                return rebuilt(variable)
            lengths = np.vectorize(self.length, otypes=[np.int64])(_data(variable))
            return variable.type.make_constant(lengths.astype(variable.dtype)[()])

        for node in toposort(outputs, blockers=inputs):
            first = _SIZES_FROM.get(op_name(node.outputs[0]), len(node.inputs))
            given = [*map(rebuilt, node.inputs[:first]), *map(as_size, node.inputs[first:])]
            new.update(zip(node.outputs, node.op.make_node(*given).outputs, strict=True))
        return [new[v] for v in inputs], [rebuilt(v) for v in outputs]


def _data(root: Any) -> Array:
    return np.asarray(root.data if isinstance(root, Constant) else evaluate([root])[0])
