"""Choose a few of many things to try."""

import numpy as np

from checks.core.arrays import Array


def evenly_spaced(values: Array, size: int) -> Array:
    """Pick at most `size` evenly spaced values, starting with the first and ending with the last.

    >>> evenly_spaced(np.arange(10), 4)
    array([0, 3, 6, 9])
    """
    return np.asarray(values[np.linspace(0, len(values) - 1, min(size, len(values))).astype(int)])
