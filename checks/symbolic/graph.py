"""Translate a PyTensor graph into index notation, down to the model's named arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.graph import Constant, ancestors, graph_replace
from pytensor.raise_op import CheckAndRaise
from sympy import Expr, Rational

from checks.interpreter.graph import evaluate
from checks.symbolic import tensors
from checks.symbolic.array_ops import ARRAY, OF_MATRIX
from checks.symbolic.arrays import Arrays, NamedArray, Tensor, symbol_for
from checks.symbolic.nodes import (
    Call,
    Size,
    indices_in,
    length_of,
    names_in,
)
from checks.symbolic.scalar_ops import ELEMENTWISE, REDUCTIONS, op_name, truth
from checks.symbolic.tensors import Unsupported, elementwise, reduced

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
        if kind in REDUCTIONS:
            return reduced(self(inputs[0]), op.axis, REDUCTIONS[kind])
        if kind == "Cast":
            return self._cast(self(inputs[0], *wishes), inputs[0].dtype, variable.dtype)
        if kind in ELEMENTWISE:
            return self._elementwise(kind, inputs, wishes)
        if kind in ARRAY:
            return ARRAY[kind](self, op, variable, *inputs)
        if kind in OF_MATRIX:
            return OF_MATRIX[kind](self, op, variable, self(inputs[0], *wishes), *inputs[1:])
        if isinstance(node.op, OpFromGraph):
            return self(inline_ofg_node(node)[variable.index])
        raise Unsupported

    def _cast(self, tensor: Tensor, old: str, new: str) -> Tensor:
        if new == "bool":
            return elementwise(self.arrays, truth, tensor)

        def whole(value: Expr) -> Expr:
            # Data that are cast to integers are counts already, as the confirmation then shows.
            is_data = all(self.arrays[name].value is not None for name in names_in(value))
            return value if is_data else ELEMENTWISE["Floor"](value)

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
        return elementwise(self.arrays, ELEMENTWISE[kind], *(self(v, *passed) for v in inputs))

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
