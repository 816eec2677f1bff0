"""NumPy forms of the elementwise operations that PyTensor's Python mode runs slowly."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.tensor.elemwise import Elemwise
from scipy import special

from checks.core.arrays import Array

# PyTensor's Python mode runs these one element at a time.
_WHOLE_ARRAY: dict[type, Callable[..., Array]] = {
    ps.Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
    ps.Log1mexp: lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    ps.TriGamma: lambda x: special.polygamma(1, x),
    # Not np.clip: the lower bound must win, as PyMC censors from below by clip(x, lower, x).
    ps.Clip: lambda x, low, high: np.where(x < low, low, np.where(x > high, high, x)),
    ps.Second: lambda shape, x: np.broadcast_arrays(shape, x)[1],
    ps.Identity: np.asarray,
    ps.Cast: np.asarray,
}
_OF_REALS = ps.Softplus, ps.Log1mexp, ps.TriGamma
# On small arrays, PyTensor's own checks take many times longer than these do.
_PLAIN: dict[type, Callable[..., Array]] = {
    ps.Add: lambda *terms: reduce(np.add, terms),
    ps.Mul: lambda *factors: reduce(np.multiply, factors),
    ps.Sub: np.subtract,
    ps.TrueDiv: np.true_divide,
    ps.Switch: np.where,
    ps.AND: np.bitwise_and,
    ps.OR: np.bitwise_or,
    ps.EQ: np.equal,
    ps.LT: np.less,
    ps.LE: np.less_equal,
    ps.GT: np.greater,
    ps.GE: np.greater_equal,
}
_PLAIN_TYPES = {"float64", "int64", "bool"}


def whole_elements(node: Any) -> Callable[..., list[Any]] | None:
    """Return a quicker NumPy function for an elementwise node, or None if we have none."""
    if not isinstance(node.op, Elemwise) or len(node.outputs) > 1:
        return None
    kind, dtype = type(node.op.scalar_op), np.dtype(node.out.dtype)
    if function := _WHOLE_ARRAY.get(kind):
        if kind in _OF_REALS:
            return lambda x: [np.array(function(np.asarray(x, float)), dtype=dtype)]
        return lambda *inputs: [np.array(function(*inputs), dtype=dtype)]
    if not (plain := _PLAIN.get(kind)) or {v.dtype for v in node.inputs} - _PLAIN_TYPES:
        return None
    if kind in (ps.Add, ps.Mul, ps.Sub) and any(v.dtype == "bool" for v in node.inputs):
        return None
    # As in PyTensor, only an axis that is declared to have length one may be broadcast.
    axes = [
        (place, axis)
        for place, variable in enumerate(node.inputs)
        for axis, length in enumerate(variable.type.shape)
        if length != 1
    ]
    if len({place for place, _ in axes}) == 1:
        axes = []

    def run(*inputs: Array) -> list[Array]:
        result = np.asarray(plain(*inputs), dtype=dtype)
        for place, axis in axes:
            if inputs[place].shape[axis] != result.shape[axis]:
                raise ValueError(f"the inputs of {node.op} differ in shape")
        return [result]

    return run
