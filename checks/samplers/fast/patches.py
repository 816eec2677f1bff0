"""Every patch that we make to Numba and PyTensor, each of which only shortens compilation.

The patches replace private functions, so they are applied only to releases that they were tested
on, and only under Numba's compiler lock. This file is part of the key of all cached code.
"""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import pytensor
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

TESTED = {"numba": "0.68", "pytensor": "3.4"}
"""The series of releases that the patches were tested on. Any other compiles unpatched."""
_functions: dict[Hashable, Any] = {}


@cache
def is_tested(library: str) -> bool:
    """Return whether the installed release of a library is one that may be patched."""
    return version(library).startswith(f"{TESTED[library]}.")


@contextmanager
def patched_numba() -> Iterator[None]:
    """Make Numba optimise at level 1, and whole modules only.

    A graph is hundreds of small functions, each optimised by itself and again inside every caller.
    Their time goes on allocation and on libm, which LLVM's heavier passes do not change.
    """
    with global_compiler_lock, ExitStack() as undo:
        if is_tested("numba"):
            from numba.core import codegen, config
            from numba.np import arrayobj

            _replace(undo, config, "OPT", type(config.OPT)(min(config.OPT, 1)))
            _replace(undo, codegen.CPUCodeLibrary, "_optimize_functions", _set_layout)
            _replace(undo, arrayobj, "raise_with_shape_context", _refuse_shapes)
        yield


@contextmanager
def patched_pytensor() -> Iterator[None]:
    """Make PyTensor write one Numba function for all the ops that are alike.

    It otherwise makes a new function for every node, and Numba compiles each by itself. Most nodes
    are one of a few dozen scalar ops, so sharing them about halves the time to compile a model.
    """
    # PyTensor's own cache of single ops has no checksums and saves little here.
    # Without fast maths, fresh and cached code round alike, so a seed gives one chain.
    flags = {"numba__cache": False, "numba__fastmath": False}
    with global_compiler_lock, pytensor.config.change_flags(**flags), ExitStack() as undo:
        if is_tested("pytensor"):
            from pytensor.link.numba.dispatch import basic

            _replace(undo, basic, "numba_funcify_ensure_cache", _shared_function)
        yield


def _replace(undo: ExitStack, owner: object, name: str, replacement: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, replacement)


def _set_layout(library: Any, module: Any) -> None:
    """Do only the first step of Numba's optimisation of single functions."""
    module.data_layout = library.codegen._data_layout


@register_jitable  # type: ignore[untyped-decorator]
def _refuse_shapes(source: tuple[int, ...], target: tuple[int, ...]) -> None:
    """Raise Numba's error without the shapes, since formatting them takes seconds to compile."""
    raise ValueError("cannot assign a slice from an array of another shape")


def _shared_function(op: Any, node: Any = None, **options: Any) -> tuple[Any, str | None]:
    """Return the Numba function of an op, shared with all nodes of the same cache key and types."""
    from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

    function, key = numba_funcify_and_cache_key(op, node=node, **options)
    if key is None or node is None:
        return function, key
    types = tuple(variable.type for variable in [*node.inputs, *node.outputs])
    return _functions.setdefault((key, types), function), key
