"""A check that chains cross the exact distribution, and are not trapped or near their starts.

Chains can differ for two reasons. Slow ones have not yet seen the whole distribution, and nothing
can be held against their kernel. Those of a wrong kernel may each settle on a wrong distribution of
their
own.
"""

import numpy as np

from checks.core.arrays import Array, Points, rows

_CROSSINGS = 25
"""In each half of each chain."""


def cross_often(draws: Points, exact: Points) -> bool:
    """Return whether every element of every chain passes often between its outer quarters.

    `draws` are (chain, draw, ...) arrays, and `exact` are independent draws of the same variables.
    """
    for name, chains in draws.items():
        for place, law in enumerate(rows(exact[name]).T):
            if law.min() == law.max():
                continue
            low, high = np.quantile(law, [0.25, 0.75], method="nearest")
            for chain in chains:
                for half in np.array_split(rows(chain)[:, place], 2):
                    if _crossings(half, low, high) < _CROSSINGS:
                        return False
    return True


def _crossings(values: Array, low: float, high: float) -> int:
    """Count the crossings. Where one value holds both quartiles, count moves to it or from it."""
    sides = values == low if low == high else values[(values <= low) | (values >= high)] <= low
    return int(np.count_nonzero(sides[1:] != sides[:-1]))
