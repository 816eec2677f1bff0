"""The entry to the readers, which turns any form of draws into one `Sample`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from checks.core.sample import ElementNames, Sample
from checks.readers.arrays import named, read_frame, read_mapping, read_records, read_tree
from checks.readers.draws import Draws, joined
from checks.readers.formats import load_array, read_file, walkers
from checks.readers.names import Wanted
from checks.readers.paths import chain_files, name_of
from checks.readers.rows import read_table
from checks.readers.weights import Weighting


def read(
    draws: Any,
    wanted: Wanted,
    weights: Any = None,
    log_weights: Any = None,
    warmup: int = 0,
    chains: int | None = None,
) -> Sample:
    """Return the wanted variables of `draws`, less the first `warmup` draws of each chain.

    `weights` and `log_weights` are a column's name or an array. With neither, the usual columns
    are looked for, unless `weights` is False. Equal weights count as none. `chains` splits
    rows that have no chain column into that many chains.
    """
    weighting = Weighting.of(weights, log_weights)
    found = _read(draws, wanted, weighting)
    logs, notes = weighting.log_weights(found), found.notes + wanted.notes
    names = ElementNames.of(found.points, found.elements)
    sample = Sample(
        found.points,
        found.lengths,
        logs,
        found.chain_names,
        notes,
        found.has_warmup,
        names,
        found.nested,
        found.from_file,
    )
    if chains is not None:
        sample = sample.cut(chains)
    if warmup:
        if warmup not in range(shortest := min(sample.lengths)):
            raise ValueError(
                f"warmup is {warmup!r}, and must be a whole number from 0 to {shortest - 1:,}: "
                f"a chain has only {shortest:,} draws"
            )
        sample = sample.after(int(warmup))
    if (logs := sample.log_weights) is None:
        return sample
    if logs.max() == -np.inf:
        raise ValueError("after the warm-up, the weights are all zero")
    return replace(sample, log_weights=None) if logs.min() == logs.max() else sample


def _read(draws: Any, wanted: Wanted, weighting: Weighting) -> Draws:
    if isinstance(draws, str | os.PathLike):
        draws = [draws]
    is_tree = hasattr(draws, "data_vars") or hasattr(draws, "posterior")
    if isinstance(draws, Mapping) and not is_tree:
        return read_mapping(draws, wanted, weighting)
    if hasattr(draws, "columns"):
        return read_frame(draws, wanted, weighting)
    if is_tree:
        return read_tree(draws, wanted, weighting)
    if hasattr(draws, "get_chain"):  # emcee's sampler or backend.
        chain = draws.get_chain()
        return read_table(walkers(chain, len(chain), wanted), wanted, weighting)
    if hasattr(draws, "logwt"):  # dynesty's results.
        columns = named(draws.samples, "dynesty", wanted) | {"logwt": draws.logwt}
        return read_mapping(columns, wanted, weighting)
    items = list(draws) if hasattr(draws, "__iter__") and not hasattr(draws, "shape") else [draws]
    if not items:
        raise ValueError("draws is empty: no files were given")
    if all(isinstance(item, Mapping) for item in items):
        return read_records(items, wanted, weighting)
    if all(isinstance(item, str | os.PathLike) for item in items):
        found = _read_files([Path(item) for item in items], wanted, weighting)
        return replace(found, from_file=True)
    raise ValueError(
        "draws must be a DataTree, a dict of (chain, draw, ...) arrays, a DataFrame, "
        f"or one or more paths, not {type(draws).__name__}"
    )


def _read_files(paths: list[Path], wanted: Wanted, weighting: Weighting) -> Draws:
    files = chain_files(paths)
    if len(files) == 1:
        draws = read_file(files[0], wanted, weighting, paths)
        if len(draws.lengths) == 1 and not draws.chain_names:
            draws.chain_names = re.findall(r"[._-](\d+)\.\w+$", name_of(files[0]))
        return draws
    stems = [file.stem for file in files if file.suffix == ".npy"]
    if len(set(stems)) == len(files) and {*wanted.shapes, *wanted.renames} & set(stems):
        # mu.npy and sigma.npy are variables of one run, not chains.
        arrays = dict(zip(stems, map(load_array, files), strict=True))
        return read_mapping(arrays, wanted, weighting)
    parts = (read_file(file, wanted, weighting, paths) for file in files)
    return joined(parts, [str(file) for file in files])
