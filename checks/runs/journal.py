"""Finished cases, written down as they finish, so that a killed run can be resumed."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import Field, ValidationError

from checks.api.result import Record, Result
from checks.core.evidence import Schema
from checks.core.files import write_atomically
from checks.core.record import NO_SAMPLER, Snapshot, Timing, Verdict, as_json
from checks.findings.runs import UNSUPPORTED
from checks.runs.digests import ABSENT, digest, state_of
from checks.runs.finished import last_finished
from checks.runs.jobs import Done
from checks.runs.ledger import Finished
from checks.runs.output import JOURNAL
from checks.runs.samplers import runs_users_code

_DOUBTS = {
    "folder": "a file in {} may have changed",
    "data files": "a data file in {} may have changed",
    "environment": "an environment variable that {} names may have changed",
    "function": "the function {} may have changed",
    "unseen": "{} cannot be shown to be unchanged",
}


class _Line(Schema):
    """A finished case, with the digests that no earlier line has."""

    case: Result
    timing: Timing
    modules: dict[str, str] = Field(default_factory=dict)
    snapshots: list[Snapshot] = Field(default_factory=list)


class Journal:
    """A file whose first line is a record with no cases, and each later line one finished case."""

    def __init__(self, folder: Path, header: Record) -> None:
        self._folder, self._header = folder, header
        self._path, self._began = folder / JOURNAL, time.time()
        self.modules: dict[str, str] = {}
        self.snapshots = list(header.snapshots)
        self._taken: set[Snapshot] = set()

    def recover(self, say: Callable[[str], None]) -> list[Finished]:
        """Return the cases of an earlier run in this folder that are shown to hold still.

        It refuses if the settings or the code differ. Where that is only in doubt, it says so and
        leaves out the cases of the user's samplers.
        """
        earlier, lines = self._read()
        if earlier is None:
            return []
        self.modules = earlier.modules | {k: v for line in lines for k, v in line.modules.items()}
        self._require_unchanged(earlier)
        snapshots = [*earlier.snapshots, *(one for line in lines for one in line.snapshots)]
        lines = [line for line in lines if _lasts(line.case)]
        if doubt := self._doubt(snapshots):
            say(f"Running your sampler's cases again, since {doubt}.")
            lines = [line for line in lines if not runs_users_code(line.case.sampler)]
        else:
            self.snapshots = list(dict.fromkeys([*snapshots, *self.snapshots]))
        return [(line.case.located(self._folder), line.timing) for line in lines]

    def start(self, finished: list[Finished]) -> None:
        """Begin the file anew, with the cases that were recovered."""
        lines = [self.header, *(_Line(case=case, timing=timing) for case, timing in finished)]
        write_atomically(self._path, "".join(as_json(line) + "\n" for line in lines))

    def add(self, done: Done) -> None:
        """Append a job's cases, and return only once they are on the disk."""
        paths = sorted(path for path in done.modules if str(path) not in self.modules)
        modules = {str(path): digest(path, self._began) for path in paths}
        # A worker on another machine may have files that this one lacks.
        absent = [path for path, found in modules.items() if found == ABSENT]
        wanted = {*done.snapshots, *(Snapshot(kind="unseen", of=path) for path in absent)}
        dated = [one.model_copy(update={"before": self._began}) for one in wanted - self._taken]
        snapshots = [one.model_copy(update={"digest": state_of(one)}) for one in dated]
        self._taken |= wanted
        self.modules |= modules
        self.snapshots += snapshots
        with self._path.open("a", encoding="utf-8") as file:
            for case, timing in done.finished:
                line = _Line(case=case, timing=timing, modules=modules, snapshots=snapshots)
                file.write(as_json(line) + "\n")
            file.flush()
            os.fsync(file.fileno())

    @property
    def header(self) -> Record:
        """The record with no cases, and with the digests so far."""
        update = {"modules": self.modules, "snapshots": self.snapshots}
        return self._header.model_copy(update=update)

    def _read(self) -> tuple[Record | None, list[_Line]]:
        if self._path.exists():
            first, *rest = self._path.read_bytes().splitlines() or [b""]
            return Record.parse(first, self._path), list(filter(None, map(_parse, rest)))
        if (path := last_finished(self._folder)) is None:
            return None, []
        earlier = Record.load(path)
        timed = [case for case in earlier.cases if case.key in earlier.timings]
        return earlier, [_Line(case=case, timing=earlier.timings[case.key]) for case in timed]

    def _require_unchanged(self, earlier: Record) -> None:
        now = self._header
        both = earlier.sampler_versions.keys() & now.sampler_versions.keys()
        old, new = (
            {**dict(r.settings), **r.versions, **{name: r.sampler_versions[name] for name in both}}
            for r in (earlier, now)
        )
        changes = [f"{p} has changed" for p, was in self.modules.items() if digest(Path(p)) != was]
        changes += [
            f"{name} was {old.get(name)}, now {new.get(name)}"
            for name in old | new
            if old.get(name) != new.get(name)
        ]
        if changes:
            raise ValueError(
                f"cannot resume the run in {self._folder}: {'; '.join(changes)}. "
                "Restore what it ran with, or leave out --resume to start again"
            )

    def _doubt(self, snapshots: list[Snapshot]) -> str:
        """Return what cannot be shown to be as it was, or "" if there is nothing."""
        for one in snapshots:
            if one.kind == "function":
                same = one in self._header.snapshots
            else:
                same = bool(one.digest) and one.digest == state_of(one)
            if not same:
                return _DOUBTS[one.kind].format(one.of)
        return ""


def _lasts(case: Result) -> bool:
    """Return whether resuming may keep a case. A file is always run again: it may read anything."""
    unsupported = any(found.code == UNSUPPORTED.name for found in case.findings)
    return not (
        case.verdict == Verdict.ERROR or case.sampler == NO_SAMPLER or case.file or unsupported
    )


def _parse(text: bytes) -> _Line | None:
    try:
        return _Line.model_validate_json(text)
    except ValidationError:
        return None  # The kill cut it short, so that case runs again.
