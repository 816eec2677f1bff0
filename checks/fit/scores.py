"""From draws and an exact law to scores that are standard normal if the two agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from checks.arrays import Array, Points, count, label, rows
from checks.fit.battery import Scores
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_MAX_REFERENCE = 400_000
_FURTHEST = 38.0
"""The normal score of the smallest positive float."""
_PROJECTIONS = 4


def log_density(joint: Joint, points: Mapping[str, Array]) -> Array:
    """The joint log density of each point. A batch of laws stands for independent elements."""
    with np.errstate(all="ignore"):
        laws = joint.conditionals(points)
        terms = [rows(np.asarray(law.logpdf(points[name]))).sum(1) for name, law in laws.items()]
        return np.asarray(sum(terms))


def joint_scores(
    joint: Joint, points: Points, chains: int, rng: np.random.Generator
) -> list[Scores]:
    """Rosenblatt scores of pooled draws, or projections for a law that has none.

    The log density is scored too: it responds to errors spread over many coordinates.
    """
    size = min(count(points), _MAX_REFERENCE)
    exact = None
    try:
        scores = joint.normal_scores(points, rng)
        labels = [
            name
            for variable, z in scores.items()
            for name in _labels(variable, points[variable].shape[1:], z[0].size)
        ]
        blocks = [_block(labels, [rows(z) for z in scores.values()], chains)]
    except NotImplementedError:
        exact = joint.rvs(size, rng=rng)
        blocks = [_projections(points, exact, chains, rng)]
    if len(blocks[0].labels) > 1:
        exact = exact or joint.rvs(size, rng=rng)
        # Rounded, so that a flat density is a tie and not a ranking of rounding errors.
        seen, expected = (np.round(log_density(joint, p), 8) for p in (points, exact))
        if not np.isnan(seen).any() and not np.isnan(expected).any():
            z = rank_scores(seen, expected, rng)[:, None]
            blocks.append(_block(["log density"], [z], chains, reference=size))
    return blocks


def law_scores(
    name: str, law: Law, values: Array, chains: int, rng: np.random.Generator, **options: Any
) -> Scores:
    """The scores of pooled draws of one variable."""
    try:
        z = rows(law.normal_scores(values, rng))
    except NotImplementedError:
        exact = law.rvs(min(len(values), _MAX_REFERENCE), rng=rng)
        return _projections({name: values}, {name: exact}, chains, rng)
    return _block(_labels(name, values.shape[1:], z.shape[1]), [z], chains, **options)


def element_law(law: Law) -> Any | None:
    """The scalar laws of a law's elements, if it knows them."""
    try:
        return law.marginals() if law.event_shape else law
    except NotImplementedError:
        return None


def rank_scores(values: Array, reference: Array, rng: np.random.Generator) -> Array:
    """Normal scores from ranks among exact draws, with ties broken at random."""
    reference = np.sort(reference)
    below = np.searchsorted(reference, values, side="left")
    ties = np.searchsorted(reference, values, side="right") - below
    return np.asarray(
        special.ndtri((below + (ties + 1) * rng.random(len(values))) / (len(reference) + 1))
    )


def _projections(points: Points, exact: Points, chains: int, rng: np.random.Generator) -> Scores:
    labels = [label(name, i) for name, v in points.items() for i in np.ndindex(v.shape[1:])]
    seen, expected = (np.hstack([rows(p[name]) for name in points]) for p in (points, exact))
    if len(labels) > 1:
        spread = np.subtract(*np.quantile(expected, [0.75, 0.25], axis=0))
        directions = (
            rng.normal(size=(len(labels), _PROJECTIONS)) / np.where(spread, spread, 1)[:, None]
        )
        seen, expected = (np.hstack([x, x @ directions]) for x in (seen, expected))
        labels += [f"projection {i + 1}" for i in range(_PROJECTIONS)]
    z = [rank_scores(a, b, rng)[:, None] for a, b in zip(seen.T, expected.T, strict=True)]
    return _block(labels, z, chains, independent=False, reference=len(expected))


def _labels(name: str, shape: tuple[int, ...], size: int) -> list[str]:
    if len(shape) <= 1 or size == np.prod(shape):
        return [label(name, index) for index in np.ndindex(shape)][:size]
    return [f"{name} (coordinate {i + 1})" for i in range(size)]


def _block(labels: list[str], columns: list[Array], chains: int, **options: Any) -> Scores:
    z = np.concatenate([column.T for column in columns])
    if np.isnan(z).any():
        name = labels[int(np.isnan(z).any(axis=1).argmax())]
        raise ValueError(f"the law of {name} has a CDF of NaN at some of the draws")
    np.clip(z, -_FURTHEST, _FURTHEST, out=z)
    return Scores(labels, z.reshape(len(labels), chains, -1), **options)
