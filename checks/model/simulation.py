"""The joint distribution of a model's parameters and data: draws from it, and its density."""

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
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import BatchedInterpreter
from checks.interpreter.rewrites import simplified
from checks.model.data import Data, swappable
from checks.model.density import Density
from checks.model.forward import CannotSimulate, ForwardSampler
from checks.model.transforms import default_transform
from checks.model.variables import data_of

_TRIES = 10_000
"""A model is given up if fewer than one in this many draws is usable."""
_MAX_REFUSED = 100
"""Draws in a row that may raise before the model is given up."""
_HUGE = 1e50
"""Larger data would overflow a sampler's sums. To select on the data changes no posterior."""
_OFF_SIMPLEX = 1e-6
"""Probabilities may miss a sum of one by this much, as those in single precision do."""
type Posterior = Callable[[int, np.random.Generator], Points]


class Simulator:
    """A source of parameters with their own data, each an exact posterior draw for those data.

    One such pair is a *case*, and a batch of cases is one `Points`, with the free and the observed
    variables by name. If `posterior` is given, it draws the parameters, and the data stay the
    model's own. Potentials and vague priors need `checks.model.restricted.simulator_of`.
    """

    def __init__(self, model: Any, posterior: Posterior | None = None) -> None:
        self.observed: list[str] = [] if posterior else [rv.name for rv in model.observed_RVs]
        """The variables that are simulated anew for each case."""
        self.restricted: list[str] = []
        """The variables that are drawn from only a part of their prior's range."""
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
        self._constrained = [rv.name for rv in model.free_RVs if _may_narrow(model, rv)]
        self._data, self._refused = Data(self.density, self._slots), 0

    def draw(self, size: int, rng: np.random.Generator) -> Points:
        """Return `size` independent cases."""
        if self._posterior:
            return self._posterior(size, rng)
        parts: list[Points] = []
        found = tried = 0
        while found < size:
            if tried >= _TRIES and found * _TRIES < tried:
                raise CannotSimulate(
                    f"fewer than one in {_TRIES:,} draws from the prior obey the model's "
                    "transforms and Potentials and give finite data: write any constraint into the "
                    "prior, as with pm.Truncated or sorted increments"
                )
            for part in self._attempts(size, rng):
                parts.append(take(part, self._accepted(part, rng)))
                found += count(parts[-1])
            tried += size
        return take(concatenate(parts), slice(size))

    def load(self, case: Mapping[str, Array]) -> None:
        """Make one case's data those of `density`."""
        self._data.load({name: case[source] for name, source in self._sources.items()})

    def data(self, cases: Points) -> Points:
        """Return each case's observed values and `pm.Data`, as read-only arrays."""
        values = self._values | {name: cases[source] for name, source in self._sources.items()}
        return {
            name: np.broadcast_to(values[name].astype(own.dtype), (count(cases), *own.shape))
            for name, own in self._values.items()
        }

    def log_terms(self, cases: Points, jitter: np.random.Generator | None = None) -> Array:
        """Return each of `density.terms` in a column. A case outside an op's domain gets NaN."""
        return self._rows(self._log_terms, cases, len(self._terms), jitter)

    def blanket(self, name: str) -> list[str]:
        """Return the terms that depend on a free variable. Their sum is its full conditional."""
        value = self.space.values[self.names.index(name)]
        return [key for key, term in self._terms.items() if value in graph_inputs([term])]

    def slopes(self, cases: Points) -> Points:
        """Return the gradient for each continuous variable, or nothing if the model has none."""
        if self._slopes is None:
            return {}
        names = [name for name in self.names if name not in self.space.discrete]
        ends = np.cumsum([cases[name][0].size for name in names])
        parts = np.split(self._rows(self._slopes, cases, ends[-1]), ends[:-1], axis=1)
        return {n: part.reshape(cases[n].shape) for n, part in zip(names, parts, strict=True)}

    def outside(self, cases: Points) -> Array:
        """Return which cases have a value that the model rules out, though its density may not.

        Examples are a vector that is out of order, a label of 0.5, and probabilities that do not
        sum to one.
        """
        wrong = [np.zeros((count(cases), 1), dtype=bool)]
        wrong += [cases[name] != np.round(cases[name]) for name in self.space.discrete]
        wrong += [abs(cases[name].sum(axis=-1) - 1) > _OFF_SIMPLEX for name in self.space.simplexes]
        if self._constrained:
            columns = np.concatenate([self.space.columns[name] for name in self._constrained])
            wrong.append(np.isnan(self.space.unconstrain(cases)[:, columns]))
        return np.asarray(np.hstack([rows(part) for part in wrong]).any(axis=1))

    def log_weight(self, cases: Points) -> Array:
        """Return the log of the factor, at most 1, by which the model's density is weighted."""
        return np.zeros(count(cases))

    def regions(self, cases: Points, rng: np.random.Generator) -> Array:
        """Draw a level for each case. Its region is where `log_weight` is at least that level."""
        return self.log_weight(cases) - rng.exponential(size=count(cases))

    @property
    def batched(self) -> bool:
        """Whether many cases are drawn at once. One at a time is slow."""
        return bool(self._posterior) or self._forward.batched

    def _accepted(self, cases: Points, rng: np.random.Generator) -> Array:
        """Return which of the proposed cases to keep."""
        finite = [(abs(rows(cases[name])) < _HUGE).all(axis=1) for name in self.observed]
        return np.asarray(np.all([~self.outside(cases), *finite], axis=0))

    def _attempts(self, size: int, rng: np.random.Generator) -> list[Points]:
        """Return up to `size` proposals. NumPy refuses some, such as a Poisson rate of 1e20."""
        try:
            drawn = self._propose(size, rng)
        except DomainError as error:
            self._refused += size == 1
            if self._refused > _MAX_REFUSED:
                raise CannotSimulate(f"PyMC cannot draw from this model ({error})") from error
            halves = (size // 2, size - size // 2) if size > 1 else ()
            return [part for half in halves for part in self._attempts(half, rng)]
        self._refused = 0
        return [drawn]

    def _propose(self, size: int, rng: np.random.Generator) -> Points:
        return self._forward(size, rng)

    @cached_property
    def _forward(self) -> ForwardSampler:
        if potentials := self._model.potentials:
            raise CannotSimulate(
                f"draws from the prior ignore the Potential {potentials[0].name}, so they would "
                "not come from this model: write it as a distribution"
            )
        return ForwardSampler(self._model)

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
        except NotImplementedError, NullTypeGradError, ValueError:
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
        except DomainError:
            if not (half := count(cases) // 2):
                return np.full((1, width), np.nan)
            parts = take(cases, slice(half)), take(cases, slice(half, None))
            return np.vstack([self._rows(graph, part, width, jitter) for part in parts])
        return np.hstack([rows(result) for result in results], dtype=float)


def _may_narrow(model: Any, rv: Any) -> bool:
    """Return whether a transform may rule out values of the prior. PyMC's default does not."""
    transform = model.rvs_to_transforms[rv]
    # A simplex gives NaN for an element that has only underflowed.
    if transform is None or isinstance(transform, transforms.SimplexTransform):
        return False
    # An interval's type does not say whether its bounds are the default ones.
    bounded = isinstance(transform, IntervalTransform | ChainedTransform)
    return bounded or type(transform) is not type(default_transform(rv))


def _holder(observations: Any) -> Any:
    """Return what `observed=` was given, without the cast that PyMC may have put around it."""
    while observations.owner and len(observations.owner.inputs) == 1:
        observations = observations.owner.inputs[0]
    return observations
