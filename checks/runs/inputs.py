"""What a user's sampler has used in this process, so that resuming can tell if it has changed."""

import os
import re
import shutil
import sys
import time
import traceback
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from checks.core.crashes import installed_package, is_foreign
from checks.core.record import Snapshot
from checks.report.provenance import LIBRARIES

_VERSIONED = {library.replace("-", "_") for library in LIBRARIES}
_TICK = 0.02
"""Seconds by which the time of a file can lag the clock."""
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.spawn": 2}
"""The audit events of starting a program, with the position of its command line."""
_UNSEEN_WORK = ("os.fork", "_posixsubprocess.fork_exec", "ctypes.dlopen", *_COMMANDS)
"""The audit events after which files may be read without Python's knowledge."""
_WORD = re.compile(r"""[^\s'"`;&|<>()=,]+""")


class _Inputs:
    """The files that this process reads, loads as a library or names in a command."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.folders: set[str] = set()
        """The folders in which another program or a compiled library may have read anything."""
        self.uses_network = False
        self.since = 0.0

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note an audit event. Python calls this on each such use, and on much else."""
        if event == "sqlite3.connect" or (event == "open" and not arguments[2] & os.O_WRONLY):
            self.paths.update(map(os.path.abspath, _texts(arguments[:1])))
        elif event == "socket.connect" and _is_users_doing():
            self.uses_network |= isinstance(arguments[1], tuple)
        elif event in _UNSEEN_WORK and _is_users_doing():
            folder = arguments[2] if event == "subprocess.Popen" else None
            line = arguments[_COMMANDS.get(event, 0)] if arguments else ()
            self._add_command(_texts(line), os.path.abspath(os.fsdecode(folder or ".")))

    def _add_command(self, line: list[str], folder: str) -> None:
        self.folders |= {os.getcwd(), folder}
        for word in {*line, *(word for text in line for word in _WORD.findall(text))}:
            if os.sep not in word and (program := shutil.which(word)):
                self.paths.add(program)
            if os.path.isfile(path := os.path.abspath(os.path.join(folder, word))):
                self.paths.add(path)
                self.folders |= {os.path.dirname(path)} - set(os.get_exec_path())

    def older_files(self) -> set[Path]:
        """Return the files that were there before the first job. The rest are its own output."""
        files = filter(os.path.isfile, list(self.paths))
        return {Path(file) for file in files if os.path.getmtime(file) < self.since}


_inputs = _Inputs()


def watch() -> None:
    """Start noting what this process uses, for `used`."""
    if not _inputs.since:
        _inputs.since = time.time() - _TICK
        sys.addaudithook(_inputs.hear)


def used() -> tuple[set[Path], list[Snapshot]]:
    """Return the code and files that were used since `watch`, and what else may have been.

    Libraries whose version is in the record are left out, and so are caches.
    """
    names = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    code = {unit for name in names if isinstance(name, str) and (unit := _unit(name))}
    files = code | set(filter(_is_data, _inputs.older_files()))
    folders = [name for name in sorted(_inputs.folders) if os.path.isdir(name)]
    snapshots = [
        Snapshot(kind="data files", of=os.getcwd()),
        *(Snapshot(kind="folder", of=name) for name in folders if _is_data(Path(name))),
        *(Snapshot(kind="environment", of=str(f)) for f in files if not installed_package(f)),
        *([Snapshot(kind="unseen", of="the network")] if _inputs.uses_network else []),
    ]
    return files, snapshots


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return [os.fsdecode(item) for item in items if isinstance(item, str | bytes | os.PathLike)]


def _is_users_doing() -> bool:
    """Return whether the call comes from a sampler, and not from a library that we ourselves use.

    PyTensor starts a compiler, for example, and many libraries load others as they are imported.
    """
    for frame, _ in traceback.walk_stack(sys._getframe()):
        path = Path(frame.f_code.co_filename)
        if frame.f_code.co_name == "run_program":  # That of `command("...")`.
            return True
        if package := installed_package(path):
            if (
                package.name in (*_VERSIONED, "threadpoolctl.py")
                or frame.f_code.co_name == "<module>"
            ):
                return False
        elif path.is_absolute() and is_foreign(path):
            return True
    return False


@cache
def _unit(file: str) -> Path | None:
    """Return what stands for a module: its installed package, or its file. None leaves it out."""
    path = Path(file).absolute()
    package = installed_package(path)
    if not is_foreign(path) or (package and package.name in _VERSIONED):
        return None
    from pytensor import config

    # What PyTensor compiles is loaded as modules too.
    return None if path.is_relative_to(config.base_compiledir) else package or path


def _is_data(path: Path) -> bool:
    """Return whether a path is the user's, and not a library's, the system's or a cache's."""
    from checks.samplers.fast import cache as compiled

    others = [Path("/proc"), Path("/sys"), platformdirs.user_cache_path(), compiled.folder()]
    if path.suffix == ".pyc" or any(path.is_relative_to(other.absolute()) for other in others):
        return False
    return _unit(str(path)) == path
