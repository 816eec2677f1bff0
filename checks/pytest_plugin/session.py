"""A pytest session as a run: its checks become one record, and decide its exit code too."""

import os
import shlex
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from checks.api.result import Record
from checks.core.channel import VARIABLE, Channel
from checks.core.events import Place
from checks.core.policy import Policy
from checks.core.record import Request, Verdict, exit_code
from checks.core.running import RunContext
from checks.core.text import one_line
from checks.findings.runs import UNFINISHED
from checks.pytest_plugin.selection import SelectionObserver, asked_for
from checks.report import words
from checks.report.baseline import no_match
from checks.report.diff import diff
from checks.runs import finished, intent, output
from checks.runs.draws import saved
from checks.runs.exit_status import died
from checks.runs.ledger import Entry, Finished, Ledger

_FOLDER = "closed_form_channels"
_SAVING_SECONDS, _SAVING_SHARE = 1.0, 0.05
"""The record is saved after each check while that has taken under this time plus this share."""


def register(config: pytest.Config) -> None:
    """Start collecting checks, in a plain session or in xdist's controller or worker."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    if worker := getattr(config, "workerinput", None):
        folder = Path(worker[_FOLDER], worker["workerid"])
    else:
        channels = TemporaryDirectory(prefix="closed-form-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(channels), "main")
        try:
            config.pluginmanager.register(Session(config, folder.parent, stack))
        except (ValueError, OSError) as error:
            raise pytest.UsageError(f"closed-form: {error}") from None
    folder.mkdir(exist_ok=True)
    stack.enter_context(pytest.MonkeyPatch.context()).setenv(VARIABLE, str(folder))
    RunContext().save(Channel(folder))
    config.pluginmanager.register(SelectionObserver())


class Session:
    """Gathers what the processes of a session report, and writes the record and its reports."""

    def __init__(self, config: pytest.Config, channels: Path, stack: ExitStack) -> None:
        self.config, self.channels, self.start = config, channels, config.invocation_params.dir
        out, baseline = config.option.closed_form_out, config.option.closed_form_baseline or ""
        self.out, self.request = self.start / out, Request(out=out, baseline=baseline)
        self.baseline = finished.load_baseline(self.start / baseline) if baseline else None
        if self.baseline and not self.baseline.cases:
            raise ValueError(no_match(baseline, self.baseline))
        label = config.option.closed_form_label
        self.header = output.new_record(Policy(), label=label, request=self.request)
        self.ledger = Ledger(self._describe, Place(str(config.rootpath / "pytest")))
        self.xfailed: set[str] = set()
        self.lines: list[str] = []
        self._began, self._saving, self._saved = time.monotonic(), 0.0, 0
        stack.enter_context(output.claimed(self.out))

    def pytest_sessionstart(self) -> None:
        self._save_so_far()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_FOLDER] = str(self.channels)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and self._is_known_failure(report):
            report.outcome, report.wasxfail = "skipped", "the baseline has the same failure"
        if hasattr(report, "wasxfail"):
            self.xfailed.add(report.nodeid)

    def pytest_runtest_logfinish(self) -> None:
        self._gather()
        allowed = _SAVING_SECONDS + _SAVING_SHARE * (time.monotonic() - self._began)
        if len(self.ledger.entries) != self._saved and self._saving < allowed:
            self._save_so_far()

    @pytest.hookimpl(trylast=True)  # After the teardown of fixtures, and after xdist's workers.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        stopped = session.exitstatus not in (0, 1, pytest.ExitCode.NO_TESTS_COLLECTED)
        cases = self._cases(
            workers_have_ended=not stopped and self.config.pluginmanager.has_plugin("dsession")
        )
        finished = [(saved(result, self.out), timing) for _, (result, timing) in cases]
        record = self._record(finished, unfinished=stopped)
        if self.baseline and not stopped:
            asked = asked_for(self.baseline, record, self.config, self.ledger, self._describe)
            record = record.model_copy(update={"difference": diff(asked, record)})
        try:
            output.publish(record, self.out)
        except (ValueError, OSError) as error:
            self.lines, session.exitstatus = [str(error)], pytest.ExitCode.USAGE_ERROR
            return
        controls = [result.key for entry, (result, _) in cases if self._is_control(entry)]
        verdicts = (Verdict.AGREE if c.key in controls else c.verdict for c in record.cases)
        failed = record.exit_code if record.difference else exit_code(verdicts)
        self._summarise(record, controls)
        if failed and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            self.lines.append("No test failed, but the session fails because of its checks.")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("closed-form")
        for line in self.lines:
            terminalreporter.line(one_line(line))

    def _summarise(self, record: Record, controls: list[str]) -> None:
        if record.difference:
            self.lines += record.difference.lines()
        elif not record.unfinished:
            for case in (case for case in record.cases if case.verdict.severity):
                why = " (as its test expects)" if case.key in controls else ""
                self.lines.append(f"{case.id}: {case.verdict}{why}")
        report = Path(self.request.out, "report.html")
        self.lines += [f"{words.headline(record)}.", f"Report: {report}"]

    def _gather(self) -> None:
        for folder in sorted(self.channels.iterdir()):
            self.ledger.add(Channel(folder).receive(), folder.name)

    def _cases(self, workers_have_ended: bool = False) -> list[tuple[Entry, Finished]]:
        """Return the cases so far, each with the command that runs its test again."""
        self._gather()
        options = [f"--closed-form-out={Path(self.request.out, 'again')}"]
        options += [f"--closed-form-baseline={self.request.baseline}"] if self.baseline else []
        cases, fault = [], died(None) if workers_have_ended else UNFINISHED("the test")
        for entry, (result, timing) in self.ledger.cases(fault):
            test = "".join([result.file, *entry.place.nodeid.partition("::")[1:]])
            update = {"command": shlex.join(["pytest", test, *options])}
            cases.append((entry, (result.model_copy(update=update), timing)))
        return cases

    def _record(self, finished: list[Finished], unfinished: bool = False) -> Record:
        cases = [result for result, _ in finished]
        cases += [output.unfinished("pytest")] if unfinished else []
        timings = {result.key: timing for result, timing in finished}
        update = {"cases": cases, "timings": timings, "unfinished": unfinished}
        return self.header.model_copy(update=update)

    def _save_so_far(self) -> None:
        """Publish the checks that have been made, in case the process is then killed."""
        started = time.monotonic()
        made = [finished for entry, finished in self._cases() if entry.origin]
        output.publish(self._record(made, unfinished=True), self.out)
        self._saving += time.monotonic() - started
        self._saved = len(self.ledger.entries)

    def _is_control(self, entry: Entry) -> bool:
        """Return whether a check failed as its test meant it to."""
        if entry.origin is None or entry.token or not entry.result.verdict.severity:
            return False
        return entry.place.nodeid in self.xfailed or intent.expects_mismatch(entry.origin.callers)

    def _is_known_failure(self, report: pytest.TestReport) -> bool:
        """Return whether a test failed only by asserting on a failure that the baseline has."""
        if self.baseline is None or not hasattr(report, "closed_form_lines"):
            return False
        own = [pair for pair in self._cases() if pair[0].place.nodeid == report.nodeid]
        failed = [e.origin for e, (result, _) in own if e.origin and result.verdict.severity]
        on_a_check = report.closed_form_asserted or any(
            file == raised_in and intent.holds(assertion, line)
            for origin in failed
            for file, assertion in intent.assertions_on(origin.callers)
            for raised_in, line in report.closed_form_lines
        )
        # The test has not been left yet, so the ledger counts it as unfinished.
        made = self._record([finished for entry, finished in own if entry.origin])
        ids = {case.id for case in made.cases}
        then = [case for case in self.baseline.cases if case.id in ids]
        known = diff(self.baseline.model_copy(update={"cases": then}), made).exit_code == 0
        return bool(failed) and on_a_check and known

    def _describe(self, file: str) -> tuple[str, str]:
        """Return the start of a file's ids, which is its path in the project, and its path here."""
        stem = Path(os.path.relpath(file, self.config.rootpath)).as_posix().removesuffix(".py")
        return stem, os.path.relpath(file, self.start)
