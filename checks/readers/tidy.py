"""Tidy tables, with one row for each draw of each element, turned into one row a draw.

A gathered table names each row's variable in one column and gives its value in another. A spread
one has a column for each variable. Either may give an element's indices in columns of their own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from checks.core.arrays import Array
from checks.readers.draws import MISSING, Labels, combined
from checks.readers.elements import Index, parse
from checks.readers.indices import in_axis_order
from checks.readers.names import Wanted
from checks.readers.table import CHAIN, DRAW, Block, Table, as_block, block_rows, column_called
from checks.readers.tempering import cold_rows, ladder_column
from checks.readers.weights import Weighting

VARIABLE = ("variable", "parameter", "param", "par", "var", "name", "key", "term", "node")
_VALUE = ("value", "val", "values")
_LETTERS = ("i", "j", "k")
"""Columns that are indices even if they never vary, as for a vector of one element."""
_ROW_NAMES = re.compile(r"|X|index|level_\d|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", re.I)


@dataclass(frozen=True)
class _Element:
    """One element's draws: the column that holds them, and its rows in order of chain and draw."""

    values: Array
    rows: Array


def widened(table: Table, wanted: Wanted, weighting: Weighting) -> tuple[Table, Wanted]:
    """Return a tidy table with one column for each element, and any other table as it is.

    A renaming such as b[j,i]=b gives the order of the index columns, and is returned without it.
    """
    header = table.header
    orders, wanted = _index_orders(wanted, header)
    used = [i for i, name in enumerate(header) if wanted.shape_of(name) is not None]
    variable, value, draw = (column_called(n, header, used) for n in (VARIABLE, _VALUE, DRAW))
    gathered = bool(variable and value)
    spread = bool(draw) and any(wanted.shape_of(header[i]) or "i" in header for i in used)
    if table.of_model or not (gathered or spread):
        return table, wanted
    chain, ladder = table.chain_columns(used), ladder_column(table, used)
    beside = isinstance(weighting.given, str) and weighting.given not in header
    weights = [] if beside else weighting.columns(header, used)
    sources = value if gathered else used
    taken = {*sources, *variable, *weights, *ladder}
    indices = [i for i in range(len(header)) if i not in taken and _may_index(table, i, bool(draw))]
    if not (gathered or indices):
        return table, wanted
    numeric, labelled = sources + draw + weights + ladder, chain + indices + variable * gathered
    matrices, found = table.collect([[i] for i in numeric], labelled, len(sources))
    numbers = {i: matrix.ravel() for i, matrix in zip(numeric, matrices, strict=True)}
    labels = dict(zip(labelled, found, strict=True))
    if not len(numbers[sources[0]]):
        raise ValueError("there are no draws")
    keys = [numbers[i] for i in draw] + [labels[i].codes for i in chain]
    order = np.lexsort(keys) if keys else np.arange(len(numbers[sources[0]]))
    if ladder and (cold := cold_rows(header[ladder[0]], numbers[ladder[0]])) is not None:
        order = order[cold[order]]
    if gathered:
        names = labels[variable[0]]
        parts = {name: _Element(numbers[value[0]], rows) for name, rows in _split(names, order)}
    else:
        parts = {header[i]: _Element(numbers[i], order) for i in used}
    candidates = {header[i]: labels[i] for i in indices}
    elements = dict(_elements(parts, candidates, keys, header, gathered, wanted, orders))
    shared = {header[i]: numbers[i] for i in draw + weights}
    return _wide(elements, shared, {header[i]: labels[i] for i in chain}, keys), wanted


def _index_orders(wanted: Wanted, header: Sequence[str]) -> tuple[dict[str, Index], Wanted]:
    """Return the orders of index columns that renamings such as b[j,i]=b give, and the rest."""
    orders, renames = {}, {}
    for old, new in wanted.renames.items():
        base, index = parse(old)
        if names_columns := bool(index) and set(index) <= set(header):
            orders[base] = index
        renames[base if names_columns else old] = new
    return orders, Wanted(wanted.shapes, renames)


def _elements(
    variables: dict[str, _Element],
    candidates: dict[str, Labels],
    keys: Sequence[Array],
    header: list[str],
    gathered: bool,
    wanted: Wanted,
    orders: dict[str, Index],
) -> Iterator[tuple[str, _Element]]:
    """Yield each element of the variables, with a name such as b[1,2] that has its row first."""
    listed: set[str] = set()
    for name, part in variables.items():
        own = _indices_of(part, candidates, keys, gathered)
        cells = _cells(part, own) if own else {(): part}
        axes = tuple(range(len(own)))
        if len(own) > 1 and (shape := wanted.shape_of(name)) is not None:
            # tidybayes lists a variable's indices in order, unless an earlier one has listed some.
            is_first = not listed & own.keys() if gathered else _follows(name, own, header)
            first_draw = {index: cell.values[cell.rows[0]] for index, cell in cells.items()}
            trusted = is_first if ".draw" in header else None
            axes = in_axis_order(name, list(own), first_draw, shape, orders.get(name), trusted)
        listed |= own.keys()
        for index, cell in cells.items():
            element = f"{name}[{','.join(index[axis] for axis in axes)}]" if index else name
            yield element, cell if gathered else _once_a_draw(cell, keys)


