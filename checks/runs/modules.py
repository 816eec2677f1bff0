"""The code and the files that a job has used, so that resuming can tell if they have changed."""

import hashlib
import os
import sys
import time
from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any

import platformdirs

from checks.core.crashes import installed_package, is_foreign
from checks.report.provenance import LIBRARIES

_VERSIONED = {library.replace("-", "_") for library in LIBRARIES}
_CODE = tuple(set(all_suffixes()) - {".pyc"})
_UNSTEADY = "edited during the run"
_TICK = 0.02
"""Seconds by which the time of a file can lag the clock."""


class _Inputs:
    """The files that this process reads, loads as a library or names in a command."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.since = 0.0

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An audit hook: Python calls it on each such use, and on much else."""
        if event == "ctypes.dlopen" or (event == "open" and not arguments[2] & os.O_WRONLY):
            names, folder = arguments[:1], ""
        elif event == "subprocess.Popen":
            names, folder = arguments[1], arguments[2] or ""
        else:
            return
        for name in names:
            if isinstance(name, str | bytes | os.PathLike):
                self.paths.add(os.path.abspath(os.path.join(*map(os.fsdecode, (folder, name)))))

    def unchanged(self) -> set[Path]:
        """Those that were there before the job began. The rest are its own output."""
        files = filter(os.path.isfile, list(self.paths))
        return {Path(file) for file in files if os.path.getmtime(file) < self.since}


_inputs = _Inputs()


def watch() -> None:
    """Start noting the files that a job reads, for `loaded`."""
    if not _inputs.since:
        sys.addaudithook(_inputs.hear)
    _inputs.paths, _inputs.since = set(), time.time() - _TICK


def loaded() -> set[Path]:
    """The user's modules and installed packages in this process, and the files read since `watch`.

    Libraries whose version is in the record are left out, and so are caches.
    """
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    code = {unit for file in files if isinstance(file, str) and (unit := _unit(file))}
    return code | set(filter(_is_data, _inputs.unchanged()))


def digest(path: Path, since: float | None = None) -> str:
    """A hash of a file's content, or of the sizes and times of a package's modules.

    Code that was edited after the time `since` may have been loaded before that, so it gets a value
    that no later digest equals.
    """
    try:
        if path.is_dir():
            files = [file for file in sorted(path.rglob("*")) if file.name.endswith(_CODE)]
            stats = [file.stat() for file in files]
            found = hashlib.sha256(repr([(s.st_size, s.st_mtime_ns) for s in stats]).encode())
        else:
            stats = [path.stat()] if path.name.endswith(_CODE) else []
            with path.open("rb") as stream:
                found = hashlib.file_digest(stream, "sha256")
    except OSError:
        return "absent"
    if since is not None and any(since < stat.st_mtime <= time.time() for stat in stats):
        return _UNSTEADY
    return found.hexdigest()[:12]


@cache
def _unit(file: str) -> Path | None:
    """What stands for a module: its installed package, else its file. None if it is left out."""
    path = Path(file).absolute()
    package = installed_package(path)
    if not is_foreign(path) or (package and package.name in _VERSIONED):
        return None
    from pytensor import config

    # What PyTensor compiles is loaded as modules too.
    return None if path.is_relative_to(config.base_compiledir) else package or path


def _is_data(path: Path) -> bool:
    """Whether a file is the user's, and not a library's, the system's or a cache."""
    from checks.samplers.fast import cache as compiled

    others = (
        Path("/proc"),
        Path("/sys"),
        platformdirs.user_cache_path(),
        compiled.folder().absolute(),
    )
    if path.suffix == ".pyc" or any(map(path.is_relative_to, others)):
        return False
    return _unit(str(path)) == path
