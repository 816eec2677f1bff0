"""The context that a run gives to checks: the options that they take, and how they report back.

`closed-form verify my_checks.py` and the pytest plugin both work through it.
"""

import pickle
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from checks.core import channel, progress
from checks.core.channel import Channel
from checks.core.crashes import traceback_of
from checks.core.events import (
    Activity,
    Event,
    Made,
    Origin,
    Place,
    Raised,
    Returned,
    Started,
    Unjudged,
)
from checks.core.outcome import crash_finding
from checks.core.policy import Policy

_CONTEXT = "context"
_TOKENS = "_closed_form_checks"
"""The attribute of an exception that lists the checks which it has ended."""
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class RunContext:
    """The options of a run that collects checks. With the defaults, no check is changed."""

    seed: int | None = None
    sampler: bytes | str | None = None
    """For the calls that name no sampler. A function is pickled, and loaded when it is needed."""
    resolution: float | None = None
    level: float | None = None
    """The chance of any false alarm, for all the checks to share."""
    keeps_going: bool = False
    """Whether `assert_agrees` leaves a failure to the record, so that later checks still run."""
    called: set[tuple[str, str]] = field(default_factory=set)
    """The file and name of each function that has made a check in this process."""

    def save(self, to: Channel) -> None:
        """Make this the context of every process that uses the channel."""
        (to.folder / _CONTEXT).write_bytes(pickle.dumps(self))


def context() -> RunContext | None:
    """Return the context of the run that collects this process's checks, if there is one."""
    found = channel.current()
    return _context_of(found) if found else None


@cache
def _context_of(found: Channel) -> RunContext | None:
    path = found.folder / _CONTEXT
    return pickle.loads(path.read_bytes()) if path.exists() else None


def policy_for(default: Policy, *, seed: int | None, **changes: Any) -> Policy:
    """Return the policy of one call. Its own arguments come first, and then the run's options."""
    found, run = channel.current(), context()
    if found and run:
        default = default.at(run.resolution).but(seed=run.seed)
        if run.level is not None:
            default = default.but(case_alpha=_share_of(run.level, default.case_alpha, found))
    return default.but(seed=seed, **changes)


def _share_of(level: float, alone: float, found: Channel) -> float:
    """Return the next check's share of a level, given the level that it would have alone."""
    # How many checks a file makes is not known ahead, but the sum of 1 / k(k + 1) is at most 1.
    # Checks that get one look need the larger levels, so they have a series to themselves.
    series, share = ("once", 0.8) if alone > Policy().case_alpha else ("again", 0.2)
    k = 1 if Origin.here().on_import else found.ticket(series)
    return min(alone, share * level / (k * (k + 1)))


def sampler_for[S](own: S) -> S | str | Callable[..., Any]:
    """Return the sampler that a call names, or else the run's."""
    run = context()
    if own is not None or run is None or run.sampler is None:
        return own
    return run.sampler if isinstance(run.sampler, str) else pickle.loads(run.sampler)


def keeps_going() -> bool:
    """Return whether `assert_agrees` should leave a failure to the record, and not raise."""
    return (run := context()) is not None and run.keeps_going


def accounted[**P, R](check: Callable[P, R]) -> Callable[P, R]:
    """Wrap a public check, so that a run hears of each call even if it never returns."""

    @wraps(check)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        __tracebackhide__ = True
        if context() is None:
            return check(*arguments, **keywords)
        token = uuid.uuid4().hex
        tell(Started(token, check.__name__, Origin.here()))
        try:
            result = check(*arguments, **keywords)
        except BaseException as error:
            vars(error)[_TOKENS] = (*checks_ended_by(error), token)
            tell(Raised(token, crash_finding(check.__name__, error), traceback_of(error)))
            raise
        tell(Returned(token))
        return result

    return call


def checks_ended_by(error: BaseException | None) -> tuple[str, ...]:
    """Return the tokens of the checks that an exception has passed through."""
    return getattr(error, _TOKENS, ())


def record_result(result: Any, cpu_seconds: float | None = None) -> None:
    """Pass a `Result` on to the run that is collecting this process's checks, if there is one."""
    if run := context():
        origin = Origin.here()
        run.called.update((caller.file, caller.function) for caller in origin.callers)
        tell(Made(result.detached(), origin, cpu_seconds))


def record_crash(error: BaseException, excusable: bool = False, place: Place | None = None) -> None:
    """Tell the run of an exception that ended a test, a script or a thread."""
    tokens = checks_ended_by(error)
    finding = crash_finding("the test", error)
    tell(Unjudged(finding, traceback_of(error), place, tokens, excusable and not tokens))


def tell(event: Event) -> None:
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
