"""The process of a file of checks: the file runs as a script, and then pytest runs its tests."""

import ast
import atexit
import gc
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType

from checks.core.crashes import installed_package, is_users_file
from checks.core.events import Ended, Entered, Place, Unjudged
from checks.core.running import checks_ended_by, forward_progress, record_crash, tell
from checks.findings.runs import NOT_RUN
from checks.pytest_plugin import background
from checks.pytest_plugin.collection import has_made_a_check, run_tests
from checks.pytest_plugin.observer import record_thread_crash
from checks.runs.intent import enclosing
from checks.runs.ledger import is_check

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_END_BY_EXITING = ("click", "typer", "absl")
"""Libraries that call `sys.exit` once the user's main function has returned."""


def main(file: str) -> None:
    """Run a file of checks, for the run whose channel the environment names."""
    tell(Entered(Place(file)))
    tree = ast.parse(Path(file).read_bytes(), file)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, sys.argv = file, [file]
    sys.path.insert(0, str(Path(file).parent))  # Our `checks` is imported, so it stays ours.
    gc.set_threshold(200_000)  # Importing PyMC makes millions of objects that last.
    forward_progress()
    threading.excepthook = record_thread_crash
    watcher = background.Watcher(file)
    atexit.register(_finish, watcher)  # By then, its threads have ended.
    try:
        exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
    except SystemExit as error:
        if error.code or checks_ended_by(error) or not _is_last_act(error):
            record_crash(error, excusable=bool(error.code))
    except BaseException as error:
        record_crash(error)
    _refuse_lost_definitions(tree, module, file)
    if any(is_check(name) or isinstance(value, type) for name, value in vars(module).items()):
        run_tests(module, tree, file, watcher)


def _finish(watcher: background.Watcher) -> None:
    if watcher.is_own_process:
        watcher.report()
        tell(Ended())


def _is_last_act(error: SystemExit) -> bool:
    """Return whether the script had nothing left to do when it exited."""
    for frame in traceback.extract_tb(error.__traceback__):
        if not is_users_file(frame.filename):
            continue
        if package := installed_package(Path(frame.filename)):
            if package.name not in _END_BY_EXITING:
                return False
        elif not _is_last_statement(enclosing(frame.filename, frame.lineno or 0)):
            return False
    return True


def _is_last_statement(nodes: list[ast.Module | ast.stmt]) -> bool:
    """Return whether nothing but definitions follows the innermost node in its function."""
    while len(nodes) > 1 and not isinstance(nodes[-1], _DEFINITIONS):
        *nodes, inner = nodes
        if isinstance(inner, ast.For | ast.AsyncFor | ast.While):
            return False
        for _, block in ast.iter_fields(nodes[-1]):
            if isinstance(block, list) and inner in block:
                rest = block[block.index(inner) + 1 :]
                if not all(isinstance(later, _DEFINITIONS) for later in rest):
                    return False
    return True


def _refuse_lost_definitions(tree: ast.Module, module: ModuleType, file: str) -> None:
    """Report the tests that pytest cannot find: the script ended before them, or redefined them."""
    seen = set()
    for node in (node for node in tree.body if isinstance(node, _DEFINITIONS)):
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        names = [getattr(member, "name", "") for member in members]
        if has_made_a_check(file, node.name) or not any(map(is_check, names)):
            continue
        why = ""
        if node.name not in vars(module):
            why = f"the script ended before line {node.lineno}, which defines it"
        elif node.name in seen:
            why = f"line {node.lineno} defines another of that name"
        if why:
            tell(Unjudged(NOT_RUN(node.name, why=why), place=Place(file, node.name)))
        seen.add(node.name)
