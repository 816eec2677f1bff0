"""A run: many jobs, spread over processes, gathered into one record."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

from checks.api.result import Record, Result
from checks.core.record import NO_SAMPLER, Request
from checks.core.record import Record as SavedRecord
from checks.core.running import record_result
from checks.findings.samplers import POOLED_BIAS
from checks.report.baseline import no_match
from checks.runs import output
from checks.runs.account import Account, Progress
from checks.runs.dispatch import Dispatcher
from checks.runs.jobs import CaseJob
from checks.runs.plan import Plan, plan
from checks.runs.unsupported import all_ids
from checks.runs.workers import close
from checks.samplers import Sampler


def run(
    patterns: str | Sequence[str] = (),
    *,
    samplers: Sequence[str | Sampler] = (),
    seed: int = 0,
    resolution: float | None = None,
    hard: bool = False,
    suite: str | None = None,
    out: str | Path | None = None,
    baseline: str | Path | None = None,
    fail_on_slower: bool = False,
    unsupported: str | Sequence[str] = (),
    label: str | None = None,
    resume: bool = False,
    keep_draws: bool = True,
    timeout: float | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    activity: Callable[[str], None] | None = None,
) -> Record:
    """Check catalogue cases, and return the record.

    Parameters
    ----------
    patterns
        Case ids, family names, globs, or Python files of your own checks. None means every case.
    samplers
        Built-in names, "module:callable" or callables. None means each case's own default.
    seed
        Decides every draw: the cases of the record depend on nothing else.
    resolution
        The error, in sds of a mean or as a share of an sd, that `agree` must be able to see.
        The default is 0.1, and the finest 0.005.
    hard
        Include the cases that are built to defeat samplers.
    suite
        "samplers" takes the targets that are made to test samplers, in place of the families.
    out
        A folder for the record and reports. Finished cases are kept there as the run goes.
    baseline
        An earlier record. The reports and `exit_code` then follow what has changed since.
    fail_on_slower
        Count a sampler that is slower than in the baseline, beyond noise, as a regression.
    unsupported
        Patterns of cases that the samplers do not support, each perhaps followed by "=" and the
        reason. They are not run, and the reports list them.
    label
        The run's name in a history. The default is the current folder's git commit.
    resume
        Keep what an interrupted run in `out` finished, where that is shown to hold still.
    keep_draws
        Hold every case's draws in memory, for `idata`. Those of a failing case are always kept,
        and saved in `out`.
    timeout
        Seconds that one check may take, compilation included. The default is 600, and grows
        with the draws that a finer resolution needs.
    workers
        Cases at a time. The default is one a core, or with `executor`, one a family.
    executor
        Any `concurrent.futures` executor, in place of local threads.
    progress, activity
        Functions to call as each case finishes, and with words on how far a long one has got.
    """
    if (timeout is not None and not timeout > 0) or (workers is not None and workers < 1):
        raise ValueError(f"timeout and workers must be positive, not {timeout} and {workers}")
    if resume and out is None:
        raise ValueError("resume needs the folder of the earlier run, as out")
    request = Request(
        patterns=list(map(str, [patterns] if isinstance(patterns, str | Path) else patterns)),
        hard=hard,
        suite=suite,
        resolution=resolution,
        timeout=timeout,
        baseline=str(baseline or ""),
        out=str(out or ""),
        unsupported=[unsupported] if isinstance(unsupported, str) else list(unsupported),
        fail_on_slower=fail_on_slower,
    )
    samplers = [samplers] if isinstance(samplers, str) or callable(samplers) else samplers
    folder, token = None if out is None else Path(out), uuid.uuid4().hex
    earlier = output.baseline_of(request)
    with ExitStack() as stack:
        stack.callback(close, token)
        with output.outdating(folder):
            planned = plan(
                request, samplers, seed=seed, keep_draws=keep_draws, label=label, run=token
            )
        if earlier is not None:
            _require_a_match(earlier, planned)
        account = Account(planned, progress)
        if folder is not None:
            stack.enter_context(output.claimed(folder))
            account.keep_in(folder, resume, activity)
        account.complete(Dispatcher(account.todo, token, workers, executor, activity))
        left_out = all_ids() - {job.id for job in planned.jobs}
        record = output.with_changes(account.record(), earlier, request.patterns, left_out)
        if folder is not None:
            output.publish(record, folder)
    for case in record.cases:  # In case a test or a file of checks made this run.
        record_result(case)
    for bias in record.biases:
        finding = POOLED_BIAS(bias.sampler, detail=bias.reason)
        record_result(Result.stopped_by(finding, sampler=bias.sampler))
    return record


def _require_a_match(baseline: SavedRecord, planned: Plan) -> None:
    """Refuse a baseline that can match no case, before the work is done."""
    header, jobs = planned.header, planned.jobs
    ids = {job.id for job in jobs}
    named = header.settings.samplers or baseline.settings.samplers
    keys = {job.key for job in jobs} | {f"{id} {NO_SAMPLER}" for id in ids}
    if all(isinstance(job, CaseJob) for job in jobs) and not any(
        case.key in keys if named else case.id in ids for case in baseline.cases
    ):
        raise ValueError(no_match(header.request.baseline, baseline))
