"""CmdStan, through CmdStanPy, on the programs that the built-in cases have."""

import hashlib
import logging
import os
import re
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import cmdstanpy
import numpy as np
from filelock import FileLock

from checks.core.arrays import pool
from checks.findings.finding import FindingError
from checks.findings.programs import OUR_PROGRAM_WRONG
from checks.samplers import cache_folder
from checks.samplers.external.base import Call, Output, ProgramSampler
from checks.samplers.external.process import failure
from checks.samplers.external.reading import read_draws
from checks.samplers.options import choice, keywords, require_known

if TYPE_CHECKING:
    from checks.samplers.target import Target

_METHODS = {
    "nuts": "sample",
    "pathfinder": "pathfinder",
    "meanfield": "variational",
    "fullrank": "variational",
    "laplace": "laplace_sample",
}
"""The method of `CmdStanModel` that runs each algorithm."""
_SUPPLIED = {
    *("data", "output_dir", "iter_sampling", "iter_warmup", "chain_ids", "fixed_param"),
    *("show_progress", "show_console", "save_diagnostics", "save_profile", "time_fmt"),
}
_DIGITS = 17
"""Significant digits that keep every bit of a double."""
_POINTS = 30
_TOLERANCE = 1e-6
"""A gap in the log density that is far above rounding errors, and too small to show in draws."""


class Stan(ProgramSampler):
    """One of Stan's algorithms. Other options go to the method of `CmdStanModel` that runs it."""

    name = "CmdStan"

    def __init__(self, algorithm: str = "nuts", **options: Any) -> None:
        self._algorithm = choice("Stan", "algorithm", algorithm, _METHODS)
        method = getattr(cmdstanpy.CmdStanModel, _METHODS[self._algorithm])
        known = {"algorithm", *keywords(method)} - _SUPPLIED
        require_known(f"Stan's {self._algorithm}", options, known)
        self._options = options
        try:
            cmdstanpy.cmdstan_path()
        except ValueError:
            raise ValueError(
                "CmdStan is not installed: run conda install -c conda-forge cmdstan, "
                "or python -m cmdstanpy.install_cmdstan, or set CMDSTAN to its folder"
            ) from None
        cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)  # Failures go into the record.

    def version(self) -> str:
        # CmdStanPy's own `cmdstan_version` leaves out the patch number.
        makefile = Path(cmdstanpy.cmdstan_path(), "makefile").read_text("utf-8")
        return "".join(re.findall(r"^CMDSTAN_VERSION := (\S+)", makefile, re.MULTILINE))

    def prepare(self, target: Target, call: Call) -> None:
        """Compile the case's program, and hold it to the log density of the reference model.

        So a slip in a program of ours is an `error`, and never evidence against Stan.
        """
        program = call.model_in("stan")
        if not (gap := density_gap(compiled(program), target, call.folder)) < _TOLERANCE:
            raise FindingError(OUR_PROGRAM_WRONG(program.name, size=gap))

    def run(self, call: Call) -> Output:
        method = getattr(compiled(call.model_in("stan")), _METHODS[self._algorithm])
        arguments = {"sig_figs": _DIGITS, **self._sizes(call), **self._options}
        try:
            fit = method(
                call.folder / "data.json", seed=call.seed, output_dir=call.folder, **arguments
            )
        except RuntimeError as error:
            raise failure(
                self.name, "failed", f"failed: {error}".splitlines()[0], call.folder
            ) from None
        files = fit.csv_files if self._algorithm == "nuts" else [fit.csv_file]
        return Output(list(map(Path, files)), f"CmdStan's {self._algorithm}")

    def _sizes(self, call: Call) -> dict[str, Any]:
        """Return the arguments that ask the algorithm for the call's number of draws."""
        total = call.chains * call.draws
        match self._algorithm:
            case "nuts":
                steps = call.draws * self._options.get("thin", 1)
                sizes = {"chains": call.chains, "iter_sampling": steps, "iter_warmup": call.tune}
                # Cases already run side by side.
                return sizes | {"parallel_chains": 1, "show_progress": False}
            case "pathfinder":
                return {"draws": total, "num_paths": call.chains, "num_single_draws": total}
            case "laplace":
                return {"draws": total}
        return {"draws": total, "algorithm": self._algorithm, "require_converged": False}


def density_gap(model: Any, target: Target, folder: Path) -> float:
    """Return the most that a Stan model's log density differs from the target's, up to a constant.

    The two are compared without Jacobians, at the draws of a short run.
    """
    data = folder / "data.json"
    with TemporaryDirectory(dir=folder) as out:
        sizes = {"chains": 1, "iter_warmup": 5 * _POINTS, "iter_sampling": _POINTS}
        fit = model.sample(
            data, seed=0, output_dir=out, sig_figs=_DIGITS, show_progress=False, **sizes
        )
        (file,) = map(Path, fit.csv_files)
        stans = model.log_prob(file, data, jacobian=False, sig_figs=_DIGITS)["lp__"].to_numpy()
        points = pool(read_draws([file], target.density.space.shapes, {}, 1).values)
    return float(np.ptp(stans - target.density(points)))


def compiled(program: Path) -> Any:
    """Return the `CmdStanModel` of a program, which is compiled only if the cache lacks it."""
    executable = executable_of(program)
    executable.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(executable.parent / ".lock"):
        if not executable.exists():
            # A compiler that is killed must not leave half an executable under the final name.
            with TemporaryDirectory(dir=executable.parent) as folder:
                os.replace(cmdstanpy.compile_stan_file(shutil.copy(program, folder)), executable)
    return _loaded(executable)


def executable_of(program: Path) -> Path:
    """Return the place in the cache for a program, as this installation of CmdStan compiles it."""
    cmdstan = Path(cmdstanpy.cmdstan_path()).resolve()
    digest = hashlib.sha256(os.fsencode(cmdstan) + program.read_bytes())
    for settings in filter(Path.exists, [cmdstan / "makefile", cmdstan / "make" / "local"]):
        digest.update(settings.read_bytes())
    name = f"{program.stem}{cmdstanpy.utils.EXTENSION}"
    return cache_folder.folder().absolute() / "stan" / digest.hexdigest()[:32] / name


@cache
def _loaded(executable: Path) -> Any:
    return cmdstanpy.CmdStanModel(exe_file=executable)
