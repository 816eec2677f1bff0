"""Running a program with no shell, and saying what it last printed when it fails."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.core import channel
from checks.findings.finding import FindingError
from checks.findings.programs import PROGRAM_FAILED

LOG = "program-stdout.txt"
"""The file in the scratch folder for what a program prints. CmdStanPy's logs end alike."""
_PREFIX = "closed-form-program-"
_TAIL_BYTES = 1000
"""About a dozen lines, which hold an error's message and the calls that led to it."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a folder for one run of a program.

    Within a job it lies in the job's folder, so that the log can be read, and the files deleted,
    even if the job is killed.
    """
    job = channel.current()
    with TemporaryDirectory(prefix=_PREFIX, dir=job.folder if job else None) as folder:
        yield Path(folder)


def run_program(
    words: Sequence[str], folder: Path, cwd: Path | None = None, stdout: Path | None = None
) -> int:
    """Run a program to its end, and return its exit code. What it prints goes to the log."""
    with ExitStack() as stack:
        log = stack.enter_context((folder / LOG).open("ab"))
        out = stack.enter_context(stdout.open("wb")) if stdout else log
        try:
            return subprocess.call(words, stdin=subprocess.DEVNULL, stdout=out, stderr=log, cwd=cwd)
        except OSError as error:
            problem = f"could not be started: {error.strerror}"
            raise failure(words[0], "not started", problem, folder) from None


def require_success(program: str, code: int, folder: Path) -> None:
    """Raise a finding if an exit code is not 0. A negative one is the number of a signal."""
    if code:
        problem = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        raise failure(program, f"exit code {code}", problem, folder)


def failure(program: str, cause: str, problem: str, folder: Path) -> FindingError:
    """Return an error that states a program's problem, and then the end of its output."""
    detail = with_output(f"{program} {problem}", folder)
    return FindingError(PROGRAM_FAILED(program, cause=cause, detail=detail))


def with_output(message: str, folder: Path) -> str:
    """Return a message, followed by the end of the program's output if it printed any."""
    return f"{message}. Its output ends: {end}" if (end := _last_output(folder)) else message


def output_left_in(job_folder: Path) -> str:
    """Return the end of the output of a program that was running when its job was killed."""
    return " ".join(filter(None, map(_last_output, job_folder.glob(f"{_PREFIX}*"))))


def _last_output(folder: Path) -> str:
    """Return the end of the latest log, as one line."""
    logs = sorted(folder.glob("*stdout*.txt"), key=lambda log: log.stat().st_mtime_ns)
    if not logs:
        return ""
    with logs[-1].open("rb") as log:
        start = log.seek(max(0, logs[-1].stat().st_size - _TAIL_BYTES))
        return "... " * bool(start) + " ".join(log.read().decode(errors="replace").split())
