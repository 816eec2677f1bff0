"""Test whether the start and the end of a reversible kernel's moves are exchangeable.

They are if the start follows the kernel's stationary distribution. Then f(end) − f(start) is as
likely to have either sign, whatever f is. Given the sizes of the differences d, P(Σd ≥ t √Σd²) is
at most 3.18 times the normal tail (Bentkus and Dzindzalieva 2015). That holds for any number of
draws, and for any stopping rule that reads only those sizes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import POWER, FitTest, GoodnessOfFitResult, Resolution
from checks.stats.pilot_scores import NormalScores

SINGLY = 12
"""With more elements than this, the resolution is that of an error which they share."""
_SHARES = {"location": 0.35, "scale": 0.35, "shape": 0.1, "dependence": 0.1}
_SHARES |= {"atoms": 0.05, "extremes": 0.05}
"""How the false-alarm level is split among the kinds of test."""
_TAIL_FACTOR = 3.18
_CUTS = (-2.5, -1.5, -0.5, 0.5, 1.5, 2.5)
_WATCHED = 1000
_TESTS_KEPT = 6


@dataclass(frozen=True)
class _Feature:
    """A function of the normal scores whose mean is compared between start and end."""

    aspect: str
    labels: Sequence[str]
    of: Callable[[Array], Array]
    """A function from the scores to one row for each label."""
    words: Callable[[float, float], str]
    """A function from its means at the start and at the end to a description."""


class ReversibilityTest:
    """Running sums over pairs of a start and an end. The last column of a row is logp."""

    def __init__(self, name: str, labels: Sequence[str], pilot: Array, on_atom: Array) -> None:
        """Fix the scores on a pilot. `on_atom` marks its elements that lie on a point mass."""
        size = len(labels)
        watched = np.unique(np.linspace(0, size - 1, min(size, _WATCHED)).round().astype(int))
        self._columns = np.append(watched, size)
        columns = pilot[:, self._columns]
        self._normal, self._range = NormalScores(columns), (columns.min(0), columns.max(0))
        z = self._score(pilot)
        commonest = (z[:-1] == np.median(z[:-1], axis=1, keepdims=True)).mean(axis=1)
        # An element that is binary, or nearly always one value, has no sd apart from its mean.
        spread = (commonest < 0.9) & (self._normal.levels[:-1] > 2)
        self._varying = [commonest < 1, spread]
        self._features = list(_features(name, [labels[index] for index in watched], spread))
        self._sums = [np.zeros((4, len(feature.labels))) for feature in self._features]
        moves = ~on_atom[:, watched].T
        self._variances = [_variances(f, moves) for f in (z[:-1], z[:-1] ** 2 * spread[:, None])]
        self._has_atoms = not moves.all()
        self.pairs = 0

    def add(self, start: Array, end: Array) -> None:
        """Add a batch of pairs to the sums."""
        before, after = self._score(start), self._score(end)
        for feature, sums in zip(self._features, self._sums, strict=True):
            first, last = feature.of(before), feature.of(after)
            change = last - first
            sums += np.sum([first, last, change, change * change], axis=2)
        self.pairs += len(start)

    def fit(self, level: float, others: Sequence[FitTest] = ()) -> GoodnessOfFitResult:
        """Return the result of all the tests, with `others` that were made elsewhere."""
        tests = [*self._tests(), *others]
        counts = {aspect: sum(test.aspect == aspect for test in tests) for aspect in _SHARES}
        share = {aspect: _SHARES[aspect] / max(1, counts[aspect]) for aspect in _SHARES}

        def adjusted(test: FitTest) -> float:
            return test.p_value / share[test.aspect]

        def order(test: FitTest) -> tuple[float, float]:
            """Put first the largest error in a mean or an sd that rejects: it is easiest to act on.

            The p-value would not do, since a large shift makes the test of spread reject as well.
            """
            return -abs(test.size or 0) * (adjusted(test) < level), adjusted(test)

        tests.sort(key=order)
        mean, sd = (
            self._resolution(index, level * share[aspect])
            for index, aspect in enumerate(("location", "scale"))
        )
        return GoodnessOfFitResult(
            chains=1,
            draws=self.pairs,
            level=level,
            p_value=min(1.0, *map(adjusted, tests)),
            tests_made=len(tests),
            tests=tests[:_TESTS_KEPT],
            resolution=Resolution(mean=mean, sd=sd / 2),
            ess=self.pairs,
        )

    def _score(self, rows: Array) -> Array:
        """Return a row of scores for each column. Beyond the pilot's range, 1 is added."""
        values, (low, high) = rows[:, self._columns], self._range
        beyond = ((values > high).astype(int) - (values < low)) * (self._normal.levels > 1)
        return np.ascontiguousarray((self._normal(values) + beyond).T)

    def _tests(self) -> Iterator[FitTest]:
        means = self._sums[0][:2] / self.pairs
        for place, (feature, sums) in enumerate(zip(self._features, self._sums, strict=True)):
            ends, (change, squares) = sums[:2] / self.pairs, sums[2:]
            t = abs(change) / np.sqrt(np.maximum(squares, 1e-300))
            p_values = np.minimum(1, 2 * _TAIL_FACTOR * special.ndtr(-t))
            if place == 1:  # The spread is described about the mean, so that a shift adds nothing.
                ends = (ends - means**2).clip(min=0)
            for label, start, end, p_value in zip(feature.labels, *ends, p_values, strict=True):
                yield FitTest(
                    quantity=label,
                    aspect=feature.aspect,
                    p_value=p_value,
                    finding=feature.words(start, end),
                    size=_SIZES[place](start, end) if place < len(_SIZES) else None,
                )

    def _resolution(self, index: int, level: float) -> float:
        """Return the error in the mean of a feature f that would have been detected.

        Tilting the distribution by exp(εf) moves that mean by ε var f, and makes E d = −ε E d² / 2.
        """
        varying = self._varying[index]
        if not varying.any():
            return 0.0
        reach = special.ndtri(POWER) - special.ndtri(level / 2 / _TAIL_FACTOR)
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = 2 * reach * self._variances[index] / np.sqrt(self._sums[index][3])
        errors = np.where(self._variances[index] < 1e-20, 0, errors)
        pooled = len(varying) > SINGLY
        error = errors[-1] / varying.mean() if pooled else errors[: len(varying)][varying].max()
        # What moves mass between atoms and the rest shows in their counts, as in a plain mean.
        counted = reach / np.sqrt(self.pairs * (varying.sum() if pooled else 1))
        return float(max(error, counted * self._has_atoms))


