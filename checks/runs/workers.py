"""Run a job in a child process that can be killed, so that a crash or a hang costs one case.

Children come from loky, which starts them afresh on every platform and does not import the caller's
main module. They are kept for the length of a run, since each holds compiled models.
Each leads a process group, so that whatever it started ends with it.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import loky
import psutil

from checks.core.channel import VARIABLE
from checks.findings.finding import FindingError
from checks.findings.runs import UNFINISHED
from checks.runs.exit_status import died

_IDLE_SECONDS = 3
_POLL_SECONDS = 0.2
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
"""Importing PyMC and compiling make millions of objects that last, and little cyclic garbage."""
# Each child has one core. Threads inside BLAS would also make sums depend on the core count.
ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky takes the growth from importing PyMC for a leak, and would restart the child after each job.
ENVIRONMENT["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1.2e9"


@dataclass
class _Worker:
    run: str
    executor: Any
    group: str = ""
    busy: bool = False
    pid: int | None = None


_workers: list[_Worker] = []
_closed: set[str] = set()
_lock = threading.Lock()


def call[T](function: Callable[[], T], *, run: str, group: str, watch: Callable[[], None]) -> T:
    """Call `function` in one of the run's children: if it can, the last to serve `group`.

    `watch` is called every so often once the child is up. It raises `FindingError` to give up,
    as this function does if the child dies.
    """
    worker, process = _claim(run, group), None
    try:
        pid = worker.executor.submit(os.getpid).result()
        if pid != worker.pid:  # The last child was idle for long enough to exit.
            _kill_group(worker.pid)
            worker.pid = pid
        process = next((p for p in multiprocessing.active_children() if p.pid == pid), None)
        future = worker.executor.submit(_in_child, function)
        while not wait([future], _POLL_SECONDS).done:
            watch()
            if _is_dead(pid):  # A fork of it may hold open the pipe that would tell loky so.
                _kill_group(pid)
        result: T = future.result()
    except FindingError:
        _discard(worker)
        raise
    except RuntimeError as error:  # loky raises this kind when its child dies or is shut down.
        _discard(worker)
        if run in _closed:
            raise FindingError(UNFINISHED(group)) from None
        if isinstance(error, loky.process_executor.TerminatedWorkerError):
            raise FindingError(died(process.exitcode if process else None)) from None
        raise
    finally:
        worker.busy = False
    return result


def close(run: str) -> None:
    """Kill the run's children in this process. Those in other processes exit once idle."""
    with _lock:
        _closed.add(run)
        workers = [worker for worker in _workers if worker.run == run]
    for worker in workers:
        _discard(worker)


def _claim(run: str, group: str) -> _Worker:
    with _lock:
        if run in _closed:
            raise FindingError(UNFINISHED(group))
        idle = [worker for worker in _workers if worker.run == run and not worker.busy]
        if not idle:
            # Dask's workers are daemons, which may not have children for fear of orphans.
            # `_prepare` sees to that.
            multiprocessing.current_process().daemon = False
            executor = loky.ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                initializer=_prepare,
                initargs=(os.getpid(),),
                env=ENVIRONMENT,
            )
            _workers.append(_Worker(run, executor))
            idle = _workers[-1:]
        worker = max(idle, key=lambda worker: worker.group == group)
        worker.group, worker.busy = group, True
        return worker


def _discard(worker: _Worker) -> None:
    with _lock:
        if worker not in _workers:
            return
        _workers.remove(worker)
    worker.executor.shutdown(kill_workers=True)
    _kill_group(worker.pid)


def _is_dead(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def _kill_group(leader: int | None) -> None:
    if leader is not None and os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _in_child[T](function: Callable[[], T]) -> T:
    """Call `function`. What the first call imported is kept from all later garbage collections."""
    try:
        return function()
    finally:
        if not gc.get_freeze_count():
            gc.freeze()


def _prepare(parent: int) -> None:
    def exit_with_parent() -> None:
        while psutil.pid_exists(parent) and os.getppid() == started_by:
            time.sleep(1)
        _kill_group(os.getpid())
        os._exit(1)

    if os.name == "posix":
        os.setsid()
    os.environ.pop(VARIABLE, None)  # Of a file of checks that started this run.
    started_by = os.getppid()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # After the installed packages, so that a user's own checks.py cannot shadow ours.
    sys.path.append(os.getcwd())
