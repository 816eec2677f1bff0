"""Run a student's function in a child process, and stop it if it runs away.

This guards against mistakes. It is no sandbox: the code has all the rights of the user.
"""

import inspect
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import cloudpickle
import psutil

from checks.core.pickling import dumps
from checks.teach.grading.child import Reply
from checks.teach.grading.source import Answer, Mistake, Source

_TICK = 0.05
_LOADING, _IN_ALL, _LIFETIME = 2, 12, 120
"""Multiples of the time limit: for the imports, for all the calls, and for an orphaned child."""
_GIGABYTES = 2


class Isolated:
    """Within `with`, `call` runs the answer's function. Whatever goes wrong is a `Mistake`.

    Each call may take `time_limit` seconds. Time spent waiting for a processor does not count, so
    that a busy computer fails no one.
    """

    def __init__(self, answer: Answer, arguments: tuple[str, ...], time_limit: float) -> None:
        if not 0 < time_limit < float("inf"):
            raise ValueError(f"time_limit must be a positive number of seconds, not {time_limit}")
        self.printed = ""
        self.mistake: Mistake | None = None
        self._first_request: tuple[Any, ...] | None = (_pickled(answer), arguments)
        self._limit, self._spent = time_limit, 0.0
        self._deadline: float | None = None
        self._overrun: str | None = None
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        program = f"from checks.teach.grading.child import main; main({_LIFETIME * self._limit})"
        self._child = psutil.Popen(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._watcher.join()
        self._kill()
        self._child.communicate()

    def call(self, how: Callable[..., Any], *arguments: Any) -> Any:
        """Return `how(function, *arguments)` from the child, where `how` is one of `calls`."""
        if self._first_request:
            request, self._first_request = self._first_request, None
            self._ask(request, _LOADING * self._limit)
        return self._ask((how, *arguments), self._limit)

    def _ask(self, request: tuple[Any, ...], seconds: float) -> Any:
        if self.mistake:
            raise self.mistake
        self._deadline = self._spent + seconds
        try:
            self._child.stdin.write(pickle.dumps(request))
            self._child.stdin.flush()
            reply: Reply = pickle.load(self._child.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            reply = Reply(error="the code made Python exit or crash", printed=self.printed)
        self._deadline, self.printed = None, reply.printed
        if error := self._overrun or reply.error:
            self.mistake = Mistake(f"{error} (line {reply.line})" if reply.line else error)
            raise self.mistake
        return reply.value

    def _watch(self) -> None:
        asleep = 0.0
        with suppress(psutil.NoSuchProcess):
            while not self._overrun and not self._closed.wait(_TICK):
                deadline = self._deadline
                if deadline is not None and self._child.status() == psutil.STATUS_SLEEPING:
                    asleep += _TICK
                self._spent = sum(self._child.cpu_times()[:2]) + asleep
                self._overrun = self._excess(deadline)
            if self._overrun:
                self._child.terminate()  # The child answers with the line that it was at.
                self._closed.wait(1)
                self._kill()

    def _excess(self, deadline: float | None) -> str | None:
        if deadline is not None and self._spent > deadline:
            return "the code ran out of time and was stopped. Look for a loop that never ends"
        if self._spent > _IN_ALL * self._limit:
            return f"the code is too slow: it was stopped after {self._spent:.0f} s in all"
        if self._child.memory_info().rss > _GIGABYTES * 2**30:
            return f"the code was stopped for taking more than {_GIGABYTES} GB of memory"
        return None

    def _kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in [*self._child.children(recursive=True), self._child]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _pickled(answer: Answer) -> bytes:
    """Pickle an answer by value, so that the child does not run the module that defines it."""
    if isinstance(answer, str | Source):
        return pickle.dumps(Source(answer) if isinstance(answer, str) else answer)
    if not callable(answer):
        raise ValueError(f"the answer must be a function or its source code, not {answer!r}")
    module = inspect.getmodule(answer) if inspect.isfunction(answer) else None
    register = module and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    if register:
        cloudpickle.register_pickle_by_value(module)
    try:
        return dumps(answer)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"the function cannot be sent to a child process: {error}") from error
    finally:
        if register:
            cloudpickle.unregister_pickle_by_value(module)
