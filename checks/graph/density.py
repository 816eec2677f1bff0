"""A model's log density over its free variables in their natural space."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph import rewrite_graph

from checks.arrays import Array, Points, stack
from checks.graph.program import Batched, Program, simplified
from checks.graph.space import Space


class Density:
    """log p(parameters, data), with no transforms and no Jacobians. The model is only read."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.space = Space(model)
        self.names = self.space.names

    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        """The log density at each point: -inf outside the support."""
        (logp,) = self._logp(*(points[name] for name in self.names), jitter=jitter)
        # A transform can narrow the support (an ordered vector), and PyMC samples only inside it.
        outside = np.isnan(logp) | np.isnan(self.space.unconstrain(points)).any(axis=1)
        return np.where(outside, -np.inf, logp)

    @property
    def data_size(self) -> int:
        return self._logp.program.data_size

    def prior_draws(self, size: int, rng: np.random.Generator) -> Points | None:
        """Draws from the prior, or None if PyMC cannot draw from it (a flat prior, for one)."""
        try:
            draws = [self._prior(rng=rng) for _ in range(size)]
        except (NotImplementedError, ValueError, np.linalg.LinAlgError):
            return None
        return stack([dict(zip(self.names, draw, strict=True)) for draw in draws])

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The elementwise log density of each variable and potential, over `space.values`."""
        model = self.model
        values = dict(zip(model.free_RVs, self.space.values, strict=True))
        values |= {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        terms = transformed_conditional_logp(
            list(values), rvs_to_values=values, rvs_to_transforms={}
        )
        terms += replace_vars_in_graphs(model.potentials, values)
        names = [variable.name for variable in [*values, *model.potentials]]
        return dict(zip(names, simplified([_tensor(term) for term in terms]), strict=True))

    @cached_property
    def _logp(self) -> Batched:
        total = sum(term.sum() for term in self.terms.values())
        return Batched(self.space.values, [rewrite_graph(total, include=("stabilize",))])

    @cached_property
    def _prior(self) -> Program:
        return Program([], simplified([_tensor(rv) for rv in self.model.free_RVs]))


def _tensor(variable: Any) -> Any:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)
