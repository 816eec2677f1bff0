"""A run: many jobs, spread over processes, gathered into one record."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from checks import catalogue
from checks.api.result import Record, Result
from checks.core.record import NO_SAMPLER, Request, Verdict
from checks.core.running import running
from checks.report import write_reports
from checks.report.baseline import against_baseline, no_match
from checks.report.words import badness
from checks.runs.dispatch import dispatch
from checks.runs.draws import keep_only, saved
from checks.runs.jobs import CaseJob, Finished, Job
from checks.runs.journal import Journal
from checks.runs.plan import POOLED_ALPHA, plan
from checks.samplers import Sampler
from checks.sampling.pooling import pool

type Progress = Callable[[Result | None, int, int], None]
"""Told of each case as it finishes, and how many are done of how many; None at the start."""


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
    resume
        Keep what an interrupted run in `out` finished.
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
        Told of each case as it finishes, and in words, of how far a long one has got.
    """
    if (timeout is not None and not timeout > 0) or (workers is not None and workers < 1):
        raise ValueError(f"timeout and workers must be positive, not {timeout} and {workers}")
    if resume and out is None:
        raise ValueError("resume needs the folder of the earlier run, as out")
    patterns = [patterns] if isinstance(patterns, str | Path) else patterns
    request = Request(
        patterns=list(map(str, patterns)),
        hard=hard,
        suite=suite,
        resolution=resolution,
        timeout=timeout,
    )
    planned = plan(request, [samplers] if isinstance(samplers, str) else samplers, seed, keep_draws)
    header, jobs = planned.header, planned.jobs
    earlier = None if baseline is None else _baseline(baseline, header, jobs)
    tell = progress or (lambda *_: None)
    with ExitStack() as stack:
        journal, kept = None, []
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(Path(out) / ".lock"))  # A second run waits its turn.
            journal = Journal(Path(out), header)
            kept = [r for r in journal.recover() if _lasts(r[0])] if resume else []
            journal.start(kept)
        # Kept cases that this run did not ask for stay in the record: resuming loses nothing.
        slots: dict[str, list[Finished]] = {job.key: [] for job in jobs}
        slots |= {result.key: [(result, timing)] for result, timing in kept}
        todo = [job for job in jobs if not slots[job.key]]
        tell(None, 0, len(todo))
        stream = stack.enter_context(closing(dispatch(todo, workers, executor, activity)))
        for count, (job, done) in enumerate(stream, start=1):
            if journal and out is not None:
                stored = [(saved(result, Path(out)), timing) for result, timing in done.finished]
                journal.add(done := replace(done, finished=stored))
            for result, _ in done.finished:
                tell(result, count, len(todo))
            slots[job.key] = done.finished
        record = _gathered(header, (found for results in slots.values() for found in results))
        if earlier is not None:
            difference = against_baseline(earlier, record, request.patterns, _left_out(jobs))
            record = record.model_copy(update={"difference": difference})
        if journal and out is not None:
            record = record.model_copy(update={"modules": journal.modules})
            journal.finish(record)
            keep_only(record.cases, Path(out))
            write_reports(record, out)
    if outer := running.get():  # A file of checks made this run.
        for case in record.cases:
            outer.listener(case)
        for bias in record.biases:
            verdict = Verdict.SAMPLER_MISMATCH
            outer.listener(Result(id="", sampler=bias.sampler, verdict=verdict, reason=bias.reason))
    return record


def _baseline(path: str | Path, header: Record, jobs: Sequence[Job]) -> Record:
    """Load a baseline. One that can match no case is refused before the work is done."""
    earlier = Record.load(path)
    ids = {job.id for job in jobs}
    named = header.settings.samplers or earlier.settings.samplers
    keys = {job.key for job in jobs} | {f"{id} {NO_SAMPLER}" for id in ids}
    if all(isinstance(job, CaseJob) for job in jobs) and not any(
        case.key in keys if named else case.id in ids for case in earlier.cases
    ):
        raise ValueError(no_match(path, earlier))
    return earlier


def _left_out(jobs: Sequence[Job]) -> set[str]:
    """The cases that exist, and that this run was not asked for."""
    suites = (catalogue.select(hard=True, suite=suite) for suite in (None, *catalogue.SUITES))
    return {entry.id for entries in suites for entry in entries} - {job.id for job in jobs}


def _lasts(case: Result) -> bool:
    """Whether resuming keeps a case. A file is always run again, since it may read anything."""
    return case.verdict != Verdict.ERROR and case.sampler != NO_SAMPLER and not case.file


def _gathered(header: Record, finished: Iterable[Finished]) -> Record:
    """The record of the finished checks, with their pooled findings.

    A check that samples nothing is made under each sampler: its worst result is kept.
    """
    by_key: dict[str, Finished] = {}
    for case, timing in finished:
        if case.key not in by_key or badness(case.verdict) > badness(by_key[case.key][0].verdict):
            by_key[case.key] = case, timing
    cases = [case for case, _ in by_key.values()]
    timings = {key: timing for key, (_, timing) in by_key.items()}
    pooled = pool(cases, POOLED_ALPHA)
    return header.model_copy(update={"cases": cases, "timings": timings, "pooled": pooled})
