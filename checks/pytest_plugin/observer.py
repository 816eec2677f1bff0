"""The hooks that tell a run which test is under way, and of each that crashes or is skipped."""

import threading
from collections.abc import Generator
from typing import Any

import pytest

from checks.core.events import Entered, Left, Listed, Place, Unjudged
from checks.core.running import checks_ended_by, record_crash, tell
from checks.findings.general import CRASHED
from checks.findings.runs import NOT_RUN, SKIPPED


class Observer:
    """Reports on the tests of one process, for a pytest session or for a file of checks."""

    def __init__(self) -> None:
        self.collected: list[pytest.Item] = []
        """Every test, including any that an option or a conftest.py then leaves out."""
        self.listed: list[Place] = []
        self._reported = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        earlier = threading.excepthook

        def hook(crash: threading.ExceptHookArgs) -> None:
            record_thread_crash(crash)
            earlier(crash)

        threading.excepthook = hook
        session.config.add_cleanup(lambda: setattr(threading, "excepthook", earlier))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if not isinstance(collector, pytest.Session):
            tell(Entered(Place(str(collector.path))))
        report = yield
        error = report.call.excinfo.value if report.call.excinfo else None
        if report.skipped:
            _skipped(f"skipped: {error}", error)
        elif report.failed and error:
            record_crash(error.__cause__ or error)
        tell(Left())
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.append(item)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.listed = [place_of(item) for item in session.items]
        tell(Listed(self.listed))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        tell(Entered(place_of(item)))
        self._reported = False
        result = yield
        if not self._reported:
            tell(Unjudged(NOT_RUN(name_of(item.nodeid), why="a plugin passed over it")))
        tell(Left())
        return result

    def pytest_runtest_logreport(self) -> None:
        self._reported = True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        if report.skipped:
            why = getattr(report, "wasxfail", None)
            _skipped(f"skipped: {error}" if why is None else f"expected to fail: {why}", error)
        elif report.failed and error is None:
            tell(Unjudged(CRASHED("the test", detail=str(report.longrepr))))
        elif report.failed and error is not None:
            self.failed(item, error)
            # These attributes reach xdist's controller with the report.
            report.closed_form_lines = [(str(e.path), e.lineno + 1) for e in call.excinfo.traceback]
            report.closed_form_asserted = call.excinfo.traceback[-1].name == "assert_agrees"
        return report

    def failed(self, item: Any, error: BaseException) -> None:
        """Report a test's exception. Its own assertion on a mismatch adds nothing to that."""
        asserted = isinstance(error, AssertionError | pytest.fail.Exception)
        record_crash(error, asserted or (isinstance(error, SystemExit) and bool(error.code)))


def place_of(item: pytest.Item) -> Place:
    """Return where a test is, and its name in the record."""
    path, line, _ = item.reportinfo()
    own = line + 1 if line is not None and str(path) == str(item.path) else None
    return Place(str(item.path), name_of(item.nodeid) or item.name, own, item.nodeid)


def name_of(nodeid: str) -> str:
    """Return a test's name within its file, such as "TestPriors.test_flat"."""
    return nodeid.partition("::")[2].replace("::", ".")


def record_thread_crash(crash: threading.ExceptHookArgs) -> None:
    """Tell the run of an exception that ended a thread."""
    record_crash(crash.exc_value or crash.exc_type())


def _skipped(reason: str, error: BaseException | None) -> None:
    finding, tokens = SKIPPED("the test", detail=reason.removesuffix(": ")), checks_ended_by(error)
    tell(Unjudged(finding, tokens=tokens, excusable=True))
