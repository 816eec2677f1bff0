"""Read from the graph of a log density which branches it takes, and where it overflows."""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.traversal import toposort

from checks.core.arrays import Array
from checks.interpreter.graph import GraphInterpreter

_COMPARISONS = ps.LT, ps.LE, ps.GT, ps.GE, ps.EQ, ps.NEQ
_RANGE_LIMITED = (
    *(ps.Exp, ps.Expm1, ps.Pow, ps.Sqr, ps.Mul, ps.TrueDiv, ps.Cosh, ps.Sinh, ps.Sigmoid),
    *(ps.Gamma, ps.Erfc, ps.Ive, ps.Kve, ps.GammaInc, ps.GammaIncC, ps.BetaInc),
)
"""Functions that give zero or infinity at ordinary inputs only when floats run out of range."""


class LogpGraph:
    """The log density `term` of `value`. Its parameters are shared variables."""

    def __init__(self, value: Any, term: Any) -> None:
        self._value, self._nodes = value, list(toposort([term]))

    def branches(self) -> tuple[bool, ...]:
        """Return the outcome of each condition on the parameters, at their present values."""
        return tuple(map(bool, self._conditions()))

    def overflows(self, value: Array) -> bool:
        """Return whether any step of the log density overflows or underflows at this value."""
        return any(self._overflows(np.asarray(value, dtype=self._value.dtype)))

    @cached_property
    def _conditions(self) -> GraphInterpreter:
        of_value = {self._value}
        conditions: list[Any] = []
        for node in self._nodes:
            if of_value.intersection(node.inputs):
                of_value.update(node.outputs)
            else:
                conditions += _conditions_of(node)
        return GraphInterpreter([], [each for c in conditions for each in (c.any(), c.all())])

    @cached_property
    def _overflows(self) -> GraphInterpreter:
        flags = [
            reduce(pt.and_, [~_is_extreme(x) for x in node.inputs], _is_extreme(node.out)).any()
            for node in self._nodes
            if isinstance(getattr(node.op, "scalar_op", None), _RANGE_LIMITED)
        ]
        return GraphInterpreter([self._value], flags)


def _is_extreme(x: Any) -> Any:
    return pt.eq(x, 0) | pt.isinf(x)


def _conditions_of(node: Any) -> Iterator[Any]:
    """Yield the conditions on which a node branches. A kink, as of abs or clip, is a branch too."""
    op, inputs = getattr(node.op, "scalar_op", None), node.inputs
    if isinstance(op, _COMPARISONS):
        yield node.out
    elif isinstance(op, ps.Abs | ps.Sign):
        yield inputs[0] > 0
    elif isinstance(op, ps.Clip | ps.Maximum | ps.Minimum):
        yield from (inputs[0] > bound for bound in inputs[1:])
