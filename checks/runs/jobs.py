"""The unit of work of a run, and how it is watched while a child process does it."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from checks import catalogue
from checks.api.result import Result
from checks.core.channel import VARIABLE, Channel
from checks.core.crashes import explain, traceback_of
from checks.core.policy import Policy
from checks.core.record import Timing, Verdict
from checks.core.running import Activity, Made, forward_progress
from checks.core.text import counted
from checks.runs import modules, workers
from checks.samplers import Sampler

TIMEOUT = 600.0
"""Seconds for one check at the default resolution."""

type Finished = tuple[Result, Timing]
type Listener = Callable[[str], None] | None


@dataclass(frozen=True)
class Done:
    finished: list[Finished]
    modules: set[Path] = field(default_factory=set)
    """The code that the child had loaded, other than this package's and Python's."""


class Watch:
    """Gathers a job's events, and gives up on it when one check has taken too long."""

    def __init__(self, job: Job, channel: Channel, activity: Listener) -> None:
        self.job, self.channel, self.activity = job, channel, activity
        self.events: list[Any] = []
        self._made = 0
        self._since: float | None = None

    def __call__(self) -> None:
        self.gather()
        self._since = self._since or time.monotonic()
        growth = self.job.policy.budget / Policy().budget
        if time.monotonic() - self._since > (allowed := self.job.timeout or TIMEOUT * growth):
            raise workers.WorkerFault(f"timed out after {allowed:g} s; --timeout allows more")

    def gather(self) -> None:
        for event in self.channel.receive():
            if not isinstance(event, Activity):
                self.events.append(event)
            if isinstance(event, Made) and self.activity:
                self._made += 1
                self.activity(f"{self.job.id}: {counted(self._made, 'check')} made")
            elif isinstance(event, Activity) and self.activity:
                self.activity(f"{self.job.id}: {event.text}")
            # A file may ask for a finer resolution than the run's, so by default progress counts.
            if not isinstance(event, Activity) or self.job.timeout is None:
                self._since = None


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """A case or a file under one sampler. It may go to another machine, so it must pickle."""

    id: str
    sampler: str
    group: str
    """Jobs of one group share compiled code, so they run one after another in one process."""
    policy: Policy
    timeout: float | None = None

    @property
    def key(self) -> str:
        return f"{self.id} {self.sampler}"

    @abstractmethod
    def perform(self, run: str, activity: Listener = None) -> Done:
        """Do the work in a child process. Whatever goes wrong there becomes the verdict `error`."""

    def failed(self, reason: str, seconds: float = 0.0, traceback: str = "") -> Finished:
        result = Result(
            id=self.id,
            sampler=self.sampler,
            verdict=Verdict.ERROR,
            reason=reason,
            traceback=traceback,
        )
        return result, Timing(total=seconds)

    @contextmanager
    def watched(self, activity: Listener) -> Iterator[Watch]:
        with TemporaryDirectory(prefix="closed-form-", ignore_cleanup_errors=True) as folder:
            yield Watch(self, Channel(Path(folder)), activity)


@dataclass(frozen=True, kw_only=True)
class CaseJob(Job):
    """One case of the catalogue under one sampler."""

    entry: catalogue.Entry
    chosen: str | Sampler
    keep_draws: bool = False
    list_modules: bool = False

    def perform(self, run: str, activity: Listener = None) -> Done:
        started = time.perf_counter()
        with self.watched(activity) as watch:
            try:
                work = partial(self._guarded, watch.channel)
                return workers.call(work, run=run, group=self.group, watch=watch)
            except workers.WorkerFault as fault:
                return Done([self.failed(str(fault), time.perf_counter() - started)])

    def _guarded(self, channel: Channel) -> Done:
        os.environ[VARIABLE], started = str(channel.folder), time.perf_counter()
        forward_progress()
        if self.list_modules:
            modules.watch()
        try:
            finished = self._examine()
        except BaseException as error:  # A sampler may call sys.exit.
            seconds = time.perf_counter() - started
            finished = self.failed(explain(error), seconds, traceback_of(error))
        return Done([finished], modules.loaded() if self.list_modules else set())

    def _examine(self) -> Finished:
        import pytensor

        from checks.sampling.pipeline import judge

        # Else PyTensor walks the stack for every variable that it makes.
        pytensor.config.traceback__limit = 0
        started, problem = time.perf_counter(), self.entry.problem()
        policy = self.policy.but(seed=catalogue.seed_for(self.id, self.policy.seed))
        outcome = judge(problem, policy, self.chosen)
        result = Result.of(problem, policy, outcome)
        timing = Timing(total=time.perf_counter() - started, sampling=outcome.seconds)
        return result.detached(self.keep_draws), timing
