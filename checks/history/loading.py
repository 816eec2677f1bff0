"""Many records in order of time, without the plots and tables that a history does not show."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import from_json

from checks.core.record import Record, Verdict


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
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        fields = from_json(content)
        if fields.get("unfinished"):  # Its errors include the cases that it never reached.
            fields["cases"] = [case for case in fields["cases"] if case["verdict"] != Verdict.ERROR]
        for case in fields["cases"]:
            case |= {"checks": [], "panels": [], "exact": {}}
            if sampling := case.get("sampling"):
                last = sampling["fits"][-1] | {"tests": []}
                sampling |= {"fits": [last], "summary": [], "panels": []}
        return Record.model_validate(fields)
    return Record.parse(content, file)  # This says what is wrong with the file.


def _time(record: Record, file: Path) -> datetime:
    try:
        return datetime.fromisoformat(record.created).astimezone(UTC)
    except ValueError:
        raise ValueError(f"{file} is damaged: {record.created!r} is not a time") from None
