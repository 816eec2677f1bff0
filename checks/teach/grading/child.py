"""Run a student's code, in a child process.

It reads pickled requests from standard input and writes a `Reply` to each. The first request holds
the answer. Each later one is a function of `calls` and its arguments.
"""

import faulthandler
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from checks.teach.grading.source import FILE, Mistake, Source, file_of, function_in

_CHARACTERS, _LINES = 2000, 20


class Reply(NamedTuple):
    value: Any = None
    error: str | None = None
    line: int | None = None
    """The line of the student's code that raised the error, or that was interrupted."""
    printed: str = ""


class _Printed(io.TextIOBase):
    """Keeps the start of what is written to it."""

    text = ""

    def write(self, text: str) -> int:
        self.text += text[: _CHARACTERS + 1 - len(self.text)]
        return len(text)

    def __str__(self) -> str:
        kept = "".join(self.text[:_CHARACTERS].splitlines(keepends=True)[:_LINES])
        return kept.rstrip() if kept == self.text else f"{kept.rstrip()}\n[the rest is not shown]"


class _Child:
    def __init__(self) -> None:
        # The pipes move to new descriptors, where neither input() nor a library's print finds them.
        self._requests, self._replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        self._printed = sys.stdout = sys.stderr = _Printed()
        self._file: str | None = FILE
        self._function: Callable[..., Any]

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, self._interrupted)
        self._answer(self._load, *pickle.load(self._requests))
        with suppress(EOFError), np.errstate(all="ignore"):
            while True:
                call, *arguments = pickle.load(self._requests)
                self._answer(call, self._function, *arguments)

    def _load(self, pickled: bytes, arguments: tuple[str, ...]) -> None:
        answer = pickle.loads(pickled)
        self._function = function_in(answer, arguments) if isinstance(answer, Source) else answer
        self._file = file_of(self._function) or FILE

    def _answer(self, call: Callable[..., Any], *arguments: Any) -> None:
        try:
            self._send(Reply(call(*arguments)))
        except Mistake as error:
            self._send(Reply(error=str(error)))
        except BaseException as error:
            line, text = self._line(traceback.extract_tb(error.__traceback__)), str(error)
            if isinstance(error, SyntaxError) and error.filename == FILE:
                line, text = error.lineno, error.msg
            if isinstance(error, NameError):
                text += ". Define or import it in this answer, or in an earlier one that runs"
            message = f"{type(error).__name__}: {text[:_CHARACTERS]}".removesuffix(": ")
            self._send(Reply(error=message, line=line))

    def _interrupted(self, _: int, frame: FrameType | None) -> None:
        """Say where the code was, and exit. An exception could be caught by the code."""
        self._send(Reply(error="it was stopped", line=self._line(traceback.extract_stack(frame))))
        os._exit(1)

    def _line(self, stack: traceback.StackSummary) -> int | None:
        return next((at.lineno for at in reversed(stack) if at.filename == self._file), None)

    def _send(self, reply: Reply) -> None:
        self._replies.write(pickle.dumps(reply._replace(printed=str(self._printed))))
        self._replies.flush()


def main(lifetime: float) -> None:
    """Serve until the parent is gone, and in no case for more than `lifetime` seconds."""

    def follow_parent() -> None:
        while os.getppid() == first:
            time.sleep(0.2)
        os._exit(1)

    first = os.getppid()
    # This timer needs no interpreter lock, so it also ends a loop inside a C function.
    faulthandler.dump_traceback_later(lifetime, exit=True)
    threading.Thread(target=follow_parent, daemon=True).start()
    _Child().serve()
