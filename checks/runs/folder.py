"""Draws of the built-in cases from another sampler: one case's files, or a folder of cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from checks.api.result import Result
from checks.catalogue import export
from checks.catalogue.entry import Entry
from checks.claims.reader import own_shapes
from checks.core.decision import decide_on
from checks.core.outcome import Outcome, crash_cause, crash_finding
from checks.core.policy import Policy
from checks.core.problem import Claims, Description, Problem
from checks.core.record import GIVEN
from checks.core.sample import Sample
from checks.findings.finding import Finding
from checks.findings.runs import NO_DRAWS, UNREADABLE_DRAWS
from checks.readers.names import Wanted, stands_for
from checks.readers.read import read
from checks.runs.layout import UNSUPPORTED_FILE, draws_in
from checks.runs.unsupported import unsupported
from checks.sampling.pipeline import judge

_LONGEST_REASON = 300


@dataclass(frozen=True)
class Reading:
    """The options of `read`."""

    renames: Mapping[str, str] = field(default_factory=dict)
    weights: str | bool | None = None
    log_weights: str | None = None
    warmup: int = 0
    chains: int | None = None

    def sample(self, entry: Entry, files: Sequence[Path]) -> Sample:
        """Read a case's variables from the chains of one run."""
        wanted = Wanted(own_shapes(entry.posterior()), self.renames)
        return read(files, wanted, self.weights, self.log_weights, self.warmup, chains=self.chains)

    def holds_draws(self, entry: Entry, file: Path) -> bool:
        """Return whether a file of any name can be read as draws of a case."""
        try:
            Reading(self.renames, weights=False).sample(entry, [file])
        except ValueError, OSError:
            return False
        return True


def compare_files(entry: Entry, files: Sequence[Path], reading: Reading, policy: Policy) -> Result:
    """Return the verdict on the files that a user has named. Unreadable ones raise `ValueError`."""
    exact = [file for file in files if file.name == export.DRAWS and export.is_exported(file)]
    if exact and len(files) > 1:
        raise ValueError(
            f"{exact[0]} holds the exact draws that export wrote: name only your sampler's files"
        )
    posterior, source = entry.posterior(), reading.sample(entry, files)
    if exact:
        note = "these are the exact draws that export wrote, so no sampler was tested"
        source = replace(source, notes=[*source.notes, note])
    description = Description(entry.maths, entry.source, formula=repr(posterior))
    problem = Problem(entry.id, Claims(posterior), draws=source, description=description)
    return Result.of(problem, policy, judge(problem, policy))


def compare_folder(entry: Entry, folder: Path, reading: Reading, policy: Policy) -> Result:
    """Return the verdict on the sampler's draws in a case's folder, or say why it has none."""
    files = draws_in(folder, partial(reading.holds_draws, entry))
    if len(files) > 1 and folder / export.DRAWS in files:
        names = ", ".join(path.name for path in files)
        raise ValueError(f"{folder} holds {names}: keep {export.DRAWS} or the others")
    if files:
        return compare_files(entry, files, reading, policy)
    if (mark := folder / UNSUPPORTED_FILE).is_file():
        reason = " ".join(mark.read_text("utf-8-sig", "replace").split())[:_LONGEST_REASON]
        return _stopped(entry, policy, unsupported(entry.id, reason))
    but = " but the exact ones that export wrote" if export.holds_exact_draws(folder) else ""
    return _stopped(entry, policy, NO_DRAWS(entry.id, folder=folder, but=but))


def require_known_renames(entries: Sequence[Entry], reading: Reading) -> None:
    """Refuse a `--var` whose variable none of the cases has."""
    for old, new in reading.renames.items():
        if not any(stands_for(new, own_shapes(entry.posterior())) for entry in entries):
            raise ValueError(f"{old} cannot stand for {new}: no case here has such a variable")


def compare_cases(
    cases: Mapping[Entry, Path], reading: Reading, policy: Policy, marks: Mapping[str, Finding]
) -> Iterator[Result]:
    """Yield one result a case. A case whose files cannot be read is an `error`; the rest go on."""
    for entry, folder in cases.items():
        if entry.id in marks:
            yield _stopped(entry, policy, marks[entry.id])
            continue
        shapes = own_shapes(entry.posterior())
        renames = {old: new for old, new in reading.renames.items() if stands_for(new, shapes)}
        try:
            yield compare_folder(entry, folder, replace(reading, renames=renames), policy)
        except (ValueError, OSError) as error:
            finding = UNREADABLE_DRAWS(entry.id, cause=crash_cause(error), detail=str(error))
            yield _stopped(entry, policy, finding)
        except Exception as error:
            yield _stopped(entry, policy, crash_finding(entry.id, error))


def _stopped(entry: Entry, policy: Policy, finding: Finding) -> Result:
    problem = Problem(entry.id, description=Description(entry.maths, entry.source))
    return Result.of(problem, policy, Outcome(decide_on(finding), {"sampler": GIVEN}))
