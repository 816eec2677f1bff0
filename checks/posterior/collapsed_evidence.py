"""The evidence of a model that has few dimensions once its latent variables are integrated out."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from pymc.logprob.transforms import IntervalTransform
from pytensor.graph import ancestors
from scipy import special

from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import Array, Points, take
from checks.core.progress import progress
from checks.model.density import ConditionalDensity, Density
from checks.numerics.quadrature import MAX_CONTINUOUS, within_reach
from checks.numerics.sparse_quadrature import log_integral
from checks.posterior.collapsed_density import CollapsedDensity
from checks.posterior.reference import ReferencePosterior
from checks.posterior.summed_labels import LabelSum, SummedDensity

SAFETY = 4
"""A tolerance is this many times the estimated error of a grid."""
_STATES = 2048
"""The most states of discrete variables at which conjugate ones are integrated out."""
_REACH = 300
_PROBES = 16


class Integral(NamedTuple):
    """A log evidence that was computed numerically."""

    value: float
    tolerance: float
    method: str


def collapsed_evidence(reference: ReferencePosterior) -> Integral | None:
    """Return the log evidence, with labels or else conjugate variables integrated out."""
    nearby = reference.nearby(_PROBES)
    return next(_by_labels(reference, nearby), None) or _by_conjugacy(reference, nearby)


def _by_labels(reference: ReferencePosterior, nearby: Points) -> Iterator[Integral]:
    """Yield the evidence for each discrete variable that leaves little once it is summed out."""
    density, rng, state = reference.density, reference.rng, take(nearby, 0)
    for name in sorted(density.space.discrete):
        rest = [other for other in density.names if other != name]
        others = ConditionalDensity(density, rest, state) if rest else None
        if others and not within_reach(others):
            continue
        total = LabelSum(density, name, state)
        if not total.holds_at(take(nearby, slice(4)), rng):
            continue
        if others is None:
            value = float(total(take(nearby, slice(1)))[0])
            yield Integral(value, 1e-10 * abs(value), "enumeration")
        elif grid := ReferencePosterior(SummedDensity(others, total), rng).grid:
            method = f"{grid.method}, with {name} summed out"
            yield Integral(grid.log_total, SAFETY * grid.error, method)


def _by_conjugacy(reference: ReferencePosterior, nearby: Points) -> Integral | None:
    """Integrate out as many variables as are jointly conjugate, and the rest numerically."""
    density, rng, state = reference.density, reference.rng, take(nearby, 0)
    space, hidden = density.space, list[str]()
    for name in sorted(density.names, key=lambda name: -len(space.columns[name])):
        if exact_posterior(ConditionalDensity(density, [*hidden, name], state), rng, _PROBES):
            hidden.append(name)
    rest = [name for name in density.names if name not in hidden]
    if not (hidden and rest) or _bounded_by(density, rest, hidden):
        return None
    own, latent = (density.of_terms({k: density.terms[k] for k in part}) for part in (rest, hidden))
    collapsed = CollapsedDensity(density, (own, latent), rest, hidden, state, rng)
    whole, found = collapsed.space.whole, None
    if whole.all():
        found, method = _enumerated(collapsed), "enumeration"
    elif not whole.any() and len(whole) <= MAX_CONTINUOUS:
        found, method = _integrated(collapsed, nearby), "quadrature"
    return found and Integral(*found, f"{method}, with {', '.join(hidden)} integrated out")


def _integrated(density: CollapsedDensity, nearby: Points) -> tuple[float, float] | None:
    space = density.space

    def logp(row: Array) -> float:
        jacobian = sum(space.log_jacobians(row[None]).values())
        return float((density(space.constrain(row[None])) + jacobian)[0])

    seeds = np.vstack([space.unconstrain(part) for part in (nearby, density.prior_sample) if part])
    return log_integral(logp, seeds[np.isfinite(seeds).all(axis=1)][: 2 * _PROBES])


def _enumerated(density: CollapsedDensity) -> tuple[float, float] | None:
    """Sum over every value that the prior allows, if those are few."""
    space, offsets = density.space, np.arange(-_REACH, _REACH + 1)
    row = space.unconstrain({name: value[None] for name, value in space.support_point().items()})[0]
    if 2 ** len(row) > _STATES:
        return None
    ranges = []
    for now, axis in zip(row, np.eye(len(row)), strict=True):
        allowed = density.prior(space.constrain(row + np.outer(offsets, axis))) > -np.inf
        if allowed[[0, -1]].any():
            return None
        ranges.append(now + offsets[allowed])
    if np.prod([len(values) for values in ranges]) > _STATES:
        return None
    states, logs = np.array(list(product(*ranges))), []
    with progress("Summing over the discrete variables", len(states)) as advance:
        for state in states:
            logs.append(density(space.constrain(state[None]))[0])
            advance()
    total = float(special.logsumexp(logs))
    return (total, 1e-8 + 1e-10 * abs(total)) if np.isfinite(total) else None


def _bounded_by(density: Density, rest: list[str], hidden: list[str]) -> bool:
    """Return whether the range of some remaining variable may depend on the other variables.

    Its range at one state would then not be the whole range to integrate or sum over.
    """
    model = density.model
    for rv in (model[name] for name in rest):
        parents = set(ancestors(rv.owner.inputs, blockers=model.basic_RVs))
        if isinstance(model.rvs_to_transforms[rv], IntervalTransform):
            if parents.intersection(model[name] for name in hidden):
                return True
        elif rv.name in density.space.discrete and any(
            model[name] in parents for name in density.space.discrete
        ):
            return True
    return False
