"""Scores of draws, which are standard normal if the draws follow the exact distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy import special

from checks.claims.claim import Claim
from checks.claims.laws import element_law, independent, log_density
from checks.core.arrays import Array, Points, count, rows
from checks.core.sample import DEFAULT_NAMES, ElementNames
from checks.stats.interpolation import ScoreTable, worth_interpolating
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

JOINT, LOG_DENSITY = "joint", "log density"
_MIN_REFERENCE, _MAX_REFERENCE, _REFERENCE_VALUES = 100_000, 400_000, 2_000_000
"""Bounds on the exact draws that long runs are ranked among, and on the numbers in them."""
_FURTHEST = 38.0
"""The normal score of the smallest positive float."""
_PROJECTIONS = 4
_LIGHT_TAILS = 30.0
"""Exact draws whose range is below this many sds have tails light enough to trust the sd."""
_LONG = 6
"""With fewer scores than this, the tests of single scores and of pairs see what a sum would."""


class Kind(IntEnum):
    """What a score is of. The lower kinds say more plainly what is wrong."""

    MARGINAL = 0
    CONDITIONAL = 1
    PREDICTED = 2
    AUXILIARY = 3
    """No parameter or outcome, and so with no resolution."""


@dataclass(frozen=True)
class Quantity:
    """The element, or the function of elements, that one score is of."""

    name: str
    """An element, as in the summary, wherever the score is of one."""
    kind: Kind = Kind.MARGINAL
    given: str = ""
    """What a conditional score is conditional on."""
    discrete: bool = False
    variable: str = ""


@dataclass(frozen=True)
class Scores:
    """Normal scores as (quantity, point), each standard normal if the claim is right."""

    quantities: Sequence[Quantity]
    values: Array
    independent: bool = True
    """Whether the quantities are also independent of each other under the exact distribution."""
    reference: float = np.inf
    """If the scores are ranks among exact draws, how many there were: their noise counts too."""


class JointScorer:
    """Rosenblatt scores or, where there are none, ranks along each axis and a few directions.

    `total` is the number of points that will be scored, over all calls.
    """

    def __init__(
        self,
        joint: Joint,
        total: int,
        rng: np.random.Generator,
        independent: bool = True,
        kind: Kind | None = None,
        names: ElementNames = DEFAULT_NAMES,
    ) -> None:
        self._names = names
        self._joint, self._total, self._rng = joint, total, rng
        self._independent, self._kind = independent, kind
        self._quantities: list[Quantity] = []
        self._tables: dict[str, ScoreTable] = {}
        self._directions: Array | None = None
        self._sorted = np.empty((0, 0))

    def __call__(self, points: Points) -> Scores:
        points = {name: points[name] for name in self._joint.names}
        if self._directions is None:
            try:
                return self._rosenblatt(points)
            except NotImplementedError:
                self._choose_directions(points)
        pairs = zip(self._projected(points), self._sorted, strict=True)
        z = np.stack([_unbounded_rank_scores(*pair, self._rng) for pair in pairs])
        return Scores(self._quantities, z, independent=False, reference=self._sorted.shape[1])

    def _rosenblatt(self, points: Points) -> Scores:
        laws = self._joint.conditionals(points)
        scores = {name: self._scores(name, law, points[name]) for name, law in laws.items()}
        self._quantities = self._quantities or [
            quantity if self._kind is None else replace(quantity, kind=self._kind)
            for name, law in laws.items()
            for quantity in _quantities(
                name,
                law,
                points[name].shape[1:],
                scores[name].shape[1],
                self._joint.parents[name],
                self._names,
            )
        ]
        z = np.concatenate([each.T for each in scores.values()])
        if np.isnan(z).any():
            name = self._quantities[int(np.isnan(z).any(axis=1).argmax())].name
            raise ValueError(f"the distribution of {name} has a CDF of NaN at some of the draws")
        return Scores(self._quantities, np.clip(z, -_FURTHEST, _FURTHEST, out=z), self._independent)

    def _scores(self, name: str, law: Law, values: Array) -> Array:
        fixed = not self._joint.parents[name]
        if name not in self._tables and fixed and worth_interpolating(law, values):
            self._tables[name] = ScoreTable(law, values, self._rng)
        if name in self._tables:
            return self._tables[name](values)
        return rows(law.normal_scores(values, self._rng))

    def _choose_directions(self, points: Points) -> None:
        exact = self._joint.rvs(_reference_size(points, self._total), rng=self._rng)
        names = [
            self._names(name, i) for name, v in points.items() for i in np.ndindex(v.shape[1:])
        ]
        number = _PROJECTIONS if len(names) > 1 else 0
        quartiles = np.quantile(
            np.hstack([rows(exact[name]) for name in points]), [0.75, 0.25], axis=0
        )
        spread = np.subtract(*quartiles)
        self._directions = self._rng.normal(size=(number, len(names))) / np.where(spread, spread, 1)
        self._quantities = [Quantity(name, self._kind or Kind.MARGINAL) for name in names]
        self._quantities += [
            Quantity(
                f"random combination {i + 1} of {', '.join(points)}", self._kind or Kind.CONDITIONAL
            )
            for i in range(number)
        ]
        self._sorted = np.sort(self._projected(exact), axis=1)

    def _projected(self, points: Points) -> Array:
        x = np.hstack([rows(points[name]) for name in self._joint.names]).T
        return np.vstack([x, self._directions @ x])


class DensityScorer:
    """The score of the log density, from its rank among those of exact draws."""

    def __init__(self, joint: Joint, points: Points, rng: np.random.Generator) -> None:
        own = {name: points[name] for name in joint.names}
        exact = joint.rvs(_reference_size(own, count(own)), rng=rng)
        self._sorted, self._rng = np.sort(self._rounded(log_density(joint, exact))), rng
        self.usable = not (np.isnan(self._sorted[-1]) or np.isnan(points[LOG_DENSITY]).any())

    def __call__(self, points: Points) -> Scores:
        z = rank_scores(self._rounded(points[LOG_DENSITY]), self._sorted, self._rng)
        return Scores([Quantity(LOG_DENSITY, Kind.AUXILIARY)], z[None], reference=len(self._sorted))

    @staticmethod
    def _rounded(values: Array) -> Array:
        """Round log densities, so that a flat one is a tie and not a ranking of rounding errors."""
        return np.round(values, 8)


class Scorer:
    """Scores each part of a claim. `points` may hold predictions and the log density too."""

    def __init__(
        self,
        claim: Claim,
        points: Points,
        rng: np.random.Generator,
        names: ElementNames = DEFAULT_NAMES,
    ) -> None:
        self._joint, self._points, self._rng = claim.joint, points, rng
        self._parts: dict[str, JointScorer] = {}
        joint, total = claim.joint, count(points)
        if joint is not None:
            self._parts[JOINT] = JointScorer(joint, total, rng, names=names)

        def add(
            key: str, name: str, law: Law, apart: bool = False, kind: Kind | None = None
        ) -> None:
            # One distribution of a vector claims its dependence, where a batch of distributions
            # need not.
            apart = apart or bool(law.event_shape and not law.batch_shape)
            self._parts[f"{key} {name}"] = JointScorer(
                independent({name: law}), total, rng, apart, kind, names
            )

        for name, law in claim.marginals.items():
            if joint is None and law.event_shape:
                add("vector", name, law)
            scored = joint is not None and not joint.parents[name] and not law.event_shape
            if not scored and (elements := element_law(law)) is not None:
                add("marginal", name, elements)
        for p in claim.predictions:
            if p.name in points:
                add(
                    "predicted",
                    p.name,
                    p.law,
                    p.independent,
                    Kind.PREDICTED if p.replicates else None,
                )

    def __call__(self, points: Points) -> dict[str, Scores]:
        """Return the scores of some of the points, for each part of the claim."""
        scores = {key: scorer(points) for key, scorer in self._parts.items()}
        for key, part in list(scores.items()):
            if is_long(part):
                scores[f"sums of {key}"] = _sums(part)
        joint = scores.get(JOINT)
        if joint is None or len(joint.quantities) == 1 or LOG_DENSITY not in points:
            return scores
        # One more score, for an error that is spread thinly over many elements.
        if np.isinf(joint.reference) and not any(each.discrete for each in joint.quantities):
            return scores | {"overall": _distance(joint.values)}
        return scores | ({"overall": self._density(points)} if self._density.usable else {})

    @cached_property
    def _density(self) -> DensityScorer:
        assert self._joint is not None
        return DensityScorer(self._joint, self._points, self._rng)


def is_long(scores: Scores) -> bool:
    """Return whether there are enough independent scores for pairs to miss an error in common."""
    return scores.independent and len(scores.quantities) >= _LONG


def _sums(scores: Scores) -> Scores:
    """Return the standardised sum of each long variable's scores, and of all of them.

    A sum shows a small bias or correlation that all the elements share.
    """
    owners = np.array([quantity.variable for quantity in scores.quantities])
    names = list(dict.fromkeys(owners.tolist()))
    members = {name: owners == name for name in names if (owners == name).sum() >= _LONG}
    members[" and ".join(names)] = np.ones(len(owners), dtype=bool)
    weights = np.array([member / np.sqrt(member.sum()) for member in members.values()])
    quantities = [Quantity(f"the standardised sum of {name}", Kind.AUXILIARY) for name in members]
    return Scores(quantities, weights @ scores.values, independent=False)


def _distance(z: Array) -> Scores:
    """Return the normal score of the sum of squares of independent scores, which is χ²."""
    half, squares = len(z) / 2, np.einsum("qp,qp->p", z, z) / 2
    inner = squares < half
    tail = np.empty(len(squares))
    tail[inner], tail[~inner] = (
        special.gammainc(half, squares[inner]),
        special.gammaincc(half, squares[~inner]),
    )
    score = np.maximum(special.ndtri(tail), -_FURTHEST) * np.where(inner, 1, -1)
    return Scores([Quantity("the distance from the centre", Kind.AUXILIARY)], score[None])


def rank_scores(values: Array, ordered: Array, rng: np.random.Generator) -> Array:
    """Return normal scores from ranks among sorted exact draws, with ties broken at random."""
    order = values.argsort()  # A search for sorted keys stays in the cache.
    keys, below, ties = values[order], np.empty_like(order), np.empty_like(order)
    below[order] = first = np.searchsorted(ordered, keys, side="left")
    ties[order] = np.searchsorted(ordered, keys, side="right") - first
    return np.asarray(
        special.ndtri((below + (ties + 1) * rng.random(len(values))) / (len(ordered) + 1))
    )


def _unbounded_rank_scores(values: Array, ordered: Array, rng: np.random.Generator) -> Array:
    """Return rank scores, raised for any value that Chebyshev's inequality shows to be rarer.

    A rank cannot tell a value just past the exact draws from one a million sds out. The exact
    draws' sd is doubled, to allow for its error, and is not used if their tails are heavy.
    """
    z, mean, sd = rank_scores(values, ordered, rng), ordered.mean(), ordered.std()
    if 0 < ordered[-1] - ordered[0] < _LIGHT_TAILS * sd:
        far = abs(values - mean) > 2 * _LIGHT_TAILS * sd
        bound = -special.ndtri((2 * sd / (values[far] - mean)) ** 2)
        z[far] = np.sign(z[far]) * np.clip(bound, abs(z[far]), _FURTHEST)
    return z


def _reference_size(points: Points, total: int) -> int:
    width = sum(values[:1].size for values in points.values())
    return min(total, _MAX_REFERENCE, max(_MIN_REFERENCE, _REFERENCE_VALUES // width))


def _quantities(
    name: str,
    law: Law,
    shape: tuple[int, ...],
    size: int,
    parents: Sequence[str],
    label: ElementNames,
) -> Iterator[Quantity]:
    """Yield what each of a variable's `size` Rosenblatt scores is of."""
    given = " and ".join([*parents, *(["other elements"] if law.event_shape else [])])
    if len(shape) <= 1 or size == np.prod(shape):
        names = [label(name, index) for index in np.ndindex(shape)][:size]
    else:
        names = [f"{name} (coordinate {i + 1})" for i in range(size)]
    kind = Kind.CONDITIONAL if given else Kind.MARGINAL
    return (Quantity(each, kind, given, law.discrete, name) for each in names)
