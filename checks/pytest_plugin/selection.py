"""Which tests a pytest session was asked to run, and so must account for."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from checks.core.events import Unjudged
from checks.core.record import CaseResult, Record
from checks.core.running import tell
from checks.findings.runs import SKIPPED
from checks.pytest_plugin.observer import Observer, place_of
from checks.runs.ledger import Ledger

_SELECTING = ("keyword", "markexpr", "deselect", "lf", "stepwise", "ignore", "ignore_glob")
"""The options with which a user asks for only some of the tests."""


class SelectionObserver(Observer):
    """Also reports the tests that a conftest.py leaves out, when no option asked for that."""

    def __init__(self) -> None:
        super().__init__()
        self.deselected: set[str] = set()

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.deselected.update(item.nodeid for item in items if _is_selective(item.config))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        super().pytest_collection_finish(session)
        accounted = self.deselected | {item.nodeid for item in session.items}
        for item in self.collected:
            if item.nodeid not in accounted:
                finding = SKIPPED("the test", detail="left out by a conftest.py or a plugin")
                tell(Unjudged(finding, place=place_of(item)))


def asked_for(
    baseline: Record,
    record: Record,
    config: pytest.Config,
    ledger: Ledger,
    describe: Callable[[str], tuple[str, str]],
) -> Record:
    """Return the part of a baseline that a session answers for.

    That is the cases of the tests that it listed. Unless options picked tests out, it is also all
    those under the paths that it was given, so that a test which has gone is noticed.
    """
    tests = {f"{describe(test.file)[0]}/{test.name}" for test in ledger.listed}
    ids = {case.id for case in record.cases}
    paths = [] if _is_selective(config) else [a for a in config.args if "::" not in a]
    folders = [(config.invocation_params.dir / path).resolve() for path in paths]
    stems = [Path(describe(str(folder))[0]) for folder in folders]

    def is_asked(case: CaseResult) -> bool:
        ran = case.id in ids or re.sub(r"-\d+$", "", case.id) in tests
        return ran or (bool(case.file) and any(map(Path(case.id).is_relative_to, stems)))

    return baseline.model_copy(update={"cases": list(filter(is_asked, baseline.cases))})


def _is_selective(config: pytest.Config) -> bool:
    return any(config.getoption(name, None) for name in _SELECTING)
