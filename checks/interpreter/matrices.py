"""Whole-array forms of the batched matrix operations that PyTensor runs one point at a time.

Multivariate densities and their transforms spend nearly all their time in these.
"""

from collections.abc import Callable
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
from pymc.distributions.dist_math import SplineWrapper
from pytensor.tensor.basic import Alloc, ARange
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    IncSubtensor,
    Subtensor,
    unflatten_index_variables,
)
from scipy import linalg

from checks.core.arrays import Array
from checks.interpreter.failures import is_library_op
from checks.interpreter.pointwise import point_by_point


def whole_matrices(node: Any) -> Callable[..., list[Any]] | None:
    """Return a NumPy function that runs the node for all points, or None if we have none."""
    if not isinstance(node.op, Blockwise) or not node.op.batch_ndim(node):
        return None
    if not is_library_op(core := node.op.core_op):
        return None
    run = partial(_run, node, cache(partial(point_by_point, node)))
    if isinstance(core, Dot):
        return lambda a, b: [a @ b]
    if isinstance(core, SplineWrapper):
        return lambda x: [core.spline(x)]
    if isinstance(core, Cholesky) and core.lower:
        return partial(run, _cholesky, 1)
    if isinstance(core, SolveTriangular) and not core.unit_diagonal:
        return partial(run, _solve, 2)
    if isinstance(core, ARange):
        return partial(run, lambda op, *limits: np.arange(*limits)[None], 0)
    if isinstance(core, Reshape):
        return partial(run, _reshaped, 1)
    if isinstance(core, Alloc):
        return partial(run, _filled, 1)
    if isinstance(core, Subtensor):
        return partial(run, _indexed, 1)
    if isinstance(core, IncSubtensor) or (
        isinstance(core, AdvancedIncSubtensor) and core.set_instead_of_inc
    ):
        return partial(run, _updated, 2)
    return None


def _run(
    node: Any,
    looped: Callable[[], Any],
    form: Callable[..., Array | None],
    count: int,
    *inputs: Array,
) -> list[Array]:
    """Call `form` with one batch axis on the first `count` inputs, and none on the rest.

    The rest are shapes and indices. If they differ between points, or `form` gives None,
    PyTensor does the work.
    """
    ndim = node.op.batch_ndim(node)
    batch = np.broadcast_shapes(*(values.shape[:ndim] for values in inputs))
    flat = []
    for values in inputs:
        core = values.shape[ndim:]
        lead = batch if prod(values.shape[:ndim]) > 1 else (1,) * ndim
        flat.append(np.broadcast_to(values, (*lead, *core)).reshape(prod(lead), *core))
    if prod(batch) and all((index == index[:1]).all() for index in flat[count:]):
        result = form(node.op.core_op, *flat[:count], *(index[0] for index in flat[count:]))
        if result is not None:
            core = result.shape[1:]
            result = np.broadcast_to(result, (prod(batch), *core)).reshape(*batch, *core)
            return [result.astype(node.outputs[0].dtype)]
    if loop := looped():
        return list(loop(*inputs))
    cell: list[Any] = [None]
    node.op.perform(node, inputs, [cell])
    return cell


def _cholesky(op: Any, matrices: Array) -> Array | None:
    """Factorise all the matrices, or return None if any is not positive definite."""
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:  # PyTensor gives NaN for those that are not positive definite.
        return None


def _solve(op: Any, matrices: Array, sides: Array) -> Array | None:
    """Solve the triangular systems of all points together, or return None if that would not pay."""
    size, count = matrices.shape[-1], max(len(matrices), len(sides))
    if (count < size and len(matrices) > 1) or not matrices.diagonal(axis1=1, axis2=2).all():
        return None
    columns = sides[..., None] if op.b_ndim == 1 else sides
    if len(matrices) == 1:  # One call of LAPACK takes the right-hand sides of all the points.
        wide = columns.swapaxes(0, 1).reshape(size, -1)
        solved = linalg.solve_triangular(matrices[0], wide, lower=op.lower, check_finite=False)
        return np.asarray(solved.reshape(size, count, -1).swapaxes(0, 1).reshape(sides.shape))
    x = np.zeros((count, *columns.shape[1:]))
    for row in range(size) if op.lower else reversed(range(size)):
        done = slice(row) if op.lower else slice(row + 1, size)
        known = np.einsum("...j,...jk->...k", matrices[:, row, done], x[:, done])
        x[:, row] = (columns[:, row] - known) / matrices[:, row, row, None]
    return x[..., 0] if op.b_ndim == 1 else x


def _reshaped(op: Any, values: Array, shape: Array) -> Array:
    return values.reshape(len(values), *shape)


# With the batch axis last, one point's index and broadcasting serve for all.


def _filled(op: Any, values: Array, *shape: int) -> Array:
    """Broadcast each point's values to the shape."""
    return np.moveaxis(np.broadcast_to(np.moveaxis(values, 0, -1), (*shape, len(values))), -1, 0)


def _indexed(op: Any, values: Array, *indices: Array) -> Array:
    """Apply one index to the values of every point."""
    index = tuple(unflatten_index_variables(indices, op.idx_list))
    chosen: Array = np.moveaxis(values, 0, -1)[index]
    return np.moveaxis(chosen, -1, 0)


def _updated(op: Any, base: Array, values: Array, *indices: Array) -> Array:
    """Set or increment the same elements of every point."""
    shape = (*base.shape[1:], max(len(base), len(values)))
    result = np.broadcast_to(np.moveaxis(base, 0, -1), shape).copy()
    index = tuple(unflatten_index_variables(indices, op.idx_list))
    result[index] = np.moveaxis(values, 0, -1) + (0 if op.set_instead_of_inc else result[index])
    return np.moveaxis(result, -1, 0)
