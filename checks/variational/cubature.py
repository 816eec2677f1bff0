"""Weighted nodes that give expectations under a distribution, or under a batch of them.

In a conditionally conjugate model, log p is linear in the sufficient statistics of each factor. A
few nodes that reproduce the expected statistics then give its expectation exactly. Some weights are
negative, so that all members of a batch can share them.

Each rule has a second form, with other nodes. Where the two agree on a function, it is linear in
the statistics that they share, and both are exact.
"""

from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np
from scipy import linalg, special

from checks.core.arrays import Array
from checks.expectations.scores import from_scores
from closed_form import (
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    InverseGamma,
    InverseWishart,
    Law,
    MultivariateNormal,
    Normal,
    ScalarLaw,
    Wishart,
)
from closed_form.arrays import Shape

GAUSSIAN = Normal, MultivariateNormal
_FAR = 5.0
"""The second form of a rule reaches this many sds, so that it meets any kink in the function."""
_MOST_VALUES = 500
_UNLISTED = 1e-15
_MOST_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Nodes:
    """Values along a leading axis, and their weights: one each, or one for each member."""

    values: Array
    weights: Array


@dataclass(frozen=True)
class Table:
    """A batch of distributions, each given by its values and their probabilities."""

    values: Array
    probabilities: Array
    """Both arrays have one leading axis over the values, and then the axes of the batch."""
    event_shape: Shape = ()
    discrete = True

    @property
    def batch_shape(self) -> Shape:
        """The shape of the batch."""
        return self.probabilities.shape[1:]

    def chosen(self, places: Array) -> Array:
        """Return the value of each member at its place, for each row of places."""
        places = places.reshape(places.shape + (1,) * len(self.event_shape))
        return np.take_along_axis(self.values, places, axis=0)


def table_of(law: Law | Table) -> Table | None:
    """Return a discrete scalar distribution as a table, or None if it has too many values."""
    if isinstance(law, Table):
        return law
    if not (law.discrete and isinstance(law, ScalarLaw)):
        return None
    low, high = law.support()
    first, last = np.min(low), np.max(high)
    if not isinstance(law, Categorical) and last - first > _MOST_VALUES / 10:
        first, last = np.min(law.ppf(_UNLISTED)), np.max(law.isf(_UNLISTED))
    if not (isinstance(law, Categorical) or last - first < _MOST_VALUES):
        return None
    values = np.arange(first, last + 1).reshape(-1, *[1] * len(law.batch_shape))
    return Table(values.clip(low, high), law.pdf(values))


def matched(law: Law, second: bool, rng: np.random.Generator) -> Nodes | None:
    """Return nodes with the expected sufficient statistics, or None for a family without any."""
    match law:
        case Normal() | MultivariateNormal():
            scores = _simplex(prod(law.event_shape), second, rng)
            tiled = np.tile(scores.values, prod(law.batch_shape))
            return Nodes(from_scores(law, tiled), scores.weights)
        case Gamma() | InverseGamma():
            scale = law.mean() if isinstance(law, Gamma) else law.shape / law.scale
            gap = special.digamma(law.shape) - np.log(law.shape)
            ratios = _ratios(np.broadcast_to(gap, law.batch_shape), second)
            values = scale * ratios.values
            return Nodes(values if isinstance(law, Gamma) else 1 / values, ratios.weights)
        case Wishart():
            return _wishart(law, second, rng)
        case InverseWishart():
            nodes = _wishart(law.inverse(), second, rng)
            inverses = np.linalg.inv(nodes.values)
            return Nodes((inverses + inverses.mT) / 2, nodes.weights)
        case Beta():
            nodes = _dirichlet(np.stack(np.broadcast_arrays(law.alpha, law.beta), -1), second, rng)
            return Nodes(nodes.values[..., 0], nodes.weights)
        case Dirichlet():
            return _dirichlet(law.alpha, second, rng)
    return None


def quadratic(law: Law, second: bool, rng: np.random.Generator) -> Nodes | None:
    """Return nodes for a function that is quadratic in all the elements of a normal batch."""
    size = prod(law.batch_shape + law.event_shape)
    if not isinstance(law, GAUSSIAN) or size**2 > _MOST_NUMBERS:
        return None
    scores = _simplex(size, second, rng)
    return Nodes(from_scores(law, scores.values), scores.weights)


def dense(law: Law, second: bool, rng: np.random.Generator, step: float) -> Nodes | None:
    """Return the trapezoid rule in normal scores, which suits any smooth function of a scalar."""
    if not isinstance(law, ScalarLaw) or law.discrete:
        return None
    half = round((9 if second else 8) / step)
    scores = step * (np.arange(-half, half + 1) + second / 2)
    tiled = np.repeat(scores[:, None], prod(law.batch_shape), axis=1)
    return Nodes(from_scores(law, tiled), special.softmax(-(scores**2) / 2))


