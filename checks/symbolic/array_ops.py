"""PyTensor's operations on whole arrays, by name: indexing, products, shapes and matrices.

Each takes the translator, the op, its output and its inputs, and returns the output's tensor.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from pytensor.graph import Constant
from pytensor.tensor.subtensor import indices_from_subtensor
from sympy import Add, Expr, Integer, Mul, exp

from checks.symbolic import tensors
from checks.symbolic.algebra import cholesky, inverse, log, log_det, total
from checks.symbolic.arrays import Tensor
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    AtMost,
    Equal,
    Index,
)
from checks.symbolic.scalar_ops import op_name
from checks.symbolic.tensors import Unsupported, elementwise, reduced

if TYPE_CHECKING:
    from checks.symbolic.graph import Translator


def _subtensor(graph: Translator, op: Any, _: Any, array: Any, *flat: Any) -> Tensor:
    whole = graph(array)
    index: list[Tensor | slice] = []
    for part, size in zip(indices_from_subtensor(flat, op.idx_list), whole.shape, strict=False):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            index.append(slice(*(None if end is None else graph(end) for end in ends)))
        else:
            index.append(graph.labels(part, size))
    return tensors.indexed(graph.arrays, whole, index)


def _written_into(graph: Translator, op: Any, out: Any, array: Any, new: Any, *flat: Any) -> Tensor:
    """Translate `x[index].set(new)` and `x[index].inc(new)`, as a sum over the places written."""
    whole = graph(array)
    places = []
    for axis in range(len(whole.shape)):
        graph.known[positions := array.type()] = Tensor(whole.shape, lambda *at, n=axis: at[n])
        places.append(_subtensor(graph, op, out, positions, *flat))

    def scattered(values: Tensor, *at: Expr) -> Expr:
        def product(value: Expr, *place: Expr) -> Expr:
            return value * Mul(*map(Equal, place, at, strict=True))

        return reduced(elementwise(graph.arrays, product, values, *places)).at()

    def written(*at: Expr) -> Expr:
        kept = 1 - scattered(Tensor.scalar(ONE), *at) if op.set_instead_of_inc else 1
        return kept * whole.at(*at) + scattered(values, *at)

    values = graph(new)
    return Tensor(whole.shape, written)


def _alloc(graph: Translator, _: Any, __: Any, value: Any, *sizes: Any) -> Tensor:
    zeros = Tensor(tuple(graph.size(graph(size).at()) for size in sizes), lambda *_: ZERO)
    return elementwise(graph.arrays, Add, zeros, graph(value))


def _arange(graph: Translator, _: Any, __: Any, *inputs: Any) -> Tensor:
    start, stop, step = (graph(v).at() for v in inputs)
    if step != 1:
        raise Unsupported
    return Tensor((graph.size(stop - start),), lambda i: start + i)


def _reshape(graph: Translator, op: Any, out: Any, array: Any, shape: Any) -> Tensor:
    if isinstance(shape, Constant):
        sizes = [Integer(n) for n in shape.data]
    else:
        sizes = [graph(shape).at(Integer(axis)) for axis in range(out.ndim)]
    return tensors.reshaped(graph.arrays, graph(array), list(map(graph.size, sizes)))


def _dot(graph: Translator, _: Any, __: Any, left: Any, right: Any) -> Tensor:
    return tensors.matrix_product(graph.arrays, graph(left), graph(right))


def _einsum(graph: Translator, op: Any, _: Any, *inputs: Any) -> Tensor:
    given, arrow, kept = op.subscripts.replace(" ", "").partition("->")
    if not arrow or "." in given:
        raise Unsupported
    letters = [*kept, *sorted(set(given) - {",", *kept})]
    operands = [
        tensors.shuffled(graph(v), [own.index(c) if c in own else "x" for c in letters])
        for v, own in zip(inputs, given.split(","), strict=True)
    ]
    return reduced(elementwise(graph.arrays, Mul, *operands), range(len(kept), len(letters)))


def _cumulative(graph: Translator, op: Any, _: Any, array: Any) -> Tensor:
    whole, axis = graph(array), op.axis or 0

    def at(*place: Expr) -> Expr:
        i = Index.new(whole.shape[axis])
        value = whole.at(*place[:axis], i, *place[axis + 1 :])
        added = total(AtMost(i, place[axis]) * (value if op.mode == "add" else log(value)), [i])
        return added if op.mode == "add" else exp(added)

    return Tensor(whole.shape, at)


def _softmax(graph: Translator, op: Any, out: Any, array: Any) -> Tensor:
    powers = elementwise(graph.arrays, exp, graph(array))
    axes = range(out.ndim) if op.axis is None else np.atleast_1d(op.axis) % out.ndim
    sums = reduce(
        lambda x, axis: tensors.padded(x, int(axis) - len(x.shape) - 1),
        sorted(axes),
        reduced(powers, list(axes)),
    )
    shares = elementwise(graph.arrays, operator.truediv, powers, sums)
    return elementwise(graph.arrays, log, shares) if op_name(out) == "LogSoftmax" else shares


def _eye(graph: Translator, _: Any, __: Any, *inputs: Any) -> Tensor:
    rows, columns, offset = (graph(v).at() for v in inputs)
    size = graph.size(rows)
    shape = (size, size if rows == columns else graph.size(columns))
    return Tensor(shape, lambda a, b: Equal(a + offset, b))


def _alloc_diagonal(graph: Translator, op: Any, out: Any, array: Any) -> Tensor:
    if op.offset or (op.axis1, op.axis2) != (out.ndim - 2, out.ndim - 1):
        raise Unsupported
    x = graph(array)
    return Tensor((*x.shape, x.shape[-1]), lambda *at: Equal(*at[-2:]) * x.at(*at[:-1]))


def _extract_diagonal(graph: Translator, op: Any, out: Any, array: Any) -> Tensor:
    if op.offset or {op.axis1, op.axis2} != {array.ndim - 2, array.ndim - 1}:
        raise Unsupported
    x = graph(array)
    return Tensor(x.shape[:-1], lambda *at: x.at(*at, at[-1]))


def _inverse(graph: Translator, _: Any, __: Any, of: Tensor) -> Tensor:
    return tensors.of_matrix(graph.arrays, partial(inverse, symmetric=False), of, 2)


def _solve(graph: Translator, op: Any, out: Any, of: Tensor, right: Any) -> Tensor:
    column = tensors.padded(graph(right)) if op.b_ndim == 1 else graph(right)
    solved = tensors.matrix_product(graph.arrays, _inverse(graph, op, out, of), column)
    return reduced(solved, [-1]) if op.b_ndim == 1 else solved


def _cholesky(graph: Translator, op: Any, _: Any, of: Tensor) -> Tensor:
    lower = tensors.of_matrix(graph.arrays, cholesky, of, 2)
    return lower if op.lower else tensors.transposed(lower)


def _determinant(graph: Translator, _: Any, out: Any, of: Tensor) -> Tensor:
    if op_name(out) == "SLogDet":
        return tensors.of_matrix(graph.arrays, log_det if out.index else lambda _: ONE, of, 0)
    return tensors.of_matrix(graph.arrays, lambda whole: exp(log_det(whole)), of, 0)


ARRAY: dict[str, Callable[..., Tensor]] = {
    "Subtensor": _subtensor,
    "AdvancedSubtensor": _subtensor,
    "IncSubtensor": _written_into,
    "AdvancedIncSubtensor": _written_into,
    "Alloc": _alloc,
    "ARange": _arange,
    "Reshape": _reshape,
    "Dot": _dot,
    "Einsum": _einsum,
    "CumOp": _cumulative,
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Eye": _eye,
    "AllocDiag": _alloc_diagonal,
    "ExtractDiag": _extract_diagonal,
    "Shape": lambda graph, _, __, x: tensors.listed(graph(x).shape),
    "Shape_i": lambda graph, op, _, x: Tensor.scalar(graph(x).shape[op.i]),
    "MakeVector": lambda graph, _, __, *xs: tensors.listed([graph(x).at() for x in xs]),
    "Join": lambda graph, op, _, *xs: tensors.joined(graph.arrays, [*map(graph, xs)], op.axis),
}
OF_MATRIX: dict[str, Callable[..., Tensor]] = {
    "MatrixInverse": _inverse,
    "Solve": _solve,
    "SolveTriangular": _solve,
    "Cholesky": _cholesky,
    "Det": _determinant,
    "SLogDet": _determinant,
}
