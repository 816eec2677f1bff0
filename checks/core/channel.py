"""A folder through which a job tells its run what happens, as it happens.

The environment names the folder, so every thread and child process of the job finds it, and what
was sent outlives a process that is killed.
"""

import os
import pickle
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checks.core.files import write_atomically
from checks.core.pickling import dumps

VARIABLE = "CLOSED_FORM_CHANNEL"


@dataclass(frozen=True)
class Channel:
    """One job's folder, with a file for each event that has not been received yet."""

    folder: Path

    def send(self, event: object) -> None:
        """Leave an event for the run to receive."""
        name = f"{time.monotonic_ns():020}-{uuid.uuid4().hex}.event"
        write_atomically(self.folder / name, dumps(event))

    def receive(self) -> Iterator[Any]:
        """Yield the events sent since the last call, the earliest first."""
        for path in sorted(self.folder.glob("*.event")):
            event = pickle.loads(path.read_bytes())
            path.unlink()
            yield event

    def ticket(self, series: str) -> int:
        """Return the next number of a series, from 1. No two callers in any process share one."""
        with (self.folder / f"{series}.tickets").open("ab", buffering=0) as file:
            file.write(b".")
            return file.tell()


def current() -> Channel | None:
    """Return the channel of the job that this process is part of, if there is one."""
    folder = os.environ.get(VARIABLE)
    return Channel(Path(folder)) if folder else None
