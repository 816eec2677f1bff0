"""A baseline: a record without its evidence, one case a line, to commit and review."""

import json
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from checks.core.evidence import Resolution, Sampling
from checks.core.files import require_replaceable, write_atomically
from checks.core.record import (
    GIVEN,
    NO_SAMPLER,
    CaseResult,
    Difference,
    Record,
    Timing,
    Verdict,
    as_json,
)
from checks.core.text import counted
from checks.report.diff import diff

_OF_ONE_RUN = {"cases", "modules", "difference", "request", "snapshots", "unfinished"}
_MOST_ROWS = 200


def write_baseline(record: Record, path: str | Path) -> None:
    """Write a record's verdicts, exact values, efficiency, and the size of each failure."""
    require_replaceable(Path(path))
    header = as_json(record, indent=1, exclude={*_OF_ONE_RUN, "timings"}).removesuffix("\n}")
    # Time by the clock depends too much on what else a machine is doing to be worth committing.
    times = ",\n".join(
        f"{json.dumps(key)}: {as_json(Timing(total=0, cpu=_digits(t.cpu)), exclude_none=True)}"
        for key, t in sorted(record.timings.items())
        if t.cpu
    )
    header += f',\n "timings": {{\n{times}\n }}' if times else ""
    cases = sorted(record.cases, key=lambda case: case.key)
    lines = ",\n".join(as_json(_stripped(case), exclude_defaults=True) for case in cases)
    write_atomically(Path(path), f'{header},\n "cases": [\n{lines}\n ]\n}}\n')


def is_file(pattern: str) -> bool:
    """Return whether a pattern names a file of checks."""
    return pattern.lower().endswith(".py")


def against_baseline(
    baseline: Record, record: Record, patterns: Sequence[str] = (), left_out: Collection[str] = ()
) -> Difference:
    """Compare a run with the part of `baseline` that it was asked to repeat.

    `patterns` are the run's. `left_out` are ids that still exist but that it skipped on purpose.
    """
    keys, ids = {case.key for case in record.cases}, {case.id for case in record.cases}
    stems = {Path(pattern).stem for pattern in patterns if is_file(pattern)}
    globs = [pattern for pattern in patterns if not is_file(pattern)] if patterns else ["*"]
    then, now = baseline.settings.samplers, record.settings.samplers

    def selected(case: CaseResult) -> bool:
        """Return whether the run's patterns cover a case of the baseline."""
        family = case.id.partition("/")[0]
        if case.id in left_out:
            return False
        return family in stems or (
            not case.file and any(fnmatchcase(n, glob) for n in (case.id, family) for glob in globs)
        )

    def asked(case: CaseResult) -> bool:
        """Return whether the run should have a result for it, given its samplers too."""
        if case.key in keys or f"{case.id} {NO_SAMPLER}" in keys:
            return True
        if not selected(case):
            return False
        if case.sampler in (NO_SAMPLER, GIVEN) or (case.file and then and case.sampler not in then):
            return True  # No choice of sampler bears on it.
        return case.sampler in now if now else not then or case.id not in ids

    cases = list(filter(asked, baseline.cases))
    return diff(baseline.model_copy(update={"cases": cases}), record)


def no_match(path: str | Path, baseline: Record) -> str:
    """Return the message for a baseline that has none of a run's cases."""
    held = f"its {counted(len(baseline.cases), 'case')}"
    example = f", such as {baseline.cases[0].key}" if baseline.cases else ""
    return (
        f"the baseline {path} matches no case: none of {held}{example}, has the id and sampler "
        "of one of these. Run what it was made from, or write a new one with --baseline-out"
    )


def _stripped(case: CaseResult) -> CaseResult:
    """Return a case with only what `diff` reads, and with few digits."""
    failing, sampling = bool(case.verdict.severity), None
    if case.sampling is not None:
        fit, gradients = case.sampling.fits[-1], case.sampling.gradients
        resolution = Resolution(**{name: _digits(value) for name, value in fit.resolution})
        short = {name: _digits(getattr(fit, name)) for name in ("level", "p_value", "ess")}
        tests = fit.tests if case.verdict.severity == 2 else []
        rows = sorted(case.sampling.summary, key=lambda row: not row.marked) if tests else []
        fit = fit.model_copy(update={"tests": tests, "resolution": resolution, **short})
        sampling = Sampling(fits=[fit], summary=rows[:_MOST_ROWS], gradients=gradients)
    wrong = case.verdict == Verdict.FORMULA_MISMATCH
    return CaseResult(
        id=case.id,
        sampler=case.sampler,
        verdict=case.verdict,
        reason="" if case.verdict == Verdict.AGREE else case.reason,
        findings=[found.reworded("") for found in case.findings],
        exact={name: [_digits(v, 14) for v in values] for name, values in case.exact.items()},
        checks=[check for check in case.checks if failing and not check.passed],
        sampling=sampling,
        laws=case.laws if wrong else {},
        truth=case.truth,
        file=case.file,
    )


def _digits(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
