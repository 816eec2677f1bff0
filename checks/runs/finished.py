"""Find the last record of a finished run in an output folder. This imports nothing heavy."""

from pathlib import Path

from checks.core.record import Record

RECORD = "record.json"
PREVIOUS = "previous-record.json"
"""The last finished record, which is kept for as long as a later run is unfinished."""


def last_finished(folder: Path) -> Path | None:
    """Return the path of the folder's last record of a finished run, if it has one."""
    for path in (folder / RECORD, folder / PREVIOUS):
        if path.exists() and not Record.is_unfinished(path):
            return path
    return None


def load_baseline(path: str | Path) -> Record:
    """Load a baseline. In place of a folder's unfinished record, load the one before it."""
    path = Path(path)
    if not Record.is_unfinished(path):
        return Record.load(path)
    if path.name == RECORD and (earlier := last_finished(path.parent)):
        return Record.load(earlier)
    raise ValueError(f"{path} is the record of an unfinished run, so it cannot be a baseline")
