"""The ordering of rows that are not plain chains, so that their dependence is autocorrelation.

The tests allow for any dependence between draws that are near each other in time, in one chain or
across chains. Weights, interleaved walkers and shuffled repeats are all brought to that form.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from arviz_stats.base import array_stats
from scipy import fft, stats

from checks.core.arrays import Array, Points, count, rows, take
from checks.core.sample import Sample
from checks.stats.stuck import MIN_DRAWS

_INSPECTED, _COLUMNS, _MOST_WALKERS = 131_072, 4, 4096
"""The most rows and columns in which a pattern is looked for, and the longest lag."""
_REPEATS = 0.01
"""Repeats in a smaller share of the rows than this are left where they are."""
_NEAR = 1 / 64
"""A repeat within this share of a chain's length is ordinary autocorrelation."""
_HEAVIEST, _FINITE_VARIANCE = 10.0, 0.5
"""If a weight is over this many times the mean, their Pareto k must be below this."""
_SHELLS = 32


@dataclass
class Arrangement:
    """The row of a sample that stands at each (chain, draw)."""

    shape: tuple[int, int]
    index: Array | None = None
    """None for the last rows as they are, which needs no copy."""
    notes: list[str] = field(default_factory=list)
    radial: bool = False
    """Whether these look like a nested sampler's rows, whose radii have an error in common."""
    trouble: str | None = None
    """Why no standard error can be trusted."""

    def of(self, points: Points) -> Points:
        """Return pooled values as (chain, draw, ...) arrays."""
        chosen = slice(count(points) - self.shape[0] * self.shape[1], None)
        taken = take(points, chosen if self.index is None else self.index)
        return {name: v.reshape(*self.shape, *v.shape[1:]) for name, v in taken.items()}

    def reorder(self, places: Array, note: str) -> None:
        """Rearrange the rows. `places` is a (chain, draw) array of their present positions."""
        self.index = (places if self.index is None else self.index[places]).ravel()
        self.shape = places.shape
        self.notes.append(note)


