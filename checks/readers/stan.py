"""The settings in the comments of a Stan CSV file, which say which of its rows are draws."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_SETTING = re.compile(r'[\s,;|"]*#\s*(\w+)\s*=\s*([\w.]+)')
_TRUE = ("1", "true")


@dataclass(frozen=True)
class Run:
    """The settings of one chain of CmdStan or RStan."""

    skipped: int
    """Rows before the draws: saved warm-up, or the mean of a variational approximation."""
    draws: int | None
    """How many the header promises."""
    chain_names: Sequence[str]
    path_draws: int | None = None
    """The draws of one of Pathfinder's paths."""

    @classmethod
    def of(cls, lines: Sequence[str]) -> Run | None:
        """Read the lines above the header, and return None if Stan did not write them."""
        run: dict[str, str] = {}
        for match in filter(None, map(_SETTING.match, lines)):
            run.setdefault(match[1].lower(), match[2].lower())
        if not {"stan_version_major", "save_warmup", "output_samples"} & set(run):
            return None
        names = [run[key] for key in ("id", "chain_id") if key in run][:1]
        if (_count(run, "num_chains") or 1) > 1:
            names = []  # Each of the files then has the first chain's id.
        match method := _method(run):
            case "sample":
                return cls(*_sampled(run), names)
            case "variational":
                return cls(1, _count(run, "output_samples", "output_draws"), names)
            case "pathfinder":
                paths, each = _count(run, "num_paths") or 1, _count(run, "num_draws")
                flags = [run.get(key, "1") in _TRUE for key in ("psis_resample", "calculate_lp")]
                if paths > 1 and all(flags):
                    return cls(0, _count(run, "num_psis_draws"), names, each)
                return cls(0, each and paths * each, names, each)
            case "laplace" | "generate_quantities":
                return cls(0, _count(run, "draws"), names)
        raise ValueError(f"this is the output of Stan's {method} method, which has no draws")

    def require_whole(self, rows: int, ended: bool, closed: bool) -> None:
        """Refuse a file with more or fewer rows than its header promises.

        `ended` says that the last row has its line end, and `closed` that Stan's timings follow it.
        """
        if closed and self.path_draws and rows % self.path_draws == 0:
            return  # A path may fail, or be saved in a file of its own.
        expected = rows if self.draws is None else self.skipped + self.draws
        if rows < expected or not ended:
            raise ValueError(
                f"the file is truncated: it has {rows if ended else rows - 1:,} whole rows, "
                f"and its header promises {expected:,}"
            )
        if rows > expected:
            raise ValueError(
                f"the file has {rows:,} rows, and its header promises {expected:,}: "
                "give each chain as its own file"
            )


def refuse_diagnostics(header: Sequence[str]) -> None:
    """Refuse a diagnostic file. Its columns are the parameters, their momenta and gradients."""
    names = [name.lower() for name in header if name and not name.endswith("__")]
    own = names[: len(names) // 3]
    derived = [f"{prefix}_{name}" for prefix in "pg" for name in own]
    if (own and names == own + derived) or names == ["iter", "time_in_seconds", "elbo"]:
        raise ValueError(
            "this is Stan's diagnostic_file, which holds unconstrained values or the ELBO, "
            "not draws: give the output file"
        )


def _method(run: Mapping[str, str]) -> str:
    """Return the method that wrote the file. RStan names only the algorithm."""
    if "method" in run:
        return run["method"]
    if run.get("algorithm") in ("lbfgs", "bfgs", "newton"):
        return "optimize"
    return "variational" if "output_samples" in run else "sample"


def _sampled(run: Mapping[str, str]) -> tuple[int, int | None]:
    """Return the numbers of warm-up rows and of draws. RStan's iter counts the warm-up too."""
    thin, warmup = _count(run, "thin") or 1, _count(run, "num_warmup", "warmup") or 0
    samples = _count(run, "num_samples")
    if samples is None and "iter" in run:
        samples = int(run["iter"]) - warmup
    saved = run.get("save_warmup") in _TRUE and run.get("algorithm") != "fixed_param"
    skipped = math.ceil(warmup / thin) if saved else 0
    return skipped, None if samples is None else math.ceil(samples / thin)


def _count(run: Mapping[str, str], *keys: str) -> int | None:
    return next((int(run[key]) for key in keys if key in run), None)
