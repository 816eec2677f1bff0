"""The functions of a draw whose means the step test compares, and the weight of each.

A slip in code usually touches a whole variable. So a test of a whole vector weighs as much as one
of a scalar, and as all the tests of its single elements together. A residual weighs twice as much
as a value, since it is the score of the very conditional that a step is meant to draw from.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from checks.core.arrays import Array
from checks.stats.pilot_scores import NormalScores

_MOST_FACTORS = 128
_MOST_MATCHED = 24
_FURTHEST = 4.0
"""In sds. A factor is cut off here, since a product of two long tails would show nothing."""


class Kind(Enum):
    VALUE = auto()
    """An element of a parameter."""
    RESIDUAL = auto()
    """Minus the slope of the log density in that element: its place in its full conditional."""
    DENSITY = auto()
    DATA = auto()


@dataclass(frozen=True)
class Quantity:
    label: str
    variable: str
    kind: Kind
    shape: tuple[int, ...] = ()
    """Of the variable."""
    reads: tuple[str, ...] = ()
    """The parameters on which a log density depends."""


@dataclass(frozen=True)
class Feature:
    label: str
    aspect: str
    """Of a "location" it is the mean of some scores, and of a "scale" that of their squares."""
    places: list[int]
    """The quantities that it reads."""
    variables: tuple[str, ...]
    """The parameters on which they depend."""
    weight: float = 1.0

    @property
    def factor(self) -> str:
        """Its name in a product."""
        return f"the spread of {self.label}" if self.aspect == "scale" else self.label


class Features:
    """In order: each quantity's score, each square, and the summaries of whole variables.

    The summaries are the mean score of a vector, the mean square of a vector or a scalar, and the
    mean product of two vectors of one shape, element by element.
    """

    def __init__(self, quantities: Sequence[Quantity], pilot: Array) -> None:
        self.quantities, self.scores = quantities, NormalScores(pilot)
        groups: dict[tuple[str, Kind], list[int]] = {}
        for place, quantity in enumerate(quantities):
            if quantity.kind is not Kind.DENSITY:
                groups.setdefault((quantity.variable, quantity.kind), []).append(place)
        self._vectors = [group for group in groups.values() if len(group) > 1]
        self._spread = [group for group in groups.values() if self.scores.levels[group].max() > 2]
        self._matched = self._matches()
        self.list = list(self._described(groups))
        self.aspects = np.array([feature.aspect for feature in self.list])
        self.tested = np.array([len(feature.places) > 1 for feature in self.list])
        """False for the summary of a scalar, which repeats its square and serves as a factor."""
        self.by_element(self.tested)[:] = True
        summaries = self._summaries(self.scores(pilot))
        self._centre, self._unit = summaries.mean(axis=0), summaries.std(axis=0).clip(1e-3)
        self.factors = self._factors(groups.values())
        """The features whose products are tested."""

    def __call__(self, scores: Array) -> Array:
        """A row a case, and a column a feature."""
        summaries = (self._summaries(scores) - self._centre) / self._unit
        return np.hstack([scores, scores * scores, summaries.clip(-_FURTHEST, _FURTHEST)])

    def places(self, kind: Kind) -> list[int]:
        return [place for place, quantity in enumerate(self.quantities) if quantity.kind is kind]

    def by_element(self, values: Array) -> Array:
        """From a value for each feature, a row for the scores and one for their squares."""
        return values[: 2 * len(self.quantities)].reshape(2, -1)

    def weights(self, live: Array) -> Array:
        """Of each feature. It is 0 for one whose quantities are not `live`."""
        weights = np.array([feature.weight for feature in self.list])
        self.by_element(weights)[:] *= live
        for place, feature in enumerate(self.list[2 * len(live) :], start=2 * len(live)):
            read = live[feature.places]
            weights[place] *= read.all() if feature.aspect == "dependence" else read.any()
        return weights

    def _summaries(self, scores: Array) -> Array:
        def part(group: list[int]) -> Array:
            return scores[:, group[0] : group[-1] + 1]

        columns = [part(group).mean(axis=1) for group in self._vectors]
        for first, second in [*zip(self._spread, self._spread, strict=True), *self._matched]:
            columns.append(np.einsum("ij,ij->i", part(first), part(second)) / len(first))
        return np.reshape(columns, (len(columns), len(scores))).T

    def _matches(self) -> list[tuple[list[int], list[int]]]:
        """Pairs of vectors of one shape, first those of one variable. Data may be cut short."""
        found = []
        for first, second in combinations(self._vectors, 2):
            one, other = self.quantities[first[0]], self.quantities[second[0]]
            if one.shape == other.shape and one.kind is not Kind.DATA:
                found.append((one.variable != other.variable, first[: len(second)], second))
        return [(first, second) for _, first, second in sorted(found)[:_MOST_MATCHED]]

    def _described(self, groups: dict[tuple[str, Kind], list[int]]) -> Iterator[Feature]:
        for aspect in ("location", "scale"):
            for place, quantity in enumerate(self.quantities):
                if quantity.kind is Kind.DENSITY:
                    weight = float(aspect == "location")
                    yield Feature(quantity.label, "density", [place], quantity.reads, weight)
                    continue
                weight = 1 / len(groups[quantity.variable, quantity.kind])
                binary = aspect == "scale" and self.scores.levels[place] <= 2
                yield self._feature([place], aspect, 0 if binary else weight)
        yield from (self._feature(group, "location") for group in self._vectors)
        yield from (self._feature(group, "scale") for group in self._spread)
        for first, second in self._matched:
            one, other = self._feature(first, "location"), self._feature(second, "location")
            variables = tuple(dict.fromkeys([*one.variables, *other.variables]))
            yield Feature(
                f"{one.label} with {other.label}", "dependence", first + second, variables
            )

    def _feature(self, places: list[int], aspect: str, weight: float = 1.0) -> Feature:
        first = self.quantities[places[0]]
        name = first.variable if len(places) > 1 else first.label
        residual = first.kind is Kind.RESIDUAL
        name += " given the rest" if residual else ""
        variables = () if first.kind is Kind.DATA else (first.variable,)
        return Feature(name, aspect, places, variables, weight * (2 if residual else 1))

    def _factors(self, groups: Iterable[list[int]]) -> Array:
        """The summaries and the scores that vary, taken from each variable in turn."""
        turns = dict.fromkeys(
            range(2 * len(self.quantities), len(self.list) - len(self._matched)), 0
        )
        for group in [*groups, *([place] for place in self.places(Kind.DENSITY))]:
            varying = [place for place in group if self.scores.levels[place] > 1]
            turns |= {place: turn for turn, place in enumerate(varying)}
        return np.sort(sorted(turns, key=turns.__getitem__)[:_MOST_FACTORS]).astype(int)
