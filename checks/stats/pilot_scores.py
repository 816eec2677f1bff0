"""Normal scores that are fixed on a pilot sample, for distributions whose CDF is not known."""

import numpy as np
from scipy import special

from checks.core.arrays import Array

_KNOTS = special.ndtr(np.linspace(-3, 3, 49))


class NormalScores:
    """A fixed increasing map for each column, which makes a pilot sample about standard normal."""

    def __init__(self, pilot: Array) -> None:
        self._maps = []
        for column in np.sort(np.nan_to_num(pilot, posinf=1e300, neginf=-1e300).T):
            knots = np.unique(column[[0, *(_KNOTS * len(column)).astype(int), -1]])
            if _same(knots[0], knots[-1]):
                knots = knots[:1]
            ranks = column.searchsorted(knots) + column.searchsorted(knots, "right")
            scores = special.ndtri(ranks / 2 / len(column))
            scored = _interpolate(column, knots, scores)
            self._maps.append((knots, (scores - scored.mean()) / (scored.std() or 1)))
        self.levels = np.array([len(knots) for knots, _ in self._maps])
        """1 for a constant column, 2 for a binary one."""

    def __call__(self, values: Array) -> Array:
        """Return the normal scores of `values`, with 0 for NaN."""
        scores = [
            _interpolate(column, knots, scores)
            if len(knots) > 1
            else np.sign(column - knots) * ~_same(column, knots)  # A constant may yet be changed.
            for column, (knots, scores) in zip(values.T, self._maps, strict=True)
        ]
        return np.asarray(np.nan_to_num(np.array(scores).T))


def _interpolate(values: Array, knots: Array, scores: Array) -> Array:
    """Interpolate linearly. Between knots that nearly underflow, the slope can be infinite."""
    found = np.interp(values, knots, scores)
    steep = np.isinf(found)
    found[steep] = scores[knots.searchsorted(values[steep])]
    return found


def _same(first: Array, second: Array) -> Array:
    """Return where values are equal but for rounding, as a correlation's diagonal is to 1."""
    return np.isclose(first, second, rtol=1e-10, atol=0)
