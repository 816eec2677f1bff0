"""Each variable of a model as a distribution of its own, at a few values of its parents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytensor
from pytensor.graph import ancestors

from checks.core.arrays import Array, Points, take
from checks.distributions.functions import DEFAULT, DistributionFunctions, is_improper
from checks.model.density import Density
from checks.model.space import named_like
from checks.model.variables import data_of

SETTINGS = 3
_REACH = 2.0
"""How far a parent may lie from PyMC's initial point, in its unconstrained space."""

type Setting = dict[Any, Array]
"""Values for the shared variables that stand for parents, to be given to `substituted`."""


def variables(
    model: Any, rng: np.random.Generator
) -> Iterator[tuple[DistributionFunctions, list[Setting]]]:
    """Every variable that has a proper law, with the values of its parents to check it at."""
    points: Points = {}
    for rv in model.basic_RVs:
        if is_improper(rv):
            continue
        above = set(ancestors(rv.owner.inputs, blockers=model.basic_RVs))
        parents = [parent for parent in model.basic_RVs if parent in above]
        if parents and not points:
            points = _moderate_points(model, rng)
        shared = {
            p: pytensor.shared(np.array(points[p.name][0], p.dtype), p.name, shape=p.type.shape)
            for p in parents
        }
        free = rv in model.free_RVs
        parts = DistributionFunctions(
            rv.name,
            rv,
            parents={parent: named_like(parent, value) for parent, value in shared.items()},
            transform=model.rvs_to_transforms[rv] if free else DEFAULT,
            role="free" if free else "observed",
        )
        settings = [
            {value: np.asarray(points[p.name][k], p.dtype) for p, value in shared.items()}
            for k in range(SETTINGS if parents else 1)
        ]
        yield parts, settings


def _moderate_points(model: Any, rng: np.random.Generator) -> Points:
    """Draws from the prior, pulled towards the initial point: a vague prior's own would overflow.

    Where the prior gives no draw, the initial point is jittered instead.
    """
    data = {name: np.stack([values] * SETTINGS) for name, values in data_of(model).items()}
    if not model.free_RVs:
        return data
    density = Density(model)
    space = density.space
    centre = space.unconstrain(take(space.support_point(rng), None))
    offsets = rng.uniform(-1, 1, (SETTINGS, space.dim))
    jitter = np.where(space.whole, 0, offsets)
    if (prior := density.prior_draws(SETTINGS, rng)) is None:
        return data | space.constrain(centre + jitter)
    away = space.unconstrain(prior) - centre
    # Far draws stay apart, each on its own side.
    near = np.sign(away) * _REACH * (1 + abs(offsets)) / 2
    away = np.where((abs(away) > _REACH) & ~space.whole, near, away)
    return data | space.constrain(centre + np.where(np.isnan(away), jitter, away))
