"""A run's output folder. It never shows an earlier run as this one, nor loses a user's file."""

import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from checks.api.result import Record, Result
from checks.core.files import require_replaceable
from checks.core.policy import Policy
from checks.core.record import NO_SAMPLER, Request
from checks.core.record import Record as SavedRecord
from checks.findings.runs import NOT_RUN, UNFINISHED
from checks.report import write_reports
from checks.report.baseline import against_baseline
from checks.report.efficiency import failing_on_slower
from checks.report.provenance import empty_record
from checks.runs.draws import delete_unnamed
from checks.runs.finished import PREVIOUS, RECORD, last_finished, load_baseline

JOURNAL, LOCK = "unfinished.jsonl", ".closed-form.lock"
FILES = (RECORD, JOURNAL, PREVIOUS, "report.html", "junit.xml", "summary.md")


class BrokenInput(ValueError):
    """The code or the draws under test cannot be loaded, so an earlier pass no longer holds."""


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold a folder for one run. A second run waits for its turn."""
    require_replaceable(*(folder / name for name in FILES))
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        yield


def publish(record: Record, folder: Path) -> None:
    """Write a record and its reports to a folder that has been `claimed`."""
    require_replaceable(*(folder / name for name in FILES))
    if record.unfinished and last_finished(folder) == folder / RECORD:
        (folder / RECORD).replace(folder / PREVIOUS)
    record.save(folder / RECORD)
    write_reports(record, folder)
    if not record.unfinished:
        for name in (JOURNAL, PREVIOUS):
            (folder / name).unlink(missing_ok=True)
        delete_unnamed(record.cases, folder)


@contextmanager
def outdating(folder: Path | None) -> Iterator[None]:
    """Mark a folder's reports as out of date if `BrokenInput` stops a run from beginning."""
    try:
        yield
    except BrokenInput as error:
        if folder is not None and (folder / RECORD).exists():
            case = Result.stopped_by(NOT_RUN("the first case", why=str(error)), "run")
            with claimed(folder):
                publish(new_record(Policy(), cases=[case], unfinished=True), folder)
        raise


def baseline_of(request: Request) -> SavedRecord | None:
    """Load the baseline that a run was asked to be compared with, if there is one."""
    if request.fail_on_slower and not request.baseline:
        raise ValueError("--fail-on-slower needs a --baseline to compare the speed with")
    return load_baseline(request.baseline) if request.baseline else None


def with_changes(
    record: Record,
    baseline: SavedRecord | None,
    patterns: Sequence[str],
    left_out: Collection[str] = (),
) -> Record:
    """Return a record with its differences from the part of a baseline that it repeats."""
    if baseline is None:
        return record
    difference = against_baseline(baseline, record, patterns, left_out)
    if record.request.fail_on_slower:
        difference = failing_on_slower(difference)
    return record.model_copy(update={"difference": difference})


def unfinished(id: str, sampler: str = NO_SAMPLER) -> Result:
    """Return what stands for a case in the record until its result comes."""
    return Result.stopped_by(UNFINISHED(id), id, sampler)


def new_record(
    policy: Policy, sources: tuple[bytes, ...] = (), label: str | None = None, **fields: Any
) -> Record:
    """Return a record of this moment. Its label is by default the current folder's git commit."""
    fields["label"] = _commit() if label is None else label
    return Record(**dict(empty_record(policy, sources)) | fields)


def _commit() -> str:
    try:
        command = ["git", "rev-parse", "--short", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except OSError, subprocess.CalledProcessError:
        return ""
