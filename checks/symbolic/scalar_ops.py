"""PyTensor's elementwise operations and reductions, by name, as functions of expressions."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pytensor.tensor as pt
from sympy import Add, Expr, Integer, Mul, exp, sqrt

from checks.symbolic.algebra import greatest, log, total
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
    Unequal,
    is_binary,
    negation,
)


def op_name(variable: Any) -> str:
    """Return the name of the operation that gives a variable, less any elementwise wrapper."""
    op = variable.owner.op if variable.owner else None
    if not isinstance(op, pt.elemwise.CAReduce):
        op = getattr(op, "scalar_op", None) or getattr(op, "core_op", op)
    return getattr(op, "_FromFunctionOp__fn", type(op)).__name__


def truth(value: Expr) -> Expr:
    """Return 1 where a value is not zero, and 0 where it is."""
    return value if is_binary(value) else Unequal(value, ZERO)


def _error_function(x: Expr, sign: int) -> Expr:
    """Return erfc(−sign x), written with the normal CDF."""
    return 2 * Call.of("ndtr", sign * sqrt(2) * x)


ELEMENTWISE: dict[str, Callable[..., Expr]] = {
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
    "Switch": lambda condition, a, b: Cases(truth(condition), a, b),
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
REDUCTIONS: dict[str, Callable[[Expr, Sequence[Index]], Expr]] = {
    "Sum": total,
    "Prod": lambda x, over: exp(total(log(x), over)),
    "Max": greatest,
    "Min": lambda x, over: -greatest(-x, over),
    "All": lambda x, over: Equal(total(negation(truth(x)), over), ZERO),
    "Any": lambda x, over: Unequal(total(truth(x), over), ZERO),
}
