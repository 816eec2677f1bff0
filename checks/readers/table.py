"""Tables of draws, with one row a draw and one column an element, read a block at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.sample import require_size
from checks.readers.draws import Growing, Labels, as_labels, as_numbers

CHAIN = ("chain", "chains", "chain_id", "walker")
DRAW = ("draw", "iteration", "iter", "draws")
HEAD = 200
"""The first rows of a table, which show what its other columns are for."""
BLOCK = 1 << 19
"""Numbers handled at a time."""

type Block = tuple[list[Array], list[Labels]]


@dataclass(frozen=True)
class Table:
    """A header, and the means to read any of its columns in blocks."""

    header: list[str]
    blocks: Callable[[Sequence[int], Sequence[int]], Iterator[Block]]
    """Given the positions of columns of numbers and of columns of labels, their values."""
    rows: float = 0
    """About how many there are, if that is known: a huge table is refused before it is read."""
    of_model: bool = False
    """Whether every column is a variable of the model or a diagnostic, as in Stan's output."""
    head: Callable[[int], Sequence[object]] = lambda _: ()
    """Given a column's position, its first cells."""
    temperature: float = 1.0
    """The chain follows the posterior to the power 1 / temperature."""

    def chain_columns(self, used: Collection[int]) -> list[int]:
        """Return the positions of the columns that give a row's chain, and an ensemble's walker."""
        chain = [] if self.of_model else column_called(CHAIN, self.header, used)
        if not chain:
            return []
        # tidybayes leaves .chain missing for draws that are not from MCMC.
        if self.header[chain[0]] == ".chain" and {*map(str, self.head(chain[0]))} == {"NA"}:
            return []
        return chain + column_called(["walker"], self.header, {*used, *chain})

    def first_numbers(self, column: int) -> Array:
        """Return a column's first cells as numbers, or none if any of them is no finite number."""
        try:
            values = np.array([float(str(cell).replace(",", ".")) for cell in self.head(column)])
        except ValueError:
            return np.empty(0)
        return values if np.isfinite(values).all() else values[:0]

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
    """Return the position of the column with the first of `names` that is present, in a list."""
    # R's posterior package writes .chain, and CmdStanPy chain__.
    free = {name.lower().strip("._"): i for i, name in enumerate(header) if i not in used}
    return [free[name] for name in names if name in free][:1]


def block_rows(columns: int) -> int:
    """Return how many rows of a table with this many columns are handled at a time."""
    return max(1000, BLOCK // columns)


def in_memory(header: Sequence[object], columns: Sequence[Any]) -> Table:
    """Return a table of columns that NumPy can convert."""
    names, length = [str(name).strip() for name in header], len(columns[0]) if columns else 0

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        arrays = {i: np.asarray(columns[i]) for i in {*numeric, *labelled}}
        step = block_rows(len(numeric))
        for start in range(0, length, step):
            block = {i: values[start : start + step] for i, values in arrays.items()}
            yield as_block(block, names, numeric, labelled)

    return Table(names, blocks, length, head=lambda i: np.asarray(columns[i][:HEAD]).tolist())


def as_block(
    columns: dict[int, Any], header: Sequence[str], numeric: Sequence[int], labelled: Sequence[int]
) -> Block:
    """Return some columns as numbers, and others as labels."""
    numbers = [as_numbers(columns[i], header[i]) for i in numeric]
    for i, values in zip(numeric, numbers, strict=True):
        if values.ndim != 1:
            raise ValueError(f"each cell of {header[i]} holds an array: give one column an element")
    return numbers, [as_labels(columns[i]) for i in labelled]


def from_frame(frame: Any) -> Table:
    """Return a pandas or polars DataFrame, or an Arrow table, as a `Table`."""
    if hasattr(frame, "index"):
        frame = frame.reset_index(allow_duplicates=True)
        return in_memory(frame.columns, [column for _, column in frame.items()])
    header = getattr(frame, "column_names", frame.columns)
    return in_memory(header, [frame[name] for name in header])
