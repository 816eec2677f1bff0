"""The statistics of scores that the tests need, in a size that does not grow with the draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from checks.core.arrays import Array, rows
from checks.stats.gaps import CELLS
from checks.stats.means import Means, Spectrum, block_edges, means_of, spectrum_of
from checks.stats.scores import Quantity, Scores

TAIL = 2.0
TAIL_MASS = float(special.ndtr(-TAIL))
STATISTICS = ("location", "scale", "lower", "upper", "skew", "peak")
"""Functions of one score. Each is centred and scaled to mean 0 and variance 1 under the
distribution."""
SDS = np.sqrt([1, 2, *[TAIL_MASS * (1 - TAIL_MASS)] * 2, 1 / 7, 1 / 9])
"""What each was divided by."""
PAIRINGS = ("correlation", "spread on first", "spread on second", "spreads")
_PAIRS_BY_BLOCK = 12
"""With more scores than this, a pair's products are only totalled."""
GROUP = 512
"""With more scores than this, pairs are formed within groups of this many."""
_REGIONS = 16
_QUARTILE = float(special.ndtri(0.75))


@dataclass(frozen=True)
class Series:
    """Series of exact mean 0 and variance 1, arranged as (statistic, quantity or pair)."""

    means: Means
    squares: Array
    """The mean square of each series."""

    def joined(self, other: Self, share: float) -> Self:
        """Combine with the series of independent chains, which are `share` of all the draws."""
        squares = (1 - share) * self.squares + share * other.squares
        return type(self)(self.means.joined(other.means, share), squares)

    @np.errstate(divide="ignore", invalid="ignore")
    def times(self, draws: int) -> Array:
        """Return the autocorrelation times. That of a constant series is 1."""
        return np.where(self.seen > 1e-9, self.means.variance * draws / self.seen, 1.0)

    @property
    def seen(self) -> Array:
        """The variance of each series."""
        return np.asarray(self.squares - self.means.mean**2)


@dataclass(frozen=True)
class ScoreStatistics:
    """The means, products, extremes and visited cells of one set of scores."""

    quantities: list[Quantity]
    draws: int
    """In all chains together."""
    reference: float
    single: Series
    pairs: tuple[Array, Array]
    """The two quantities of each pair."""
    paired: Series | Array
    """For many scores, only the means of bounded products."""
    visited: Array
    """(quantity, cell): which of `CELLS` equally likely cells hold a draw."""
    furthest: Array
    stay: Array
    """How many draws a value lasts on average, in the region where that is longest."""

    def joined(self, other: Self) -> Self:
        """Combine with the tally of further, independent chains."""
        share = other.draws / (self.draws + other.draws)
        mine, theirs = self.paired, other.paired
        if isinstance(mine, Series) and isinstance(theirs, Series):
            paired: Series | Array = mine.joined(theirs, share)
        else:
            paired = (1 - share) * np.asarray(mine) + share * np.asarray(theirs)
        return type(self)(
            self.quantities,
            self.draws + other.draws,
            self.reference + other.reference,
            self.single.joined(other.single, share),
            self.pairs,
            paired,
            self.visited | other.visited,
            np.maximum(self.furthest, other.furthest),
            np.maximum(self.stay, other.stay),
        )


