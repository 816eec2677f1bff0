"""A user's Python file of checks, as a job of `closed-form verify`.

The file gets an interpreter of its own, in which the pytest plugin runs it. It reports through the
job's channel.
"""

import ast
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from os import environ
from pathlib import Path

from checks.core.channel import VARIABLE
from checks.core.events import SCRIPT, Ended, Place
from checks.core.record import NO_SAMPLER
from checks.core.running import RunContext
from checks.findings.finding import Finding, FindingError
from checks.findings.runs import NO_CHECK
from checks.runs import workers
from checks.runs.exit_status import died
from checks.runs.jobs import Done, Job, Listener
from checks.runs.ledger import Finished, Ledger
from checks.runs.output import BrokenInput

_START = "import sys; sys.path[:] = {!a}; import checks.pytest_plugin.script as s; s.main({!a})"


def require_checks(path: Path) -> None:
    """Refuse a file that cannot be read as Python, or that could make no check."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes(), str(path))))
    except OSError as error:
        raise BrokenInput(f"cannot read {path}: {error.strerror}") from error
    except SyntaxError as error:
        raise BrokenInput(
            f"{path} is not valid Python: {error.msg}, line {error.lineno}"
        ) from error
    if not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
        raise BrokenInput(f"{path} holds no check. {NO_CHECK.advice}")


@dataclass(frozen=True, kw_only=True)
class FileJob(Job):
    """One file under one sampler. It gives a case for each check that the file makes."""

    path: str
    typed: str
    context: RunContext

    def perform(self, run: str, activity: Listener = None) -> Done:
        ledger = Ledger(lambda _: (self.id, self.typed), Place(self.path))
        with self.watched(activity) as watch:
            self.context.save(watch.channel)
            env = {**environ, **workers.ENVIRONMENT, VARIABLE: str(watch.channel.folder)}
            command = [sys.executable, "-u", "-c", _START.format(sys.path, self.path)]
            work = partial(subprocess.call, command, env=env, stdin=subprocess.DEVNULL)
            try:
                code = workers.call(work, run=run, group=self.group, watch=watch)
                fault, failed = died(code), code != 0
            except FindingError as error:
                fault, failed = watch.explained(error.finding), True
            watch.gather()
        ledger.add(watch.events)
        failed |= not any(isinstance(event, Ended) for event in watch.events)
        cases = [finished for _, finished in ledger.cases(fault, always=failed)]
        return Done(cases or [self.failed(NO_CHECK(self.id, file=self.typed))])

    def failed(self, finding: Finding, seconds: float = 0.0, traceback: str = "") -> Finished:
        result, timing = super().failed(finding, seconds, traceback)
        update = {"id": f"{self.id}/{SCRIPT}", "sampler": NO_SAMPLER, "file": self.typed}
        return result.model_copy(update=update), timing