def _variances(values: Array, moves: Array) -> Array:
    """Return the variance of each row and of their mean, among the values that can move."""
    centre = (values * moves).sum(axis=1, keepdims=True) / moves.sum(axis=1, keepdims=True).clip(1)
    rows = np.where(moves, values, centre)
    return np.vstack([rows, rows.mean(axis=0)][: min(2, len(rows))]).var(axis=1)


def _features(name: str, labels: Sequence[str], spread: Array) -> Iterator[_Feature]:
    """Yield the features to test. Location and scale come first, as the resolution needs."""
    size, few = len(labels), len(labels) <= SINGLY

    def each(
        aspect: str,
        of: Callable[[Array], Array],
        words: Callable[[float, float], str],
        names: Sequence[str] = labels,
        singly: bool = few,
    ) -> _Feature:
        """Return a feature with a row for each element, and a last row for their mean."""
        if len(names) == 1:
            return _Feature(aspect, names, of, words)

        def with_mean(z: Array) -> Array:
            rows = of(z)
            mean = rows.mean(axis=0, keepdims=True)
            return np.concatenate([rows, mean]) if singly else mean

        return _Feature(aspect, [*(names if singly else ()), f"all of {name}"], with_mean, words)

    yield each("location", lambda z: z[:-1], _shifted, singly=True)
    yield each("scale", lambda z: z[:-1] ** 2 * spread[:, None], _stretched, singly=True)
    for cut in _CUTS:
        yield each("shape", _below(cut), _share_below)
    logp = [f"logp of {name}"]
    yield _Feature("shape", logp, lambda z: z[-1:], _density_level)
    yield _Feature("shape", logp, lambda z: z[-1:] ** 2, _density_spread)
    if size > 1:
        pairs = (
            combinations(range(size), 2) if few else zip(range(size), range(1, size), strict=False)
        )
        one, other = np.array(list(pairs)).T
        names = [f"{labels[i]} × {labels[j]}" for i, j in zip(one, other, strict=True)]
        yield each("dependence", lambda z: z[one] * z[other], _correlated, names)
        yield each("dependence", lambda z: abs(z[one] * z[other]), _sizes, names, singly=False)
        yield _Feature(
            "dependence",
            [f"the sum of {name}"],
            lambda z: z[:-1].mean(axis=0)[None] ** 2,
            _stretched,
        )


def _below(cut: float) -> Callable[[Array], Array]:
    return lambda z: (z[:-1] < cut).astype(float)


def _shifted(start: float, end: float) -> str:
    return (
        f"the draws are too {'low' if end > start else 'high'} for logp, which moves them by "
        f"{end - start:+.2g} sd"
    )


def _sd_change(start: float, end: float) -> float:
    return float(np.sqrt(end / start) - 1 if start > 0 else end > 0)


_SIZES = (lambda start, end: start - end), (lambda start, end: -_sd_change(start, end))
"""The errors of the draws in location and in scale, from the means of those two features."""


def _stretched(start: float, end: float) -> str:
    change = _sd_change(start, end)
    return (
        f"the draws are too {'narrow' if end > start else 'wide'} for logp, which changes their "
        f"sd by {change:+.1%}"
    )


def _density_level(start: float, end: float) -> str:
    return f"too many of the draws lie where logp is {'low' if end > start else 'high'}"


def _density_spread(start: float, end: float) -> str:
    return f"logp varies {'less' if end > start else 'more'} among the draws than it should"


def _share_below(start: float, end: float) -> str:
    return f"logp moves the draws' {start:.2%} quantile to the {end:.2%} quantile"


def _correlated(start: float, end: float) -> str:
    return f"logp moves the draws' mean product of scores from {start:.3f} to {end:.3f}"


def _sizes(start: float, end: float) -> str:
    return f"logp moves the draws' mean absolute product of scores from {start:.3f} to {end:.3f}"
