"""Rewrite the upper tail of a distribution so that it does not underflow.

For most distributions PyMC has only log F, and gets the log survival function of `Censored` and
`Truncated` as log(1 − exp(log F)). That is lost wherever F rounds to 1.
"""

from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph import Constant
from pytensor.tensor.shape import SpecifyShape

_SHAPING = pt.basic.Alloc, pt.elemwise.DimShuffle, SpecifyShape
_TINY = np.finfo(float).tiny


def log_complement(log_p: Any) -> Any | None:
    """Return a graph of log(1 − p) from that of log p, or None if none beats log1mexp."""
    if log_p.owner and isinstance(log_p.owner.op, _SHAPING):
        inner = log_complement(log_p.owner.inputs[0])
        return None if inner is None else log_p.owner.op(inner, *log_p.owner.inputs[1:])
    op, inputs = _parts(log_p)
    if op is ps.Switch:
        condition, *branches = inputs
        better = [log_complement(branch) for branch in branches]
        if all(branch is None for branch in better):
            return None
        pairs = zip(better, branches, strict=True)
        return pt.switch(condition, *(pt.log1mexp(b) if new is None else new for new, b in pairs))
    if op is ps.Log1mexp:
        return pt.switch(inputs[0] > 0, np.nan, inputs[0])
    if op not in (ps.Log, ps.Log1p):
        return None
    inner, arguments = _parts(inputs[0])
    if op is ps.Log1p:
        return _log(arguments[0]) if inner is ps.Neg else None
    if inner is ps.Sub and _is_one(arguments[0]):
        return _log(arguments[1])
    if inner is ps.GammaInc:
        return _where_near_one(log_p, pt.gammaincc(*arguments))
    if inner is ps.GammaIncC:
        return _where_near_one(log_p, pt.gammainc(*arguments))
    if inner is ps.BetaInc:
        a, b, x = arguments
        return _where_near_one(log_p, pt.betainc(b, a, 1 - x))
    return None


def _where_near_one(log_p: Any, complement: Any) -> Any:
    """Return the log of `complement` where p is above 1/2, and log1mexp elsewhere."""
    return pt.switch(log_p > -np.log(2), pt.log(complement), pt.log1mexp(log_p))


def _log(value: Any) -> Any:
    """Return the log of a probability, which is NaN above 1 as the complement's log was."""
    op, inputs = _parts(value)
    if op is not ps.Pow:
        return pt.switch(value > 1, np.nan, pt.log(value))
    # A power can underflow where its log does not. The inner switches keep the gradient finite.
    base, exponent = inputs
    by_parts = (base > 0) & (value < _TINY)
    of_base = exponent * pt.log(pt.switch(by_parts, base, 1))
    whole = pt.log(pt.switch(by_parts, 1, value))
    return pt.switch(value > 1, np.nan, pt.switch(by_parts, of_base, whole))


def _is_one(value: Any) -> bool:
    """Return whether a value is a single constant 1, which adds nothing to a result's shape."""
    while value.owner and isinstance(value.owner.op, pt.elemwise.DimShuffle):
        value = value.owner.inputs[0]
    return isinstance(value, Constant) and value.data.size == 1 and value.data.item() == 1


def _parts(value: Any) -> tuple[type | None, list[Any]]:
    """Return the kind of elementwise operation that gives a value, and its inputs."""
    if value.owner is None or not isinstance(value.owner.op, pt.elemwise.Elemwise):
        return None, []
    return type(value.owner.op.scalar_op), value.owner.inputs
