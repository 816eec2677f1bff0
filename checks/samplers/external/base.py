"""The protocol of a sampler that is a program. It needs nothing of PyMC's model but the shapes."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from checks.core.draws import Draws
from checks.core.portable import PortableCase
from checks.findings.finding import FindingError
from checks.findings.programs import SEED_IGNORED
from checks.samplers.base import NotApplicable
from checks.samplers.external.process import failure, scratch_folder
from checks.samplers.external.reading import read_draws
from checks.samplers.timing import timed

if TYPE_CHECKING:
    from checks.samplers.target import Target


@dataclass(frozen=True)
class Call:
    """One run that is asked of a program."""

    case: PortableCase
    folder: Path
    """A scratch folder that holds the case's data.json and data.R."""
    variables: Sequence[str]
    """The names of the variables to draw."""
    draws: int
    tune: int
    chains: int
    seed: int

    def model_in(self, language: str) -> Path:
        """Return the file that states the case's model, or raise `NotApplicable`."""
        if language not in self.case.programs:
            unknown = f"only built-in cases have a program for {language}: use command(...)"
            raise NotApplicable(self.case.refusals.get(language, unknown))
        return self.case.programs[language]


@dataclass(frozen=True)
class Output:
    """What a run left behind."""

    files: Sequence[Path]
    route: str
    """The program and the kernels that made the draws, for the record."""


class ProgramSampler(ABC):
    """A sampler that runs a program. A subclass supplies `run` and `version`."""

    name: str
    """What messages call the program."""
    renames: Mapping[str, str] = {}
    """From a name in the program's draws to that of a variable."""

    @abstractmethod
    def run(self, call: Call) -> Output:
        """Run the program once. Raise `process.failure` if it fails."""

    @abstractmethod
    def version(self) -> str:
        """Return the version of the program, for the record."""

    def prepare(self, target: Target, call: Call) -> None:  # noqa: B027
        """Do what is needed once for a target and is not sampling, such as compiling."""

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        with scratch_folder() as folder:
            for name, text in target.portable.data_files().items():
                (folder / name).write_text(text, "utf-8")
            shapes = target.density.space.shapes
            call = Call(target.portable, folder, list(shapes), draws, tune, chains, seed)
            target.once_for_data((self, "prepare"), lambda: self.prepare(target, call))
            with timed() as spent:
                output = self.run(call)
            if not output.files:
                raise failure(self.name, "no draws", "wrote no draws", folder)
            try:
                found = read_draws(output.files, shapes, self.renames, chains)
            except ValueError as error:
                problem = f"wrote draws that cannot be read: {error}".replace(f"{folder}/", "")
                raise failure(self.name, "unreadable draws", problem, folder) from None
        self._require_fresh(found, seed, target.bound.setdefault((self, "seeds"), {}))
        seconds = found.seconds or spent.seconds
        return replace(found, route=output.route, seconds=seconds, cpu_seconds=spent.cpu_seconds)

    def _require_fresh(self, draws: Draws, seed: int, seeds: dict[bytes, int]) -> None:
        """Refuse draws that another seed gave too: a retest would repeat a chance error."""
        digest = hashlib.sha256()
        for values in draws.values.values():
            digest.update(np.ascontiguousarray(values))
        moves = any(np.ptp(values, axis=1).any() for values in draws.values.values())
        if seeds.setdefault(digest.digest(), seed) != seed and moves:
            raise FindingError(SEED_IGNORED(self.name))
