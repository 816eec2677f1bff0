"""Finished cases, written down as they finish, so that a killed run can be resumed."""

import os
import time
from pathlib import Path

from pydantic import Field, ValidationError

from checks.api.result import Record, Result
from checks.core.evidence import Schema
from checks.core.files import write_atomically
from checks.core.record import Timing, as_json
from checks.runs import modules
from checks.runs.jobs import Done, Finished

RECORD = "record.json"
_JOURNAL = "unfinished.jsonl"


class _Line(Schema):
    case: Result
    timing: Timing
    modules: dict[str, str] = Field(default_factory=dict)
    """The digests of code and files that no earlier line has."""


class Journal:
    """A file whose first line is a record with no cases, and each later line one finished case."""

    def __init__(self, folder: Path, header: Record) -> None:
        self._folder, self._header = folder, header
        self._path, self._began = folder / _JOURNAL, time.time()
        self.modules: dict[str, str] = {}

    def recover(self) -> list[Finished]:
        """What an earlier run in this folder finished. Its settings and code must be the same."""
        if self._path.exists():
            first, *rest = self._path.read_bytes().splitlines() or [b""]
            earlier, lines = Record.parse(first, self._path), list(filter(None, map(_parse, rest)))
        elif (self._folder / RECORD).exists():
            earlier = Record.load(self._folder / RECORD)
            timed = [case for case in earlier.cases if case.key in earlier.timings]
            lines = [_Line(case=case, timing=earlier.timings[case.key]) for case in timed]
        else:
            return []
        self.modules |= earlier.modules
        for line in lines:
            self.modules |= line.modules
        then, now = ({**dict(r.settings), **r.versions} for r in (earlier, self._header))
        changes = [
            *(
                f"{path} has changed"
                for path, digest in self.modules.items()
                if modules.digest(Path(path)) != digest
            ),
            *(
                f"{name} was {then.get(name)}, now {now.get(name)}"
                for name in then | now
                if then.get(name) != now.get(name)
            ),
        ]
        if changes:
            raise ValueError(
                f"cannot resume the run in {self._folder}: {'; '.join(changes)}. "
                "Restore what it ran with, or leave out --resume to start again"
            )
        return [(line.case.located(self._folder), line.timing) for line in lines]

    def start(self, finished: list[Finished]) -> None:
        header = self._header.model_copy(update={"modules": self.modules})
        lines = [header, *(_Line(case=case, timing=timing) for case, timing in finished)]
        write_atomically(self._path, "".join(as_json(line) + "\n" for line in lines))

    def add(self, done: Done) -> None:
        paths = sorted(path for path in done.modules if str(path) not in self.modules)
        new = {str(path): modules.digest(path, self._began) for path in paths}
        self.modules |= new
        with self._path.open("a", encoding="utf-8") as file:
            for case, timing in done.finished:
                file.write(as_json(_Line(case=case, timing=timing, modules=new)) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def finish(self, record: Record) -> None:
        record.save(self._folder / RECORD)
        self._path.unlink()


def _parse(text: bytes) -> _Line | None:
    try:
        return _Line.model_validate_json(text)
    except ValidationError:
        return None  # Cut short by the kill: that case runs again.
