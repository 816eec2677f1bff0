"""A run: many jobs, spread over processes, gathered into one record."""

import inspect
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path

import loky
from filelock import FileLock

from checks import catalogue, workers
from checks.jobs import Finished, Job, catalogue_job, explain, perform
from checks.journal import Journal
from checks.report.provenance import empty_record
from checks.report.record import CaseResult, Record, Settings, Verdict
from checks.samplers import BUILT_IN, Sampler, name_of, resolve, validate

RUN_ALPHA = 1e-3
"""The chance of any false alarm in a whole run."""
TIMEOUT = 600.0

type Progress = Callable[[CaseResult | None, int, int], None]
"""Told of each case as it finishes, and how many are done of how many; None at the start."""


def run(
    patterns: str | Sequence[str] = (),
    *,
    samplers: Sequence[str | Sampler] = (),
    seed: int = 0,
    hard: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    timeout: float = TIMEOUT,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Record:
    """Check catalogue cases, and return the record.

    Parameters
    ----------
    patterns
        Case ids, family names or globs. None means every case.
    samplers
        Built-in names, "module:callable" or callables. None means each case's own default.
    seed
        Decides every draw: the cases of the record depend on nothing else.
    hard
        Include the cases that are built to defeat samplers.
    out
        A folder for the record. Finished cases are kept there as the run goes.
    resume
        Keep what an interrupted run in `out` finished.
    timeout
        Seconds that one case may take, compilation included.
    workers
        Cases at a time. The default is one a core, or with `executor`, one a family.
    executor
        Any `concurrent.futures` executor, in place of local threads.
    """
    entries = catalogue.select(patterns, hard)
    chosen = _distinct([samplers] if isinstance(samplers, str) else samplers)
    # The same level for every run of usual size, so that one case run alone gives the same result.
    alpha = RUN_ALPHA / max(1000, len(entries) * len(chosen))
    settings = Settings(seed=seed, samplers=list(chosen), case_alpha=alpha)
    jobs = [
        catalogue_job(entry, sampler, settings)
        for entry in entries
        for sampler in chosen.values() or [entry.case.sampler]
    ]
    return run_jobs(
        jobs,
        empty_record(settings, _sources(chosen)),
        out=out,
        resume=resume,
        timeout=timeout,
        workers=workers,
        executor=executor,
        progress=progress,
    )


def run_jobs(
    jobs: Sequence[Job],
    header: Record,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    timeout: float = TIMEOUT,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Record:
    """Do the jobs, and return `header` filled with their results, in the jobs' order."""
    if not timeout > 0 or (workers is not None and workers < 1):
        raise ValueError(f"timeout and workers must be positive, not {timeout} and {workers}")
    if resume and out is None:
        raise ValueError("resume needs the folder of the earlier run, as out")
    report = progress or (lambda *_: None)
    with ExitStack() as stack:
        journal, kept = None, []
        if out is not None:
            Path(out).mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(Path(out) / ".lock"))  # A second run waits its turn.
            journal = Journal(Path(out), header)
            kept = [r for r in journal.recover() if r[0].verdict != Verdict.ERROR] if resume else []
            journal.start(kept)
        # Cases that this run did not ask for stay in the record: resuming loses nothing.
        done = {result.key: (result, timing) for result, timing in kept}
        keys = list(dict.fromkeys([*(job.key for job in jobs), *done]))
        report(None, len(done), len(keys))
        todo = [job for job in jobs if job.key not in done]
        for result, timing in stack.enter_context(
            closing(_results(todo, timeout, workers, executor))
        ):
            done[result.key] = result, timing
            if journal:
                journal.add(result, timing)
            report(result, len(done), len(keys))
        cases, timings = [done[key][0] for key in keys], {key: done[key][1] for key in keys}
        record = header.model_copy(update={"cases": cases, "timings": timings})
        if journal:
            journal.finish(record)
    return record


def _results(
    jobs: Sequence[Job], timeout: float, width: int | None, executor: Executor | None
) -> Generator[Finished]:
    """Keep `width` queues going. Each is one group under one sampler, and stays on one process."""
    groups: dict[tuple[str, str], deque[Job]] = {}
    for job in jobs:
        groups.setdefault((job.group, job.sampler), deque()).append(job)
    waiting = deque(groups.values())
    width = width or (len(waiting) if executor else loky.cpu_count())
    pool = executor or ThreadPoolExecutor(width)
    running: dict[Future[Finished], tuple[Job, deque[Job]]] = {}
    token = uuid.uuid4().hex
    try:
        while waiting or running:
            while waiting and len(running) < width:
                queue = waiting.popleft()
                job = queue.popleft()
                running[pool.submit(perform, job, token, timeout)] = job, queue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, queue = running.pop(future)
                if queue:
                    waiting.appendleft(queue)
                error = future.exception()
                yield future.result() if error is None else job.failed(explain(error))
    finally:
        for future in running:
            future.cancel()
        workers.close(token)
        if executor is None:
            pool.shutdown(wait=False)


def _distinct(samplers: Sequence[str | Sampler]) -> dict[str, str | Sampler]:
    chosen: dict[str, str | Sampler] = {}
    for sampler in samplers:
        name = name_of(sampler)
        validate(name)
        if not isinstance(sampler, str) and chosen.get(name, sampler) is not sampler:
            raise ValueError(f"two samplers are both called {name}: give each its own function")
        chosen[name] = sampler
    return chosen


def _sources(samplers: dict[str, str | Sampler]) -> Iterator[Path]:
    """The files of the user's own samplers. Loading them here refuses a wrong name at once."""
    for name, sampler in samplers.items():
        if name not in BUILT_IN:
            path = getattr(inspect.getmodule(resolve(sampler)), "__file__", None)
            if path and Path(path).is_file():
                yield Path(path)
