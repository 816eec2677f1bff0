"""pytest collects and runs the tests of a file of checks. What it cannot run is an error."""

import ast
import asyncio
import inspect
import os
import unittest
from collections.abc import Callable, Generator, Sequence
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from checks.core.record import Verdict
from checks.core.running import FileRun, tell
from checks.core.signatures import signature_of
from checks.runs.script import SCRIPT, Entered, Unjudged, crashed, is_check, refuse

# The project's configuration holds, but for what would drop a test, move it or hide its crash.
_OPTIONS = (
    *("-o", "addopts=", "-o", "python_functions=check_* test_* test[A-Z0-9]*"),
    *("-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:threadexception"),
    *("--capture=no", "--assert=plain", "--continue-on-collection-errors"),
)
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
_GENERATOR = "it is a generator; use a loop, or pytest.mark.parametrize"


def run_tests(module: ModuleType, tree: ast.Module, run: FileRun) -> None:
    """Run the tests of a module that has already been executed."""
    os.environ.pop("PYTEST_ADDOPTS", None)
    plugin = _Plugin(module, tree, run)
    code = pytest.main([run.path, *_OPTIONS], plugins=[plugin])
    tell(Entered(SCRIPT))
    for name in plugin.unfinished.values():
        refuse(name, "pytest was stopped before it finished")
    if code not in _FINISHED and not plugin.unfinished:
        reason = f"pytest stopped with exit code {int(code)}, so some tests were not run"
        tell(Unjudged(Verdict.ERROR, reason))


class _Executed(pytest.Module):
    """Gives pytest the module that has run. Importing it would repeat its top-level checks."""

    executed: ModuleType

    def _getobj(self) -> ModuleType:
        return self.executed


class _Plugin:
    """Tells the run which test is under way, and of each one that crashes or is not run."""

    def __init__(self, module: ModuleType, tree: ast.Module, run: FileRun) -> None:
        self.module, self.run, self.failures_before = module, run, 0
        self.unfinished: dict[str, str] = {}
        self.mentioned = {getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(tree)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> pytest.Module:
        collector = _Executed.from_parent(parent, path=module_path)
        collector.executed = self.module
        return collector

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: Any) -> list[Any] | None:
        """Refuse what pytest would pass over, or would let spoil the whole file."""
        if inspect.isclass(obj):
            self._refuse_methods(collector, name, obj)
        elif is_check(name) and callable(obj):
            generator = _is_generator(obj) and collector.istestfunction(obj, name)
            instance = type(obj).__module__ == "__main__" and not hasattr(obj, "__wrapped__")
            if generator or instance:
                if name not in self.mentioned:
                    refuse(name, _GENERATOR if generator else "it is not a function")
                return []
        return None

    def _refuse_methods(self, collector: Any, name: str, cls: Any) -> None:
        """Report a class with methods that are named like tests, and that nothing would run."""
        if cls.__module__ != "__main__" and not collector.istestclass(cls, name):
            return
        idle = [method for method in dir(cls) if is_check(method) and method not in self.mentioned]
        if not idle or not getattr(cls, "__test__", True):
            return
        if issubclass(cls, unittest.TestCase):
            for method in (m for m in idle if m.startswith("check_") and m in vars(cls)):
                refuse(f"{name}.{method}", "in a TestCase, the name of a test starts with test")
        elif collector.istestclass(cls, name):
            if cls.__init__ is not object.__init__:
                refuse(name, "a class of tests may have no __init__")
        elif name not in self.mentioned:
            refuse(name, "the name of a class of tests starts with Test")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if not self._has_run(item)]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.unfinished = {item.nodeid: _name(item) for item in session.items}

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.unfinished.pop(nodeid, None)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        for item in items:
            tell(Unjudged(Verdict.NOT_APPLICABLE, "deselected by pytest", name=_name(item)))

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            crashed(call.excinfo.value, SCRIPT)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> None:
        path, line, _ = item.reportinfo()
        tell(Entered(_name(item), line + 1 if str(path) == self.run.path else None))
        self.failures_before = len(self.run.failures)

    def pytest_runtest_setup(self, item: Any) -> None:
        """Fail a generator or coroutine in a TestCase, which unittest would pass unrun."""
        if item.cls and issubclass(item.cls, unittest.TestCase):
            awaits = issubclass(item.cls, unittest.IsolatedAsyncioTestCase)
            if _is_generator(item.obj):
                pytest.fail(f"it was not run: {_GENERATOR}")
            if inspect.iscoroutinefunction(item.obj) and not awaits:
                pytest.fail("it was not run: an async method needs an IsolatedAsyncioTestCase")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Generator[None, object, object]:
        if "anyio_backend" not in pyfuncitem.fixturenames:
            pyfuncitem.obj = _driven(pyfuncitem.obj)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        explained = len(self.run.failures) > self.failures_before
        if report.skipped:
            why = getattr(report, "wasxfail", None)
            reason = f"skipped: {error}" if why is None else f"expected to fail: {why}"
            if not explained:
                tell(Unjudged(Verdict.NOT_APPLICABLE, reason.removesuffix(": ")))
        elif isinstance(error, pytest.FixtureLookupError):
            if not self._is_helper(item):
                refuse(_name(item), f"no fixture is called {error.argname}")
        elif report.failed and error is None:
            tell(Unjudged(Verdict.ERROR, str(report.longrepr)))
        elif report.failed and error is not None:
            # A test's own assert or exit on a mismatch adds nothing to that mismatch.
            stopped = isinstance(error, AssertionError | SystemExit | pytest.fail.Exception)
            if not (stopped and explained) and getattr(error, "code", True) not in (0, None):
                crashed(error)
        return report

    def _has_run(self, item: Any) -> bool:
        """Whether this is a function with no arguments that the file itself has called."""
        if item.cls or item.name not in self.run.entered:
            return False
        return not signature_of(item.obj).parameters

    def _is_helper(self, item: Any) -> bool:
        """Whether a function whose arguments are no fixtures is there for others to call."""
        if item.obj.__module__ != "__main__":
            return bool(item.name.startswith("check_") or item.name in self.mentioned)
        if item.name.startswith("check_"):
            return bool(item.cls) or item.name in self.mentioned
        return item.name in self.run.entered


def _name(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2].replace("::", ".")


def _is_generator(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _driven(function: Callable[..., Any]) -> Callable[..., None]:
    """The test, with any coroutine that it returns run to its end."""

    @wraps(function)
    def call(*arguments: Any, **fixtures: Any) -> None:
        returned = function(*arguments, **fixtures)
        if inspect.iscoroutine(returned):
            asyncio.run(returned)
        elif inspect.isgenerator(returned) or inspect.isasyncgen(returned):
            pytest.fail(f"it was not run: {_GENERATOR}")

    return call
