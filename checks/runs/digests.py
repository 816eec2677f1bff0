"""Digests of what a sampler depends on. Two are equal only if that is shown to be unchanged."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from itertools import islice
from pathlib import Path

from checks.core.record import Snapshot
from checks.runs.output import FILES, LOCK

ABSENT = "absent"
_UNSTEADY = "edited during the run"
_CODE = tuple(set(all_suffixes()) - {".pyc"})
_DATA = (".h5", ".hdf5", ".nc", ".parquet", ".feather", ".arrow", ".csv", ".mat", ".duckdb")
"""The endings of files that compiled libraries open without going through Python."""
_MOST_FILES = 50_000
"""A folder with more takes too long to look through, so it is never shown to be unchanged."""
_SOURCE_BYTES = 1_000_000
_VARIABLE = re.compile(rb"""(?<=["'${])[A-Z][A-Z0-9_]*""")
"""The name of an environment variable, as a program's source gives it: quoted, or after a $."""


def digest(path: Path, since: float | None = None) -> str:
    """Return a hash of a file's content, or of the sizes and times of a package's modules.

    Code that was edited after the time `since` may have been loaded before that, so it gets a value
    that no later digest equals.
    """
    try:
        if path.is_dir():
            files = [file for file in sorted(path.rglob("*")) if file.name.endswith(_CODE)]
            stats = [file.stat() for file in files]
            found = hash_of([(stat.st_size, stat.st_mtime_ns) for stat in stats])
        else:
            stats = [path.stat()] if path.name.endswith(_CODE) else []
            with path.open("rb") as stream:
                found = hashlib.file_digest(stream, "sha256").hexdigest()[:12]
    except OSError:
        return ABSENT
    if since is not None and any(since < stat.st_mtime <= time.time() for stat in stats):
        return _UNSTEADY
    return found


def state_of(snapshot: Snapshot) -> str:
    """Return the present digest of what a snapshot is of, or "" if that cannot be seen."""
    path = Path(snapshot.of)
    try:
        match snapshot.kind:
            case "environment":
                with path.open("rb") as source:
                    names = {
                        name.decode() for name in _VARIABLE.findall(source.read(_SOURCE_BYTES))
                    }
                return hash_of([(name, os.environ.get(name)) for name in sorted(names)])
            case "folder" | "data files" if path.is_dir():
                return _of_folder(path, snapshot.before, _DATA if snapshot.kind != "folder" else "")
    except OSError:
        pass
    return ""


def hash_of(value: object) -> str:
    """Return a short hash of a value's `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _of_folder(folder: Path, before: float, endings: str | tuple[str, ...]) -> str:
    """Hash the files that are older than a run. One that is edited later drops out of them."""
    files = list(islice(_files_under(folder), _MOST_FILES + 1))
    if len(files) > _MOST_FILES:
        return ""
    stats = {
        str(file): file.stat() for file in files if file.name.endswith(endings) and file.exists()
    }
    # An empty file is most often where a shell will put the run's own output.
    older = [name for name, stat in stats.items() if stat.st_ctime < before and stat.st_size]
    return hash_of([(name, stats[name].st_ctime_ns) for name in sorted(older)])


def _files_under(folder: Path) -> Iterator[Path]:
    """Yield a folder's files, without logs, caches, virtual environments and runs' reports."""
    for parent, folders, names in folder.walk():
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__pycache__"))
            and not any((parent / name / sign).exists() for sign in (LOCK, "pyvenv.cfg"))
        ]
        skipped = (*FILES, LOCK) if LOCK in names else ()
        yield from (parent / n for n in names if not n.endswith(".log") and n not in skipped)
