"""The draws of one source, their arrangement in chains, and the joining of several sources."""

import array
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from checks.core.arrays import Array, Points, count, rows
from checks.core.sample import require_size
from checks.readers.names import Layout

MISSING = re.compile(r"|nan|<?na>?|none|null|#.*[!?]|#n/a", re.I)
"""The ways in which programs write a missing label."""
_SAMPLED = 10_000
"""Repeated draw numbers that are looked at to tell resampled rows from several chains."""


@dataclass
class Draws:
    """The draws of one source, with its chains laid end to end."""

    points: Points
    lengths: list[int]
    chain_names: Sequence[str] = ()
    log_weights: Array | None = None
    order: Array | None = None
    """The row of the source that each draw came from, if the rows were rearranged."""
    notes: list[str] = field(default_factory=list)
    """What the reader did that the user did not ask for."""
    has_warmup: bool = False
    """Whether the source is one that saves its warm-up among the draws, unmarked."""
    elements: dict[str, list[str]] = field(default_factory=dict)
    """What the source calls each variable's elements, in C order."""
    nested: bool = False
    """Whether the rows are a nested sampler's, whose order is not that of a chain."""
    from_file: bool = False

    def describe(self, layouts: Mapping[str, Layout]) -> None:
        """Record the source's names for the elements, and any conversion of their values."""
        self.notes += [layout.note for layout in layouts.values() if layout.note]
        self.elements = {name: layout.elements for name, layout in layouts.items()} | self.elements


class Labels(NamedTuple):
    """A column of text, in which row i holds `names[codes[i]]`."""

    names: list[str]
    codes: Array

    def at(self, rows: Array) -> Labels:
        """Return the labels of some rows, without any name that is no longer in use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels([self.names[code] for code in used], codes)


class Growing:
    """An array that grows in place, so that building it never takes a second copy."""

    def __init__(self, shape: Sequence[int] = (), typecode: str = "d") -> None:
        self.shape = tuple(shape)
        self._buffer: array.array[Any] = array.array(typecode)

    def append(self, values: Array) -> None:
        """Add rows at the end."""
        flat = np.ascontiguousarray(values, dtype=self._buffer.typecode).reshape(-1)
        self._buffer.frombytes(flat.view(np.uint8).data)

    def values(self) -> Array:
        """Return the rows so far, as a view of the buffer."""
        return np.frombuffer(self._buffer, dtype=self._buffer.typecode).reshape(-1, *self.shape)


def as_numbers(values: Any, name: str) -> Array:
    """Return `values` as floats. Complex ones are refused, since NumPy would drop a part."""
    try:
        given = np.asarray(values)
        is_complex = given.dtype.kind == "c" or (
            given.dtype == object and any(map(np.iscomplexobj, given.flat))
        )
        if not is_complex:
            return given.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the draws of {name} are not an array of numbers: {error}") from None
    raise ValueError(
        f"the draws of {name} are complex: give their real and imaginary parts as two variables"
    )


def as_labels(values: Any) -> Labels:
    """Return a column's values as labels, in the order in which they first appear."""
    values = np.asarray(values)
    names, first, codes = np.unique(
        values.astype(str) if values.dtype == object else values, True, True
    )
    order = first.argsort()
    return Labels([str(name) for name in names[order]], order.argsort()[codes])


def combined(columns: Sequence[Labels], name: Callable[[Sequence[str]], str]) -> Labels:
    """Return one label for each combination of the columns' labels that occurs."""
    if len(columns) == 1:
        return columns[0]
    sizes = [len(column.names) for column in columns]
    cells = np.ravel_multi_index([column.codes for column in columns], sizes)
    present, codes = np.unique(cells, return_inverse=True)
    names = [
        name([column.names[i] for column, i in zip(columns, cell, strict=True)])
        for cell in zip(*np.unravel_index(present, sizes), strict=True)
    ]
    return Labels(names, codes)


def in_chains(points: Points, others: Points, chain: Labels | None, draw: Array | None) -> Draws:
    """Group rows by chain, and sort each by draw number. The arrays are rearranged in place.

    Without draw numbers, a chain's rows keep their order. `others` are columns that move with the
    rows.
    """
    if not (total := count(points)):
        raise ValueError("there are no draws")
    if draw is not None and not (whole := draw == np.round(draw)).all():
        raise ValueError(f"draw numbers must be whole, and one is {draw[whole.argmin()]:g}")
    if chain is not None:
        names, codes = _sorted(chain)
    elif draw is not None and (draw[1:] <= draw[:-1]).any():
        names, codes = [], _repeats(draw, rows(next(iter(points.values()))))
    else:
        return Draws(points, [total])
    lengths = np.bincount(codes).tolist()
    backward = codes[1:] < codes[:-1]
    if draw is not None:
        backward |= (codes[1:] == codes[:-1]) & (draw[1:] <= draw[:-1])
    if not backward.any():
        return Draws(points, lengths, names)
    order = codes.argsort(kind="stable") if draw is None else np.lexsort((draw, codes))
    for values in [*points.values(), *others.values()]:
        for column in rows(values).T:
            column[:] = column[order]
    if draw is not None:
        _require_one_value(points, draw[order], lengths)
    return Draws(points, lengths, names, order=order)


