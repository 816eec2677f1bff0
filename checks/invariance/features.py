"""The functions of a draw whose means the step test compares, and the weight of each.

A slip in code usually touches a whole variable. So the false-alarm level is split evenly among
variables, whatever their length. Tests of the gradient get a double share, since the gradient is
the score of the very conditional that a step is meant to draw from.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from checks.core.arrays import Array
from checks.stats.pilot_scores import NormalScores

_MOST_FACTORS = 128
"""The most features whose products are tested, which makes about 8,000 products."""
_MOST_MATCHED = 24
_FURTHEST = 4.0
"""A summary is cut off at this many sds, since a product of two long tails would show nothing."""
_TAIL = 3.0
"""A score beyond this is extreme. A pilot of 2,000 draws has about five such."""
_LEAST_SPREAD = 1e-6
"""A summary that varies less is a constant with rounding error, as the mean of z and −z is."""
_DIGITS = 9


class Kind(Enum):
    """What a test quantity measures."""

    VALUE = auto()
    """An element of a parameter."""
    RESIDUAL = auto()
    """Minus the slope of the log density in that element: its place in its full conditional."""
    DENSITY = auto()
    DATA = auto()


@dataclass(frozen=True)
class Quantity:
    """One number that is measured at each draw."""

    label: str
    variable: str
    kind: Kind
    shape: tuple[int, ...] = ()
    """The shape of its variable."""
    reads: tuple[str, ...] = ()
    """The parameters on which a log density depends."""
    freedom: float = 1.0
    """For a label, the share of its variance that is left once all else is known."""


@dataclass(frozen=True)
class Feature:
    """One function of the quantities' normal scores."""

    name: str
    """The element, variable or log density that it is about."""
    kind: Kind
    aspect: str
    """It is "location" for a mean of scores, "scale" for that of their squares, "tail" for the
    share that are extreme, "dependence" for the mean product of two vectors, or "density"."""
    places: list[int]
    """The quantities that it reads."""
    variables: tuple[str, ...]
    """The parameters on which they depend."""
    weight: float = 1.0
    by_element: bool = True
    """False if it is about a sum of elements or a product of vectors, not about each element."""
    partner: Feature | None = None
    """The second vector of a mean product."""

    @property
    def label(self) -> str:
        """The name, which says so if the feature measures a place in the full conditional."""
        return f"{self.name} given the rest" if self.kind is Kind.RESIDUAL else self.name


