"""The exact posterior of the latent variables at given parameters: the E-step of EM."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from scipy import special

from checks.core.arrays import Array, Points, rows
from checks.findings.finding import FindingError
from checks.findings.variational import EXPECTED_DENSITY_UNKNOWN
from checks.model.density import Density
from checks.variational.cubature import Table
from checks.variational.factors import Factor, read_factor
from checks.variational.integrator import Integrator
from checks.variational.terms import Term, by_owner, is_additive
from closed_form import MultivariateNormal

_MOST_LABELS = 256
_MOST_JOINT_VALUES = 4096
_MOST_NORMAL = 1500
_SCAN = np.concatenate([-np.geomspace(1e6, 1e-6, 25), np.geomspace(1e-6, 1e6, 25)])
_NODES, _ZOOMS, _DEPTH = 65, 12, 36.0
"""A scalar's posterior is found on this many nodes, down to this far below its highest log mass."""


class EStep:
    """Finds the posterior of latent variables that are labels, independent scalars or normal."""

    def __init__(
        self, density: Density, terms: Sequence[Term], latent: Sequence[str], integrator: Integrator
    ) -> None:
        self._density, self._integrator = density, integrator
        self._terms = {name: [t for t in terms if name in t.variables] for name in latent}
        self._shapes = {name: density.space.shapes[name] for name in latent}
        self._groups: list[list[str]] = []
        for name in latent:
            linked = {other for term in self._terms[name] for other in term.variables}
            joined = [group for group in self._groups if linked & set(group)]
            self._groups = [group for group in self._groups if group not in joined]
            self._groups.append([*(other for group in joined for other in group), name])

    @np.errstate(all="ignore")
    def __call__(self, point: Points) -> list[Factor]:
        """Return independent factors. `point` has the parameters, and possible latent values."""
        return [self._posterior(group, point) for group in self._groups]

    def _posterior(self, group: Sequence[str], point: Points) -> Factor:
        found = self._independent(group[0], point) if len(group) == 1 else None
        if not found and not set(group) & self._density.space.discrete:
            found = self._normal(group, point)
        found = found or (self._enumerated(group[0], point) if len(group) == 1 else None)
        if found:
            return found
        detail = (
            f"the posterior of {', '.join(group)} cannot be computed: its elements must be "
            f"independent given the parameters, or jointly normal (at most {_MOST_NORMAL:,}), or "
            f"labels with at most {_MOST_JOINT_VALUES:,} joint values"
        )
        raise FindingError(EXPECTED_DENSITY_UNKNOWN(", ".join(group), detail=detail))

    def _at(self, term: Term, name: str, values: Array, point: Points) -> Array:
        held = {k: np.broadcast_to(x, (len(values), *x.shape)) for k, x in point.items()}
        return term.function(held | {name: values.reshape(-1, *self._shapes[name])})

    def _labels(self, name: str, point: Points) -> Array:
        """Return the values that a discrete variable's own prior allows, for all its members."""
        (prior,) = (term for term in self._terms[name] if term.name == name)
        found = []
        for value in range(_MOST_LABELS):
            values = np.full((1, point[name].size), value)
            if np.isfinite(self._at(prior, name, values, point)).any():
                found.append(values[0])
            elif found and value > len(found) + 8:
                break
        return np.array(found)

    def _independent(self, name: str, point: Points) -> Factor | None:
        """Return the posterior as a table for each element, or None if they are dependent."""
        discrete, shape = name in self._density.space.discrete, self._shapes[name]
        start, rng = point[name].reshape(1, -1), self._integrator.rng
        near = start * rng.uniform(0.9, 1.1, (3, 1)) + (start == 0) * rng.uniform(0, 0.1, (3, 1))
        values = self._labels(name, point) if discrete else near
        table = Table(values.reshape(-1, *shape), values.reshape(-1, *shape))
        points = {other: x[None] for other, x in point.items()}
        owners = [
            self._integrator.owners(t, name, table, lambda: points) for t in self._terms[name]
        ]
        if any(owner is None for owner in owners):
            return None

        def logp(x: Array) -> Array:
            total = np.zeros(x.shape)
            for term, owner in zip(self._terms[name], owners, strict=True):
                found = self._at(term, name, x, point)
                total += by_owner(np.where(np.isnan(found), -np.inf, found), owner, x.shape[1])
            return total

        values, logs = (values, logp(values)) if discrete else _quadrature(logp, start)
        chances = special.softmax(logs, axis=0)
        table = Table(values.reshape(-1, *shape), chances.reshape(-1, *shape))
        return Factor({name: shape}, {name: table})

    def _enumerated(self, name: str, point: Points) -> Factor | None:
        """Return the posterior of a few dependent labels, as a table of their joint values."""
        if name not in self._density.space.discrete:
            return None
        labels, size = self._labels(name, point)[:, 0], point[name].size
        if size * np.log(len(labels)) > np.log(_MOST_JOINT_VALUES) + 1e-9:
            return None
        values = labels[np.indices((len(labels),) * size).reshape(size, -1).T]
        logs = sum(self._at(term, name, values, point).sum(axis=1) for term in self._terms[name])
        return Factor(
            {name: self._shapes[name]}, {name: Table(values, special.softmax(logs), (size,))}
        )

    def _normal(self, group: Sequence[str], point: Points) -> Factor | None:
        """Return the posterior if its gradient is linear, from the gradient at a few points."""
        shapes = {name: self._shapes[name] for name in group}
        first, shape, rng = group[0], shapes[group[0]], self._integrator.rng
        ends = np.cumsum([prod(each) for each in shapes.values()])
        part = self._density.involving(group)
        noisy = {k: x + (k in group) * rng.standard_normal((3, *x.shape)) for k, x in point.items()}
        by_rows = len(group) == 1 and len(shape) > 1
        by_rows = by_rows and all(
            is_additive(t, first, shape[:-1], noisy) for t in self._terms[first]
        )
        size = shape[-1] if by_rows else int(ends[-1])
        if size > _MOST_NORMAL or not part.differentiable:
            return None
        steps = np.vstack([np.zeros(size), np.eye(size), 3 * rng.standard_normal(size)])
        flat = np.tile(steps, ends[-1] // size)
        points = {name: np.repeat(x[None], len(flat), axis=0) for name, x in point.items()}
        for name, values in zip(group, np.split(flat, ends[:-1], axis=1), strict=True):
            points[name] = values.reshape(-1, *shapes[name])
        found = part.gradient(points)
        slopes = np.hstack([rows(found[name]) for name in group]).reshape(len(flat), -1, size)
        precision = (slopes[0] - slopes[1:-1]).swapaxes(0, 1)
        if not np.allclose(slopes[-1], slopes[0] - steps[-1] @ precision, 1e-7, 1e-7):
            return None
        cov = np.linalg.inv(precision)
        mean, batch = np.matvec(cov, slopes[0]), shape[:-1] if by_rows else ()
        cov = ((cov + cov.mT) / 2).reshape(*batch, size, size)
        return read_factor(MultivariateNormal(mean.reshape(*batch, size), cov), shapes)


def _quadrature(logp: Callable[[Array], Array], start: Array) -> tuple[Array, Array]:
    """Return nodes for each of many scalars, and the log of the mass at each.

    Any bounds are found by bisection and mapped to infinity. The trapezoid rule then closes in on
    the range that holds each one's mass.
    """
    scan = np.sort(start + _SCAN[:, None], axis=0)
    heights = logp(scan)
    inside = np.isfinite(heights)
    best = np.take_along_axis(scan, heights.argmax(axis=0)[None], axis=0)[0]
    good, bad = np.stack([best, best]), scan[[0, -1]]
    for _ in range(0 if inside[[0, -1]].all() else 80):
        middle = (good + bad) / 2
        allowed = np.isfinite(logp(middle))
        good, bad = np.where(allowed, middle, good), np.where(allowed, bad, middle)
    (low, high), (no_low, no_high) = np.where(abs(good) < 1e-15, 0, good), inside[[0, -1]]

    def mapped(t: Array) -> tuple[Array, Array]:
        both = special.log_expit(t) + special.log_expit(-t)
        cases = [no_low & no_high, no_high, no_low]
        values = [best + np.sinh(t), low + np.exp(t), high - np.exp(t)]
        x = np.select(cases, values, low + (high - low) * special.expit(t))
        return x, logp(x) + np.select(cases, [np.log(np.cosh(t)), t, t], both)

    first, last = np.full((2, start.size), [[-36.0], [36.0]])
    for _ in range(_ZOOMS):
        t = np.linspace(first, last, _NODES)
        logs = mapped(t)[1]
        kept, step = logs > logs.max(axis=0) - _DEPTH, t[1] - t[0]
        first = np.where(kept, t, np.inf).min(axis=0) - step
        last = np.where(kept, t, -np.inf).max(axis=0) + step
        if (last - first > 0.8 * step * _NODES).all():
            break
    return mapped(np.linspace(first, last, 2 * _NODES))
