"""What every reader returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from checks.core.arrays import Array, Points, pool, take

MAX_VALUES = 200_000_000
"""The most numbers (draws × elements) that one comparison takes."""


@dataclass(frozen=True)
class Sample:
    """Chains laid end to end, since their lengths may differ."""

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

    @classmethod
    def of_chains(cls, draws: Points) -> Self:
        """From (chain, draw, ...) arrays."""
        chains, length = next(iter(draws.values())).shape[:2]
        return cls(pool(draws), [length] * chains)

    def each_chain(self) -> Iterator[tuple[str, Points]]:
        """The chains as they were given, each with its name."""
        for number, end in enumerate(accumulate(self.lengths)):
            name = self.chain_names[number] if self.chain_names else str(number)
            yield name, take(self.points, slice(end - self.lengths[number], end))

    def after(self, warmup: int) -> Self:
        """A copy without the first `warmup` draws of each chain."""
        kept = np.concatenate([np.arange(length) >= warmup for length in self.lengths])
        return replace(
            self,
            points=take(self.points, kept),
            lengths=[length - warmup for length in self.lengths],
            log_weights=None if self.log_weights is None else self.log_weights[kept],
            has_warmup=False,
        )


def require_size(values: float) -> None:
    """Refuse draws that hold more numbers than the limit."""
    if values > MAX_VALUES:
        raise ValueError(
            f"the draws hold about {values:.2g} numbers, and the limit is {MAX_VALUES:,}: "
            "thin them, or compare fewer variables at a time"
        )
