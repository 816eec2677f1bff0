"""Hand jobs to an executor, and deliver a result for each, whatever becomes of the executor."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait

import loky

from checks.core.crashes import explain
from checks.core.outcome import crash_finding
from checks.findings.finding import Finding
from checks.runs import workers
from checks.runs.cluster import Watchdog, lost
from checks.runs.jobs import Done, Job, Listener

_POLL_SECONDS = 1.0


class Dispatcher:
    """Keeps `width` queues going. Each is one group under one sampler, and stays on one process.

    `activity` is told how far long jobs have got, unless they run on another executor.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        run: str,
        width: int | None,
        executor: Executor | None,
        activity: Listener,
    ) -> None:
        groups: dict[tuple[str, str], deque[Job]] = {}
        for job in jobs:
            groups.setdefault((job.group, job.sampler), deque()).append(job)
        self._waiting = deque(groups.values())
        self._running: dict[Future[Done], tuple[Job, deque[Job]]] = {}
        self._run, self._activity = run, None if executor else activity
        self._width = width or (len(groups) if executor else loky.cpu_count())
        self._pool = executor or ThreadPoolExecutor(self._width)
        self._watchdog = executor and Watchdog(executor, activity or (lambda _: None))
        self._loss: Finding | None = None

    def perform(self, deliver: Callable[[Job, Done], None]) -> None:
        """Run every job, and deliver each as it finishes."""
        self._fill()
        while self._running and not self._loss:
            done = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in done:
                self._finish(future, deliver)
            if self._watchdog and not done:
                self._loss = self._watchdog.loss([job for job, _ in self._running.values()])
        if self._loss:
            queues = [[job, *queue] for job, queue in self._running.values()]
            for job in (job for queue in (*queues, *self._waiting) for job in queue):
                deliver(job, Done([job.failed(self._loss)]))

    def close(self) -> dict[str, Done]:
        """Stop the jobs that are under way, and return what they had done, by their keys."""
        for future in self._running:
            future.cancel()
        workers.close(self._run)
        if not self._watchdog:
            self._pool.shutdown()
        return {
            job.key: future.result()
            for future, (job, _) in self._running.items()
            if future.done() and not future.cancelled() and not future.exception()
        }

    def _finish(self, future: Future[Done], deliver: Callable[[Job, Done], None]) -> None:
        if future.cancelled():
            self._loss = lost("the executor cancelled its work, as when a Dask scheduler is lost")
            return
        job, queue = self._running.pop(future)
        if queue:
            self._waiting.appendleft(queue)
        if self._watchdog:
            self._watchdog.job_finished()
        self._fill()  # First, so that no process waits while the result is handled.
        if error := future.exception():
            deliver(job, Done([job.failed(crash_finding("the executor", error))]))
        else:
            deliver(job, future.result())

    def _fill(self) -> None:
        while self._waiting and len(self._running) < self._width and not self._loss:
            job = self._waiting[0][0]
            try:
                future = self._pool.submit(job.perform, self._run, self._activity)
            except Exception as error:
                self._loss = lost(f"the executor takes no more work: {explain(error)}")
            else:
                queue = self._waiting.popleft()
                self._running[future] = queue.popleft(), queue
