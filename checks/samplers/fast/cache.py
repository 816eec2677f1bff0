"""Compiled code on disk, keyed on everything that it depends on.

The cache only ever saves time: an entry that is missing, damaged or unwritable is compiled again.
"""

import hashlib
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytensor
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort

from checks.core.files import write_atomically
from checks.model import flat
from checks.samplers.cache_folder import folder as folder
from checks.samplers.checkouts import sources_of_graphs

LIBRARIES = ("pymc", "pytensor", "numba", "llvmlite", "numpy", "scipy")
_FLAGS = (
    *("floatX", "cast_policy", "optimizer", "optimizer_including", "optimizer_excluding"),
    *("optimizer_requiring", "on_shape_error", "tensor__local_elemwise_fusion"),
)
OUR_SOURCES = (*map(Path(__file__).with_name, ("native.py", "patches.py")), Path(flat.__file__))
"""The files of this package that decide what machine code a graph becomes."""
_DIGEST_BYTES = 32
_loaded: dict[bytes, Any] = {}
"""Compiled functions by key. This keeps their machine code alive while its address is in use."""


@cache
def environment() -> bytes:
    """Return a digest of the libraries, the processor, and our code that writes the callbacks."""
    facts = (
        [version(library) for library in LIBRARIES],
        sys.version,
        cpu_target.target_context.codegen().magic_tuple(),
    )
    digest = hashlib.sha256(repr(facts).encode())
    # An edit to a checkout of PyMC or PyTensor changes neither its version nor a model's graph.
    for path in [*sources_of_graphs(), *OUR_SOURCES]:
        digest.update(path.read_bytes())
    return digest.digest()


def graph_key(inputs: Sequence[Any], outputs: Sequence[Any]) -> bytes | None:
    """Return a digest of every op, edge, type and constant of a graph.

    Return None if an op is a loop or comes from another library, since it could change unseen.
    """
    numbers = {variable: place for place, variable in enumerate(inputs)}
    digest = hashlib.sha256(repr([str(variable.type) for variable in inputs]).encode())
    for node in toposort(outputs, blockers=inputs):
        op = node.op
        parts = [op, getattr(op, "scalar_op", op), getattr(op, "core_op", op)]
        if any(type(part).__module__.split(".")[0] not in LIBRARIES for part in parts):
            return None
        for part in filter(lambda part: hasattr(part, "fgraph"), parts[1:]):
            inner = isinstance(part, OpFromGraph) and graph_key(
                part.fgraph.inputs, part.fgraph.outputs
            )
            if not inner:
                return None
            digest.update(inner)
        digest.update(repr([_identity(part) for part in parts]).encode())
        for variable in node.inputs:
            digest.update(_reference(variable, numbers))
        for variable in node.outputs:
            numbers[variable] = len(numbers)
            digest.update(str(variable.type).encode())
    for variable in outputs:
        digest.update(_reference(variable, numbers))
    return digest.digest()


def _identity(op: Any) -> tuple[str, ...]:
    """Return what PyTensor identifies an op by: its class and its declared properties."""
    properties = (f"{name}={getattr(op, name)}" for name in getattr(op, "__props__", ()))
    return (type(op).__module__, type(op).__qualname__, str(op), *properties)


def _reference(variable: Any, numbers: dict[Any, int]) -> bytes:
    if isinstance(variable, Constant):
        return str(variable.type).encode() + pickle.dumps(variable.data)
    return f"<{numbers[variable]}>".encode()


def _flags() -> bytes:
    """Return those settings of PyTensor that change the code that it writes."""
    return repr([getattr(pytensor.config, name, None) for name in _FLAGS]).encode()


def _path(key: bytes) -> Path:
    return folder() / f"{hashlib.sha256(environment() + _flags() + key).hexdigest()}.bin"


@global_compiler_lock  # type: ignore[untyped-decorator]
def load(key: bytes) -> Any | None:
    """Return the compiled function stored under `key`, or None if it is missing or damaged."""
    if key in _loaded:
        return _loaded[key]
    try:
        stored = _path(key).read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    if hashlib.sha256(key + payload).digest() != checksum:
        return None
    cpu_target.target_context.refresh()
    _loaded[key] = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))
    return _loaded[key]


@global_compiler_lock  # type: ignore[untyped-decorator]
def save(key: bytes, compiled: Any) -> None:
    """Keep a compiled function for this process and, where that is possible, for later ones."""
    _loaded[key] = compiled
    if compiled.library.has_dynamic_globals or compiled.lifted:
        return  # The code holds addresses of this process.
    payload = dumps(compiled._reduce())
    with suppress(OSError):
        write_atomically(_path(key), hashlib.sha256(key + payload).digest() + payload)
