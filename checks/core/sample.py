"""The `Sample` that every reader returns, and the limit on its size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Self

import numpy as np

from checks.core.arrays import Array, Points, label, pool, take

MAX_VALUES = 200_000_000
"""The most numbers (draws × elements) that one comparison takes."""


@dataclass(frozen=True)
class ElementNames:
    """What the user calls each element. Any other is named as in ArviZ, counting from 0."""

    own: Mapping[tuple[str, tuple[int, ...]], str] = field(default_factory=dict)
    """From a variable and an index to the element's name."""

    @classmethod
    def of(cls, points: Points, listed: Mapping[str, Sequence[str]]) -> Self:
        """Build from lists of names in C order. A list without one name an element is left out."""
        return cls(
            {
                (variable, index): name
                for variable, names in listed.items()
                if len(set(names)) == points[variable][0].size
                for index, name in zip(np.ndindex(points[variable].shape[1:]), names, strict=False)
                if len(index) == 0 or name != variable
            }
        )

    def __call__(self, variable: str, index: Iterable[int]) -> str:
        """Return the name of one element."""
        index = tuple(map(int, index))
        return self.own.get((variable, index)) or label(variable, index)


DEFAULT_NAMES = ElementNames()


@dataclass(frozen=True)
class Sample:
    """Draws with their chains laid end to end, since the chains' lengths may differ."""

    points: Points
    lengths: list[int]
    log_weights: Array | None = None
    """One for each point, up to a constant, if the draws are weighted."""
    chain_names: Sequence[str] = ()
    """What the source calls each chain. If empty, they are numbered from 0."""
    notes: Sequence[str] = ()
    """What was done to the draws in reading them, for the result to say."""
    has_warmup: bool = False
    """Whether the source is one that saves its warm-up among the draws, unmarked."""
    names: ElementNames = DEFAULT_NAMES
    nested: bool = False
    """Whether the rows are a nested sampler's, whose order is not that of a chain."""
    from_file: bool = False
    """Whether the draws are from files, and so perhaps from a language that counts from 1."""
    dropped: int = 0
    """How many draws have been dropped from the start of each chain."""

    @classmethod
    def of_chains(cls, draws: Points, names: ElementNames = DEFAULT_NAMES) -> Self:
        """Build from (chain, draw, ...) arrays."""
        chains, length = next(iter(draws.values())).shape[:2]
        return cls(pool(draws), [length] * chains, names=names)

    def each_chain(self) -> Iterator[tuple[str, Points]]:
        """Yield the chains as they were given, each with its name."""
        for number, end in enumerate(accumulate(self.lengths)):
            name = self.chain_names[number] if self.chain_names else str(number)
            yield name, take(self.points, slice(end - self.lengths[number], end))

    def cut(self, chains: int) -> Self:
        """Return a copy of one stack of rows as `chains` chains of equal length."""
        total = sum(self.lengths)
        if len(self.lengths) > 1:
            if chains == len(self.lengths):
                return self
            raise ValueError(f"chains is {chains!r}, but the draws hold {len(self.lengths)} chains")
        if chains not in range(1, total + 1) or total % chains:
            raise ValueError(f"chains is {chains!r}, and must divide the {total:,} rows evenly")
        return replace(self, lengths=[total // int(chains)] * int(chains), chain_names=())

    def after(self, warmup: int) -> Self:
        """Return a copy without the first `warmup` draws of each chain."""
        kept = np.concatenate([np.arange(length) >= warmup for length in self.lengths])
        return replace(
            self,
            points=take(self.points, kept),
            lengths=[length - warmup for length in self.lengths],
            log_weights=None if self.log_weights is None else self.log_weights[kept],
            has_warmup=False,
            dropped=self.dropped + warmup,
        )


def require_size(values: float) -> None:
    """Refuse draws that hold more numbers than the limit."""
    if values > MAX_VALUES:
        raise ValueError(
            f"the draws hold about {values:.2g} numbers, and the limit is {MAX_VALUES:,}: "
            "thin them, or compare fewer variables at a time"
        )
