"""The account of a run's jobs, from which its record is made at any moment."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from checks.api.result import Record, Result
from checks.core.record import GIVEN
from checks.findings.runs import UNFINISHED
from checks.runs import output
from checks.runs.dispatch import Dispatcher
from checks.runs.draws import saved
from checks.runs.jobs import Done, Job
from checks.runs.journal import Journal
from checks.runs.ledger import Finished, worst_of_each
from checks.runs.plan import POOLED_ALPHA, Plan
from checks.sampling.pooling import pool

type Progress = Callable[[Result | None, int, int], None]
"""Takes each case as it finishes (None at the start), the number done, and the number to do."""


class Account:
    """The results of a run's jobs. A job that has none stands in the record as an `error`."""

    def __init__(self, planned: Plan, progress: Progress | None) -> None:
        self._plan, self._progress = planned, progress or (lambda *_: None)
        self._results: dict[str, list[Finished]] = {job.key: [] for job in planned.jobs}
        self._journal: Journal | None = None
        self._folder: Path | None = None
        self._delivered = 0
        self._settle([])

    def keep_in(self, folder: Path, resume: bool, say: Callable[[str], None] | None) -> None:
        """Keep the results in a folder as they come. Its reports say at once that they are due."""
        self._folder, self._journal = folder, Journal(folder, self._plan.header)
        kept = self._journal.recover(say or (lambda _: None)) if resume else []
        self._settle(kept)
        self._journal.start(kept)
        output.publish(self.record(), folder)

    def complete(self, dispatcher: Dispatcher) -> None:
        """Run the jobs. If that is stopped, publish what had finished."""
        try:
            self._progress(None, 0, len(self.todo))
            dispatcher.perform(self._add)
        except BaseException:
            partial = dispatcher.close()
            if self._folder is not None:
                self._results |= {key: done.finished for key, done in partial.items()}
                record = self.record().model_copy(update={"unfinished": True})
                output.publish(record, self._folder)
            raise
        dispatcher.close()

    def record(self) -> Record:
        """Return the record of the results so far, with their pooled findings.

        A check that samples nothing is made under each sampler, and its worst result is kept.
        """
        due = {
            job.key: [job.failed(UNFINISHED(job.id))]
            for job in self._plan.jobs
            if not self._results[job.key]
        }
        finished = worst_of_each(one for each in (self._results | due).values() for one in each)
        cases = [case for case, _ in finished]
        update = {
            "cases": cases,
            "timings": {case.key: timing for case, timing in finished},
            # Given draws may be the same in several checks, or come from several samplers.
            "pooled": pool((case for case in cases if case.sampler != GIVEN), POOLED_ALPHA),
            "unfinished": bool(due),
        }
        return (self._journal or self._plan).header.model_copy(update=update)

    def _settle(self, kept: list[Finished]) -> None:
        """Fill in what needs no running. A kept case stays even if this run did not ask for it."""
        self._results |= {result.key: [(result, timing)] for result, timing in kept}
        for job in self._plan.jobs:
            if finding := self._plan.unsupported.get(job.id):
                self._results[job.key] = [job.failed(finding)]
        self.todo = [job for job in self._plan.jobs if not self._results[job.key]]

    def _add(self, job: Job, done: Done) -> None:
        if self._journal and self._folder:
            stored = [(saved(result, self._folder), timing) for result, timing in done.finished]
            self._journal.add(done := replace(done, finished=stored))
        self._results[job.key] = done.finished
        self._delivered += 1
        for result, _ in done.finished:
            self._progress(result, self._delivered, len(self.todo))
