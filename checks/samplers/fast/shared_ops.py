"""One compiled function for all the ops that are alike, within a graph and across graphs.

PyTensor makes a new Numba function for every node, and Numba compiles each by itself. Most nodes
are one of a few dozen scalar ops, so sharing them about halves the time to compile a model.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from pytensor.link.numba.dispatch import basic

_functions: dict[Hashable, Any] = {}


@contextmanager
def sharing_ops() -> Iterator[None]:
    original, basic.numba_funcify_ensure_cache = basic.numba_funcify_ensure_cache, _shared
    try:
        yield
    finally:
        basic.numba_funcify_ensure_cache = original


def _shared(op: Any, node: Any = None, **options: Any) -> tuple[Any, str | None]:
    """The Numba function of an op, shared with all nodes of the same cache key and types."""
    function, key = basic.numba_funcify_and_cache_key(op, node=node, **options)
    if key is None or node is None:
        return function, key
    types = tuple(variable.type for variable in [*node.inputs, *node.outputs])
    return _functions.setdefault((key, types), function), key
