"""What a job tells its run as it works. `checks.runs.ledger` turns these events into cases."""

import multiprocessing
import sys
import threading
import time
import traceback
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from checks.core.crashes import is_users_file
from checks.findings.finding import Finding

SCRIPT = "script"
"""The name of whatever a file does outside its tests."""
_CHILD_STARTS = ("BaseProcess._bootstrap", "_fixup_main_from_path", "spawn_main", "_serve_one")
"""The functions of `multiprocessing` in which a child starts, or imports the main module again."""


class Place(NamedTuple):
    """A test, or the part of a file that is outside its tests."""

    file: str
    name: str = SCRIPT
    line: int | None = None
    nodeid: str = ""
    """What pytest calls the test."""


class Caller(NamedTuple):
    """A line of the user's code that led to a check."""

    file: str
    function: str
    line: int


@dataclass(frozen=True)
class Origin:
    """Where a check was asked for."""

    callers: list[Caller]
    """The user's frames, the outermost first."""
    concurrent: bool
    """Whether it ran in a thread or a process that the user's code started."""
    on_import: bool
    """Whether a child process made it while importing a module, as it does its parent's script."""

    @classmethod
    def here(cls) -> Self:
        """Return the origin of the check that is calling."""
        frames = [(frame.f_code, line) for frame, line in traceback.walk_stack(sys._getframe())]
        callers = [
            Caller(code.co_filename, code.co_name, line)
            for code, line in reversed(frames)
            if is_users_file(code.co_filename)
        ]
        # A forked child inherits its parent's frames, so only those since it began are counted.
        names = [code.co_qualname for code, _ in frames]
        began = next((n for n, name in enumerate(names) if name in _CHILD_STARTS), None)
        threaded = threading.current_thread() is not threading.main_thread()
        child = began is not None or multiprocessing.parent_process() is not None
        return cls(callers, threaded or child, "<module>" in names[: began or 0])


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a job."""

    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Activity(Event):
    """How far a long check has got."""

    text: str


@dataclass(frozen=True)
class Started(Event):
    """A check has begun. It is an error unless `Returned` follows with the same token."""

    token: str
    verb: str
    origin: Origin


@dataclass(frozen=True)
class Returned(Event):
    """A check has ended normally."""

    token: str


@dataclass(frozen=True)
class Raised(Event):
    """A check has ended in an exception."""

    token: str
    finding: Finding
    traceback: str


@dataclass(frozen=True)
class Made(Event):
    """A check has a result."""

    result: Any
    origin: Origin
    cpu_seconds: float | None = None


@dataclass(frozen=True)
class Listed(Event):
    """These tests are to be run. Each is an error unless it is entered and then left."""

    tests: list[Place]


@dataclass(frozen=True)
class Entered(Event):
    """A test has begun, or a file is being run. The events that follow belong to it."""

    place: Place


@dataclass(frozen=True)
class Left(Event):
    """The current test or file has been run to its end."""


@dataclass(frozen=True)
class Ended(Left):
    """A file of checks has been run to its end, with its tests and its threads."""


@dataclass(frozen=True)
class Unjudged(Event):
    """Something crashed, was skipped or was not run."""

    finding: Finding
    traceback: str = ""
    place: Place | None = None
    """By default, the current test."""
    tokens: tuple[str, ...] = ()
    """The checks that ended in the same exception. This event stands for them."""
    excusable: bool = False
    """Whether a check that failed earlier in the same test is explanation enough."""
