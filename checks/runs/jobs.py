"""The unit of work of a run, and how it is watched while a child process does it."""

import os
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from checks import catalogue
from checks.api.result import Result
from checks.core.channel import VARIABLE, Channel
from checks.core.crashes import traceback_of
from checks.core.events import Activity, Event, Made
from checks.core.outcome import crash_finding
from checks.core.policy import Policy
from checks.core.record import Snapshot, Timing
from checks.core.running import forward_progress
from checks.core.text import counted
from checks.findings.finding import Finding, FindingError
from checks.findings.runs import TIMED_OUT
from checks.runs import inputs, workers
from checks.runs.ledger import Finished
from checks.samplers.external.process import output_left_in

TIMEOUT = 600.0
"""Seconds for one check at the default resolution."""

type Listener = Callable[[str], None] | None


@dataclass(frozen=True)
class Done:
    """The results of a job, and what they depend on."""

    finished: list[Finished]
    modules: set[Path] = field(default_factory=set)
    """The code that the child had loaded, other than this package's and Python's."""
    snapshots: list[Snapshot] = field(default_factory=list)
    """What else the sampler may have used. These have no digests yet."""


class Watch:
    """Gathers a job's events, and gives up on it when one check has taken too long."""

    def __init__(self, job: Job, channel: Channel, activity: Listener) -> None:
        self.job, self.channel, self.activity = job, channel, activity
        self.events: list[Event] = []
        self._made = 0
        self._since: float | None = None

    def __call__(self) -> None:
        self.gather()
        self._since = self._since or time.monotonic()
        if time.monotonic() - self._since > self.job.seconds_allowed:
            raise FindingError(TIMED_OUT("the check", seconds=self.job.seconds_allowed))

    def explained(self, finding: Finding) -> Finding:
        """Return a finding with the end of the output of any program that was cut short."""
        output = output_left_in(self.channel.folder)
        words = f"{finding.message}. Its output ends: {output}"
        return finding.reworded(words) if output else finding

    def gather(self) -> None:
        """Take in the events that have come, and pass on the job's progress."""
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

    @property
    def seconds_allowed(self) -> float:
        """The timeout of one check. By default it grows with the draws that may be needed."""
        return self.timeout or TIMEOUT * self.policy.budget / Policy().budget

    @abstractmethod
    def perform(self, run: str, activity: Listener = None) -> Done:
        """Do the work in a child process. Whatever goes wrong there becomes the verdict `error`."""

    def failed(self, finding: Finding, seconds: float = 0.0, traceback: str = "") -> Finished:
        """Return the one result of a job that a finding has stopped."""
        result = Result.stopped_by(finding, self.id, self.sampler, traceback=traceback)
        return result, Timing(total=seconds)

    @contextmanager
    def watched(self, activity: Listener) -> Iterator[Watch]:
        """Open a channel for the job, and yield what watches it."""
        with TemporaryDirectory(prefix="closed-form-", ignore_cleanup_errors=True) as folder:
            yield Watch(self, Channel(Path(folder)), activity)


@dataclass(frozen=True, kw_only=True)
class CaseJob(Job):
    """One case of the catalogue under one sampler."""

    entry: catalogue.Entry
    chosen: str | bytes
    """The sampler's name, or its pickled function."""
    keep_draws: bool = False
    list_inputs: bool = False

    def perform(self, run: str, activity: Listener = None) -> Done:
        started = time.perf_counter()
        with self.watched(activity) as watch:
            try:
                work = partial(self._guarded, watch.channel)
                return workers.call(work, run=run, group=self.group, watch=watch)
            except FindingError as error:
                finding = watch.explained(error.finding)
                return Done([self.failed(finding, time.perf_counter() - started)])

    def _guarded(self, channel: Channel) -> Done:
        os.environ[VARIABLE], started = str(channel.folder), time.perf_counter()
        forward_progress()
        if self.list_inputs:
            inputs.watch()
        try:
            finished = self._examine()
        except BaseException as error:  # A sampler may call sys.exit.
            seconds = time.perf_counter() - started
            finished = self.failed(crash_finding(self.sampler, error), seconds, traceback_of(error))
        return Done([finished], *inputs.used()) if self.list_inputs else Done([finished])

    def _examine(self) -> Finished:
        import pytensor

        from checks.sampling.pipeline import judge

        # Else PyTensor walks the stack for every variable that it makes.
        pytensor.config.traceback__limit = 0
        started, problem = time.perf_counter(), self.entry.problem()
        policy = self.policy.but(seed=catalogue.seed_for(self.id, self.policy.seed))
        sampler = self.chosen if isinstance(self.chosen, str) else pickle.loads(self.chosen)
        outcome = judge(problem, policy, sampler)
        result = Result.of(problem, policy, outcome)
        seconds = time.perf_counter() - started
        timing = Timing(total=seconds, sampling=outcome.seconds, cpu=outcome.cpu_seconds)
        return result.detached(self.keep_draws), timing
