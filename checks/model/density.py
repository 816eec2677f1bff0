"""A model's log density over its free variables in their natural space."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.conditional.op import IfElse
from pytensor.gradient import NullTypeGradError
from pytensor.graph import graph_inputs, rewrite_graph
from pytensor.graph.traversal import toposort

from checks.core.arrays import Array, Points, count, describe, rows, stack, take
from checks.interpreter.errors import DomainError, GraphError
from checks.interpreter.graph import (
    BatchedInterpreter,
    GraphInterpreter,
    LoopedInterpreter,
    vectorised,
)
from checks.interpreter.rewrites import simplified, tensor, without_named_dims
from checks.model.gp import with_variable_jitter
from checks.model.reference import ReferenceLogp
from checks.model.space import Section, Space

_PRIOR_SAMPLE = 32
_NOISE_PASSES = 3
_OFF_SIMPLEX = 1e-6
"""Weights whose sum is further from 1 than this are off the simplex, and not just rounded."""
_LOG_UNDERFLOW = np.log(np.finfo(float).tiny)


class Density:
    """The log density of parameters and data, with no Jacobians. It never changes the model."""

    def __init__(self, model: Any, space: Space | None = None) -> None:
        self.model = model
        self.space = space or Space(model)
        self.names = self.space.names
        self.compiled: dict[Hashable, Any] = {}
        """A cache of what was built from the model's graph, and so serves for any data."""
        self._before_rewrites: dict[Any, Any] = {}

    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        """Return the log density at each point, which is -inf outside the support.

        A point is outside it if a library op has no value there. An exception in a user's own op
        raises `GraphError`. With `jitter`, rounding errors are drawn anew, which shows their size.
        """
        try:
            return self.strictly(points, jitter)
        except DomainError, GraphError:
            logp = np.full(count(points), -np.inf)
        # The usual cause is a point outside the prior, such as a label past the last group.
        if (possible := self._least_log_prior(points) > -np.inf).any():
            logp[possible] = self._by_halving(take(points, possible), jitter)
        return logp

    def strictly(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        """Return the log density at each point, and let a `DomainError` at any point propagate."""
        (logp,) = self._logp(*(points[name] for name in self.names), jitter=jitter)
        return np.where(np.isnan(logp) | self._outside(points), -np.inf, logp)

    def by_pytensor(self, points: Mapping[str, Array]) -> Array:
        """Return the log density at a few points from PyTensor's own run of PyMC's graph.

        Use it to confirm a mismatch: it shares no op or rewrite with our interpreter. It is NaN
        where PyTensor raises. It may be good to only 1e-7 of each term, since PyTensor keeps some
        constants in single precision, and it may underflow to -inf in a tail where ours does not.
        """
        return np.where(self._outside(points), -np.inf, self._reference(points))

    def _outside(self, points: Mapping[str, Array]) -> Array:
        """Return which points a transform excludes, as it does a vector that is out of order."""
        outside = np.isnan(self.space.unconstrain(points)).any(axis=1)
        for name in self.space.simplexes:  # PyMC's Dirichlet does not check the sum.
            outside |= (abs(rows(points[name].sum(axis=-1)) - 1) > _OFF_SIMPLEX).any(axis=1)
        return np.asarray(outside)

    def _least_log_prior(self, points: Mapping[str, Array]) -> Array:
        """Return the lowest log prior density of any element at each point, where it can be had."""
        least = np.where(self._outside(points), -np.inf, np.inf)
        for name in filter(self.terms.__contains__, self.names):
            if (term := self.terms[name]) not in self.compiled:
                self.compiled[term] = vectorised(self.space.values, [term])
            with suppress(DomainError, GraphError):
                logp = rows(self.compiled[term](*(points[each] for each in self.names))[0])
                least = np.minimum(least, logp.min(axis=1) * logp.size / points[name].size)
        return least

    def _by_halving(self, points: Mapping[str, Array], jitter: np.random.Generator | None) -> Array:
        """Return the log density, after finding by bisection the points at which an op fails."""
        try:
            return self.strictly(points, jitter)
        except (DomainError, GraphError) as error:
            if not (half := count(points) // 2):
                return self._at_failure(points, error)
        parts = take(points, slice(half)), take(points, slice(half, None))
        return np.concatenate([self._by_halving(part, jitter) for part in parts])

    def _at_failure(self, point: Mapping[str, Array], error: Exception) -> Array:
        """Return the log density at one point where an op failed, or raise `GraphError`."""
        # We run both branches of an `ifelse`, and the failure may be in the one that is not taken.
        if self._has_ifelse and not np.isnan(logp := self.by_pytensor(point)).any():
            return logp
        # A user's op may fail where no sampler goes: on a bound, or where the prior underflows.
        if (
            isinstance(error, GraphError)
            and np.isfinite(self.space.unconstrain(point)).all()
            and self._least_log_prior(point)[0] > _LOG_UNDERFLOW
        ):
            where = describe(take(point, 0))
            raise GraphError(f"in the model at {where}, {error}") from error.__cause__
        return np.array([-np.inf])

    @property
    def differentiable(self) -> bool:
        """Whether PyTensor can differentiate the log density."""
        try:
            return bool(self._gradient)
        except NotImplementedError, NullTypeGradError:
            return False

    def gradient(self, points: Mapping[str, Array]) -> Points:
        """Return the gradient of the log density for each continuous variable."""
        continuous = [name for name in self.names if name not in self.space.discrete]
        arguments = [np.asarray(points[value.name], value.dtype) for value in self.space.values]
        # Point by point: the points are few, and vectorising a matrix gradient takes seconds.
        slopes = [self._gradient(*map(np.array, point)) for point in zip(*arguments, strict=True)]
        return stack([dict(zip(continuous, slope, strict=True)) for slope in slopes])

    def unconstrained(self, flat: Array) -> Array:
        """Return the log density of unconstrained rows with Jacobians, or -inf on overflow."""
        with np.errstate(invalid="ignore"):
            logp = self(self.space.constrain(flat)) + sum(self.space.log_jacobians(flat).values())
        return np.where(logp < np.inf, logp, -np.inf)

    def unreliable(self, points: Mapping[str, Array]) -> Array:
        """Return where the log density is mostly rounding error, as after a huge cancellation."""
        logp, rng = self(points), np.random.default_rng(0)
        with np.errstate(invalid="ignore"):
            noise = np.max([abs(self(points, rng) - logp) for _ in range(_NOISE_PASSES)], axis=0)
        return np.asarray(np.isfinite(noise) & (noise > 0.5 + 1e-6 * abs(logp)))

    @property
    def conditional(self) -> bool:
        """Whether this is a view of a model at one state of many, and not the whole model."""
        return type(self.space) is not Space

    def of_terms(self, terms: Mapping[str, Any]) -> Density:
        """Return the density that sums these terms, over the same variables."""
        key = ("terms", *terms.items())
        density: Density = self.compiled.setdefault(key, Density(self.model, self.space))
        density.terms, density.prior_sample = dict(terms), self.prior_sample
        density._before_rewrites = self._before_rewrites
        return density

    def involving(self, names: Sequence[str]) -> Density:
        """Return the density of only the terms that depend on these variables.

        The other terms would add nothing but a constant and rounding error.
        """
        values = {self.space.values[self.names.index(name)] for name in names}
        return self.of_terms(
            {
                name: term
                for name, term in self.terms.items()
                if name in names or values.intersection(graph_inputs([term]))
            }
        )

    @property
    def prior(self) -> Density:
        """The density of the free variables' own terms, without the likelihood."""
        return self.of_terms({name: self.terms[name] for name in self.names})

    @property
    def data_size(self) -> int:
        """The number of elements in the largest array that the density reads."""
        return self._logp.program.data_size

    @property
    def constants(self) -> list[Array]:
        """The data and hyperparameters, in the form in which the last call used them."""
        return self._logp.program.constants

    def prior_draws(self, size: int, rng: np.random.Generator) -> Points | None:
        """Return draws from the prior, or None if PyMC cannot make them, as for a flat prior."""
        draws = []
        for _ in range(size):
            try:
                draws.append(self._prior(rng=rng))
            except NotImplementedError, DomainError, GraphError:
                return None
        return stack([dict(zip(self.names, draw, strict=True)) for draw in draws])

    @cached_property
    def prior_sample(self) -> Points | None:
        """A few draws from the prior, for use as test points."""
        return self.prior_draws(_PRIOR_SAMPLE, np.random.default_rng(0))

    def reload(self) -> None:
        """Take up new values of the model's `pm.Data`."""
        vars(self).pop("prior_sample", None)

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The elementwise log density of each variable and potential, over `space.values`."""
        originals = self._pymc_terms()
        terms = dict(zip(originals, simplified(list(originals.values())), strict=True))
        self._before_rewrites.update(zip(terms.values(), originals.values(), strict=True))
        return terms

    def _pymc_terms(self) -> dict[str, Any]:
        """Return the graph that PyMC builds for each term, before any rewrite of ours."""
        model = self.model
        values = self.space.stand_ins | {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        names = [variable.name for variable in [*values, *model.potentials]]
        variables = with_variable_jitter([*values, *model.potentials])
        values = dict(zip(variables, values.values(), strict=False))
        terms = transformed_conditional_logp(
            list(values), rvs_to_values=values, rvs_to_transforms={}
        )
        terms += replace_vars_in_graphs(variables[len(values) :], values)
        return dict(zip(names, without_named_dims(list(map(tensor, terms))), strict=True))

    @cached_property
    def _reference(self) -> ReferenceLogp:
        terms = [self._before_rewrites.get(term, term) for term in self.terms.values()]
        return ReferenceLogp(self.space.values, terms)

    @cached_property
    def _has_ifelse(self) -> bool:
        return any(isinstance(node.op, IfElse) for node in toposort(self.terms.values()))

    @cached_property
    def _total(self) -> Any:
        total = sum((term.sum() for term in self.terms.values()), pt.constant(np.float64(0)))
        return rewrite_graph(total, include=("stabilize",), clone=True)

    @cached_property
    def _logp(self) -> BatchedInterpreter | LoopedInterpreter:
        return vectorised(self.space.values, simplified([self._total]))

    @cached_property
    def _gradient(self) -> GraphInterpreter:
        continuous = [value for value in self.space.values if value.dtype == "float64"]
        slopes = pt.grad(self._total, continuous, disconnected_inputs="ignore")
        return GraphInterpreter(self.space.values, simplified(slopes))

    @cached_property
    def _prior(self) -> GraphInterpreter:
        return GraphInterpreter([], simplified([tensor(rv) for rv in self.model.free_RVs]))


class ConditionalDensity(Density):
    """The full conditional density of some variables, with the others held at `state`."""

    space: Section

    def __init__(self, full: Density, names: Sequence[str], state: Points) -> None:
        self.full: Density = full.full if isinstance(full, ConditionalDensity) else full
        state = full.space.state | state if isinstance(full, ConditionalDensity) else state
        super().__init__(full.model, Section(self.full.space, names, state))
        sample = self.full.prior_sample
        self.prior_sample = sample and {name: sample[name] for name in self.names}

    def __call__(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        return self.full(self.space.completed(points), jitter)

    def strictly(
        self, points: Mapping[str, Array], jitter: np.random.Generator | None = None
    ) -> Array:
        return self.full.strictly(self.space.completed(points), jitter)

    def by_pytensor(self, points: Mapping[str, Array]) -> Array:
        return self.full.by_pytensor(self.space.completed(points))

    @property
    def differentiable(self) -> bool:
        return self.full.differentiable

    def gradient(self, points: Mapping[str, Array]) -> Points:
        return self.full.gradient(self.space.completed(points))

    def of_terms(self, terms: Mapping[str, Any]) -> ConditionalDensity:
        return ConditionalDensity(self.full.of_terms(terms), self.names, self.space.state)

    @cached_property
    def terms(self) -> dict[str, Any]:
        return self.full.terms

    @property
    def data_size(self) -> int:
        return self.full.data_size

    @property
    def constants(self) -> list[Array]:
        return [*self.full.constants, *self.space.state.values()]
