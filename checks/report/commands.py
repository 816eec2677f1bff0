"""The command that gives one result of a run again, without writing over the run's reports."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePath

from checks.core.evidence import Pooled
from checks.core.record import GIVEN, NO_SAMPLER, CaseResult, Record, Request


def command(record: Record, case: CaseResult) -> str:
    """Return the command, or else the Python call, that reproduces one case."""
    if case.command:
        return case.command
    samplers = [case.sampler]
    if case.sampler == NO_SAMPLER or (case.file and case.sampler not in record.settings.samplers):
        samplers = record.settings.samplers
    return _command(record, [case.file or case.id], samplers)


def pooled_command(record: Record, found: Pooled) -> str:
    """Return the command that reproduces a pooled finding, which takes every case of the run."""
    if found.sampler == GIVEN:
        return record.cases[0].command
    request, named = record.request, [found.sampler] if record.settings.samplers else []
    selection = ["--hard"] * request.hard + [f"--unsupported={one}" for one in request.unsupported]
    return _command(record, request.patterns, named, request.suite, selection)


def report_options(request: Request) -> list[str]:
    """Return the options that keep a run's baseline, and send the new reports to a subfolder."""
    baseline = ["--baseline", request.baseline] if request.baseline else []
    baseline += ["--fail-on-slower"] * request.fail_on_slower
    return [*baseline, "--out", str(PurePath(request.out or "reports", "again"))]


def _command(
    record: Record,
    patterns: list[str],
    samplers: list[str],
    suite: str | None = None,
    selection: Sequence[str] = (),
) -> str:
    request = record.request
    given = {"suite": suite, "resolution": request.resolution, "timeout": request.timeout}
    options = {"seed": record.settings.seed} | {k: v for k, v in given.items() if v is not None}
    if not all(map(_importable, samplers)):
        names = [repr(s) if _importable(s) else re.split("[:.]", s)[-1] for s in samplers]
        what = repr(patterns[0] if len(patterns) == 1 else patterns)
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"checks.run({what}, samplers=[{', '.join(names)}], {keywords})"
    pairs = [*(("sampler", sampler) for sampler in samplers), *options.items()]
    flags = [word for name, value in pairs for word in (f"--{name}", str(value))]
    return shlex.join(
        ["closed-form", "verify", *patterns, *flags, *selection, *report_options(request)]
    )


def _importable(sampler: str) -> bool:
    """Return whether a shell command can name the sampler, as it cannot name a local function."""
    name = sampler.partition("(")[0]
    return not name.startswith("__main__:") and "<" not in name
