"""Evaluate and draw one new observation of a model, given its parameters."""

from typing import Any

import numpy as np
import pymc as pm
from pymc.pytensorf import replace_vars_in_graphs

from checks.core.arrays import Array, Points
from checks.interpreter.graph import BatchedInterpreter
from checks.interpreter.rewrites import simplified
from checks.model.density import Density


class Observation:
    """The distribution of one new observation, by PyMC's own density and generator."""

    def __init__(self, density: Density, dist: Any) -> None:
        self._names = density.names
        values = density.space.values
        known = dict(zip(density.model.free_RVs, values, strict=True))
        (dist,) = replace_vars_in_graphs([dist], known)
        outcome = dist.type()
        self._logp = BatchedInterpreter(
            [*values, outcome], simplified([pm.logp(dist, outcome).sum()])
        )
        self._draw = BatchedInterpreter(values, simplified([dist]))

    def logp(
        self, points: Points, outcomes: Array, jitter: np.random.Generator | None = None
    ) -> Array:
        """Return the log likelihood of each outcome at its own point."""
        (logp,) = self._logp(*(points[name] for name in self._names), outcomes, jitter=jitter)
        return np.where(np.isnan(logp), -np.inf, logp)

    def draw(self, points: Points, rng: np.random.Generator) -> Array:
        """Return one outcome for each point."""
        return self._draw(*(points[name] for name in self._names), rng=rng)[0]


def observation_of(density: Density, dist: Any) -> Observation:
    """Get the `Observation` of a `.dist()`, which is built once and then kept with the density."""
    if dist not in density.compiled:
        density.compiled[dist] = Observation(density, dist)
    kept: Observation = density.compiled[dist]
    return kept
