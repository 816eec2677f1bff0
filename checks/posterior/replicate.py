"""New values of a model's variable, and their true predictive density.

p(y* | y) is the evidence with y* over the evidence without it.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import Array, Points, stack
from checks.interpreter.graph import BatchedInterpreter, is_random
from checks.interpreter.rewrites import simplified, tensor
from checks.model.density import Density
from checks.model.starts import NoFeasiblePoint, start
from checks.model.variables import data_of, function_of, given_parameters, unsized
from checks.posterior.reference import ReferencePosterior

type Index = tuple[int, ...]

_PROBES = 16
"""Few will do for each new value: the posterior without it is confirmed at many."""


class Replicate:
    """A simulator of new values of `rv`, with only the elements whose distributions differ."""

    def __init__(self, rv: Any, density: Density) -> None:
        self.rv, self.density = rv, density
        # With no other free variable, the predicted one stays in the density: take a copy.
        new = rv.owner.clone().outputs[rv.index] if rv.name in density.names else rv
        self._point = stack([start(density, np.random.default_rng(0))])
        self._use(unsized(given_parameters(density, new)))

    def enlarge(self) -> None:
        """Give new values the full shape of the variable."""
        data, name = data_of(self.density.model), self.rv.name
        whole = data[name] if name in data else function_of(self.density, self.rv)(self._point)[0]
        batch = whole.shape[: whole.ndim - self.dist.owner.op.ndim_supp]
        self._use(change_dist_size(self.dist, batch))

    def _use(self, dist: Any) -> None:
        self.dist, self.draw = dist, function_of(self.density, dist)
        self.example = np.array(self.draw(self._point, np.random.default_rng(0))[0])


class NewTerm:
    """The likelihood of a new value, as one more term of the model.

    With `by_element`, a multivariate normal is taken as the marginal distributions of its elements.
    """

    def __init__(self, replicate: Replicate, by_element: bool) -> None:
        name, example, density = replicate.rv.name, replicate.example, replicate.density
        dist = _marginals(replicate.dist) if by_element else replicate.dist
        self._density, self._value = density, pytensor.shared(example, shape=dist.type.shape)
        (self._logp,) = simplified([tensor(pm.logp(dist, self._value, warn_rvs=False))])
        if is_random([self._logp]):
            raise ValueError(f"{name} depends on another predicted variable: claim one at a time")
        self.shape = example.shape[: self._logp.ndim]
        """Of the elements that have a likelihood of their own."""
        self._chosen = pytensor.shared(np.zeros(self.shape, dtype=bool))
        term = {f"new {name}": pt.switch(self._chosen, self._logp, 0)}
        self._alone, self._joined = density.of_terms(term), density.of_terms(density.terms | term)

    def likelihood(self, new: Array, index: Index, points: Points) -> Array:
        """Return the likelihood of one element of `new`, at each point."""
        self._select(new, index)
        return np.asarray(np.exp(self._alone(points)))

    def likelihoods(self, new: Array, points: Points) -> Array:
        """Return the likelihood of every element of `new`, at each point."""
        self._value.set_value(new)
        return np.asarray(np.exp(self._each(*(points[name] for name in self._density.names))[0]))

    def log_predictive(
        self, new: Array, index: Index, reference: ReferencePosterior, claimed: float
    ) -> tuple[float, float]:
        """Compute the predictive log density of one element of `new`, and its error.

        Rounding is measured only if it takes that to explain the gap to `claimed`.
        """
        self._select(new, index)
        if before := reference.derived:
            try:
                after = exact_posterior(self._joined, reference.rng, _PROBES)
            except NoFeasiblePoint:
                return -np.inf, 0.0
            if after:
                true = after.log_evidence - before.log_evidence
                gap = abs(true - claimed) / 2
                return true, sum(d.identity.constant_tolerance(gap) for d in (before, after))
        if grid := reference.grid:
            logs = self._alone(grid.points)
            if np.isneginf(logs).all():
                return -np.inf, 0.0
            mean, error = grid.mean(np.exp(logs - logs.max()))
            return float(np.log(mean) + logs.max()), 4 * error / mean
        return np.nan, np.inf

    @cached_property
    def _each(self) -> BatchedInterpreter:
        return BatchedInterpreter(self._density.space.values, [self._logp])

    def _select(self, new: Array, index: Index) -> None:
        chosen = np.zeros(self.shape, dtype=bool)
        chosen[index] = True
        self._value.set_value(new)
        self._chosen.set_value(chosen)


def _marginals(dist: Any) -> Any:
    """Replace a multivariate normal by its marginals. Leave any other distribution as it is."""
    if getattr(dist.owner.op, "name", None) != "multivariate_normal":
        return dist
    mean, cov = dist.owner.op.dist_params(dist.owner)
    return pm.Normal.dist(mean, pt.sqrt(pt.diagonal(cov, axis1=-2, axis2=-1)), shape=dist.shape)
