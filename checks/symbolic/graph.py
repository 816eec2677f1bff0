"""Translate a PyTensor graph into index notation, down to the model's named arrays."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.graph import Constant, ancestors, graph_replace
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.subtensor import indices_from_subtensor
from sympy import Add, Expr, Integer, Mul, Rational, exp, sqrt

from checks.interpreter.graph import evaluate
from checks.symbolic import tensors
from checks.symbolic.algebra import cholesky, greatest, inverse, log, log_det, total
from checks.symbolic.arrays import Arrays, NamedArray, Tensor, symbol_for
from checks.symbolic.functions import FUNCTIONS
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    AtMost,
    Call,
    Cases,
    Equal,
    Index,
    Less,
    Size,
    Unequal,
    indices_in,
    is_binary,
    length_of,
    names_in,
    negation,
)
from checks.symbolic.tensors import Unsupported, elementwise, reduced


def _truth(value: Expr) -> Expr:
    return value if is_binary(value) else Unequal(value, ZERO)


def _error_function(x: Expr, sign: int) -> Expr:
    """Return erfc(−sign x), written with the normal CDF."""
    return 2 * Call.of("ndtr", sign * sqrt(2) * x)


_SCALAR: dict[str, Callable[..., Expr]] = {
    **{f.pytensor: partial(Call.of, name) for name, f in FUNCTIONS.items() if f.pytensor},
    "Add": Add,
    "Mul": Mul,
    "Sub": operator.sub,
    "Neg": operator.neg,
    "TrueDiv": operator.truediv,
    "IntDiv": lambda a, b: Call.of("floor", a / b),
    "Reciprocal": lambda x: 1 / x,
    "Pow": operator.pow,
    "Sqr": lambda x: x**2,
    "Sqrt": lambda x: Mul(*map(sqrt, Mul.make_args(x))) if x.is_positive else sqrt(x),
    "Exp": exp,
    "Expm1": lambda x: exp(x) - 1,
    "Log": log,
    "Log1p": lambda x: log(1 + x),
    "Log1mexp": lambda x: log(1 - exp(x)),
    "Log2": lambda x: log(x) / log(Integer(2)),
    "Log10": lambda x: log(x) / log(Integer(10)),
    "Erf": lambda x: _error_function(x, 1) - 1,
    "Erfc": lambda x: _error_function(x, -1),
    "Abs": lambda x: x if x.is_nonnegative else -x if x.is_negative else Call.of("abs", x),
    "Sign": lambda x: ONE if x.is_positive else Call.of("sign", x),
    "Floor": lambda x: x if x.is_integer else x // 1 if x.is_Number else Call.of("floor", x),
    "Clip": lambda x, low, high: Cases(Less(x, low), low, Cases(Less(high, x), high, x)),
    "Identity": lambda x: x,
    "Second": lambda _, x: x,
    "Switch": lambda condition, a, b: Cases(_truth(condition), a, b),
    "EQ": Equal,
    "NEQ": Unequal,
    "LT": Less,
    "LE": AtMost,
    "GT": lambda a, b: Less(b, a),
    "GE": lambda a, b: AtMost(b, a),
    "AND": Mul,
    "OR": lambda a, b: negation(negation(a) * negation(b)),
    "XOR": Unequal,
    "Invert": negation,
    "IsNan": lambda _: ZERO,
    "IsInf": lambda _: ZERO,
}
_REDUCTIONS: dict[str, Callable[[Expr, Sequence[Index]], Expr]] = {
    "Sum": total,
    "Prod": lambda x, over: exp(total(log(x), over)),
    "Max": greatest,
    "Min": lambda x, over: -greatest(-x, over),
    "All": lambda x, over: Equal(total(negation(_truth(x)), over), ZERO),
    "Any": lambda x, over: Unequal(total(_truth(x), over), ZERO),
}
_UNCHANGED = {"SpecifyShape", "SpecifyAssumptions", "ViewOp", "DeepCopyOp", "ZeroGrad"}
_UNCHANGED |= {"TensorFromScalar", "ScalarFromTensor", "DisconnectedGrad", "ConstantFromTensor"}


class Translator:
    """Gives the `Tensor` of any variable of a graph whose named variables are in `known`."""

    def __init__(self, arrays: Arrays, value_of: Callable[[Any], Any]) -> None:
        """`value_of` evaluates a variable at some state. It is used only to learn a shape."""
        self.arrays, self._value_of = arrays, value_of
        self.known: dict[Any, Tensor] = {}
        self.named: dict[Any, NamedArray] = {}
        self.place = "the model"
        """Words for the part of the model that is being translated."""

    def name(self, variable: Any, array: NamedArray) -> None:
        """Record that a variable is a named array, at which translation stops."""
        self.named[variable], self.known[variable] = array, array.tensor

    def __call__(self, variable: Any, *wishes: str) -> Tensor:
        """Return a variable in index notation. `wishes` name it if it is a bare array."""
        if variable not in self.known:
            if variable.owner is None:
                self.known[variable] = self._constant(variable, wishes)
            else:
                try:
                    self.known[variable] = self._operation(variable, wishes)
                except Unsupported:
                    self.known[variable] = self._computed(variable, wishes)
        return self.known[variable]

    def _constant(self, variable: Any, wishes: Sequence[str]) -> Tensor:
        value = variable.data if isinstance(variable, Constant) else evaluate([variable])[0]
        own = [variable.name] if variable.name and variable.name.isidentifier() else []
        names = [*own, *(wishes or ("X", "Z", "W", "C") * (np.squeeze(value).ndim > 1))]
        return self.arrays.constant(np.asarray(value), names or ("x", "t", "c"), self.place)

    def _computed(self, variable: Any, wishes: Sequence[str]) -> Tensor:
        """Return the result of an op that has no rule, as an array of its own."""
        inputs = [v for v in ancestors([variable], blockers=self.named) if v in self.named]
        if not inputs:
            return self._constant(variable, wishes)
        symbol = symbol_for(self.arrays.unused("f"), np.zeros((), variable.dtype))
        reads = frozenset(self.named[v].symbol.name for v in inputs)
        stand_ins = {v: v.type(self.named[v].symbol.name) for v in inputs}
        known = {"origin": op_name(variable), "graph": graph_replace(variable, stand_ins)}
        shape = np.shape(self._value_of(known["graph"]))
        return self.arrays.add(symbol, shape, "computed", reads=reads, **known).tensor

    def _operation(self, variable: Any, wishes: Sequence[str]) -> Tensor:
        node, kind = variable.owner, op_name(variable)
        op, inputs = getattr(node.op, "core_op", node.op), node.inputs
        if kind in _UNCHANGED or isinstance(op, CheckAndRaise):
            return self(inputs[0], *wishes)
        if kind == "DimShuffle":
            return tensors.shuffled(self(inputs[0], *wishes), op.new_order)
        if kind in _REDUCTIONS:
            return reduced(self(inputs[0]), op.axis, _REDUCTIONS[kind])
        if kind == "Cast":
            return self._cast(self(inputs[0], *wishes), inputs[0].dtype, variable.dtype)
        if kind in _SCALAR:
            return self._elementwise(kind, inputs, wishes)
        if kind in _ARRAY:
            return _ARRAY[kind](self, op, variable, *inputs)
        if kind in _OF_MATRIX:
            return _OF_MATRIX[kind](self, op, variable, self(inputs[0], *wishes), *inputs[1:])
        if isinstance(node.op, OpFromGraph):
            return self(inline_ofg_node(node)[variable.index])
        raise Unsupported

    def _cast(self, tensor: Tensor, old: str, new: str) -> Tensor:
        if new == "bool":
            return elementwise(self.arrays, _truth, tensor)

        def whole(value: Expr) -> Expr:
            # Data that are cast to integers are counts already, as the confirmation then shows.
            is_data = all(self.arrays[name].value is not None for name in names_in(value))
            return value if is_data else _SCALAR["Floor"](value)

        truncates = "int" in new and "float" in old
        return elementwise(self.arrays, whole, tensor) if truncates else tensor

    def _elementwise(self, kind: str, inputs: Sequence[Any], wishes: Sequence[str]) -> Tensor:
        # PyMC turns a precision τ into |τ|^(−1/2) sign(τ), only so that a negative one fails.
        if kind == "Mul" and len(inputs) == 2 and op_name(inputs[1]) == "Sign":
            first = inputs[0].owner.inputs if op_name(inputs[0]) == "Pow" else [inputs[0]] * 2
            if op_name(first[0]) == "Abs" and first[0].owner.inputs == inputs[1].owner.inputs:
                tau = self(inputs[1].owner.inputs[0], "tau_0", "tau")
                return elementwise(self.arrays, lambda t: t ** Rational(-1, 2), tau)
        passed = wishes if len(inputs) == 1 or kind == "Second" else ()
        return elementwise(self.arrays, _SCALAR[kind], *(self(v, *passed) for v in inputs))

    def size(self, value: Expr) -> Expr:
        """Return the length of an axis, as a symbol even where the model gives a number."""
        if names_in(value) or indices_in(value):
            raise Unsupported
        return Size.new(int(value)) if value.is_Integer and value > 1 else value

    def labels(self, variable: Any, size: Expr) -> Tensor:
        """Return an array that indexes an axis of this size."""
        if variable.dtype == "bool":
            if variable.ndim != 1 or not isinstance(variable, Constant):
                raise Unsupported
            variable = pt.constant(np.flatnonzero(variable.data))
        elif isinstance(variable, Constant) and variable.ndim and variable.data.min(initial=0) < 0:
            variable = pt.constant(variable.data % length_of(size))
        if variable.ndim:
            self.arrays.indexed.add(length_of(size))
        labels, named = self(variable, "g", "h", "d", "u", "g"), self.named.get(variable)
        if named and named.value is not None and named.value.min(initial=0) < 0:
            return elementwise(self.arrays, lambda label: Call.of("mod", label, size), labels)
        return labels


def op_name(variable: Any) -> str:
    """Return the name of the operation that gives a variable, less any elementwise wrapper."""
    op = variable.owner.op if variable.owner else None
    if not isinstance(op, pt.elemwise.CAReduce):
        op = getattr(op, "scalar_op", None) or getattr(op, "core_op", op)
    return getattr(op, "_FromFunctionOp__fn", type(op)).__name__  # type: ignore[no-any-return]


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


_ARRAY: dict[str, Callable[..., Tensor]] = {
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
_OF_MATRIX: dict[str, Callable[..., Tensor]] = {
    "MatrixInverse": _inverse,
    "Solve": _solve,
    "SolveTriangular": _solve,
    "Cholesky": _cholesky,
    "Det": _determinant,
    "SLogDet": _determinant,
}
