"""Draws as a table: one row a draw, one column an element. Tables are read a block at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.sample import require_size
from checks.readers.draws import Draws, Growing, Labels, as_labels, as_numbers, combined, in_chains
from checks.readers.names import Wanted, notes_on
from checks.readers.weights import Weighting

CHAIN = ("chain", "chains", "chain_id", "walker")
DRAW = ("draw", "iteration", "iter", "draws")
_WITH_WARMUP = ("walker", "minuslogpost")
"""Columns of the samplers that save their warm-up: ensembles, and those with GetDist's format."""
BLOCK = 1 << 19
"""Numbers handled at a time."""

type Block = tuple[list[Array], list[Labels]]


@dataclass(frozen=True)
class Table:
    header: list[str]
    blocks: Callable[[Sequence[int], Sequence[int]], Iterator[Block]]
    """Given the positions of columns of numbers and of columns of labels, their values."""
    rows: float = 0
    """About how many there are, if that is known: a huge table is refused before it is read."""
    of_model: bool = False
    """Whether every column is a variable of the model or a diagnostic, as in Stan's output."""

    def collect(
        self, groups: Sequence[Sequence[int]], labelled: Sequence[int], counted: int
    ) -> tuple[list[Array], list[Labels]]:
        """Read the table: a matrix for each group of columns, and each column of labels.

        `counted` is the number of columns that count toward the limit on size.
        """
        require_size(self.rows * counted)
        matrices = [Growing([len(group)]) for group in groups]
        codes = [Growing(typecode="i") for _ in labelled]
        known = [dict[str, int]() for _ in labelled]
        total = 0
        for numbers, labels in self.blocks([i for group in groups for i in group], labelled):
            require_size((total := total + len(numbers[0])) * counted)
            start = 0
            for matrix, group in zip(matrices, groups, strict=True):
                matrix.append(np.column_stack(numbers[start : (start := start + len(group))]))
            for (names, own), seen, growing in zip(labels, known, codes, strict=True):
                places = [seen.setdefault(name.strip(), len(seen)) for name in names]
                growing.append(np.array(places, dtype=np.intc)[own])
        return (
            [matrix.values() for matrix in matrices],
            [Labels(list(seen), own.values()) for seen, own in zip(known, codes, strict=True)],
        )


def column_called(
    names: Sequence[str], header: Sequence[str], used: Collection[int] = ()
) -> list[int]:
    """The position of the column with the first of `names` that is present, if any is."""
    # R's posterior package writes .chain, and CmdStanPy chain__.
    free = {name.lower().strip("._"): i for i, name in enumerate(header) if i not in used}
    return [free[name] for name in names if name in free][:1]


def block_rows(columns: int) -> int:
    return max(1000, BLOCK // columns)


def read_table(table: Table, wanted: Wanted, weighting: Weighting) -> Draws:
    header = table.header
    layouts = wanted.locate(header)
    used = {column for layout in layouts.values() for column in layout.columns}
    weights = weighting.columns(header, used)
    chain, draw = ([] if table.of_model else column_called(n, header, used) for n in (CHAIN, DRAW))
    if chain:  # Each chain may be an ensemble.
        chain += column_called(["walker"], header, {*used, *chain})
    groups = [layout.columns for layout in layouts.values()] + [[i] for i in weights + draw]
    matrices, labels = table.collect(groups, chain, len(used))
    points = {name: layout.values(matrices.pop(0)) for name, layout in layouts.items()}
    columns = {header[i]: matrices.pop(0).ravel() for i in weights}
    chains = combined(labels, ", walker ".join) if chain else None
    draws = in_chains(points, columns, chains, matrices.pop().ravel() if draw else None)
    draws.notes += notes_on(layouts)
    draws.has_warmup = bool(column_called(_WITH_WARMUP, header, used))
    return weighting.from_columns(draws, columns, header if table.of_model else ())


def in_memory(header: Sequence[object], columns: Sequence[Any]) -> Table:
    """A table of columns that NumPy can convert."""
    names, length = [str(name).strip() for name in header], len(columns[0]) if columns else 0

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        arrays = {i: np.asarray(columns[i]) for i in {*numeric, *labelled}}
        step = block_rows(len(numeric))
        for start in range(0, length, step):
            block = {i: values[start : start + step] for i, values in arrays.items()}
            yield as_block(block, names, numeric, labelled)

    return Table(names, blocks, length)


def as_block(
    columns: dict[int, Any], header: Sequence[str], numeric: Sequence[int], labelled: Sequence[int]
) -> Block:
    numbers = [as_numbers(columns[i], header[i]) for i in numeric]
    for i, values in zip(numeric, numbers, strict=True):
        if values.ndim != 1:
            raise ValueError(f"each cell of {header[i]} holds an array: give one column an element")
    return numbers, [as_labels(columns[i]) for i in labelled]


def from_frame(frame: Any) -> Table:
    """A pandas or polars DataFrame, or an Arrow table."""
    if hasattr(frame, "index"):
        frame = frame.reset_index(allow_duplicates=True)
        return in_memory(frame.columns, [column for _, column in frame.items()])
    header = getattr(frame, "column_names", frame.columns)
    return in_memory(header, [frame[name] for name in header])
