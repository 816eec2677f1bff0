"""Draws of the built-in cases from another sampler: one case's files, or a folder of cases."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from checks import catalogue
from checks.api.result import Result
from checks.catalogue import export
from checks.catalogue.entry import Entry
from checks.claims.reader import own_shapes
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Claims, Description, Problem
from checks.core.record import GIVEN, CaseResult, Verdict
from checks.readers.formats import may_hold_draws
from checks.readers.names import Wanted, stands_for
from checks.readers.read import read
from checks.sampling.pipeline import judge

_NOT_DRAWS = re.compile(r"\..*|profile\.csv|.*(stdout|stderr|log)\.txt|.*_(metric|config)\.json")
"""Hidden files, and what CmdStan leaves beside its draws."""


@dataclass(frozen=True)
class Reading:
    """The options of `read`."""

    renames: Mapping[str, str] = field(default_factory=dict)
    weights: str | bool | None = None
    log_weights: str | None = None
    warmup: int = 0


def compare_case(entry: Entry, files: Sequence[Path], reading: Reading, policy: Policy) -> Result:
    posterior = entry.posterior()
    wanted = Wanted(own_shapes(posterior), reading.renames)
    sample = read(files, wanted, reading.weights, reading.log_weights, reading.warmup)
    description = Description(entry.maths, entry.source, formula=repr(posterior))
    problem = Problem(entry.id, Claims(posterior), draws=sample, description=description)
    return Result.of(problem, policy, judge(problem, policy))


def cases_in(folder: Path) -> tuple[str, dict[Entry, Path]]:
    """The pattern of case ids that `folder` stands for, and each case's own folder.

    `folder` holds family/case folders. It may also be one family's folder, or one case's.
    """
    targets = catalogue.select(hard=True, suite="samplers")
    families = {*catalogue.families(), *(target.family for target in targets)}
    whole = folder.resolve()
    if any((folder / family).is_dir() for family in families):
        pattern = "*"
        places = {"/".join(path.parts[-2:]): path for path in folder.glob("[!._]*/[!._]*/")}
    elif whole.name in families:
        pattern = whole.name
        places = {f"{pattern}/{path.name}": path for path in folder.glob("[!._]*/")}
    else:
        pattern = "/".join(whole.parts[-2:])
        places = {pattern: folder} if whole.parent.name in families else {}
    cases = {}
    for case_id, place in sorted(places.items()):
        try:
            cases[catalogue.find(case_id)] = place
        except ValueError as error:
            if draws_in(place) and not (place / "record.json").exists():
                raise ValueError(f"{place} is not the folder of a case: {error}") from None
    if not cases:
        raise ValueError(
            f"{folder} holds no family/case folders, as `closed-form export` writes them. "
            "For the draws of one case, add --case ID"
        )
    return pattern, cases


def draws_in(folder: Path) -> list[Path]:
    """The files of draws in a case's folder. Export's exact draws count only if they are alone."""
    files = [
        path
        for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
        if path.name not in export.DESCRIPTIONS
        and not _NOT_DRAWS.fullmatch(path.name)
        and may_hold_draws(path)
    ]
    if len(files) > 1 and export.holds_exact_draws(folder):
        files.remove(folder / export.DRAWS)
    return files


def compare_cases(
    cases: Mapping[Entry, Path],
    reading: Reading,
    policy: Policy,
    announce: Callable[[str], None],
) -> list[CaseResult]:
    """One result a case. A case whose files cannot be read is an `error`, and the rest go on."""
    shapes = {entry: own_shapes(entry.posterior()) for entry in cases}
    for old, new in reading.renames.items():
        if not any(stands_for(new, variables) for variables in shapes.values()):
            raise ValueError(f"{old} cannot stand for {new}: no case here has such a variable")
    files = {entry: draws_in(place) for entry, place in cases.items()}
    exported = {entry for entry, place in cases.items() if export.holds_exact_draws(place)}
    alone = {entry for entry in exported if files[entry] == [cases[entry] / export.DRAWS]}
    results: list[CaseResult] = []
    for entry in cases:
        renames = {o: n for o, n in reading.renames.items() if stands_for(n, shapes[entry])}
        if not files[entry]:
            result = _unjudged(entry, policy, Verdict.ERROR, f"{cases[entry]} holds no draws")
        elif len(files[entry]) > 1 and cases[entry] / export.DRAWS in files[entry]:
            names = ", ".join(path.name for path in files[entry])
            reason = f"{cases[entry]} holds {names}: keep {export.DRAWS} or the others"
            result = _unjudged(entry, policy, Verdict.ERROR, reason)
        elif entry in alone and alone != exported:
            # The sampler writes beside the exact draws, and they must not pass for its own.
            reason = f"{cases[entry]} holds only the exact draws that export wrote"
            result = _unjudged(entry, policy, Verdict.NOT_APPLICABLE, reason)
        elif entry in alone:
            result = compare_case(entry, files[entry], Reading(), policy)
            reason = f"{result.reason} (these are the exact draws that export wrote)"
            result = result.model_copy(update={"reason": reason})
        else:
            try:
                own = replace(reading, renames=renames)
                result = compare_case(entry, files[entry], own, policy)
            except (ValueError, OSError) as error:
                result = _unjudged(entry, policy, Verdict.ERROR, str(error))
        results.append(result.case)  # Without its draws, so that one case's are held at a time.
        line = f"[{len(results)}/{len(cases)}] {entry.id}: {result.verdict}"
        announce(f"{line} (export's own exact draws)" if entry in alone else line)
        del result
    return results


def _unjudged(entry: Entry, policy: Policy, verdict: Verdict, reason: str) -> Result:
    problem = Problem(entry.id, description=Description(entry.maths, entry.source))
    return Result.of(problem, policy, Outcome(verdict, reason, {"sampler": GIVEN}))
