"""Write files so that no reader sees half of one, and so that no user's file is replaced."""

import re
import uuid
from pathlib import Path

_RECORD = rb'\s*\{\s*"format_version":\s*\d+,\s*"created":'
_OPENINGS = {
    ".html": rb"\s*<!doctype html>.*?<title>[^<]* \xc2\xb7 closed-form</title>",
    ".xml": rb'<\?xml [^>]*>\s*<testsuites [^>]*name="closed-form"',
    ".md": rb"## closed-form: .*?\n\| sampler \|",
}
"""How each report begins, in every release. A file with any other ending is a record."""
_OPENING_BYTES = 8192


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a whole file or nothing, so that a crash or a second writer cannot leave half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}")
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_replaceable(*paths: Path) -> None:
    """Raise `ValueError` unless each path is free, empty, or a record or report of ours."""
    if foreign := [str(path) for path in paths if path.exists() and not is_ours(path)]:
        raise ValueError(
            f"closed-form did not write {', '.join(foreign)}, and will not replace what it did "
            "not write: choose another place for its output, or move what is there"
        )


def is_ours(path: Path) -> bool:
    """Return whether a file is empty, or begins as a record or a report of ours does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_OPENING_BYTES)
    openings = (_RECORD, _OPENINGS.get(path.suffix, _RECORD))
    return not start or any(re.match(opening, start, re.DOTALL) for opening in openings)
