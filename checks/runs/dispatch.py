"""Hand jobs to an executor, and yield each as it finishes."""

import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait

import loky

from checks.core.crashes import explain
from checks.runs import workers
from checks.runs.jobs import Done, Job


def dispatch(
    jobs: Sequence[Job],
    width: int | None,
    executor: Executor | None,
    activity: Callable[[str], None] | None = None,
) -> Generator[tuple[Job, Done]]:
    """Keep `width` queues going. Each is one group under one sampler, and stays on one process.

    `activity` is told how far long jobs have got, unless they run on another executor.
    """
    groups: dict[tuple[str, str], deque[Job]] = {}
    for job in jobs:
        groups.setdefault((job.group, job.sampler), deque()).append(job)
    waiting = deque(groups.values())
    width = width or (len(waiting) if executor else loky.cpu_count())
    pool = executor or ThreadPoolExecutor(width)
    running: dict[Future[Done], tuple[Job, deque[Job]]] = {}
    token = uuid.uuid4().hex

    def fill() -> None:
        while waiting and len(running) < width:
            queue = waiting.popleft()
            job = queue.popleft()
            running[pool.submit(job.perform, token, None if executor else activity)] = job, queue

    try:
        fill()
        while running:
            future = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
            job, queue = running.pop(future)
            if queue:
                waiting.appendleft(queue)
            fill()  # First, so that no process waits while the caller handles the result.
            error = future.exception()
            yield job, future.result() if error is None else Done([job.failed(explain(error))])
    finally:
        for future in running:
            future.cancel()
        workers.close(token)
        if executor is None:
            pool.shutdown()
