"""The identity check for a long vector whose elements are independent given the rest.

Each element is compared with its own share of the model's log density, so every point tries every
element, and every label is tried at every value. If all the shares fit then so does their sum,
which is the usual identity. If any does not, the check of the whole vector decides.
"""

from typing import Any

import numpy as np

from checks.claims.laws import is_mixture, known_to_be_normalised
from checks.core.arrays import Array, Points, rows
from checks.model.branches import branches_of
from checks.model.density import ConditionalDensity
from checks.numerics.element_terms import element_terms
from checks.numerics.identity import BLIND, NEGLIGIBLE
from checks.posterior.precision import ROUNDED_AWAY

_LONG = 32
"""A shorter vector is checked as a whole, which costs little."""
_DRAWS = 8
_MOST_VALUES = 256
_WIDTHS = np.outer([-1, 1], [1, 3, 8, 30, 300, 1e4, 1e8, 1e12]).ravel()
"""The steps from each element's centre, in widths of its claimed distribution."""
_FAR_LABELS = np.outer([-1, 1], [10, 100, 10_000]).ravel()


@np.errstate(all="ignore")
def element_errors(
    density: ConditionalDensity, law: Any, precision: float, rng: np.random.Generator
) -> Array | None:
    """Return each element's largest error, as a multiple of its tolerance.

    The result is None unless both the claim and the model's terms go element by element.
    """
    space, (name,) = density.space, density.names
    now = space.state[name]
    fits = now.size >= _LONG and space.dim == now.size and law.discrete == bool(space.discrete)
    if not fits or law.event_shape or is_mixture(law) or not known_to_be_normalised(law):
        return None
    x = _labels(law, now, rng) if law.discrete else _reals(law, density, precision, rng)
    if x is None:
        return None
    points = space.completed({name: x})
    if (logp := element_terms(density.full, name, points, now)) is None:
        return None
    if not law.discrete:  # A transform may rule out a value that the terms allow.
        logp[np.isnan(space.unconstrain({name: x})).reshape(x.shape)] = -np.inf
    logq = law.logpdf(x)
    usable = np.isfinite(logp) & np.isfinite(logq)
    centre = np.where(usable, logq, -np.inf)[:_DRAWS].argmax(axis=0)[None]
    true, claimed = (logs - np.take_along_axis(logs, centre, axis=0) for logs in (logp, logq))
    size = abs(logp) + abs(logp - true) + abs(logq)
    tolerance = law.error + precision * (1 + abs(claimed)) + 1e-12 * size
    if np.max(tolerance[:_DRAWS], where=usable[:_DRAWS], initial=0) > BLIND:
        return None
    if law.discrete:  # A small probability may have been written as 1 − p.
        tolerance += np.minimum(2.0**-50 * np.exp(-logq), ROUNDED_AWAY)
    matters = (true > -(ROUNDED_AWAY if law.discrete else NEGLIGIBLE)) | (claimed > -NEGLIGIBLE)
    errors = np.where(usable, abs(true - claimed) / tolerance, np.where(matters, np.inf, 0))
    errors = np.where(usable[:_DRAWS].any(axis=0), errors.max(axis=0), np.inf)
    return None if _has_unseen_branch(density, points, errors) else errors


def _labels(law: Any, now: Array, rng: np.random.Generator) -> Array | None:
    """Return draws, and then points in which each element takes each value, and some beyond."""
    low, high = (reduce(end) for reduce, end in zip((np.min, np.max), law.support(), strict=True))
    if not high - low < _MOST_VALUES:
        return None
    size, ones = int(high - low + 1), np.ones(now.shape)
    turns = np.multiply.outer(np.arange(size), ones) + rng.integers(size, size=now.shape)
    outside = [low - 2, low - 1, high + 1, high + 2, *(low + _FAR_LABELS)]
    mixed = rng.integers(size, size=(_DRAWS, *now.shape))
    drawn = law.rvs(_DRAWS, rng=rng)
    return np.concatenate(
        [drawn, low + turns % size, low + mixed, np.multiply.outer(outside, ones)]
    )


def _reals(
    law: Any, density: ConditionalDensity, precision: float, rng: np.random.Generator
) -> Array:
    """Return draws of the claim and the prior, points far out, and points beside each bound."""
    drawn = law.rvs(_DRAWS, rng=rng)
    centre, width = np.median(drawn, axis=0), np.ptp(drawn, axis=0) / 3
    prior = [values[:_DRAWS] for values in (density.prior_sample or {}).values()]
    parts = [drawn, *prior, centre + np.multiply.outer(_WIDTHS, width)]
    steps = np.outer([-1, 1], [precision / 10, 1e-4, 1e-2]).ravel()
    beside = []
    for bound in law.support():
        if np.isfinite(bound).any():
            moved = bound + np.multiply.outer(steps, np.maximum(abs(bound), width))
            beside.append(np.where(np.isfinite(bound), moved, centre))
    x = np.concatenate([*parts, *beside])
    # Libraries differ on the density at a bound itself, and it has no probability.
    return np.where(np.isfinite(x) & (abs(x) > 1e-300) & (x != 1), x, centre)


def _has_unseen_branch(density: ConditionalDensity, points: Points, errors: Array) -> bool:
    """Return whether a narrow mode could hide in a part of the model that no point has reached."""
    if density.space.discrete or errors.max() > 1:
        return False
    scores = (rows(branches(points)) for branches in branches_of(density))
    return any(((score < 0).all(axis=0) & (np.ptp(score, axis=0) != 0)).any() for score in scores)
