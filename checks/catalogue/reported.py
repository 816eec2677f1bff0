"""A check of the means, sds and quantiles that a record calls exact, against the density.

The identity check proves the joint density. A distribution's moments and quantiles are other
formulas, and so is the marginal of a variable that the joint gives only conditionally.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from checks.catalogue.integrals import Masses, matrix_masses, scalar_masses
from checks.claims.laws import element_law
from checks.core.arrays import Array, label
from checks.core.evidence import Check
from checks.stats.summary import exact_moments
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_LEVELS = (0.05, 0.5, 0.95)
"""The probabilities of the quantiles in a record."""
_FLOOR = 1e-7
_ROUGHEST = 5e-3
"""The most that a distribution's own error can excuse. That bound is for its far tails."""
_SAFETY = 4


def check_reported(joint: Joint, marginals: Mapping[str, Law]) -> Check:
    """Integrate each marginal's density, and compare its reported mean, sd and quantiles."""
    masses: dict[str, Masses] = {}
    for name in [name for name in joint.names if name in marginals]:
        law, elements = marginals[name], element_law(marginals[name])
        reported = exact_moments(law, law.batch_shape + law.event_shape)
        if elements is not None:
            masses[name] = scalar_masses(elements, reported[2:])
        elif law.batch_shape + law.event_shape == (2, 2):
            masses[name] = matrix_masses(law)
        else:
            continue
        faults = _faults(name, elements or law, reported, masses[name])
        fault = next(faults, None) or _unlike_joint(name, elements, reported[2:], joint, masses)
        if fault:
            return Check(name="summary", passed=False, message=fault)
    message = f"the means, sds and quantiles of {', '.join(masses)} are those of the density"
    return Check(name="summary", passed=True, message=message)


@np.errstate(all="ignore")
def _faults(name: str, law: Law, reported: Array, masses: Masses) -> Iterator[str]:
    """Describe each reported figure that lies outside the error bounds of the integral."""
    mean, sd, *quantiles = reported
    x, (total, unsure) = masses.nodes, masses.total(1.0)
    # What the nodes lack is an atom at zero, or has rounded onto a bound.
    lacking = np.maximum(1 - total, 0)
    spots = np.stack([np.where(np.isfinite(end), end, 0) for end in law.support()])
    middle = x[masses.fine.argmax(axis=0), *np.indices(mean.shape)]
    spread = masses.total(np.minimum(abs(x - middle), 1e6 * abs(middle) + 1))[0]
    relative = (
        _FLOOR
        + min(10 * law.error, _ROUGHEST)
        + 100 * np.spacing(abs(middle)) / np.maximum(spread, 1e-300)
    )

    def bounds(values: Array, at_spots: Array) -> tuple[Array, Array]:
        value, error = masses.total(values)
        room = _SAFETY * (error + unsure * abs(at_spots).max(axis=0))
        room = room + relative * masses.total(abs(values))[0] + 1e-14 * abs(at_spots).max(axis=0)
        return (
            value + lacking * at_spots.min(axis=0) - room,
            value + lacking * at_spots.max(axis=0) + room,
        )

    def outside(value: Array, values: Array, at_spots: Array) -> Array:
        low, high = bounds(values, at_spots)
        infinite, settled = masses.diverges(abs(values)), masses.total(abs(values))
        wrong = infinite | (value < low) | (value > high)
        return np.where(np.isfinite(value), wrong, settled[1] < 1e-3 * settled[0])

    def found(values: Array, at_spots: Array) -> Array:
        value = masses.total(values)[0] + lacking * at_spots.mean(axis=0)
        return np.where(masses.diverges(abs(values)), np.inf, value)

    for level, q in zip(_LEVELS, quantiles, strict=True):
        below, up_to = bounds(x < q, 1.0 * (spots < q))[0], bounds(x <= q, 1.0 * (spots <= q))[1]
        wrong = ((below > level + relative) | (up_to < level - relative)) & ~np.isnan(q)
        for element, (at, mass) in _first(name, wrong, q, found(x <= q, 1.0 * (spots <= q))):
            yield (
                f"the {level:.0%} quantile of {element} is given as {at:.8g}, "
                f"but its density puts {100 * mass:.6g}% of the mass up to there"
            )
    wrong = outside(mean - middle, x - middle, spots - middle)
    true = middle + found(x - middle, spots - middle)
    for element, (given, value) in _first(name, wrong, mean, true):
        yield f"the mean of {element} is given as {given:.8g}, but its density has {value:.8g}"
    centre = np.where(np.isfinite(mean), mean, middle)
    squares = (x - centre) ** 2, (spots - centre) ** 2
    for element, (given, value) in _first(
        name, outside(sd**2, *squares), sd, found(*squares) ** 0.5
    ):
        yield f"the sd of {element} is given as {given:.8g}, but its density has {value:.8g}"


def _unlike_joint(
    name: str, elements: Any, at: Array, joint: Joint, masses: Mapping[str, Masses]
) -> str | None:
    """Describe where a marginal is not its conditional, averaged over its one scalar parent."""
    parents = joint.parents[name]
    if elements is None or len(parents) != 1 or joint.parents[parents[0]]:
        return None
    parent = masses.get(parents[0])
    if parent is None or parent.nodes.ndim != 1:
        return None
    kept = parent.fine > 1e-15
    given = element_law(joint.given(name, {parents[0]: parent.nodes[kept]}))
    if given is None:
        return None
    shape = (-1, *[1] * (at.ndim - 1))
    over = Masses(*(part[kept].reshape(shape) for part in vars(parent).values()))
    lacking = abs(1 - over.fine.sum())
    for x, mine in zip(at, elements.pdf(at), strict=True):
        densities = given.pdf(x)
        true, error = over.total(densities)
        room = _SAFETY * (error + lacking * densities.max(axis=0))
        room += (_FLOOR + 10 * (elements.error + given.error)) * true
        for element, (place, a, b) in _first(name, abs(mine - true) > room, x, mine, true):
            return (
                f"the marginal of {element} has a density of {a:.8g} at {place:.6g}, "
                f"but the joint density integrates to {b:.8g} there"
            )
    return None


def _first(name: str, wrong: Array, *values: Array) -> Iterator[tuple[str, list[float]]]:
    """Yield the name of the first wrong element, if there is one, and the values there."""
    for index in np.argwhere(wrong)[:1]:
        yield label(name, index), [float(np.asarray(value)[*index]) for value in values]
