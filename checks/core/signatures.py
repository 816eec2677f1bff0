"""Read a function's signature without evaluating its annotations."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, even if an annotation names something imported under TYPE_CHECKING."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
