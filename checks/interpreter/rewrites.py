"""Rewrite a PyMC graph into one that NumPy can run exactly: plain tensors, all in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.graph import Constant, ancestors, rewrite_graph
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.random.basic import BetaBinomialRV, BinomialRV, HyperGeometricRV, MultinomialRV
from pytensor.tensor.random.type import RandomGeneratorType
from pytensor.xtensor.type import XTensorVariable

from checks.interpreter.failures import is_library_op
from checks.interpreter.tails import log_complement

_NARROW = {"float16": "float64", "float32": "float64", "int8": "int64", "int16": "int64"}
_COUNTED = BinomialRV, BetaBinomialRV, MultinomialRV


def tensor(variable: Any) -> Any:
    """Return the variable as a plain tensor, even if it has named dimensions."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def simplified(outputs: Sequence[Any]) -> list[Any]:
    """Return the graph in double precision, with inner graphs inlined and failed checks as -inf.

    PyTensor stores the literal 2 as int8 and 2.5 as float32, and then computes their
    reciprocals and log-gammas in single precision, which would drown the identity check.
    """
    new: dict[Any, Any] = {}

    def widened(variable: Any) -> Any:
        if variable not in new:
            wide = _NARROW.get(getattr(variable, "dtype", ""))
            if wide is None or not isinstance(variable, pt.TensorVariable):
                new[variable] = variable
            elif isinstance(variable, Constant):
                new[variable] = pt.constant(variable.data.astype(wide))
            else:
                new[variable] = variable.astype(wide)
        return new[variable]

    def rebuild(results: Sequence[Any]) -> list[Any]:
        for node in toposort(results, blockers=list(new)):
            op, inputs = node.op, [widened(variable) for variable in node.inputs]
            if isinstance(op, OpFromGraph):
                rebuilt = rebuild(inline_ofg_node(node))
            elif isinstance(op, CheckParameterValue) and op.can_be_replaced_by_ninf:
                rebuilt = [pt.switch(pt.all(inputs[1:]), inputs[0], -np.inf)]
            elif isinstance(getattr(op, "scalar_op", op), ps.Cast) and node.out.dtype == "float32":
                rebuilt = [inputs[0].astype("float64")]
            elif isinstance(op, _COUNTED):  # NumPy refuses 10.0 trials, which Numba accepts.
                rng, size, trials, *rest = inputs
                rebuilt = op.make_node(rng, size, trials.astype("int64"), *rest).outputs
            elif isinstance(op, HyperGeometricRV):
                counts = [count.astype("int64") for count in inputs[2:]]
                rebuilt = op.make_node(*inputs[:2], *counts).outputs
            elif isinstance(op, ViewOp) and is_library_op(op):
                rebuilt = inputs  # A Deterministic, which would be batched by a loop.
            elif (tail := _upper_tail(op, inputs)) is not None:
                rebuilt = [tail]
            elif isinstance(op, pt.math.Sum) and not inputs[0].ndim:
                rebuilt = [inputs[0].astype(node.out.dtype)]  # pm.CAR sums a scalar over an axis.
            elif inputs == node.inputs:
                rebuilt = node.outputs
            elif isinstance(op, pt.elemwise.CAReduce) and hasattr(op, "acc_dtype"):
                rebuilt = op.clone(axis=op.axis, dtype=_NARROW.get(op.dtype))(
                    *inputs, return_list=True
                )
            else:
                try:
                    rebuilt = op.make_node(*inputs).outputs
                except TypeError, ValueError:  # An op that is tied to its input types.
                    typed = [
                        now.astype(was.dtype) if isinstance(was, pt.TensorVariable) else now
                        for now, was in zip(inputs, node.inputs, strict=True)
                    ]
                    rebuilt = op.make_node(*typed).outputs
            for old, result in zip(node.outputs, rebuilt, strict=True):
                new[old] = widened(result) if result not in new else result
        return [widened(result) for result in results]

    results = rebuild(without_named_dims(outputs))
    if draws_in_a_loop(results):
        # Else Truncated's rejection loop sets memory aside for each of its 10,000 steps.
        results = rewrite_graph(results, include=("canonicalize", "scan_save_mem"), clone=True)
    return results


def draws_in_a_loop(outputs: Sequence[Any]) -> bool:
    """Return whether a graph has a `scan` that draws random numbers."""
    loops = [node for node in toposort(outputs) if isinstance(node.op, Scan)]
    return any(isinstance(v.type, RandomGeneratorType) for node in loops for v in node.inputs)


def _upper_tail(op: Any, inputs: Sequence[Any]) -> Any | None:
    """Return a form of log1mexp that does not underflow, or None if there is none."""
    is_complement = type(getattr(op, "scalar_op", None)) is ps.Log1mexp
    return log_complement(inputs[0]) if is_complement else None


def without_named_dims(outputs: Sequence[Any]) -> list[Any]:
    """Return a graph from `pymc.dims` rewritten in plain tensors."""
    if not any(isinstance(variable, XTensorVariable) for variable in ancestors(outputs)):
        return list(outputs)
    lowered: list[Any] = rewrite_graph(
        [tensor(output) for output in outputs], include=("lower_xtensor",), clone=True
    )
    return lowered
