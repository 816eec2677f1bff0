"""Checks for chains that are stuck or copied. ArviZ gives a motionless chain a perfect ESS."""

from collections.abc import Collection, Mapping

import numpy as np

from checks.core.arrays import Array, Points, count, rows
from checks.core.sample import Sample
from checks.findings.draws import CHAIN_STUCK, CHAINS_IDENTICAL
from checks.findings.finding import Finding, FindingError

MIN_DRAWS = 8
_ENDING = 100
"""Chains are compared in full only if this many last draws are the same."""
_MOVES = 12
"""Discrete chains that make fewer moves than this can be the same by chance."""


class StuckChains(FindingError):
    """Raised for chains that are no evidence, and that a longer run would not mend."""


def stuck(
    sample: Sample, continuous: Collection[str], spread: Mapping[str, Array] | None = None
) -> Finding | None:
    """Return a finding if a chain does not move, or copies another.

    Each `continuous` variable must move, and so must each element that is True in `spread`.
    """
    chains = [(name, chain) for name, chain in sample.each_chain() if count(chain) >= MIN_DRAWS]
    for name, chain in chains:
        for variable, values in chain.items():
            if (values[0] != values[-1]).all():
                continue
            still = (values == values[0]).all(axis=0)
            if variable in continuous and still.all():
                return CHAIN_STUCK(variable, chain=name)
            if (
                spread
                and variable in spread
                and len(places := np.argwhere(still & spread[variable]))
            ):
                return CHAIN_STUCK(sample.names(variable, places[0]), chain=name)
    seen: dict[bytes, list[tuple[str, Points]]] = {}
    for name, chain in chains:
        alike = seen.setdefault(b"".join(v[-_ENDING:].tobytes() for v in chain.values()), [])
        # A short chain of coin flips has few enough forms for two among many to be the same.
        if alike and (continuous or _moves(chain) >= _MOVES + 2 * np.log2(len(chains))):
            for first, earlier in alike:
                if all(np.array_equal(earlier[variable], chain[variable]) for variable in chain):
                    return CHAINS_IDENTICAL("the chains", first=first, second=name)
        alike.append((name, chain))
    return None


def _moves(chain: Points) -> int:
    return max(int(rows(v[1:] != v[:-1]).any(axis=1).sum()) for v in chain.values())
