"""What a check does differently when it is part of a run: it takes options, and reports back."""

import inspect
import multiprocessing
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

import cloudpickle

from checks.core import channel, progress
from checks.core.channel import Channel
from checks.core.events import Origin, Returned, Started
from checks.core.policy import Policy

_OPTIONS = "options"
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class Activity:
    """How far a long check has got."""

    text: str


@dataclass(frozen=True)
class Made:
    """A check has finished."""

    result: Any
    callers: list[tuple[str, int]]
    """The function and line of each frame in the file of checks, the outermost first."""
    concurrent: bool
    """Whether it was made in a thread or a process that the file started."""
    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class FileRun:
    """The options under which `closed-form verify` runs a file of checks."""

    path: str
    seed: int
    sampler: bytes | str | None
    """Stands in for the sampler of every call. A function is pickled, and loaded when needed."""
    level: float
    """The chance of any false alarm in the file."""
    resolution: float | None = None
    entered: set[str] = field(default_factory=set)
    """The file's functions that have made a check in this process."""
    failures: list[str] = field(default_factory=list)
    """The verdicts of the checks in this process that did not pass."""

    def save(self, to: Channel) -> None:
        (to.folder / _OPTIONS).write_bytes(cloudpickle.dumps(self))

    def listener(self, result: Any) -> None:
        """Pass a `Result` on to the run."""
        frames = [frame for frame in inspect.stack(0) if frame.filename == self.path]
        callers = [(frame.function, frame.lineno) for frame in reversed(frames)]
        self.entered.update(name for name, _ in callers)
        if result.verdict.severity:
            self.failures.append(result.verdict)
        threaded = threading.current_thread() is not threading.main_thread()
        concurrent = threaded or multiprocessing.parent_process() is not None
        tell(Made(result.detached(), callers, concurrent))


class _Running:
    def get(self) -> FileRun | None:
        """The run of a file of checks that this process is part of."""
        found = channel.current()
        return _file_run(found) if found else None


running = _Running()


@cache
def _file_run(found: Channel) -> FileRun | None:
    path = found.folder / _OPTIONS
    return pickle.loads(path.read_bytes()) if path.exists() else None


def record_result(result: Any) -> None:
    """Pass a `Result` on to the run that is collecting this process's checks, if there is one."""
    if run := running.get():
        run.listener(result)


def keeps_going() -> bool:
    """Return whether `assert_agrees` should leave a failure to the record, and not raise."""
    return running.get() is not None


def accounted[**P, R](verb: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public check, so that a run hears of each call even if it never returns."""

    @wraps(verb)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        __tracebackhide__ = True
        if running.get() is None:
            return verb(*arguments, **keywords)
        token = uuid.uuid4().hex
        tell(Started(token, verb.__name__, Origin.here()))
        result = verb(*arguments, **keywords)
        tell(Returned(token))
        return result

    return call


def tell(event: object) -> None:
    """Send an event to the run that this process works for, if there is one."""
    if found := channel.current():
        found.send(event)


def forward_progress() -> None:
    """Have this thread's progress shown by the run that it works for."""
    due = 0.0

    def forward(words: str, share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            tell(Activity(f"{words} {share:.0%}"))

    progress.listener.set(forward)


def policy_for(default: Policy, *, seed: int | None, **changes: Any) -> Policy:
    """The policy of one call. Its own arguments come first, then the command's, if one runs."""
    found, run = channel.current(), running.get()
    if found is None or run is None:
        return default.but(seed=seed, **changes)
    # How many checks a file makes is not known ahead, but the sum of 1 / k(k + 1) is at most 1.
    # Checks that get one look need the larger levels, so they have a series to themselves.
    series, share = ("once", 0.8) if default.case_alpha > Policy().case_alpha else ("again", 0.2)
    k = found.ticket(series)
    level = min(default.case_alpha, share * run.level / (k * (k + 1)))
    return default.at(run.resolution).but(seed=run.seed, case_alpha=level).but(seed=seed, **changes)


def sampler_for[S](own: S) -> S | str | Callable[..., Any]:
    """The command's sampler, if it names one; else the call's own."""
    run = running.get()
    if run is None or run.sampler is None:
        return own
    return run.sampler if isinstance(run.sampler, str) else pickle.loads(run.sampler)
