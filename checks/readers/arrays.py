"""Readers for draws held as named arrays: dicts, lists of dicts, and xarray's trees."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from checks.core.arrays import Array, Points
from checks.core.sample import require_size
from checks.core.weights import means_weights
from checks.readers.draws import Draws, as_labels, as_numbers, in_chains
from checks.readers.names import Layout, Wanted
from checks.readers.rows import LOG_LIKELIHOOD, read_table
from checks.readers.table import CHAIN, DRAW, column_called, from_frame, in_memory
from checks.readers.tempering import TEMPERATURE, cold_rows
from checks.readers.tidy import VARIABLE
from checks.readers.weights import Weighting, one_a_draw

_OTHER_DRAWS = re.compile("posterior|warmup|prior|predictions|_data|log_likelihood")
"""Groups that do not hold the posterior's weights."""
_DRAW_AXES = {"chain", "draw", "sample"}

type _Chains = tuple[list[int], Array]
"""The chains' lengths, and their draws laid end to end."""


def read_frame(frame: Any, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a pandas, polars or Arrow table."""
    return read_table(from_frame(frame), wanted, weighting)


def read_mapping(given: Mapping[Any, Any], wanted: Wanted, weighting: Weighting) -> Draws:
    """Read a dict of arrays. Only those that are needed are fetched, since an .npz loads lazily."""
    keys = list(given)
    names = [str(key) for key in keys]
    if _is_table(given, names):
        table = in_memory(names, [given[key] for key in keys])
        return read_table(table, wanted, weighting)
    layouts = wanted.locate(names)
    parts = {}
    for name, layout in layouts.items():
        rank = max(0, len(wanted.shapes[name]) - len(layout.shape))
        elements = (_chains(given[keys[i]], name, rank) for i in layout.columns)
        parts[name] = _variable(name, layout, elements)
        require_size(sum(values.size for _, values in parts.values()))
    draws = _aligned(parts)
    draws.describe(layouts)
    used = {column for layout in layouts.values() for column in layout.columns}
    for i in column_called(TEMPERATURE, names, used):
        if cold_rows(names[i], as_numbers(given[keys[i]], names[i]).ravel()) is not None:
            raise ValueError(f"the draws are tempered: give only those at which {names[i]} is 1")
    columns = {}
    for i in weighting.columns(names, used):
        values = given[keys[i]]
        if weighting.given is not None or not _is_parameter(names[i], values, draws):
            columns[names[i]] = one_a_draw(values, draws, f"the weights in {names[i]}")
    return weighting.from_columns(draws, columns)


def read_records(
    records: Sequence[Mapping[Any, Any]], wanted: Wanted, weighting: Weighting
) -> Draws:
    """Read a list of dicts: one for each chain, as posteriordb has them, or one for each draw."""
    keys = dict.fromkeys(key for record in records for key in record)
    shared = {
        key: [record[key] for record in records]
        for key in keys
        if all(key in record for record in records)
    }
    for key in keys:
        if key not in shared and weighting.given is None and means_weights(str(key)):
            raise ValueError(f"only some of the list's entries have weights, in {key}")
    return read_mapping(shared, wanted, weighting)


def read_unnamed(values: Array, source: str, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a bare array, whose columns have no names."""
    return read_mapping(named(values, source, wanted), wanted, weighting)


def named(values: Array, source: str, wanted: Wanted) -> Points:
    """Name a bare array: as the only variable, or else by the columns of its last axis."""
    (name, shape), *others = wanted.shapes.items()
    column = values.ndim > 1 and values.shape[-1] == 1 and not shape
    if not (others or wanted.renames or column):
        return {name: values}
    if values.ndim < 2:
        values = values.reshape(-1, 1)
    names = wanted.unnamed(values.shape[-1], source)
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


def read_tree(tree: Any, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in a DataTree's posterior or a Dataset. Weights may be in another group."""
    posterior = getattr(tree, "posterior", tree)
    if hasattr(posterior, "columns"):  # Bilby's result.
        return read_frame(posterior, wanted, weighting)
    if not posterior.data_vars:
        raise ValueError("the draws have no posterior group")
    axes = [str(axis) for axis in posterior.dims]
    for i in column_called(TEMPERATURE, axes):
        cold = cold_rows(axes[i], np.asarray(posterior[axes[i]]), is_ladder=True)
        posterior = posterior.isel({axes[i]: 0 if cold is None else cold.argmax()})
    variables = [posterior[key] for key in posterior.data_vars]
    layouts = wanted.locate([str(values.name) for values in variables])
    used = {column for layout in layouts.values() for column in layout.columns}
    require_size(sum(variables[i].size for i in used))
    parts = {
        name: _variable(name, layout, (_labelled(variables[i]) for i in layout.columns))
        for name, layout in layouts.items()
    }
    variables += posterior.coords.values()
    for group in getattr(tree, "children", ["sample_stats"]):
        if hasattr(tree, group) and not _OTHER_DRAWS.search(group):
            variables += getattr(tree, group).data_vars.values()
    draws, columns = _aligned(parts), {}
    for i in weighting.columns([str(values.name) for values in variables], used):
        values, name = variables[i], str(variables[i].name)
        varying = {axis for axis, size in values.sizes.items() if size > 1}
        if weighting.given is not None or (varying and varying <= _DRAW_AXES):
            columns[name] = one_a_draw(_labelled(values)[1], draws, f"the weights in {name}")
    if "sample" in posterior.dims and "draw" in posterior.coords:  # As az.extract leaves them.
        points = {name: values.copy() for name, values in draws.points.items()}
        columns = {name: values.copy() for name, values in columns.items()}
        chain = as_labels(posterior["chain"]) if "chain" in posterior.coords else None
        draws = in_chains(points, columns, chain, as_numbers(posterior["draw"], "draw"))
    elif "chain" in posterior.coords:
        draws.chain_names = [str(name) for name in np.atleast_1d(posterior["chain"])]
    for name, layout in layouts.items():
        if not layout.shape and (labels := _coordinate_names(name, variables[layout.columns[0]])):
            draws.elements[name] = labels
    draws.describe(layouts)
    return weighting.from_columns(
        draws, columns, posterior.data_vars, columns.keys() - {*posterior.data_vars}
    )


def _coordinate_names(name: str, values: Any) -> list[str]:
    """Return the names of an xarray variable's elements, as ArviZ makes them from its coords."""
    axes = [np.asarray(values[axis]).astype(str) for axis in values.dims if axis not in _DRAW_AXES]
    return [f"{name}[{', '.join(index)}]" for index in product(*axes) if index]


def _is_table(given: Mapping[Any, Any], names: list[str]) -> bool:
    """Return whether the arrays are a table's columns, one of which says where a row belongs."""
    if not column_called(CHAIN + DRAW + VARIABLE + TEMPERATURE + LOG_LIKELIHOOD, names):
        return False
    lengths = set()
    for values in given.values():
        is_list = isinstance(values, list | tuple)
        if np.ndim(values[:1] if is_list else values) != 1:
            return False
        lengths.add(len(values))
    return len(lengths) == 1


def _is_parameter(name: str, values: Any, draws: Draws) -> bool:
    """Return whether something named like weights is a constant, or a vector as in a mixture."""
    if isinstance(values, list | tuple) and len(values) == len(draws.lengths):
        return np.size(values[0]) > draws.lengths[0] and np.ndim(values[0]) > 1
    size, total = np.size(values), sum(draws.lengths)
    if name.lower() == "w":
        return bool(size != total)
    return bool(size == 1 or (np.ndim(values) > 1 and size > total and size % total == 0))


def _labelled(values: Any) -> _Chains:
    """Return the chains of an xarray variable, going by the names of its dimensions."""
    name = str(values.name)
    if "sample" in values.dims and "draw" in values.coords:
        return [values.sizes["sample"]], as_numbers(values.transpose("sample", ...), name)
    if "draw" not in values.dims:
        raise ValueError(f"{name} has no draw dimension, only {values.dims}")
    values = values if "chain" in values.dims else values.expand_dims("chain")
    return _end_to_end(as_numbers(values.transpose("chain", "draw", ...), name))


def _chains(given: Any, name: str, rank: int) -> _Chains:
    """Return the chains of an array or a list of arrays. One draw has `rank` axes."""
    if {"chain", "draw"} <= set(getattr(given, "dims", ())):
        return _labelled(given)
    if isinstance(given, list | tuple) and given and np.ndim(given[0]) > rank:
        lengths = [np.size(chain, 0) if np.ndim(chain) else 1 for chain in given]
        if len(set(lengths)) > 1:
            return lengths, np.concatenate([as_numbers(chain, name) for chain in given])
    values = as_numbers(given, name)
    if not rank and values.shape[1:] == (1,):  # A column, not many chains of one draw.
        values = values[:, 0]
    if values.ndim == rank + 1:
        values = values[None]
    if values.ndim < rank + 2:
        raise ValueError(f"{name} has shape {values.shape}, which is not (chain, draw, ...)")
    # Taking draws for chains would hide their autocorrelation.
    if values.shape[0] > max(values.shape[1], 8):
        raise ValueError(
            f"{name} has shape {values.shape}, and the axes must be (chain, draw, ...): swap them, "
            "or give a DataTree if there really are more chains than draws"
        )
    return _end_to_end(values)


def _end_to_end(values: Array) -> _Chains:
    chains, length, *shape = values.shape
    return [length] * chains, values.reshape(chains * length, *shape)


def _variable(name: str, layout: Layout, elements: Iterable[_Chains]) -> _Chains:
    """Return one variable's chains, built from its elements, which are loaded one at a time."""
    remaining = iter(elements)
    lengths, values = next(remaining)
    if len(layout.columns) == 1:
        return lengths, layout.values(values[:, None])
    require_size(values.size * len(layout.columns))
    stacked = np.empty((len(values), len(layout.columns), *values.shape[1:]))
    stacked[:, 0] = values
    for place, (own, values) in enumerate(remaining, 1):
        if own != lengths or values.shape[1:] != stacked.shape[2:]:
            raise ValueError(f"the elements of {name} differ in their chains and draws")
        stacked[:, place] = values
    return lengths, layout.values(stacked)


def _aligned(parts: Mapping[str, _Chains]) -> Draws:
    """Return the variables as one set of draws. Their chains must have the same lengths."""
    (first, (lengths, _)), *_ = parts.items()
    for name, (own, values) in parts.items():
        if own != lengths:
            raise ValueError(
                f"{first} has chains of {tuple(lengths)} draws, but {name} of {tuple(own)}"
            )
        if not values.size:
            raise ValueError(f"there are no draws of {name}")
    points = {name: values for name, (_, values) in parts.items()}
    return Draws(points, [length for length in lengths if length])