def _sorted(chain: Labels) -> Labels:
    """Number the chains in the order of their names, 9 before 10, whatever the order of rows."""
    names = [name.removesuffix(".0") for name in chain.names]
    for name in names:
        if MISSING.fullmatch(name):
            raise ValueError(f"a row has no chain: the chain column holds {name!r}")
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    place = {name: code for code, name in enumerate(ordered)}
    codes = np.array([place[name] for name in names], dtype=np.min_scalar_type(len(ordered)))
    return Labels(ordered, codes[chain.codes])


def _repeats(draw: Array, values: Array) -> Array:
    """Return each row's chain in a table with no chain column: how often its number came before.

    If the values come again with the numbers, the rows were resampled, and are all one chain.
    """
    order = draw.argsort(kind="stable")
    ordered = draw[order]
    again = np.flatnonzero(ordered[1:] == ordered[:-1])
    again = again[:: len(again) // _SAMPLED + 1].copy()
    if (values[order[again]] == values[order[again + 1]]).all():
        return np.zeros(len(draw), dtype=np.uint8)
    seen = np.arange(len(draw), dtype=np.int32)
    seen -= np.searchsorted(ordered, ordered)
    repeats = np.empty_like(seen)
    repeats[order] = seen
    return repeats


def _require_one_value(points: Points, draw: Array, lengths: list[int]) -> None:
    """Refuse a draw number that is repeated with other values. Resampling repeats the same."""
    again = draw[1:] == draw[:-1]
    again[np.cumsum(lengths[:-1], dtype=int) - 1] = False
    repeated = np.flatnonzero(again)
    for values in map(rows, points.values()):
        same = np.isclose(values[repeated], values[repeated + 1], 0, 0, equal_nan=True).all(axis=1)
        if not same.all():
            raise ValueError(
                f"draw {draw[repeated[same.argmin()]]:.0f} appears twice in one chain: give one "
                "row a draw and one column an element, with no warm-up"
            )


def joined(parts: Iterable[Draws], files: Sequence[str]) -> Draws:
    """Return the chains of several files, freeing each file's draws before the next is read."""
    points: dict[str, Growing] = {}
    log_weights, weighted = Growing(), dict[bool, str]()
    lengths, notes, numbers, has_warmup = list[int](), list[str](), 0, False
    names, orders = list[Sequence[str]](), list[tuple[int, Array]]()
    sources, elements, nested = iter(files), dict[str, list[str]](), False
    for part in parts:
        file = next(sources)
        require_size(numbers := numbers + sum(values.size for values in part.points.values()))
        for name in list(part.points):
            shape = part.points[name].shape[1:]
            if points.setdefault(name, Growing(shape)).shape != shape:
                raise ValueError(
                    f"{name} has shape {points[name].shape} in {files[0]} but {shape} in {file}"
                )
            points[name].append(part.points.pop(name))
        weighted[part.log_weights is not None] = file
        if len(weighted) > 1:
            raise ValueError(f"{weighted[True]} has weights, and {weighted[False]} has none")
        if part.log_weights is not None:
            log_weights.append(part.log_weights)
        if part.order is not None:
            orders.append((sum(lengths), part.order))
        names.append(part.chain_names or [""] * len(part.lengths))
        lengths += part.lengths
        has_warmup |= part.has_warmup
        nested |= part.nested
        for name, own in part.elements.items():
            if (first := elements.setdefault(name, own)) != own and set(first) == set(own):
                raise ValueError(f"the elements of {name} have another order in {file}")
        notes += [note for note in part.notes if note not in notes]
    order = None
    if orders:
        order = np.arange(sum(lengths))
        for start, places in orders:
            order[start : start + len(places)] = start + places
    return Draws(
        {name: growing.values() for name, growing in points.items()},
        lengths,
        _chain_names(names, files),
        log_weights.values() if True in weighted else None,
        order,
        notes,
        has_warmup,
        elements,
        nested,
    )


def _chain_names(names: list[Sequence[str]], files: Sequence[str]) -> list[str]:
    """Return the files' own names for their chains, else their numbers, else their paths."""
    own = [name for chains in names for name in chains]
    numbers = [re.sub(r".*?(\d*)\D*$", r"\1", PurePath(file).stem, count=1) for file in files]
    for choice in (own, numbers):
        if len(set(choice) - {""}) == len(own):
            return choice
    return [
        file if len(chains) == 1 else f"{name or place} of {file}"
        for chains, file in zip(names, files, strict=True)
        for place, name in enumerate(chains)
    ]
