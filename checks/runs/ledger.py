"""The account of a file of checks or a pytest session: every test and check must end in a case.

Whatever was listed or begun, and has no ending, becomes an `error`.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from checks.api.result import Result
from checks.core import events
from checks.core.events import SCRIPT, Caller, Event, Origin, Place
from checks.core.record import Timing
from checks.findings.finding import Finding
from checks.findings.runs import NEVER_RETURNED, NOT_RUN
from checks.report.words import badness
from checks.runs.intent import expects_exception

type Finished = tuple[Result, Timing]

is_check = re.compile(r"check_|test[_A-Z0-9]").match
"""Matches the name of a function that a file of checks runs as a test."""


@dataclass(frozen=True)
class Entry:
    """A result, and where it was made."""

    result: Result
    place: Place
    source: Hashable
    origin: Origin | None = None
    timing: Timing = field(default_factory=lambda: Timing(total=0))
    token: str = ""
    """The call that this entry stands for, if that gave no result."""


class Ledger:
    """Turns the events of one or more processes, called sources, into named cases.

    `describe` gives, for a file, the start of its cases' ids and the path to show.
    """

    def __init__(self, describe: Callable[[str], tuple[str, str]], first: Place) -> None:
        self.entries: list[Entry] = []
        self.listed: dict[Place, int] = {}
        self._describe, began = describe, time.monotonic()
        self._place: defaultdict[Hashable, Place] = defaultdict(lambda: first)
        self._clock: defaultdict[Hashable, float] = defaultdict(lambda: began)
        self._inside: dict[Hashable, Place] = {}
        self._entered: set[Place] = set()
        self._calls: dict[str, Entry] = {}

    def add(self, heard: Iterable[Event], source: Hashable = None) -> None:
        """Take in a source's events, in the order in which they happened."""
        for event in heard:
            place = self._place[source]
            match event:
                case events.Listed(tests):
                    for test in tests:
                        self.listed.setdefault(test, len(self.listed))
                case events.Entered(entered):
                    self._place[source] = self._inside[source] = entered
                    self._entered.add(entered)
                    self._clock[source] = event.at
                case events.Left():
                    self._inside.pop(source, None)
                case events.Started(token, verb, origin):
                    result = Result.stopped_by(NEVER_RETURNED(verb))
                    self._calls[token] = Entry(result, place, source, origin, token=token)
                case events.Returned(token):
                    self._calls.pop(token, None)
                case events.Raised(token, finding, traceback) if token in self._calls:
                    asked = self._calls.pop(token).origin
                    if not (asked and expects_exception(asked.callers)):
                        result = Result.stopped_by(finding, traceback=traceback)
                        self.entries.append(Entry(result, place, source, asked, token=token))
                case events.Made(made, origin, cpu):
                    timing = Timing(total=self._lap(source, event), cpu=cpu)
                    self.entries.append(Entry(made, place, source, origin, timing))
                case events.Unjudged():
                    self._add_unjudged(event, event.place or place, source)

    def cases(self, fault: Finding, always: bool = False) -> list[tuple[Entry, Finished]]:
        """Return every case so far, with an error for each thing that is not accounted for.

        `fault` is what befell a test that was entered and not left. With `always`, it is reported
        even if nothing was under way.
        """
        interrupted = self._inside or ({None: self._place[None]} if always else {})
        entries = [
            *self.entries,
            *(
                call
                for call in self._calls.values()
                if call.source not in interrupted or (call.origin and call.origin.concurrent)
            ),
            *(Entry(Result.stopped_by(fault), at, source) for source, at in interrupted.items()),
        ]
        for test in self.listed:
            if test not in self._entered:
                finding = NOT_RUN(test.name, why="the run was stopped before it")
                entries.append(Entry(Result.stopped_by(finding), test, None))
        named = list(self._named(_in_a_fixed_order(_without_repeats(entries))))
        named.sort(key=lambda pair: (self.listed.get(pair[0].place, -1), pair[0].place.file))
        kept = {id(result) for result, _ in worst_of_each(finished for _, finished in named)}
        return [(entry, finished) for entry, finished in named if id(finished[0]) in kept]

    def _add_unjudged(self, event: events.Unjudged, place: Place, source: Hashable) -> None:
        if event.tokens:
            self.entries = [entry for entry in self.entries if entry.token not in event.tokens]
        if event.excusable and any(
            entry.place == place and entry.origin and entry.result.verdict.severity
            for entry in self.entries
        ):
            return
        result = Result.stopped_by(event.finding, traceback=event.traceback)
        timing = Timing(total=self._lap(source, event))
        self.entries.append(Entry(result, place, source, timing=timing))

    def _lap(self, source: Hashable, event: Event) -> float:
        """Return the seconds since the source began its test or made its last result."""
        since, self._clock[source] = self._clock[source], max(self._clock[source], event.at)
        return self._clock[source] - since

    def _named(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Finished]]:
        """Name each result after the test or the function that asked for it."""
        counts: Counter[tuple[Hashable, str, str]] = Counter()
        for entry in entries:
            file, name, line, _ = entry.place
            if entry.origin:
                callers = [caller for caller in entry.origin.callers if caller.file == file]
                tests = [caller for caller in callers if is_check(caller.function)]
                line = next((caller.line for caller in [*tests, *callers]), line)
                if name == SCRIPT:
                    name = tests[0].function if tests else "check"
            # Under xdist each worker runs the top level of every file, and numbers it alike.
            counter = entry.source, file, name
            counts[counter] += 1
            number = f"-{counts[counter]}" if name == "check" or counts[counter] > 1 else ""
            stem, shown = self._describe(file)
            update = {"id": f"{stem}/{name}{number}", "file": shown, "line": line}
            yield entry, (entry.result.model_copy(update=update), entry.timing)


def worst_of_each(finished: Iterable[Finished]) -> list[Finished]:
    """Return one result for each id and sampler: the worst, if a check was made several times."""
    by_key: dict[str, Finished] = {}
    for case, timing in finished:
        if case.key not in by_key or badness(case.verdict) > badness(by_key[case.key][0].verdict):
            by_key[case.key] = case, timing
    return list(by_key.values())


def _without_repeats(entries: list[Entry]) -> list[Entry]:
    """Leave out the checks that a child process made again when it imported its parent's module."""

    def within_module(origin: Origin) -> tuple[Caller, ...]:
        starts = [n for n, caller in enumerate(origin.callers) if caller.function == "<module>"]
        return tuple(origin.callers[max(starts, default=0) :])

    made = {within_module(e.origin) for e in entries if e.origin and not e.origin.on_import}
    return [
        entry
        for entry in entries
        if not (entry.origin and entry.origin.on_import and within_module(entry.origin) in made)
    ]


def _in_a_fixed_order(entries: list[Entry]) -> Iterator[Entry]:
    """Sort results that raced one another, so that each gets the same number in every run."""

    def content(entry: Entry) -> tuple[Any, ...]:
        result = entry.result
        return result.model, result.data, result.formula, result.seed or 0, result.reason

    for raced, group in groupby(entries, lambda e: bool(e.origin and e.origin.concurrent)):
        members = list(group)
        yield from sorted(members, key=content) if raced else members
