"""Settings of the whole process that a check changes, kept safe when checks run in threads."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


class _SharedContext:
    """A context that the first thread to arrive enters, and that the last to leave exits.

    If each thread saved and restored a setting itself, one could restore what another had set.
    """

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self._context, self._stack = context, ExitStack()
        self._lock, self._inside = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._inside:
                self._stack.enter_context(self._context())
            self._inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._inside -= 1
                if not self._inside:
                    self._stack.close()


@contextmanager
def _filters_put_back() -> Iterator[None]:
    """Put back the same list of warning filters, so that what an import added to it is kept."""
    filters = warnings.filters
    try:
        yield
    finally:
        warnings.filters = filters


one_thread = _SharedContext(lambda: _controller().limit(limits=1, user_api="blas"))
"""Limits BLAS to one thread. On many small matrices, more threads only wait for each other."""

warning_filters_kept = _SharedContext(_filters_put_back)
"""Undoes what overlapping `warnings.catch_warnings` blocks in ArviZ and PyTensor leave behind."""
