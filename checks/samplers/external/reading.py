"""A program's files as `Draws`, with the seconds and gradient counts that they hold."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from checks.core.arrays import Array, Points
from checks.core.draws import Draws
from checks.readers.names import Wanted, stands_for
from checks.readers.paths import is_store
from checks.readers.read import read
from checks.samplers.timing import TimedDraws
from closed_form.arrays import Shape

_NOT_DRAWS = re.compile(
    r"\..*|profile\.csv|.*\.(log|Rout)|.*(stdout|stderr|log)\.txt|.*_(metric|config)\.json"
)
"""Hidden files, logs, and what CmdStan leaves beside its draws."""
_STATISTICS = {
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
    "n_steps": "n_steps",
    "diverging": "diverging",
}
"""The columns that hold a sampler's statistics, from Stan's or ArviZ's name to ArviZ's."""
_STAN_SECONDS = re.compile(rb"^#\s+([\d.e+-]+) seconds \(Total\)", re.MULTILINE)
_FOOTER_BYTES = 500


def draw_files(folder: Path) -> list[Path]:
    """Return the files under a folder that may hold draws, with chain 9 before chain 10."""
    paths = sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))
    return [
        file
        for path in paths
        if not _NOT_DRAWS.fullmatch(path.name)
        for file in (draw_files(path) if path.is_dir() and not is_store(path) else [path])
    ]


def read_draws(
    files: Sequence[Path], shapes: Mapping[str, Shape], renames: Mapping[str, str], chains: int
) -> TimedDraws:
    """Read the variables of these shapes. A single long chain is cut into `chains` pieces."""
    columns = [name for name in _csv_header(files[0]) if name in _STATISTICS.keys() - shapes]
    own = {old: new for old, new in renames.items() if stands_for(new, shapes)}
    sample = read(files, Wanted({**shapes, **dict.fromkeys(columns, ())}, own))
    lengths = sample.lengths
    if len(lengths) == 1 and sample.log_weights is None:
        lengths = [lengths[0] // chains] * chains

    def by_chain(values: Array) -> Array:
        starts = np.cumsum([0, *lengths[:-1]])
        return np.stack([values[start : start + min(lengths)] for start in starts])

    values = {name: by_chain(_shaped(name, sample.points[name], s)) for name, s in shapes.items()}
    stats: Points = {_STATISTICS[name]: by_chain(sample.points[name]) for name in columns}
    draws = TimedDraws.with_stats(values, stats)
    if files[0].suffix == ".csv":
        draws = replace(draws, seconds=sum(map(_stan_seconds, files)))
    elif files[0].suffix in (".nc", ".zarr"):
        draws = _with_tree_statistics(draws, files)
    weights = None if sample.log_weights is None else by_chain(sample.log_weights)
    return replace(draws, log_weights=weights, from_file=True, nested=sample.nested)


def _shaped(name: str, values: Array, shape: Shape) -> Array:
    """Return the draws in the variable's shape. A vector of one element stands for a scalar."""
    if values.shape[1:] != shape and not values[0].size == math.prod(shape) == 1:
        raise ValueError(f"a draw of {name} has shape {values.shape[1:]}, and should have {shape}")
    return values.reshape(-1, *shape)


def _csv_header(file: Path) -> list[str]:
    if file.suffix != ".csv":
        return []
    with file.open(encoding="utf-8", errors="replace") as lines:
        return re.findall(r"[^\s,\"]+", next((line for line in lines if line[0] != "#"), ""))


def _stan_seconds(file: Path) -> float:
    """Return the seconds that Stan gives at the end of its file, or 0 if it gives none."""
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - _FOOTER_BYTES))
        return sum(map(float, _STAN_SECONDS.findall(stream.read())))


def _with_tree_statistics(draws: TimedDraws, files: Sequence[Path]) -> TimedDraws:
    """Add the totals of `sample_stats`, and `sampling_time`, from files in ArviZ's layout."""
    import xarray

    totals: dict[str, Any] = {}
    for file in files:
        with xarray.open_datatree(file) as tree:
            own = Draws.from_datatree(tree)
            seconds = tree.get("posterior", tree).attrs.get("sampling_time")
        found = {"gradients": own.gradients, "divergences": own.divergences, "seconds": seconds}
        totals |= {k: totals.get(k, 0) + v for k, v in found.items() if v is not None}
    return replace(draws, **totals)
