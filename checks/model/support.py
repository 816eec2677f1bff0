"""Whether values lie in a model's support, allowing for those that have rounded onto a bound."""

from typing import Any

import numpy as np
from pymc.distributions import transforms

from checks.core.arrays import Array, Points, rows, take
from checks.model.simulation import Simulator

_EDGE = 1e-12
"""Probabilities nearer than this to a bound are not told apart."""
_INWARDS = 1e-9
"""A value that has only rounded onto a bound is back inside after this share of its step."""
_EXTREME = 1e30
"""A right sampler may overflow at a value above this, or at a scale below its inverse."""


def is_moderate(simulator: Simulator, cases: Points) -> Array:
    """Return which cases are moderate enough that a right step must not fail at them."""
    sizes = _sizes(simulator, cases)
    return np.asarray(((sizes < _EXTREME) & ((sizes > 1 / _EXTREME) | (sizes == 0))).all(axis=1))


def off_bounds(simulator: Simulator, cases: Points) -> Points:
    """Return the cases with probabilities that have rounded onto a bound set just inside it.

    One way to draw a sparse Dirichlet gives 0 where another gives 1e-50, and both are right.
    """
    model = simulator.density.model
    return cases | {
        rv.name: _off_bounds(model.rvs_to_transforms[rv], cases[rv.name]) for rv in model.free_RVs
    }


@np.errstate(all="ignore")
def impossible_values(
    simulator: Simulator, sound: Points, draws: Points, may_overflow: bool
) -> tuple[int, Points] | None:
    """Return the place of the first draw that the model rules out, and its impossible values.

    `sound` has a possible state for each draw, with the same data. With `may_overflow`, exact
    draws of the model can be huge too, so a draw that has overflowed is let pass.
    """
    continuous = [name for name in simulator.names if name not in simulator.space.discrete]
    inwards = {name: draws[name] + _INWARDS * (sound[name] - draws[name]) for name in continuous}
    outside = ~_possible(simulator, draws | inwards)
    if may_overflow:
        outside &= ~(_sizes(simulator, draws) > _EXTREME).any(axis=1)
    if not outside.any():
        return None
    place = int(outside.argmax())
    state, draw = take(sound, [place]), take(draws, [place])
    changed = [name for name in simulator.names if (state[name] != draw[name]).any()]
    # The variables that are impossible by themselves are named, if any are.
    named = [name for name in changed if not _possible(simulator, state | {name: draw[name]})[0]]
    return place, {name: draw[name][0] for name in named or changed}


def _possible(simulator: Simulator, cases: Points) -> Array:
    cases = off_bounds(simulator, cases)
    finite = np.isfinite(simulator.log_terms(cases)).all(axis=1)
    return np.asarray(finite & ~simulator.outside(cases))


def _sizes(simulator: Simulator, cases: Points) -> Array:
    return np.hstack([abs(rows(cases[name])) for name in simulator.names])


def _off_bounds(transform: Any, values: Array) -> Array:
    simplex = isinstance(transform, transforms.SimplexTransform)
    if not simplex and not isinstance(transform, transforms.LogOddsTransform):
        return values
    inside = np.clip(values, _EDGE if simplex else np.finfo(float).tiny, 1 - _EDGE)
    return np.where(abs(inside - values) < 2 * _EDGE, inside, values)
