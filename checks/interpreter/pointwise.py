"""Run a batched operation one point at a time, with PyTensor's own code for a single point.

PyTensor's loop assumes that every result has the shape of the first, and silently broadcasts one
that is shorter. That is wrong for `y[:k]` with a random k, so this loop compares the shapes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor.blockwise import Blockwise

from checks.core.arrays import Array, rows
from checks.interpreter.errors import DomainError


class RaggedBatch(DomainError):
    """The results differ in shape between points. Points with equal `groups` can run together."""

    def __init__(self, groups: Array) -> None:
        super().__init__("the shape of an intermediate result differs between points")
        self.groups = groups


def point_by_point(node: Any) -> Callable[..., list[Array]] | None:
    """Return a function that loops over the batch, or None if the node needs no loop."""
    op = node.op
    if not isinstance(op, Blockwise) or op.gufunc_spec or getattr(op.core_op, "gufunc_spec", None):
        return None
    core = op._create_dummy_core_node(node.inputs, propagate_unbatched_core_inputs=True)
    cells: dict[Any, list[Any]] = {variable: [None] for variable in core.inputs + core.outputs}
    thunk = core.op.make_thunk(core, cells, {variable: [True] for variable in cells}, [], impl="py")
    inputs = [(cells[v], isinstance(v.type, pt.TensorType)) for v in core.inputs]
    outputs, ndim = [cells[v] for v in core.outputs], op.batch_ndim(node)

    def run(*arguments: Array) -> list[Array]:
        batch = np.broadcast_shapes(*(values.shape[:ndim] for values in arguments))
        full = [np.broadcast_to(values, batch + values.shape[ndim:]) for values in arguments]
        results = []
        for index in np.ndindex(batch):
            for (cell, is_tensor), values in zip(inputs, full, strict=True):
                cell[0] = np.asarray(values[index]) if is_tensor else values[index]
            for cell in outputs:
                cell[0] = None  # An op may otherwise write into its last result.
            thunk()
            results.append([cell[0] for cell in outputs])
        return [_stacked(column, batch) for column in zip(*results, strict=True)]

    return run


def _stacked(results: Sequence[Array], batch: tuple[int, ...]) -> Array:
    """Return the results as one array, or raise `RaggedBatch` if their shapes differ."""
    shapes = [result.shape for result in results]
    if len(set(shapes)) > 1:
        by_point = rows(np.reshape(shapes, (*batch, -1)))
        raise RaggedBatch(np.unique(by_point, axis=0, return_inverse=True)[1])
    return np.array(results).reshape(batch + shapes[0])
