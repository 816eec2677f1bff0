"""Choose the probes: the points at which a claim is compared with a model.

A claim's own draws are not enough: a Pareto claim that drops most of the true mass is right at
every one. So the probes also come from the model's prior, from far out in both tails, and from
either side of the first bounds that the claim declares. `counterexamples` then looks further.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from checks.core.arrays import Array, Points, concatenate, count, rows, take
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

if TYPE_CHECKING:
    from checks.model.density import Density

_STRETCHES = (3, 8, 30)
_BOUND_STEPS = (1e-9, 1e-5, 1e-2)
BOUND_ELEMENTS = 8
_SINGULAR, _WORSE = 1e-14, 1e-5
_WORK = 2_000_000
"""Probes times data size: large data get fewer probes."""


@dataclass(frozen=True)
class Probes:
    """The points at which a claim is compared with a model."""

    points: Points
    typical: Array
    """True at the claim's own draws."""

    def plus(self, more: Points) -> Probes:
        """Add points that are not the claim's own draws."""
        typical = np.concatenate([self.typical, np.zeros(count(more), dtype=bool)])
        return Probes(concatenate([self.points, more]), typical)


def probes(
    density: Density, joint: Joint, rng: np.random.Generator, size: int | None = None
) -> Probes:
    """Return the probes for a claimed distribution, with `size` of its own draws among them."""
    own = joint.rvs(size or probe_count(density), rng=rng)
    return probes_around(density, own, rng, joint)


def probe_count(density: Density) -> int:
    """Return how many of a claim's own draws to use as probes."""
    return int(np.clip(_WORK // density.data_size, 32, 128))


def probes_around(
    density: Density, own: Points, rng: np.random.Generator, joint: Joint | None = None
) -> Probes:
    """Return the probes around `own`, which are draws from the claim or from something near it."""
    some = take(own, slice(count(own) // 4))
    parts = [own, *_stretched(density, own, some), *_from_model(density, count(some), rng)]
    if joint is not None:
        parts += _at_bounds(joint, take(own, slice(1)))
    points = concatenate([{name: part[name] for name in own} for part in parts])
    for name in density.space.discrete & set(points):
        points[name] = np.round(points[name])
    if joint is not None:
        points = on_circle(points, joint.conditionals(take(own, slice(1))))
    keep = interior(points, density.space.discrete) & ~singular(points)
    return Probes(take(points, keep), (np.arange(len(keep)) < count(own))[keep])


def on_circle(points: Points, laws: Mapping[str, Law]) -> Points:
    """Wrap angles into [-π, π], as PyMC has them. A circular distribution accepts any turn."""
    with np.errstate(invalid="ignore"):
        return {
            name: np.where(abs(values) > np.pi, (values + np.pi) % (2 * np.pi) - np.pi, values)
            if getattr(laws.get(name), "circular", False)
            else values
            for name, values in points.items()
        }


def interior(points: Points, discrete: Container[str]) -> Array:
    """Return False at points that have overflowed, or rounded onto 0 or 1."""
    keep = np.ones(count(points), dtype=bool)
    for name, values in points.items():
        keep &= np.isfinite(rows(values)).all(axis=1)
        if name in discrete:
            keep &= (np.abs(rows(values)) < 2**53).all(axis=1)
        else:
            # Libraries differ on the density at a bound itself, and it has no probability.
            fixed = (values == values[0]).all(axis=0)
            keep &= ~rows(((np.abs(values) < 1e-300) | (values == 1)) & ~fixed).any(axis=1)
    return keep


@np.errstate(all="ignore")
def singular(points: Points) -> Array:
    """Return True where a symmetric matrix is singular, or far nearer to that than the first.

    Jitter does not reach inside a matrix inverse, so it would understate the rounding there.
    """
    found = np.zeros(count(points), dtype=bool)
    for values in points.values():
        if values.ndim >= 3 and values.shape[-1] == values.shape[-2] > 1:
            sds = np.sqrt(np.diagonal(values, axis1=-2, axis2=-1))
            scaled = np.nan_to_num(values / sds[..., None] / sds[..., None, :], posinf=0, neginf=0)
            if np.allclose(scaled[:1], scaled[:1].mT):
                least = abs(np.linalg.eigvalsh(scaled)[..., 0])
                edge = rows(least < np.maximum(_SINGULAR, _WORSE * least[0])).any(axis=1)
                found |= edge & (not edge.all())
    return found


def _stretched(density: Density, own: Points, some: Points) -> Iterator[Points]:
    """Yield draws pushed out from the centre, on the unconstrained scale and the natural one."""
    space = density.space
    free = space.unconstrain(own)
    free = free[np.isfinite(free).all(axis=1)]
    with np.errstate(all="ignore"):
        if len(free):
            centre = np.median(free, axis=0)
            for stretch in _STRETCHES:
                yield space.constrain(centre + stretch * (free[: count(some)] - centre))
        yield {name: own[name][-1] + 4 * (values - own[name][-1]) for name, values in some.items()}


def _from_model(density: Density, size: int, rng: np.random.Generator) -> Iterator[Points]:
    """Yield draws from the prior, and points scattered about PyMC's initial point."""
    space = density.space
    if prior := density.prior_sample:
        yield take(prior, slice(size))
    start = space.unconstrain({name: v[None] for name, v in space.support_point(rng).items()})
    yield space.constrain(start + rng.normal(scale=2, size=(size, space.dim)))


def bounds_of(joint: Joint, point: Points) -> Iterator[tuple[str, int, Array, Array]]:
    """Yield each finite side of the support of each scalar distribution, given one point.

    A side is its variable, the way out (-1 or 1), each element's bound, and a small step from it.
    """
    for name, law in joint.conditionals(point).items():
        if law.event_shape:
            continue
        for outward, bounds in zip((-1, 1), law.support(), strict=True):
            bounds = np.broadcast_to(bounds, point[name].shape).ravel()
            if np.isfinite(bounds).any():
                sizes = np.where(bounds == 0, abs(point[name].ravel()), abs(bounds))
                steps = [0, 1, 2] if law.discrete else sizes[:, None] * _BOUND_STEPS
                yield name, outward, bounds, np.broadcast_to(steps, (len(bounds), 3))


def with_element(point: Points, name: str, places: Array | int, values: Array) -> Points:
    """Return copies of one point, each with one element of a variable set to one of the values."""
    moved = take(point, np.zeros(len(values), dtype=int))
    moved[name] = moved[name].astype(float)
    rows(moved[name])[np.arange(len(values)), places] = values
    return moved


def _at_bounds(joint: Joint, point: Points) -> Iterator[Points]:
    """Yield points just inside and just outside the bounds of the first few elements."""
    for name, _, bounds, steps in bounds_of(joint, point):
        for place in np.flatnonzero(np.isfinite(bounds))[:BOUND_ELEMENTS]:
            values = bounds[place] + np.concatenate([steps[place], -steps[place]])
            yield with_element(point, name, place, values)