class ScoreAccumulator:
    """Running sums of functions of scores, over each block of each chain."""

    def __init__(self, first: Scores, chains: int, edges: Array) -> None:
        self.quantities, self.reference = list(first.quantities), first.reference
        self._chains, self._edges = chains, edges
        size, blocks = len(self.quantities), len(edges) - 1
        self._pairs = _pairs(size if first.independent else 0)
        self._by_block = size <= _PAIRS_BY_BLOCK or not first.independent
        self.sums = np.zeros((len(STATISTICS), size, chains, blocks))
        self._squares = np.zeros(self.sums.shape[:2])
        self._products = np.zeros((len(PAIRINGS), len(self._pairs[0])))
        self._pair_sums = np.zeros((*self._products.shape, chains, blocks if self._by_block else 0))
        self._visited, self._furthest = np.zeros((size, CELLS), dtype=bool), np.zeros(size)
        self._arrivals = np.zeros((size, _REGIONS, 2))
        """In each region: the draws that are new values, and those that repeat the last."""

    def add(self, scores: Scores, blocks: slice) -> None:
        """Count the scores of the draws in these blocks, which come chain after chain."""
        z = scores.values.reshape(len(self.quantities), self._chains, -1)
        starts = self._edges[blocks] - self._edges[blocks][0]
        u = special.erf(z * np.sqrt(0.5))  # Uniform on (−1, 1).
        for place, series in enumerate(_functions(z, u)):
            self.sums[place, ..., blocks] = np.add.reduceat(series, starts, axis=-1)
            self._squares[place] += np.einsum("qct,qct->q", series, series)
        flat = u.reshape(len(u), -1)
        cells = np.minimum(((flat + 1) * (CELLS / 2)).astype(np.intp), CELLS - 1)
        cells += CELLS * np.arange(len(u))[:, None]
        self._visited.ravel()[cells] = True
        kinds = cells[:, 1:] // (CELLS // _REGIONS) * 2 + (flat[:, 1:] == flat[:, :-1])
        self._arrivals += np.bincount(kinds.ravel(), minlength=self._arrivals.size).reshape(
            self._arrivals.shape
        )
        self._furthest = np.maximum(self._furthest, abs(scores.values).max(axis=1))
        if not self._by_block:
            self._products += _bounded_products(flat)
        elif self._products.size:
            self._add_pairs(z, starts, blocks)

    @property
    def bulk(self) -> Array:
        """The (series, chain, block) sums of the scores and of their squares."""
        return self.sums[:2].reshape(-1, *self.sums.shape[2:])

    def tally(self, spectrum: Spectrum) -> ScoreStatistics:
        """Return the statistics of the scores so far, with errors from `spectrum`."""
        draws = self._chains * int(self._edges[-1])
        paired: Series | Array = self._products / draws
        if self._by_block:
            paired = Series(
                means_of(self._pair_sums, self._edges, spectrum), self._products / draws
            )
        single = Series(means_of(self.sums, self._edges, spectrum), self._squares / draws)
        return ScoreStatistics(
            self.quantities,
            draws,
            self.reference,
            single,
            self._pairs,
            paired,
            self._visited,
            self._furthest,
            (self._arrivals.sum(axis=-1) / np.maximum(self._arrivals[..., 0], 1)).max(axis=1),
        )

    def _add_pairs(self, z: Array, starts: Array, blocks: slice) -> None:
        """Sum products of pairs: for correlation, and for the dependence of a funnel or a scale."""
        i, j = self._pairs
        wide, far = (z * z - 1) * np.sqrt(0.5), np.where(abs(z) > _QUARTILE, 1.0, -1.0)
        squares = [rows(values * values) for values in (z, wide, far)]
        blocked = [_in_blocks(values, starts) for values in (z, wide, far)]
        for place, (a, b) in enumerate(((0, 0), (0, 1), (1, 0), (2, 2))):
            self._products[place] += (squares[a] @ squares[b].T)[i, j]
            sums = np.moveaxis(blocked[a], 0, -2) @ np.moveaxis(blocked[b], 0, -1)
            self._pair_sums[place, ..., blocks] = np.moveaxis(sums[..., i, j], -1, 0)


def statistics_of(scores: Scores, chains: int, ordered: bool) -> ScoreStatistics:
    """Return the statistics of scores that are all in memory, and come chain after chain."""
    series = len(STATISTICS) * len(scores.quantities)
    edges = block_edges(chains, scores.values.shape[1] // chains, series)
    accumulator = ScoreAccumulator(scores, chains, edges)
    accumulator.add(scores, slice(0, len(edges) - 1))
    return accumulator.tally(spectrum_of(accumulator.bulk, edges) if ordered else Spectrum(0))


def _functions(z: Array, u: Array) -> Iterator[Array]:
    """Yield each of `STATISTICS`, from normal scores `z` and their uniform transform `u`."""
    yield z
    yield (z * z - 1) / SDS[1]
    for beyond in (z < -TAIL, z > TAIL):
        yield (beyond - TAIL_MASS) / SDS[2]
    # Legendre polynomials of the probability transform: Neyman's smooth test.
    u2 = u * u
    yield u * (2.5 / SDS[4] * u2 - 1.5 / SDS[4])
    yield (4.375 / SDS[5] * u2 - 3.75 / SDS[5]) * u2 + 0.375 / SDS[5]


def _pairs(size: int) -> tuple[Array, Array]:
    groups = [
        np.array(np.triu_indices(min(GROUP, size - start), 1)) + start
        for start in range(0, size, GROUP)
    ]
    first, second = np.concatenate([np.empty((2, 0), dtype=int), *groups], axis=1)
    return first, second


def _bounded_products(u: Array) -> Array:
    """Return sums of products of the first two Legendre polynomials, for every pair.

    Being bounded, they are near enough to normal for one test among a hundred thousand.
    """
    parts = []
    for start in range(0, len(u), GROUP):
        group = u[start : start + GROUP]
        i, j = np.triu_indices(len(group), 1)
        line, bowl = np.sqrt(3) * group, np.sqrt(5) * (1.5 * group * group - 0.5)
        mixed = line @ bowl.T
        parts.append([(line @ line.T)[i, j], mixed[i, j], mixed[j, i], (bowl @ bowl.T)[i, j]])
    return np.concatenate(parts, axis=1)


def _in_blocks(values: Array, starts: Array) -> Array:
    """Return the last axis as (block, draw), with zeros after the draws of a shorter block."""
    lengths = np.diff(starts, append=values.shape[-1])
    shape = (*values.shape[:-1], len(starts), lengths.max())
    if lengths.min() == lengths.max():
        return values.reshape(shape)
    padded = np.zeros(shape)
    padded[..., np.arange(lengths.max()) < lengths[:, None]] = values
    return padded
