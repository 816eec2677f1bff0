"""Failures in a file's pools and child processes, which Python lets pass in silence.

Work that fails there before it reaches its check would otherwise leave no trace in the record.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Future
from functools import wraps
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from checks.core.crashes import installed_package, is_users_file
from checks.core.events import Place, Unjudged
from checks.core.running import record_crash, tell
from checks.runs.exit_status import died


class Watcher:
    """Notes the exceptions in futures that nobody reads, and the processes that a file starts.

    It wraps methods of the standard library, so it is only for the file's own interpreter.
    """

    def __init__(self, file: str) -> None:
        self.place = Place(file)
        """The test that is under way."""
        self._pid = os.getpid()
        self._unread: dict[Future[Any], tuple[BaseException, Place]] = {}
        self._processes: dict[BaseProcess, Place] = {}
        _after(Future, "result", self._read)
        _after(Future, "exception", self._read)
        _before(Future, "set_exception", self._failed)
        _after(BaseProcess, "start", self._started)

    @property
    def is_own_process(self) -> bool:
        """Whether this is the file's process, and not a fork of it."""
        return os.getpid() == self._pid

    def report(self) -> None:
        """Tell the run of each unread exception, and of each process that failed."""
        for error, place in list(self._unread.values()):
            record_crash(error, place=place)
        for process, place in self._processes.items():
            if code := _exit_code(process):
                tell(Unjudged(died(code, "a child process"), place=place))

    def _failed(self, future: Future[Any], error: BaseException) -> None:
        self._unread[future] = error, self.place

    def _read(self, future: Future[Any]) -> None:
        self._unread.pop(future, None)

    def _started(self, process: BaseProcess) -> None:
        """Note a process of the user's own. A pool or a library ends its processes as it likes."""
        caller = sys._getframe(2).f_code.co_filename
        if is_users_file(caller) and not installed_package(Path(caller)):
            self._processes[process] = self.place


def _exit_code(process: BaseProcess) -> int | None:
    """Wait for a process, as Python is about to, and return its exit code unless it was closed."""
    try:
        process.join(0 if process.daemon else None)
        return process.exitcode
    except ValueError:
        return None


def _before(owner: type, name: str, listener: Callable[..., None]) -> None:
    method = getattr(owner, name)

    @wraps(method)
    def call(*arguments: Any) -> Any:
        listener(*arguments)
        return method(*arguments)

    setattr(owner, name, call)


def _after(owner: type, name: str, listener: Callable[[Any], None]) -> None:
    method = getattr(owner, name)

    @wraps(method)
    def call(instance: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return method(instance, *arguments, **keywords)
        finally:
            listener(instance)

    setattr(owner, name, call)
