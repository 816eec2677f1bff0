"""Show the progress of a long job on standard error. A quick job shows nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_QUIET_SECONDS = 3.0
_LOG_SECONDS = 10.0

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)
"""If set, it is told a job's words and the share that is done, and nothing is printed here."""


@contextmanager
def progress(words: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which moves a bar in a terminal or adds a line to a log."""
    done, due = 0.0, time.monotonic() + _QUIET_SECONDS
    show: Callable[[float], None] | None = None

    def advance(amount: float = 1) -> None:
        nonlocal done, show
        done += amount
        if time.monotonic() >= due:
            show = show or stack.enter_context(_display(words))
            show(min(1.0, done / total))

    with ExitStack() as stack:
        yield advance


@contextmanager
def _display(words: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console, due = Console(stderr=True, highlight=False), 0.0

    def line(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            console.print(f"{words}: {share:.0%}", markup=False)

    if tell := listener.get():
        yield lambda share: tell(words, share)
    elif console.is_terminal or console.is_jupyter:
        with Progress(console=console, transient=True) as bar:
            task = bar.add_task(escape(words), total=1)
            yield lambda share: bar.update(task, completed=share)
    else:
        yield line
