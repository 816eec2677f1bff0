"""Describe an exception for the record, with the place in the user's code that raised it."""

import site
import sysconfig
import traceback
from functools import cache
from pathlib import Path
from traceback import FrameSummary

_OURS = [Path(__file__).parents[2] / name for name in ("checks", "closed_form")]
_INSTALLED = [Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]
_STANDARD = Path(sysconfig.get_path("stdlib"))
_RUNNERS = ("_pytest", "pytest", "pluggy", "xdist", "execnet")
_LONGEST = 600


def explain(error: BaseException) -> str:
    """Return an exception in one line, with the last line of the user's code that led to it."""
    message = " ".join(str(error).split())
    if len(message) > _LONGEST:
        message = f"{message[:_LONGEST]} ..."
    frames = traceback.extract_tb(error.__traceback__)
    words = ": ".join(filter(None, (type(error).__name__, message)))
    if not frames:
        return words
    last = frames[-1]
    own = _users_frame(frames) or last
    if isinstance(error, AssertionError) and not message and last.line:
        words += f": {last.line}"
    inside = "" if own is last else f"; raised in {Path(last.filename).name}"
    return f"{words} ({Path(own.filename).name}, line {own.lineno}{inside})"


def traceback_of(error: BaseException) -> str:
    """Return the traceback, from the first frame that is neither ours nor a test runner's."""
    report = traceback.TracebackException.from_exception(error)
    first = next((n for n, frame in enumerate(report.stack) if _is_users(frame)), 0)
    del report.stack[:first]
    return "".join(report.format())


def installed_package(path: Path) -> Path | None:
    """Return the top-level package or module in site-packages that a file belongs to."""
    for folder in _INSTALLED:
        if path.is_relative_to(folder):
            return folder / path.relative_to(folder).parts[0]
    return None


def is_foreign(path: Path) -> bool:
    """Return whether a file is neither this package's nor the standard library's."""
    if any(map(path.is_relative_to, _OURS)):
        return False
    return bool(installed_package(path)) or not path.is_relative_to(_STANDARD)


@cache
def is_users_file(file: str) -> bool:
    """Return whether a file holds the user's code, or a library other than a test runner."""
    package = installed_package(path := Path(file))
    return path.is_file() and is_foreign(path) and not (package and package.name in _RUNNERS)


def _is_users(frame: FrameSummary) -> bool:
    # Frames of compiled and generated code have no source line, and a notebook's have no file.
    path = Path(frame.filename)
    return bool(frame.line) and (is_users_file(frame.filename) or not path.exists())


def _users_frame(frames: list[FrameSummary]) -> FrameSummary | None:
    """Return the last frame that is not installed, or else the last in the package first called."""
    called = [(f, installed_package(Path(f.filename))) for f in frames if _is_users(f)]
    own = [frame for frame, package in called if package is None]
    own = own or [frame for frame, package in called if package == called[0][1]]
    return own[-1] if own else None
