"""Support for PyMC and PyTensor in a checkout, with edits that no version number shows."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pymc
import pytensor

_FOLDERS = [Path(library.__file__).parent for library in (pymc, pytensor)]


def sources_of_graphs() -> list[Path]:
    """Return the source files of the libraries that turn a model into code."""
    return [path for folder in _FOLDERS for path in sorted(folder.rglob("*.py"))]


def no_stale_code() -> AbstractContextManager[Any]:
    """Turn off PyTensor's own cache of machine code if either library runs from a checkout.

    That cache is keyed on the graph alone, so it would outlive an edit to an op's implementation.
    """
    if all(folder.parent.name in ("site-packages", "dist-packages") for folder in _FOLDERS):
        return nullcontext()
    flags: AbstractContextManager[Any] = pytensor.config.change_flags(numba__cache=False)
    return flags
