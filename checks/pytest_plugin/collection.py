"""How pytest collects and runs the tests of a file of checks. What it cannot run is an error."""

import ast
import asyncio
import inspect
import io
import os
import unittest
from collections.abc import Callable, Generator
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import pytest

from checks.core.events import Entered, Place, Unjudged
from checks.core.running import context, tell
from checks.core.signatures import signature_of
from checks.findings.runs import NOT_RUN
from checks.pytest_plugin.background import Watcher
from checks.pytest_plugin.observer import Observer, name_of
from checks.runs.ledger import is_check

# The project's configuration holds, but for what would drop a test or hide its output.
_OPTIONS = (
    *("-o", "addopts=", "-o", "python_functions=check_* test_* test[A-Z0-9]*"),
    *("-p", "no:threadexception", "--capture=no", "--assert=plain"),
    "--continue-on-collection-errors",
)
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
_GENERATOR = "it is a generator; use a loop, or pytest.mark.parametrize"


def run_tests(module: ModuleType, tree: ast.Module, file: str, watcher: Watcher) -> None:
    """Run the tests of a module that has already been executed."""
    os.environ.pop("PYTEST_ADDOPTS", None)
    plugin = _FileObserver(module, tree, file, watcher)
    with TemporaryDirectory() as cache:  # The project's own would remember these tests' failures.
        code = pytest.main([file, *_OPTIONS, "-o", f"cache_dir={cache}"], plugins=[plugin])
    if plugin.under_way:
        plugin.refuse(plugin.under_way, "pytest was stopped before it finished")
    tell(Entered(Place(file)))
    if not plugin.under_way and (code not in _FINISHED or not plugin.has_listed):
        why = f"pytest stopped with exit code {int(code)}"
        tell(Unjudged(NOT_RUN("the rest of the file", why=why)))


def has_made_a_check(file: str, function: str) -> bool:
    """Return whether a function of the file has led to a check in this process."""
    return (run := context()) is not None and (file, function) in run.called


class _Executed(pytest.Module):
    """Gives pytest the module that has run. Importing it would repeat its top-level checks."""

    executed: ModuleType

    def _getobj(self) -> ModuleType:
        return self.executed


class _FileObserver(Observer):
    """Has pytest run everything in the file that is named like a test, or says why it cannot."""

    def __init__(self, module: ModuleType, tree: ast.Module, file: str, watcher: Watcher) -> None:
        super().__init__()
        self.module, self.file, self.under_way, self.has_listed = module, file, "", False
        self.watcher = watcher
        self.mentioned = {getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(tree)}

    def refuse(self, name: str, why: str) -> None:
        """Report a test that was not run."""
        place = None if name == self.under_way else Place(self.file, name)
        tell(Unjudged(NOT_RUN(name, why=why), place=place))

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Leave crashes in threads to the script, which watches for them until it exits."""

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        """Silence pytest's own report. Its plugin stays, since a conftest.py may rely on it."""
        config.pluginmanager.unregister(name="terminalreporter")
        silent = pytest.TerminalReporter(config, io.StringIO())
        config.pluginmanager.register(silent, "terminalreporter")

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
                    self.refuse(name, _GENERATOR if generator else "it is not a function")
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
                self.refuse(
                    f"{name}.{method}", "in a TestCase, the name of a test starts with test"
                )
        elif collector.istestclass(cls, name):
            if cls.__init__ is not object.__init__:
                self.refuse(name, "a class of tests may have no __init__")
        elif name not in self.mentioned:
            self.refuse(name, "the name of a class of tests starts with Test")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Put back any test that a conftest.py leaves out, and drop those that have run."""
        yield
        whole = items if set(items) >= set(self.collected) else [*self.collected, *items]
        items[:] = [item for item in dict.fromkeys(whole) if not self._has_run(item)]
        self.has_listed = True
        found = {getattr(item, "originalname", item.name) for item in self.collected}
        for name, value in vars(self.module).items():
            is_test = is_check(name) and inspect.isfunction(value) and not _is_generator(value)
            if is_test and name not in found and getattr(value, "__test__", True):
                self.refuse(name, "pytest did not collect it")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.under_way = name_of(nodeid)
        self.watcher.place = next(place for place in self.listed if place.nodeid == nodeid)

    def pytest_runtest_logfinish(self) -> None:
        self.under_way = ""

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

    def failed(self, item: Any, error: BaseException) -> None:
        if not isinstance(error, pytest.FixtureLookupError):
            super().failed(item, error)
        elif not self._is_helper(item):
            self.refuse(self.under_way, f"no fixture is called {error.argname}")

    def _has_run(self, item: Any) -> bool:
        """Return whether this is a function with no arguments that the file itself has called."""
        if getattr(item, "cls", None) or not has_made_a_check(self.file, item.name):
            return False
        return not signature_of(item.obj).parameters

    def _is_helper(self, item: Any) -> bool:
        """Return whether a function whose arguments are no fixtures is there for others to call."""
        if item.obj.__module__ != "__main__":
            return bool(item.name.startswith("check_") or item.name in self.mentioned)
        if item.name.startswith("check_"):
            return bool(item.cls) or item.name in self.mentioned
        return has_made_a_check(self.file, item.name)


def _is_generator(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _driven(function: Callable[..., Any]) -> Callable[..., None]:
    """Return the test, with any coroutine that it returns run to its end."""

    @wraps(function)
    def call(*arguments: Any, **fixtures: Any) -> None:
        returned = function(*arguments, **fixtures)
        if inspect.iscoroutine(returned):
            asyncio.run(returned)
        elif inspect.isgenerator(returned) or inspect.isasyncgen(returned):
            pytest.fail(f"it was not run: {_GENERATOR}")

    return call
