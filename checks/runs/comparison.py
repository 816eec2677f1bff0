"""The run of `closed-form compare`: one case's draws or a folder's, as one record."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from checks import catalogue
from checks.api.result import Record, Result
from checks.core.policy import ONE_LOOK, RUN_ALPHA, Policy
from checks.core.record import GIVEN, Request
from checks.readers.formats import is_store
from checks.runs import folder, output
from checks.runs.folder import Reading
from checks.runs.folder_pooling import FolderPool
from checks.runs.layout import cases_in
from checks.runs.plan import POOLED_ALPHA
from checks.runs.unsupported import marked

_FEWEST_POOLED = 3


def is_folder(files: Sequence[Path]) -> bool:
    """Return whether the user named one folder, and not a zarr store or files of draws."""
    return len(files) == 1 and files[0].is_dir() and not is_store(files[0])


@dataclass(frozen=True)
class Comparison:
    """What `closed-form compare` was asked for."""

    request: Request
    reading: Reading
    seed: int
    label: str | None
    command: str
    """The command that gives the same results again."""

    def of_case(self, case: str, files: Sequence[Path]) -> Record:
        """Test one case's draws. Files that cannot be read raise `ValueError`."""
        entry, policy, baseline = (
            catalogue.find(case),
            self._policy,
            output.baseline_of(self.request),
        )
        if self.request.unsupported:
            raise ValueError("--unsupported is for a folder of cases, so leave out --case")
        with output.outdating(self._out):
            try:
                if is_folder(files):
                    result = folder.compare_folder(entry, files[0], self.reading, policy)
                else:
                    result = folder.compare_files(entry, files, self.reading, policy)
            except (ValueError, OSError) as error:
                raise output.BrokenInput(str(error)) from None
        header = output.new_record(policy, label=self.label, request=self.request)
        with output.claimed(self._out) if self._out else nullcontext():
            return self._published(
                output.with_changes(self._with(header, [result]), baseline, [case])
            )

    def of_folder(self, root: Path, announce: Callable[[str], None]) -> Record:
        """Test every case in a folder, and look for a bias that they share."""
        policy, baseline = self._policy, output.baseline_of(self.request)
        with output.outdating(self._out):
            pattern, cases = cases_in(root)
        folder.require_known_renames(list(cases), self.reading)
        marks = marked(self.request.unsupported, [entry.id for entry in cases])
        for_cases = RUN_ALPHA - (POOLED_ALPHA if len(cases) >= _FEWEST_POOLED else 0)
        policy = policy.but(case_alpha=for_cases / len(cases))
        header = output.new_record(policy, label=self.label, request=self.request)
        results = {entry.id: output.unfinished(entry.id, GIVEN) for entry in cases}
        pool = FolderPool()
        with output.claimed(self._out) if self._out else nullcontext():
            self._published(self._with(header, results.values(), unfinished=True))
            try:
                found = folder.compare_cases(cases, self.reading, policy, marks)
                for count, result in enumerate(found, start=1):
                    pool.add(result)
                    results[result.id] = Result(**dict(result))  # Without its draws.
                    announce(f"[{count}/{len(cases)}] {result.id}: {result.verdict}")
                    del result
            except BaseException:
                self._published(self._with(header, results.values(), unfinished=True))
                raise
            record = self._with(header, results.values(), pooled=pool.pooled(POOLED_ALPHA))
            return self._published(output.with_changes(record, baseline, [pattern]))

    @property
    def _policy(self) -> Policy:
        return ONE_LOOK.but(seed=self.seed).at(self.request.resolution)

    @property
    def _out(self) -> Path | None:
        return Path(self.request.out) if self.request.out else None

    def _with(self, header: Record, results: Iterable[Result], **fields: object) -> Record:
        cases = [result.model_copy(update={"command": self.command}) for result in results]
        return header.model_copy(update={"cases": cases, **fields})

    def _published(self, record: Record) -> Record:
        if self._out:
            output.publish(record, self._out)
        return record
