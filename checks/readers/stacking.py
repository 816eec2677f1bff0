"""Tables with the chains side by side, as R saves an array or a list of chains."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from checks.readers.draws import Labels
from checks.readers.elements import parse
from checks.readers.names import Wanted
from checks.readers.table import Block, Table

_OF_A_CHAIN = re.compile(r"(?:X|(?:samples\.)?chain[.:_]?)?(\d+)\.(\D.*)", re.I)
"""X1.p from the posterior package, chain1.p from NIMBLE, and chain.1.p from RStan."""


def stacked(table: Table, wanted: Wanted) -> Table:
    """Return a table of chains side by side with a chain column, and any other table as it is."""
    chains: dict[str, dict[str, int]] = {}
    for position, column in enumerate(table.header):
        if column in wanted.renames or wanted.shape_of(parse(column)[0]) is not None:
            return table
        if match := _OF_A_CHAIN.fullmatch(column):
            chains.setdefault(match[1], {})[match[2]] = position
    if not chains:
        return table
    (first, names), *_ = chains.items()
    for chain, own in chains.items():
        if odd := own.keys() ^ names.keys():
            raise ValueError(f"only one of the chains {first} and {chain} has {min(odd)}")
    header = list(names)

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        positions = [own[header[i]] for own in chains.values() for i in numeric]
        for numbers, _ in table.blocks(positions, []):
            codes = np.zeros(len(numbers[0]), dtype=int)
            for place, chain in enumerate(chains):
                part = numbers[place * len(numeric) : (place + 1) * len(numeric)]
                yield part, [Labels([chain], codes) for _ in labelled]

    return Table([*header, ".chain"], blocks, table.rows * len(chains))
