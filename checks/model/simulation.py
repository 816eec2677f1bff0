"""The joint law of a model's parameters and data: draws from it, and its density, in batches."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.logprob.transforms import ChainedTransform, IntervalTransform
from pytensor.gradient import NullTypeGradError
from pytensor.graph import graph_inputs, graph_replace

from checks.core.arrays import Array, Points, concatenate, count, rows, take
from checks.interpreter.graph import BatchedInterpreter, GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.batched_draws import Draws, batched_draws
from checks.model.data import Data, swappable
from checks.model.density import REFUSALS, Density
from checks.model.transforms import default_transform
from checks.model.variables import data_of

_TRIES = 10_000
_MAX_REFUSED = 100
"""Draws in a row that may raise before the model is given up."""
_HUGE = 1e50
"""Larger data would overflow a sampler's sums. To select on the data changes no posterior."""
type Posterior = Callable[[int, np.random.Generator], Points]


class CannotSimulate(ValueError):
    """The model has no joint law that PyMC can draw from."""


class Simulator:
    """Draws parameters together with data, so that each is an exact posterior draw for its data.

    A batch of such cases is one `Points`, with the free and the observed variables by name. If
    `posterior` is given, it draws the parameters, and the data stay the model's own.
    """

    def __init__(self, model: Any, posterior: Posterior | None = None) -> None:
        self.observed: list[str] = [] if posterior else [rv.name for rv in model.observed_RVs]
        """The variables that are simulated anew for each case."""
        self._model, self._posterior, self._values = model, posterior, data_of(model)
        clone, self._slots = swappable(model, self.observed)
        # A pm.Data that was given as `observed=` is another name for the simulated values.
        self._sources = {name: name for name in self.observed}
        for name in self.observed:
            if (holder := _holder(model.rvs_to_values[model[name]])) in model.data_vars:
                self._sources[holder.name] = name
        clone.data_vars = [
            pytensor.shared(self._values[data.name].copy(), name=data.name)
            if data.name in self._sources
            else data
            for data in model.data_vars
        ]
        self.density = Density(clone)
        """The posterior of the data last loaded."""
        self.space, self.names = self.density.space, self.density.names
        self._narrowed = [rv.name for rv in model.free_RVs if _may_narrow(model, rv)]
        self._data, self._refused = Data(self.density, self._slots), 0

    def draw(self, size: int, rng: np.random.Generator) -> Points:
        """Independent cases."""
        if self._posterior:
            return self._posterior(size, rng)
        parts: list[Points] = []
        found = tried = 0
        while found < size:
            if tried >= _TRIES and found * _TRIES < tried:
                raise CannotSimulate(
                    f"fewer than one in {_TRIES:,} draws from the prior obey the model's "
                    "transforms and give finite data: write any constraint into the prior, as "
                    "with pm.Truncated or sorted increments"
                )
            for part in self._attempts(size, rng):
                parts.append(take(part, self._possible(part)))
                found += count(parts[-1])
            tried += size
        return take(concatenate(parts), slice(size))

    def load(self, case: Mapping[str, Array]) -> None:
        """Make one case's data those of `density`."""
        self._data.load({name: case[source] for name, source in self._sources.items()})

    def data(self, cases: Points) -> Points:
        """Each case's observed values and `pm.Data`, read-only."""
        values = self._values | {name: cases[source] for name, source in self._sources.items()}
        return {
            name: np.broadcast_to(values[name].astype(own.dtype), (count(cases), *own.shape))
            for name, own in self._values.items()
        }

    def log_terms(self, cases: Points, jitter: np.random.Generator | None = None) -> Array:
        """A row a case, and a column for each of `density.terms`. NaN if the graph refuses it."""
        return self._rows(self._log_terms, cases, len(self._terms), jitter)

    def blanket(self, name: str) -> list[str]:
        """The terms that depend on a free variable: its full conditional is their sum."""
        value = self.space.values[self.names.index(name)]
        return [key for key, term in self._terms.items() if value in graph_inputs([term])]

    def slopes(self, cases: Points) -> Points:
        """The gradient for each continuous variable, or nothing if the model has no gradient."""
        if self._slopes is None:
            return {}
        names = [name for name in self.names if name not in self.space.discrete]
        ends = np.cumsum([cases[name][0].size for name in names])
        parts = np.split(self._rows(self._slopes, cases, ends[-1]), ends[:-1], axis=1)
        return {n: part.reshape(cases[n].shape) for n, part in zip(names, parts, strict=True)}

    def outside(self, cases: Points) -> Array:
        """True where a transform such as `ordered` rules out values that the density allows."""
        if not self._narrowed:
            return np.zeros(count(cases), dtype=bool)
        columns = np.concatenate([self.space.columns[name] for name in self._narrowed])
        return np.asarray(np.isnan(self.space.unconstrain(cases)[:, columns]).any(axis=1))

    @property
    def batched(self) -> bool:
        """False if the cases have to be drawn one at a time, which is slow."""
        return bool(self._posterior or self._many)

    def _possible(self, cases: Points) -> Array:
        tame = [(abs(rows(cases[name])) < _HUGE).all(axis=1) for name in self.observed]
        return np.asarray(np.all([~self.outside(cases), *tame], axis=0))

    def _attempts(self, size: int, rng: np.random.Generator) -> list[Points]:
        """Up to `size` draws: NumPy refuses some, such as a Poisson count with a rate of 1e20."""
        try:
            drawn = self._draw(size, rng)
        except NotImplementedError as error:
            raise CannotSimulate(
                f"PyMC cannot draw from this model ({error}): use proper priors, and give a "
                "CustomDist `random`"
            ) from None
        except CannotSimulate:
            raise
        except REFUSALS as error:
            self._refused += size == 1
            if self._refused > _MAX_REFUSED:
                raise CannotSimulate(f"PyMC cannot draw from this model ({error})") from error
            halves = (size // 2, size - size // 2) if size > 1 else ()
            return [part for half in halves for part in self._attempts(half, rng)]
        self._refused = 0
        return [drawn]

    def _draw(self, size: int, rng: np.random.Generator) -> Points:
        if self._many:
            drawn = self._many(size, rng)
        else:
            singly = [self._one(rng=rng) for _ in range(size)]
            drawn = [np.stack(values) for values in zip(*singly, strict=True)]
        return dict(zip([*self.names, *self.observed], drawn, strict=True))

    @cached_property
    def _variables(self) -> list[Any]:
        model = self._model
        if model.potentials:
            raise CannotSimulate(
                f"draws from the prior ignore the Potential {model.potentials[0].name}, so they "
                "would not come from this model: write it as a distribution"
            )
        return simplified([tensor(rv) for rv in [*model.free_RVs, *model.observed_RVs]])

    @cached_property
    def _one(self) -> GraphInterpreter:
        return GraphInterpreter([], self._variables)

    @cached_property
    def _many(self) -> Draws | None:
        return batched_draws(self._variables)

    @cached_property
    def _inputs(self) -> dict[Any, Any]:
        return {slot: slot.type() for slot in self._slots.values()}

    @cached_property
    def _terms(self) -> dict[str, Any]:
        sums = [term.sum() for term in self.density.terms.values()]
        sums = graph_replace(sums, self._inputs, strict=False)
        return dict(zip(self.density.terms, sums, strict=True))

    @cached_property
    def _log_terms(self) -> BatchedInterpreter:
        return BatchedInterpreter(
            [*self.space.values, *self._inputs.values()], list(self._terms.values())
        )

    @cached_property
    def _slopes(self) -> BatchedInterpreter | None:
        continuous = [value for value in self.space.values if value.dtype == "float64"]
        if not continuous:
            return None
        try:
            slopes = pt.grad(sum(self._terms.values()), continuous, disconnected_inputs="ignore")
            return BatchedInterpreter(
                [*self.space.values, *self._inputs.values()], simplified(slopes)
            )
        except (NotImplementedError, NullTypeGradError, *REFUSALS):
            return None

    def _rows(
        self,
        graph: BatchedInterpreter,
        cases: Points,
        width: int,
        jitter: np.random.Generator | None = None,
    ) -> Array:
        try:
            results = graph(*(cases[name] for name in [*self.names, *self.observed]), jitter=jitter)
        except REFUSALS:
            if not (half := count(cases) // 2):
                return np.full((1, width), np.nan)
            parts = take(cases, slice(half)), take(cases, slice(half, None))
            return np.vstack([self._rows(graph, part, width, jitter) for part in parts])
        return np.hstack([rows(result) for result in results], dtype=float)


def _may_narrow(model: Any, rv: Any) -> bool:
    """Whether a transform may rule out values of the prior. PyMC's own choice does not."""
    transform = model.rvs_to_transforms[rv]
    # A simplex gives NaN for an element that has only underflowed.
    if transform is None or isinstance(transform, transforms.SimplexTransform):
        return False
    # An interval's type does not say whether its bounds are the default ones.
    bounded = isinstance(transform, IntervalTransform | ChainedTransform)
    return bounded or type(transform) is not type(default_transform(rv))


def _holder(observations: Any) -> Any:
    """What `observed=` was given, under the cast that PyMC may have put around it."""
    while observations.owner and len(observations.owner.inputs) == 1:
        observations = observations.owner.inputs[0]
    return observations
