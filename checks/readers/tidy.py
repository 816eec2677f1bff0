"""Tidy tables, with one row for each draw of each element, turned into one row a draw."""

from collections.abc import Iterator, Sequence

import numpy as np

from checks.core.arrays import Array
from checks.readers.draws import combined
from checks.readers.names import Wanted
from checks.readers.table import CHAIN, DRAW, Block, Table, as_block, block_rows, column_called
from checks.readers.weights import Weighting

VARIABLE = ("variable", "parameter", "param", "par", "var", "name", "key", "term", "node")
_VALUE = ("value", "val", "values")
_INDICES = "ijk"
"""The columns in which tidybayes puts the indices of x[i, j]."""


def widened(table: Table, wanted: Wanted, weighting: Weighting) -> Table:
    """A tidy table with one column for each element. Any other table is returned as it is."""
    header = table.header
    used = [i for i, name in enumerate(header) if name in wanted.shapes]
    variable, value, chain, draw = (
        column_called(names, header, used) for names in (VARIABLE, _VALUE, CHAIN, DRAW)
    )
    if not variable or not value or table.of_model or header[value[0]] in wanted.renames:
        return table
    indices = [i for name in _INDICES for i in column_called([name], header, used)]
    beside = isinstance(weighting.given, str) and weighting.given not in header
    weights = [] if beside else weighting.columns(header, used)
    groups = [[i] for i in value + draw + weights]
    matrices, labels = table.collect(groups, chain + variable + indices, 1)
    values, *shared = (matrix.ravel() for matrix in matrices)
    if not len(values):
        raise ValueError("there are no draws")
    chains = [labels.pop(0)] if chain else []
    names, codes = combined(labels, _element)
    # Within an element: by chain, then by draw number, then as the table has them.
    keys = shared[: len(draw)] + [labels.codes for labels in chains]
    places = np.split(np.lexsort([*keys, codes]), np.cumsum(np.bincount(codes))[:-1])
    wide = names + [header[i] for i in draw + weights + chain]

    def column(i: int, block: slice, first: Array) -> Array:
        """Part of column i of the result. Draw, weight and chain come from the rows `first`."""
        if i < len(names):
            return values[places[i][block]]
        if i < len(names) + len(shared):
            return shared[i - len(names)][first[block]]
        return np.array(chains[0].names)[chains[0].codes[first[block]]]

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        first, needed = places[numeric[0]], sorted({*numeric, *labelled})
        for i in (i for i in needed if i < len(names)):
            if len(places[i]) != len(first) or any((k[places[i]] != k[first]).any() for k in keys):
                raise ValueError(
                    f"{wide[numeric[0]]} ({len(first):,} rows) and {wide[i]} "
                    f"({len(places[i]):,} rows) are not given for the same draws"
                )
        for start in range(0, len(first), step := block_rows(len(numeric))):
            columns = {i: column(i, slice(start, start + step), first) for i in needed}
            yield as_block(columns, wide, numeric, labelled)

    return Table(wide, blocks)


def _element(labels: Sequence[str]) -> str:
    """Such as x[1,2], from a row's variable and its indices."""
    name, *index = labels
    index = [i.removesuffix(".0") for i in index if i.lower() not in ("", "na", "nan", "none")]
    return f"{name}[{','.join(index)}]" if index else name
