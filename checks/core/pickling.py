"""Pickle a user's functions and classes, to send them to another process."""

import io
from annotationlib import Format, ForwardRef, get_annotations
from types import FunctionType
from typing import Any

import cloudpickle


def dumps(value: object) -> bytes:
    """Return the pickle of a value, as `cloudpickle.dumps` does.

    cloudpickle evaluates a function's annotations, which fails if one names something imported
    under TYPE_CHECKING. Such annotations are sent as text.
    """
    with io.BytesIO() as stream:
        _Pickler(stream).dump(value)
        return stream.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ForwardRef):  # A dataclass's field holds one, with all its globals.
            return str, (value.__forward_arg__,)
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
        deferred = value.__annotate__
        value.__annotations__ = get_annotations(value, format=Format.STRING)
        try:
            return super().reducer_override(value)
        finally:
            value.__annotate__ = deferred
