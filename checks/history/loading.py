"""Many records in order of time, without the plots and tables that a history does not show."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from checks.core.evidence import GoodnessOfFitResult, Sampling
from checks.core.record import CaseResult, Record
from checks.findings.runs import UNFINISHED


def _unread() -> Any:
    """Return a field that is left empty. Building these would take most of the time to load."""
    return Field((), validation_alias="unread")


class _Fit(GoodnessOfFitResult):
    tests: Any = _unread()


class _Sampling(Sampling):
    fits: list[_Fit] = Field(min_length=1)  # type: ignore[assignment]
    summary: Any = _unread()
    panels: Any = _unread()


class _Case(CaseResult):
    sampling: _Sampling | None = None
    checks: Any = _unread()
    panels: Any = _unread()
    exact: Any = _unread()


class _Record(Record):
    cases: list[_Case]  # type: ignore[assignment]


def load_in_order(paths: Iterable[Path]) -> list[Record]:
    """Return the records, the earliest first. A folder stands for its record.json.

    A record with no label is given the time at which it was made.
    """
    files = {(path / "record.json" if path.is_dir() else path).resolve(): None for path in paths}
    records = {file: _load(file) for file in files}
    # A record's time has whole seconds, so quick runs can share one.
    order = sorted(files, key=lambda file: (_time(records[file], file), file.stat().st_mtime_ns))
    return [
        record.model_copy(update={"label": record.label or record.created})
        for record in map(records.__getitem__, order)
    ]


def _load(file: Path) -> Record:
    content = file.read_bytes()
    try:
        record: Record = _Record.model_validate_json(content, extra="ignore")
    except ValidationError:
        record = Record.parse(content, file)  # This says what is wrong with the file.
    if record.unfinished:
        reached = [c for c in record.cases if all(f.code != UNFINISHED.name for f in c.findings)]
        record = record.model_copy(update={"cases": reached})
    return record


def _time(record: Record, file: Path) -> datetime:
    try:
        return datetime.fromisoformat(record.created).astimezone(UTC)
    except ValueError:
        raise ValueError(f"{file} is damaged: {record.created!r} is not a time") from None
