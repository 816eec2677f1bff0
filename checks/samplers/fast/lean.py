"""Spare Numba's compiler the work that makes a log density no quicker and no safer.

A graph is hundreds of small functions, each optimised by itself and again inside every caller.
Their time goes on allocation and on libm, which LLVM's heavier passes do not change.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from numba.core import config
from numba.core.codegen import CPUCodeLibrary
from numba.extending import register_jitable
from numba.np import arrayobj


@contextmanager
def lean_compiler() -> Iterator[None]:
    """Optimise at level 1, and whole modules only. The caller must hold Numba's compiler lock."""
    level = type(config.OPT)(min(config.OPT, 1))
    with (
        patch.object(config, "OPT", level),
        patch.object(CPUCodeLibrary, "_optimize_functions", _set_layout),
        patch.object(arrayobj, "raise_with_shape_context", _refuse_shapes),
    ):
        yield


def _set_layout(library: Any, module: Any) -> None:
    """Stands in for Numba's passes over single functions, which begin with this."""
    module.data_layout = library.codegen._data_layout


@register_jitable  # type: ignore[untyped-decorator]
def _refuse_shapes(source: tuple[int, ...], target: tuple[int, ...]) -> None:
    """Stands in for a message that names the shapes: formatting them takes seconds to compile."""
    raise ValueError("cannot assign a slice from an array of another shape")
