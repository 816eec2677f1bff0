"""From what a run is asked for to its jobs, and the share of false alarms that each may have."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

from checks import catalogue
from checks.api.result import Record
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.record import NO_SAMPLER, Request
from checks.core.running import FileRun
from checks.report.baseline import is_file
from checks.report.provenance import empty_record
from checks.runs.file import FileJob, require_checks
from checks.runs.jobs import CaseJob, Job
from checks.samplers import BUILT_IN, Sampler, name_of, resolve, validate
from checks.samplers.registry import parse

POOLED_ALPHA = RUN_ALPHA / 2
_FILE_ALPHA = RUN_ALPHA / 10


@dataclass(frozen=True)
class Plan:
    header: Record
    """The record, with no cases yet."""
    jobs: list[Job]


def plan(request: Request, samplers: Sequence[str | Sampler], seed: int, keep_draws: bool) -> Plan:
    """One job for each case or file under each sampler. Bad requests are refused here."""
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
    chosen = _distinct(samplers)
    each = max(1, len(chosen))
    case_alpha, file_alpha = levels(len(entries) * each, len(files) * each)
    policy = Policy(seed=seed, samplers=list(chosen), case_alpha=case_alpha).at(request.resolution)
    jobs: list[Job] = [
        CaseJob(
            id=entry.id,
            sampler=name_of(sampler),
            group=entry.family,
            policy=policy,
            timeout=request.timeout,
            entry=entry,
            chosen=sampler,
            keep_draws=keep_draws,
            list_modules=not _is_built_in(name_of(sampler)),
        )
        for entry in entries
        for sampler in chosen.values() or [entry.sampler]
    ]
    sent = {n: s if isinstance(s, str) else cloudpickle.dumps(s) for n, s in chosen.items()}
    jobs += [
        FileJob(
            id=path.stem,
            sampler=name,
            group=str(path.resolve()),
            policy=policy,
            timeout=request.timeout,
            typed=str(path),
            options=FileRun(
                str(path.resolve()), seed, sent.get(name), file_alpha, request.resolution
            ),
        )
        for path in files
        for name in chosen or [NO_SAMPLER]
    ]
    header = empty_record(policy, [*_sources(chosen), *(path.read_bytes() for path in files)])
    return Plan(Record(**{**dict(header), "request": request}), jobs)


def levels(cases: int, files: int) -> tuple[float, float]:
    """The level of each case and of each file. With the pooled tests they sum to the run's.

    They are the same in every run of usual size, so that one job run alone gives the same result.

    >>> levels(200, 2), levels(1000, 0)
    ((1e-06, 0.0001), (5e-07, 5e-05))
    """
    usual = Policy().case_alpha
    excess = max(1.0, (cases * usual + files * _FILE_ALPHA) / (RUN_ALPHA - POOLED_ALPHA))
    return usual / excess, _FILE_ALPHA / excess


def _distinct(samplers: Sequence[str | Sampler]) -> dict[str, str | Sampler]:
    chosen: dict[str, str | Sampler] = {}
    for sampler in samplers:
        name = name_of(sampler)
        validate(name)
        if not isinstance(sampler, str) and chosen.get(name, sampler) is not sampler:
            raise ValueError(f"two samplers are both called {name}: give each its own function")
        chosen[name] = sampler
    return chosen


def _is_built_in(name: str) -> bool:
    return parse(name)[0] in BUILT_IN


def _sources(samplers: dict[str, str | Sampler]) -> Iterator[bytes]:
    """The code of the user's own samplers. Loading them here refuses a wrong name at once."""
    for name, sampler in samplers.items():
        if not _is_built_in(name):
            function = resolve(parse(name)[0] if isinstance(sampler, str) else sampler)
            path = Path(getattr(inspect.getmodule(function), "__file__", None) or "")
            # A notebook's function has no file.
            yield path.read_bytes() if path.is_file() else cloudpickle.dumps(function)
