"""Tests of a long vector along the directions in which its draws look most wrong.

The directions are found in one part of the draws and tested in another, where the projection of
independent normal scores on any unit vector is again standard normal.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from checks.core.arrays import Array, rows
from checks.stats.score_statistics import GROUP, ScoreStatistics, statistics_of
from checks.stats.scores import Kind, Quantity, Scores

_SEARCHED, _TESTED = 0.4, 0.5
"""The shares of each chain in the two parts. The draws between them let the chain forget."""
_FEWEST, _MOST = 100, 2000
"""The fewest draws that are worth searching, and the most that are searched."""


def leading_directions(
    quantities: Sequence[Quantity], z: Array, ordered: bool
) -> list[ScoreStatistics]:
    """Return the statistics of (quantity, chain, draw) scores along their leading directions."""
    chains, length = z.shape[1:]
    if ordered:
        searched, tested = z[..., : int(_SEARCHED * length)], z[..., -int(_TESTED * length) :]
    else:  # Particles have copies anywhere in their own population, but none in another.
        searched, tested = z[:, :1], z[:, 1:]
    if searched[0].size < _FEWEST or length < _FEWEST / 4:
        return []
    found = dict(_directions(quantities, rows(searched)[:, :: 1 + searched[0].size // _MOST]))
    projected = np.array(list(found.values())) @ rows(tested)
    scores = Scores([Quantity(name, Kind.AUXILIARY) for name in found], projected, False)
    return [statistics_of(scores, chains if ordered else chains - 1, ordered)]


def _directions(quantities: Sequence[Quantity], z: Array) -> Iterator[tuple[str, Array]]:
    """Yield unit vectors, with names: the widest, the narrowest, and the closest pair."""
    size, draws = z.shape
    variables = " and ".join(dict.fromkeys(quantity.variable for quantity in quantities))
    if size <= draws:
        vectors = np.linalg.eigh(z @ z.T).eigenvectors
        yield f"the narrowest direction of {variables}", vectors[:, 0]
        widest = vectors[:, -1]
    else:
        widest = z @ np.linalg.eigh(z.T @ z).eigenvectors[:, -1]
    yield f"the widest direction of {variables}", widest / np.linalg.norm(widest)
    if size > GROUP:  # The tests of pairs then leave out those from different groups.
        i, j = _closest_pair(z.astype(np.float32))
        direction, alike = np.zeros(size), z[i] @ z[j] > 0
        direction[[i, j]] = np.sqrt(0.5) * np.array([1, -1 if alike else 1])
        yield f"{quantities[i].name} {'−' if alike else '+'} {quantities[j].name}", direction


def _closest_pair(z: Array) -> tuple[int, int]:
    """Return the two scores of different groups whose products have the largest mean in size."""
    best = []
    for start in range(GROUP, len(z), GROUP):
        products = abs(z[:start] @ z[start : start + GROUP].T)
        i, j = np.unravel_index(products.argmax(), products.shape)
        best.append((products[i, j], int(i), start + int(j)))
    return max(best)[1:]