def arrange(
    sample: Sample,
    continuous: Collection[str],
    exact: Callable[[int], Points],
    rng: np.random.Generator,
    ordered: bool = True,
) -> Arrangement:
    """Separate interleaved walkers, resample by any weights, and bring distant repeats together.

    `exact(n)` gives n exact draws with the sample's digits, to show how many repeats chance makes.
    Chains of unequal length are cut again at equal distances. Cutting each to the shortest would
    throw draws away, and a join between independent chains only lowers the autocorrelation.
    """
    chains, total = len(sample.lengths), count(sample.points)
    found = Arrangement((chains, total // chains))
    if total % chains:
        found.index = np.arange(total % chains, total)
    if found.shape[1] < MIN_DRAWS:
        return found
    if sample.nested:
        places = rng.permuted(np.arange(total - total % chains).reshape(found.shape), axis=1)
        found.reorder(places, "the rows were read as a nested sampler's, in no order of time")
        found.radial = True
    elif ordered and chains == 1 and (walkers := _walkers(sample.points)):
        places = np.arange(total - total % walkers).reshape(-1, walkers).T
        found.reorder(places, f"the rows were read as {walkers} interleaved walkers")
    if sample.log_weights is not None:
        _resample(found, found.of({"w": sample.log_weights})["w"], rng, ordered)
    if ordered and continuous:
        _gather_repeats(found, sample.points, next(iter(continuous)), exact, rng)
    return found


def _walkers(points: Points) -> int | None:
    """Return the number of interleaved walkers, if any: the lag of a lone autocorrelation peak."""
    x = np.hstack([rows(values[:_INSPECTED])[:, :_COLUMNS] for values in points.values()])
    sides = np.asarray(x[:, :_COLUMNS] > np.median(x[:, :_COLUMNS], axis=0), dtype=float)
    power = abs(fft.rfft(sides - sides.mean(axis=0), 2 * len(x), axis=0)) ** 2
    covariance = fft.irfft(power.sum(axis=1))[: min(_MOST_WALKERS, len(x) // (2 * MIN_DRAWS)) + 1]
    if len(covariance) < 3 or not covariance[0] > 0:
        return None
    correlation = covariance / covariance[0]
    lag = 2 + int(correlation[2:].argmax())
    clear = correlation[lag] > max(0.1, 6 / np.sqrt(len(x)), 3 * abs(correlation[1:lag]).mean())
    return lag if clear else None


def _resample(found: Arrangement, logs: Array, rng: np.random.Generator, ordered: bool) -> None:
    """Resample systematically. That keeps the order, so a row's copies are autocorrelation."""
    places = np.arange(logs.size).reshape(found.shape)
    if ordered and all(map(_in_shells, logs)):
        places, found.radial = rng.permuted(places, axis=1), True
    # Independent populations each have weights of their own; chains share theirs.
    places = places.reshape(1, -1) if ordered else places
    chosen, heaviest = [], 0.0
    for part in places:
        weights = np.exp(logs.ravel()[part] - logs.ravel()[part].max())
        ladder = np.cumsum(weights) / weights.sum() * len(part)
        marks = np.minimum(np.arange(len(part)) + rng.random(), np.nextafter(ladder[-1], 0))
        chosen.append(part[np.searchsorted(ladder, marks, side="right")])
        heaviest = max(heaviest, 1 / weights.mean())
    found.reorder(np.reshape(chosen, found.shape), "the draws were resampled by their weights")
    if heaviest > _HEAVIEST and ordered and not found.radial:
        with np.errstate(all="ignore"):
            k = float(
                array_stats.pareto_khat(
                    np.exp(logs - logs.max()).reshape(1, -1), r_eff=1.0, tail="right"
                )
            )
        if k > _FINITE_VARIANCE:
            found.trouble = (
                f"the weights have too heavy a tail for a standard error (Pareto k is {k:.2f})"
            )


def _in_shells(logs: Array) -> bool:
    """Return whether the weights rise smoothly to one peak and fall, as a nested sampler's do."""
    if len(logs) < 4 * _SHELLS:
        return False
    ranks = stats.rankdata(logs[:: 1 + len(logs) // _INSPECTED])
    levels = np.array([shell.mean() for shell in np.array_split(ranks, _SHELLS)])
    turns = np.count_nonzero(np.diff(np.sign(np.diff(levels))))
    return bool(levels.var() > 0.8 * ranks.var() and turns <= 5)


def _gather_repeats(
    found: Arrangement,
    points: Points,
    name: str,
    exact: Callable[[int], Points],
    rng: np.random.Generator,
) -> None:
    """Move the copies of each row to the place of one of them, if they lie far apart."""
    chains, length = found.shape
    first = found.of({name: rows(points[name])[:, 0]})[name]
    moved = first[:, 1:][first[:, 1:] != first[:, :-1]]
    if _repeats(moved) < _REPEATS * first.size:
        return
    directions = {key: rng.normal(size=values[0].size) for key, values in points.items()}

    def keys_of(some: Points) -> Array:
        """Return a key for each row, by a random projection, so that equal rows get equal keys."""
        return np.asarray(
            sum((rows(some[key]) * way).sum(axis=1) for key, way in directions.items())
        )

    keys = found.of({name: keys_of(points)})[name]
    by_time = keys.T.ravel()
    order = by_time.argsort(kind="stable")
    again = by_time[order][1:] == by_time[order][:-1]
    far = int((again & (np.diff(order // chains) > max(2, _NEAR * length))).sum())
    if far < _REPEATS * keys.size:
        return
    chance = _repeats(keys_of(exact(keys.size)))
    if far < chance + 4 * np.sqrt(chance) + _REPEATS * keys.size:
        return
    shuffled = rng.permutation(keys.size)
    _, leaders, groups = np.unique(keys.ravel()[shuffled], return_index=True, return_inverse=True)
    places = shuffled[shuffled[leaders][groups].argsort(kind="stable")]
    note = f"only {len(leaders):,} of the {keys.size:,} rows are distinct, and were counted so"
    found.reorder(places.reshape(found.shape), note)
    found.radial = True


def _repeats(values: Array) -> int:
    """Return how many values equal an earlier one."""
    ordered = np.sort(values)
    return int((ordered[1:] == ordered[:-1]).sum())
