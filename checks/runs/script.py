"""The process of a file of checks: the file runs as a script, and then pytest runs its tests."""

import ast
import gc
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from checks.core.crashes import explain, traceback_of
from checks.core.record import Verdict
from checks.core.running import FileRun, forward_progress, running, tell

SCRIPT = "script"
is_check = re.compile(r"check_|test[_A-Z0-9]").match


@dataclass(frozen=True)
class Entered:
    """A test has started. Later events belong to it."""

    name: str
    line: int | None = None


@dataclass(frozen=True)
class Unjudged:
    """Something crashed or was not run. With no `name`, it is the current test."""

    verdict: Verdict
    reason: str
    traceback: str = ""
    name: str = ""
    at: float = field(default_factory=time.monotonic)


class Ended:
    """The file was run to its end."""


def crashed(error: BaseException, name: str = "") -> None:
    tell(Unjudged(Verdict.ERROR, explain(error), traceback_of(error), name))


def refuse(name: str, why: str) -> None:
    tell(Unjudged(Verdict.ERROR, f"{name} was not run: {why}", name=name))


def main() -> None:
    run = running.get()
    assert run is not None
    path = Path(run.path)
    tree = ast.parse(path.read_bytes(), run.path)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, sys.argv = run.path, [run.path]
    sys.path.insert(0, str(path.parent))  # Our `checks` is imported already, so it stays ours.
    gc.set_threshold(200_000)  # Importing PyMC makes millions of objects that last.
    forward_progress()
    threading.excepthook = lambda args: crashed(args.exc_value or args.exc_type())
    try:
        exec(compile(tree, run.path, "exec", dont_inherit=True), vars(module))
    except SystemExit as error:
        if error.code and not run.failures:
            crashed(error)
    except BaseException as error:
        crashed(error)
    _refuse_lost_definitions(tree, module, run)
    if any(is_check(name) or isinstance(value, type) for name, value in vars(module).items()):
        from checks.runs.collection import run_tests

        run_tests(module, tree, run)
    tell(Ended())


def _refuse_lost_definitions(tree: ast.Module, module: ModuleType, run: FileRun) -> None:
    """Report the tests that pytest cannot find: the script ended before them, or redefined them."""
    seen = set()
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            members = node.body if isinstance(node, ast.ClassDef) else [node]
            if node.name in run.entered or not any(
                is_check(getattr(member, "name", "")) for member in members
            ):
                continue
            if node.name not in vars(module):
                refuse(node.name, f"the script ended before line {node.lineno}, which defines it")
            elif node.name in seen:
                refuse(node.name, f"line {node.lineno} defines another of that name")
            seen.add(node.name)
