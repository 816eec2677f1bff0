"""A clock for wall time and processor time, which counts the programs that a sampler starts."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from checks.core.draws import Draws


@dataclass(frozen=True)
class TimedDraws(Draws):
    """A sampler's draws, with what they cost. Warm-up is included, and compilation is not."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    from_file: bool = False
    """Whether the values were read from a file, and so may have been rounded."""
    nested: bool = False
    """Whether the file was a nested sampler's, whose rows are in no order of time."""


@dataclass
class Spent:
    """The time that a block took. It is filled in when the block ends."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0


@contextmanager
def timed() -> Iterator[Spent]:
    """Measure the time that a block takes."""
    spent, started, cpu_started = Spent(), time.perf_counter(), _cpu_time()
    yield spent
    spent.seconds, spent.cpu_seconds = time.perf_counter() - started, _cpu_time() - cpu_started


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
