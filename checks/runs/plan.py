"""The list of a run's jobs, and the share of false alarms that each may have."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from checks import catalogue
from checks.api.result import Record
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.record import NO_SAMPLER, Request, Snapshot
from checks.core.running import RunContext
from checks.findings.finding import Finding
from checks.report.baseline import is_file
from checks.runs.digests import hash_of
from checks.runs.file import FileJob, require_checks
from checks.runs.jobs import TIMEOUT, CaseJob, Job
from checks.runs.output import new_record
from checks.runs.samplers import choose, runs_users_code
from checks.runs.unsupported import marked
from checks.samplers import Sampler, version_of

POOLED_ALPHA = RUN_ALPHA / 2
_FILE_ALPHA = RUN_ALPHA / 10
_IMPORT_SECONDS = 30.0
"""A sampler's module may take this long to import, however short the timeout of a check."""


@dataclass(frozen=True)
class Plan:
    """Everything that a run must account for."""

    header: Record
    """The record, with no cases yet."""
    jobs: list[Job]
    unsupported: dict[str, Finding]
    """The cases that are not to be run, by id."""


def plan(
    request: Request,
    samplers: Sequence[str | Sampler],
    *,
    seed: int,
    keep_draws: bool,
    label: str | None,
    run: str,
) -> Plan:
    """Return one job for each case or file under each sampler. Bad requests are refused here."""
    files = [Path(pattern) for pattern in dict.fromkeys(request.patterns) if is_file(pattern)]
    if len({path.stem for path in files}) < len(files):
        raise ValueError("cases are named after their file, so the files' names must differ")
    for path in files:
        require_checks(path)
    globs = [pattern for pattern in request.patterns if not is_file(pattern)]
    entries = (
        catalogue.select(globs, request.hard, request.suite)
        if globs or request.suite or not files
        else []
    )
    unsupported = marked(request.unsupported, [entry.id for entry in entries])
    policy = Policy(seed=seed).at(request.resolution)
    chosen = choose(samplers, run, max(request.timeout or TIMEOUT, _IMPORT_SECONDS))
    each = max(1, len(chosen))
    case_alpha, file_alpha = levels(len(entries) * each, len(files) * each)
    policy = policy.but(samplers=list(chosen), case_alpha=case_alpha)
    sent = {name: sampler.sent for name, sampler in chosen.items()}
    jobs: list[Job] = [
        CaseJob(
            id=entry.id,
            sampler=name,
            group=entry.family,
            policy=policy,
            timeout=request.timeout,
            entry=entry,
            chosen=sent.get(name, name),
            keep_draws=keep_draws,
            list_inputs=runs_users_code(name),
        )
        for entry in entries
        for name in chosen or [entry.sampler]
    ]
    jobs += [
        FileJob(
            id=path.stem,
            sampler=name,
            group=str(path.resolve()),
            policy=policy,
            timeout=request.timeout,
            path=str(path.resolve()),
            typed=str(path),
            context=RunContext(seed, sent.get(name), request.resolution, file_alpha, True),
        )
        for path in files
        for name in chosen or [NO_SAMPLER]
    ]
    functions = {name: code for name, code in sent.items() if isinstance(code, bytes)}
    defaults = [] if chosen else sorted({entry.sampler for entry in entries})
    versions = {name: version_of(name) for name in defaults}
    versions |= {name: sampler.version for name, sampler in chosen.items()}
    header = new_record(
        policy,
        (*(sampler.source for sampler in chosen.values()), *(path.read_bytes() for path in files)),
        label,
        request=request,
        sampler_versions={name: version for name, version in versions.items() if version},
        snapshots=[
            Snapshot(kind="function", of=n, digest=hash_of(f)) for n, f in functions.items()
        ],
    )
    return Plan(header, jobs, unsupported)


def levels(cases: int, files: int) -> tuple[float, float]:
    """Return the level of each case and of each file. With the pooled tests they sum to the run's.

    They are the same in every run of usual size, so that one job run alone gives the same result.

    >>> levels(200, 2), levels(1000, 0)
    ((1e-06, 0.0001), (5e-07, 5e-05))
    """
    usual = Policy().case_alpha
    excess = max(1.0, (cases * usual + files * _FILE_ALPHA) / (RUN_ALPHA - POOLED_ALPHA))
    return usual / excess, _FILE_ALPHA / excess
