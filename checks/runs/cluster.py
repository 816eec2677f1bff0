"""A Dask scheduler as an executor, and how a run notices that an executor has been lost."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from checks.core.extras import require_extra
from checks.findings.finding import Finding
from checks.findings.runs import CLUSTER_LOST
from checks.runs.jobs import CaseJob, Job

_CONNECT_SECONDS = 10
_ASKING_SECONDS = 2
_HEARTBEAT_SECONDS = 6.0
"""Longer than the gap between a Dask worker's heartbeats, on clusters of up to 1,000 workers."""
_START_SECONDS = 30.0
"""What a worker may take, beyond the timeout, to start a child and to send back its result."""


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, and yield an executor that runs jobs on its workers."""
    require_extra("dask", "distributed")
    from distributed import Client

    # The record says when the cluster is lost. Dask would add a traceback for each connection.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client.get_executor(pure=False)


class Watchdog:
    """Decides when an executor is lost. Its futures would otherwise be waited on for ever."""

    def __init__(self, executor: Executor, say: Callable[[str], None]) -> None:
        self._client: Any = getattr(executor, "_client", None)  # Only Dask's executor has one.
        self._say, self._heartbeat = say, 0.0
        self._alive = self._finished = time.monotonic()

    def job_finished(self) -> None:
        """Note a sign that the executor works."""
        self._alive = self._finished = time.monotonic()

    def loss(self, running: Collection[Job]) -> Finding | None:
        """Return a finding if the executor should be given up, with these jobs under way."""
        allowed = max(job.seconds_allowed for job in running)
        if hasattr(self._client, "scheduler") and not self._has_a_live_worker():
            silent = time.monotonic() - self._alive
            # Half the timeout is left for a lost worker to be replaced, as a nanny or a queue does.
            if silent > max(allowed / 2, _HEARTBEAT_SECONDS):
                return lost(f"no Dask worker has been heard from for {silent:.0f} s")
            if silent > _HEARTBEAT_SECONDS:
                self._say("waiting for a Dask worker")
        # A file may make any number of checks, and without --timeout, progress extends a case's.
        bounded = all(isinstance(job, CaseJob) and job.timeout for job in running)
        if bounded and time.monotonic() - self._finished > allowed + _START_SECONDS:
            return lost(f"the executor has finished no case in the timeout of {allowed:g} s")
        return None

    def _has_a_live_worker(self) -> bool:
        """Return whether any worker has sent a heartbeat since this was last asked."""
        try:
            ask = self._client.scheduler.identity
            workers = self._client.sync(ask, n_workers=-1, callback_timeout=_ASKING_SECONDS)
        except Exception:  # A lost scheduler shows as any of several errors.
            return False
        latest = max((worker["last_seen"] for worker in workers["workers"].values()), default=0.0)
        if latest <= self._heartbeat:
            return False
        self._heartbeat, self._alive = latest, time.monotonic()
        return True


def lost(why: str) -> Finding:
    """Return the finding for each job that a lost executor leaves undone."""
    return CLUSTER_LOST("the cluster", detail=why)