class Features:
    """All the features: each quantity's score, then each square, then summaries of variables."""

    def __init__(self, quantities: Sequence[Quantity], pilot: Array) -> None:
        self.quantities, self.scores = quantities, NormalScores(pilot)
        self._groups: dict[tuple[str, Kind], list[int]] = {}
        for place, quantity in enumerate(quantities):
            if quantity.kind is not Kind.DENSITY:
                self._groups.setdefault((quantity.variable, quantity.kind), []).append(place)
        scores, size = self.scores(pilot), len(quantities)
        self.list = list(self._of_elements())
        self.location_of = dict(enumerate(range(size), start=size))
        """For each feature of a spread, the place of the feature of the same thing's mean."""
        self._computations: list[Callable[[Array], Array]] = []
        factors = [at for group in self._groups.values() for at in self._add_group(group, scores)]
        for first, second in self._matched():
            self._add_product(first, second)
        self.aspects = np.array([feature.aspect for feature in self.list])
        summaries = self._summaries(scores)
        self._centre, self._unit = summaries.mean(axis=0), summaries.std(axis=0)
        self._unit[(self._unit < _LEAST_SPREAD)] = np.inf
        self._unit[self.aspects[2 * size :] == "tail"] = 1
        self.units = np.concatenate([np.ones(2 * size), np.nan_to_num(self._unit, posinf=0)])
        """What a change of 1 in each feature amounts to, in scores or in their squares."""
        self.tested = np.array([len(f.places) > 1 or f.aspect == "tail" for f in self.list])
        """False for the summary of a scalar, which repeats its square and serves as a factor."""
        self.by_element(self.tested)[:] = True
        self.factors = self._factors(factors)
        """The features whose products are tested."""

    def __call__(self, scores: Array) -> Array:
        """Return a row for each case and a column for each feature."""
        summaries = (self._summaries(scores) - self._centre) / self._unit
        values = np.hstack([scores, scores * scores, summaries.clip(-_FURTHEST, _FURTHEST)])
        return values.round(_DIGITS)  # Or a feature that the step leaves alone would seem to move.

    def places(self, kind: Kind) -> list[int]:
        """Return the places of the quantities of one kind."""
        return [place for place, quantity in enumerate(self.quantities) if quantity.kind is kind]

    def by_element(self, values: Array) -> Array:
        """Return, of a value for each feature, a row for the scores and one for their squares."""
        return values[: 2 * len(self.quantities)].reshape(2, -1)

    def weights(self, live: Array) -> Array:
        """Return the weight of each feature, which is 0 if its quantities are not `live`."""
        weights = np.array([feature.weight for feature in self.list])
        self.by_element(weights)[:] *= live
        for place, feature in enumerate(self.list[2 * len(live) :], start=2 * len(live)):
            read = live[feature.places]
            weights[place] *= read.all() if feature.aspect == "dependence" else read.any()
        return weights

    def _summaries(self, scores: Array) -> Array:
        columns = [compute(scores) for compute in self._computations]
        return np.reshape(columns, (len(columns), len(scores))).T

    def _of_elements(self) -> Iterator[Feature]:
        for aspect in ("location", "scale"):
            for place, one in enumerate(self.quantities):
                if one.kind is Kind.DENSITY:
                    weight = float(aspect == "location")
                    yield Feature(one.label, one.kind, "density", [place], one.reads, weight)
                    continue
                weight = 1 / len(self._groups[one.variable, one.kind])
                binary = aspect == "scale" and self.scores.levels[place] <= 2
                yield self._feature([place], aspect, 0 if binary else weight)

    def _add(self, feature: Feature, compute: Callable[[Array], Array]) -> int:
        self.list.append(feature)
        self._computations.append(compute)
        return len(self.list) - 1

    def _add_group(self, group: list[int], pilot: Array) -> list[int]:
        """Add the summaries of one variable, and return those that serve as factors."""
        part, centre, factors = _span(group), group[0], []
        if len(group) > 1:
            centre = self._add(self._feature(group, "location"), lambda z: z[part].mean(axis=1))
            factors.append(centre)
        if self.scores.levels[group].max() > 2:
            spread = self._add(self._feature(group, "scale"), lambda z: (z[part] ** 2).mean(axis=1))
            self.location_of[spread] = centre
            factors.append(spread)
        if self.quantities[group[0]].kind is Kind.DATA:
            return factors
        limit = np.minimum(abs(pilot[part]).max(axis=0), _TAIL)
        self._add(self._feature(group, "tail"), lambda z: (abs(z[part]) >= limit).mean(axis=1))
        for words, direction, weight in _directions(pilot[part]):
            feature = self._feature(group, "location", weight)
            feature = replace(feature, name=f"{words} of {feature.name}", by_element=False)
            self._add_direction(feature, direction, pilot)
        return factors

    def _add_direction(self, feature: Feature, direction: Array, pilot: Array) -> None:
        """Add the mean and the spread of one linear combination of a vector's scores."""
        part = _span(feature.places)
        if (sd := (pilot[part] @ direction).std()) > _LEAST_SPREAD:
            centre = self._add(feature, lambda z: z[part] @ direction / sd)
            spread = replace(feature, aspect="scale")
            self.location_of[self._add(spread, lambda z: (z[part] @ direction / sd) ** 2)] = centre

    def _add_product(self, first: list[int], second: list[int]) -> None:
        one, other = self._feature(first, "location"), self._feature(second, "location")
        feature = replace(
            one,
            aspect="dependence",
            places=first + second,
            weight=1.0,
            by_element=False,
            partner=other,
        )
        self._add(feature, lambda z: (z[_span(first)] * z[_span(second)]).mean(axis=1))

    def _matched(self) -> list[tuple[list[int], list[int]]]:
        """Return pairs of vectors of one shape, first those of one variable."""
        vectors, found = [group for group in self._groups.values() if len(group) > 1], []
        for first, second in combinations(vectors, 2):
            one, other = self.quantities[first[0]], self.quantities[second[0]]
            if one.shape == other.shape and one.kind is not Kind.DATA:
                # Only the first elements of the data are measured.
                found.append((one.variable != other.variable, first[: len(second)], second))
        return [(first, second) for _, first, second in sorted(found)[:_MOST_MATCHED]]

    def _feature(self, places: list[int], aspect: str, weight: float = 1.0) -> Feature:
        first = self.quantities[places[0]]
        name = first.variable if len(places) > 1 else first.label
        variables = () if first.kind is Kind.DATA else (first.variable,)
        weight *= 2 if first.kind is Kind.RESIDUAL else 1
        return Feature(name, first.kind, aspect, places, variables, weight)

    def _factors(self, summaries: list[int]) -> Array:
        """Return the summaries, and then the scores that vary, taken from each variable in turn."""
        turns = dict.fromkeys(summaries, 0)
        for group in [*self._groups.values(), *([place] for place in self.places(Kind.DENSITY))]:
            varying = [place for place in group if self.scores.levels[place] > 1]
            turns |= {place: turn for turn, place in enumerate(varying)}
        return np.sort(sorted(turns, key=turns.__getitem__)[:_MOST_FACTORS]).astype(int)


def _span(group: list[int]) -> tuple[slice, slice]:
    """Return the index of a group's columns, which are adjacent."""
    return np.s_[:, group[0] : group[-1] + 1]


def _directions(pilot: Array) -> Iterator[tuple[str, Array, float]]:
    """Yield the name, the coefficients and the weight of each combination of a vector to test.

    An error that is spread thinly over a long vector, such as noise that its elements share, shows
    in no single element and in no pair.
    """
    size = pilot.shape[1]
    if size < 3:
        return
    yield "the sum", np.ones(size), 0.5
    yield "the alternating sum", (-1.0) ** np.arange(size), 0.1
    yield "the linear trend", np.linspace(-1, 1, size), 0.1
    axes = np.linalg.svd(pilot, full_matrices=False).Vh
    yield "the first principal component", axes[0], 0.2
    yield "the second principal component", axes[1], 0.1
    yield "the last principal component", axes[-1], 0.2