def _follows(name: str, indices: dict[str, Labels], header: list[str]) -> bool:
    """Return whether no other variable's column stands between a spread one and its indices."""
    between = header[min(map(header.index, indices)) : header.index(name)]
    return all(column in indices or column.startswith(".") for column in between)


def _may_index(table: Table, column: int, numbered: bool) -> bool:
    """Return whether a column may hold indices. Without draw numbers only i, j and k can tell."""
    name = table.header[column]
    if name.lower() in _LETTERS or not numbered:
        return name.lower() in _LETTERS
    if _ROW_NAMES.fullmatch(name) or column_called(CHAIN + DRAW, [name]):
        return False
    return not any(_FRACTION.fullmatch(str(cell)) for cell in table.head(column))


def _split(labels: Labels, rows: Array) -> Iterator[tuple[str, Array]]:
    """Yield each label that occurs in `rows`, with its own rows in their present order."""
    codes = labels.codes[rows]
    groups = np.split(rows[codes.argsort(kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    return ((name, own) for name, own in zip(labels.names, groups, strict=False) if len(own))


def _indices_of(
    part: _Element, candidates: dict[str, Labels], keys: Sequence[Array], gathered: bool
) -> dict[str, Labels]:
    """Return the columns that index one variable: those that tell apart the rows of one draw."""
    rows = part.rows
    first = rows[np.all([rows >= 0, *(key[rows] == key[rows[0]] for key in keys)], axis=0)]
    found: dict[str, Labels] = {}
    cells = np.zeros(len(first), dtype=int)
    for name, labels in candidates.items():
        codes = labels.codes[first]
        if MISSING.fullmatch(labels.names[codes[0]]):
            continue
        distinct, finer = np.unique(cells * len(labels.names) + codes, return_inverse=True)
        if len(distinct) > cells.max() + 1 or name.lower() in _LETTERS:
            found[name], cells = labels, finer
    return found if gathered else {n: c for n, c in found.items() if _varies(part, n, found)}


def _varies(part: _Element, name: str, indices: dict[str, Labels]) -> bool:
    """Return whether a spread variable's values differ along one of the table's indices."""
    others = {other: labels for other, labels in indices.items() if other != name}
    for cell in _cells(part, others).values() if others else [part]:
        along = [part.values[rows] for _, rows in _split(indices[name], cell.rows)]
        if any(not np.array_equal(along[0], values, equal_nan=True) for values in along[1:]):
            return True
    return len(indices[name].names) == 1


def _cells(part: _Element, indices: dict[str, Labels]) -> dict[Index, _Element]:
    """Return a variable's elements, by their values of the `indices`."""
    own = combined([labels.at(part.rows) for labels in indices.values()], "\0".join)
    return {
        tuple(i.removesuffix(".0") for i in name.split("\0")): _Element(part.values, part.rows[at])
        for name, at in _split(own, np.arange(len(part.rows)))
    }


def _once_a_draw(cell: _Element, keys: Sequence[Array]) -> _Element:
    """Return an element without the copies of its draws that another variable's indices make."""
    changes = [np.diff(column[cell.rows]) for column in [*keys, cell.values]]
    return _Element(cell.values, cell.rows[np.append(True, np.any(changes, axis=0))])


def _wide(
    elements: dict[str, _Element],
    shared: dict[str, Array],
    chains: dict[str, Labels],
    keys: Sequence[Array],
) -> Table:
    """Return a table of the `elements`, and of the columns that all the rows of a draw share."""
    header = [*elements, *shared, *chains]

    def column(name: str, block: slice, first: Array) -> Array:
        if name in elements:
            return np.asarray(elements[name].values[elements[name].rows[block]])
        if name in shared:
            return np.asarray(shared[name][first[block]])
        return np.array(chains[name].names)[chains[name].codes[first[block]]]

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        first, needed = elements[header[numeric[0]]].rows, sorted({*numeric, *labelled})
        for name in (header[i] for i in needed if i < len(elements)):
            rows = elements[name].rows
            if len(rows) != len(first) or any((key[rows] != key[first]).any() for key in keys):
                raise ValueError(
                    f"{header[numeric[0]]} ({len(first):,} rows) and {name} "
                    f"({len(rows):,} rows) are not given for the same draws"
                )
        for start in range(0, len(first), step := block_rows(len(numeric))):
            columns = {i: column(header[i], slice(start, start + step), first) for i in needed}
            yield as_block(columns, header, numeric, labelled)

    return Table(header, blocks)