def anchored(each: Nodes, batch: Shape, second: bool, pairs: bool) -> Nodes | None:
    """Move the members away from an anchor one at a time, and with `pairs` two at a time.

    That is exact for a sum of functions of single members, or of pairs (an anchored ANOVA).
    """
    count, members = len(each.values), prod(batch)
    singles = members * (count - 1)
    if (singles**2 / 2 if pairs else singles) * each.values[0].size > _MOST_NUMBERS:
        return None
    values = each.values.reshape(count, members, -1)[:: -1 if second else 1]
    weights = np.broadcast_to(each.weights.reshape(count, -1), (count, members))
    weights = weights[:: -1 if second else 1]
    away = weights[1:].sum(axis=0)
    moves = [(node, member) for member in range(members) for node in range(1, count)]
    found: dict[tuple[tuple[int, int], ...], float] = {(): 1 - away.sum()}
    found[()] += pairs * (away.sum() ** 2 - away @ away) / 2
    found |= {(m,): weights[m] * (1 - pairs * (away.sum() - away[m[1]])) for m in moves}
    for one, other in combinations(moves if pairs else (), 2):
        if one[1] != other[1]:
            found[one, other] = weights[one] * weights[other]
    nodes = np.repeat(values[:1], len(found), axis=0)
    for place, moved in enumerate(found):
        for move in moved:
            nodes[place, move[1]] = values[move]
    return Nodes(nodes.reshape(-1, *each.values.shape[1:]), np.array(list(found.values())))


def _simplex(size: int, second: bool, rng: np.random.Generator) -> Nodes:
    """Return scores with mean 0 and covariance I: the corners of a regular simplex."""
    corners = np.sqrt(size + 1) * linalg.helmert(size + 1).T
    weights = np.full(size + 1, 1 / (size + 1))
    if not second:
        return Nodes(corners, weights)
    corners = _FAR * corners @ np.linalg.qr(rng.standard_normal((size, size)))[0]
    return Nodes(np.vstack([corners, np.zeros(size)]), np.append(weights / _FAR**2, 1 - _FAR**-2))


def _ratios(gap: Array, second: bool) -> Nodes:
    """Return positive numbers with a mean of 1 and a mean log of `gap`: 1 − t, 1 + t and 1."""
    largest = float(abs(gap).max())
    weight = max(largest / 2, _FAR**-2) if second else max(largest, 1)
    above = 1 + np.sqrt(-np.expm1(2 * gap / weight))
    values = np.stack([np.exp(2 * gap / weight) / above, above, np.ones_like(above)])
    weights = np.array([weight / 2, weight / 2, 1 - weight])
    return Nodes(values[weights != 0], weights[weights != 0])


def _wishart(law: Wishart, second: bool, rng: np.random.Generator) -> Nodes:
    """Return matrices with the expected value and the expected log determinant."""
    df, size = np.broadcast_to(law.df, law.batch_shape)[..., None], law.size
    gaps = special.digamma((df - np.arange(size)) / 2) - np.log(df / 2)
    axes = np.linalg.cholesky(law.mean()) @ np.linalg.qr(rng.standard_normal((size, size)))[0]
    ratios = _ratios(gaps, second)
    values = (axes * ratios.values[..., None, :]) @ axes.mT
    return Nodes((values + values.mT) / 2, ratios.weights)


def _dirichlet(alpha: Array, second: bool, rng: np.random.Generator) -> Nodes:
    """Return proportions with the expected logs.

    One node has the right differences between logs. A tilt of the uniform vector and the opposite
    tilt then lower all the logs alike, by what is still needed.
    """
    size = alpha.shape[-1]
    logs = special.digamma(alpha) - special.digamma(alpha.sum(axis=-1, keepdims=True))
    power = max(1, abs(logs).max() / 6) * (1.7 if second else 1)
    total = special.logsumexp(logs / power, axis=-1, keepdims=True)
    needed = np.minimum(power * total - (power - 1) * np.log(size), 0)
    weight = max(1, abs(needed).max()) * (0.6 if second else 1)
    tilted = rng.permutation(size) < size // 2
    tilt = tilted * np.arccosh(1 + np.expm1(-needed / weight) / (2 * tilted.var()))
    values = special.softmax(np.stack([logs / power, tilt, -tilt, 0 * tilt]), axis=-1)
    return Nodes(values, np.array([power, weight, weight, 1 - power - 2 * weight]))
