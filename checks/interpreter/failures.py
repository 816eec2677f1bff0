"""Classify an exception by the operation that raised it."""

from collections.abc import Iterator
from typing import Any

from pymc.logprob.utils import ParameterValueError
from pytensor.compile.ops import FromFunctionOp
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.random.type import RandomGeneratorType

from checks.core.crashes import explain
from checks.interpreter.errors import DomainError, GraphError

_OUT_OF_DOMAIN = IndexError, ValueError, ArithmeticError
"""What NumPy and SciPy raise for inputs that they refuse. `LinAlgError` is a ValueError."""


def classified(node: Any, error: Exception) -> Exception:
    """Return the `DomainError` or `GraphError` that stands for an exception in a node.

    A node that draws random numbers gives no density. NumPy's refusal of its parameters is a
    domain error, and any other exception, such as that of a flat prior, is returned unchanged.
    """
    draws = any(isinstance(variable.type, RandomGeneratorType) for variable in node.inputs)
    refused = isinstance(error, _OUT_OF_DOMAIN) and (draws or all(map(_is_numerical, _ops(node))))
    if refused or isinstance(error, ParameterValueError):
        return DomainError(str(error))
    if draws:
        return error
    return GraphError(f"the operation {_core(node.op)} raised {explain(error)}")


def is_library_op(op: Any) -> bool:
    """Return whether PyTensor or PyMC wrote all the code that the op runs."""
    ours = type(op).__module__.startswith(("pytensor.", "pymc."))
    return ours and not isinstance(op, FromFunctionOp)


def _is_numerical(op: Any) -> bool:
    """Return whether an op is a library's, and is not an assertion that the user may have made."""
    asserts = isinstance(op, CheckAndRaise) and op.exc_type is not ParameterValueError
    return is_library_op(op) and not asserts


def _core(op: Any) -> Any:
    """Return the op that a vectorised or elementwise op applies, or else the op itself."""
    return getattr(op, "scalar_op", None) or getattr(op, "core_op", op)


def _ops(node: Any) -> Iterator[Any]:
    """Yield the node's op, and every op of its inner graph if it has one, as a `scan` does."""
    op = _core(node.op)
    yield op
    for inner in op.fgraph.apply_nodes if hasattr(op, "fgraph") else ():
        yield from _ops(inner)
