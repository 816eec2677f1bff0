"""What a conditional claim is about: its variables, their density, and what it may read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from pytensor.graph import graph_inputs

from checks.claims.arguments import Values, call_with, raised, required
from checks.claims.laws import is_function, is_law
from checks.claims.reader import Variables
from checks.conditionals.change_of_variables import Element, Stack, TransformedDensity
from checks.conditionals.one_to_one import OneToOne
from checks.core.arrays import Array, Points, stack
from checks.model.density import ConditionalDensity, Density
from checks.model.labels import element_name
from checks.model.variables import function_of, reads
from checks.posterior.collapsed_density import CollapsedDensity

_CONFIRMATIONS = 3
"""The states at which the hidden variables' distribution gets the full check of `derive`."""


@dataclass(frozen=True)
class FullConditional:
    """What `verify_conditional` claims of its variables, as the user wrote it."""

    claim: Any
    element: Any = None
    integrate_out: Sequence[str] = ()
    datasets: int = 0


class Conditioning:
    """One claim, bound to a model. `names` are free variables or one-to-one Deterministics."""

    def __init__(self, full: Density, names: Sequence[str], asked: FullConditional) -> None:
        self.full, self.names, self.asked, self._claim = full, names, asked, asked.claim
        self.hidden, self._confirmed = list(asked.integrate_out), 0
        model, variables = full.model, Variables.of(full.space)
        self._takes = required(asked.claim) if is_function(asked.claim) else []
        held = [*self._takes, *self.hidden, *names]
        known = {variable.name for variable in model.deterministics}
        self._functions = {name: OneToOne(full, name, held) for name in names if name in known}
        self.free = [self._functions[n].source if n in self._functions else n for n in names]
        """The free variables that the claim is about."""
        for name in self.free:
            variables.require(name, "verify_conditional was given")
        for name in self.hidden:
            variables.require(name, "integrate_out names")
        moving = [*self.free, *self.hidden]
        if twice := [name for name in moving if moving.count(name) > 1]:
            raise ValueError(f"{twice[0]} is given twice, among the names and integrate_out")
        for name, function in self._functions.items():
            if also := function.reads.intersection(moving) - {function.source}:
                raise ValueError(f"{name} depends on {min(also)} too, which must then be held")
        self.index = None if asked.element is None else self._index(asked.element)
        self.label = element_name(model, ", ".join(names), self.index or ())
        self.blanket = full.involving(moving)
        # One element is drawn given the other elements, so its claim may read the whole array.
        unknown = set(moving if self.index is None else self.hidden)
        self.given = [name for name in full.names if name not in unknown]
        self._deterministics = {
            variable.name: cache(partial(function_of, full, variable))
            for variable in model.deterministics
            if not reads(variable, model) & unknown
        }

    def relevant(self, read: Collection[str]) -> list[str]:
        """Return the given variables that the claim has `read`, or that its true form may hold."""
        held = {value.name for value in graph_inputs(list(self.blanket.terms.values()))}
        return [name for name in self.given if name in held or name in read]

    def values(self, state: Points, data: Points) -> Values:
        """Return what the claim may read: the other variables, the data and Deterministics."""

        def deterministic(name: str) -> Array:
            return np.asarray(self._deterministics[name]()(stack([state]))[0])

        more: dict[str, Callable[[], Array]] = {
            name: partial(np.asarray, values) for name, values in data.items()
        }
        more |= {name: partial(deterministic, name) for name in self._deterministics}
        return Values({name: state[name] for name in self.given}, more)

    def claim(self, values: Values) -> Any:
        """Return the distribution or log density that is claimed at these values."""
        if not is_function(self._claim):
            return self._claim
        if self.index is None and set(self.names) & set(self._takes):
            # A log density of the variables themselves, and of some of the rest.
            return partial(self._claim, **{k: values[k] for k in self._takes if values.has(k)})
        try:
            with np.errstate(all="ignore"):
                made = call_with(self._claim, values)
        except Exception as error:
            raise raised(self.label, error, dict(values)) from error
        if made is None:
            raise ValueError(f"the claim for {self.label} returned None")
        return made

    def collapsed(self, state: Points, rng: np.random.Generator) -> CollapsedDensity | None:
        """Return the density with the hidden variables integrated out, or None if that fails."""
        density = CollapsedDensity(self.blanket, self._priors, self.free, self.hidden, state, rng)
        if self._confirmed < _CONFIRMATIONS and not density.solvable:
            return None
        self._confirmed += 1
        return density

    def joint(self, state: Points) -> Density:
        """Return the density of the free and the hidden variables together."""
        return ConditionalDensity(self.blanket, [*self.free, *self.hidden], state)

    def recast(self, density: Density, state: Points, claim: Any) -> Density:
        """Change the variables of a density to the element, block or function that is claimed."""
        for function in self._functions.values():
            density = TransformedDensity(density, function.at(state))
        if self.index is not None:
            return TransformedDensity(density, Element(density.space, self.index))
        if len(self.names) > 1 and is_law(claim):
            return TransformedDensity(density, Stack(density.space, self.names))
        return density

    def prior(self, state: Points) -> Density:
        """Return the density of the free variables' own terms, without those of their children."""
        return ConditionalDensity(self._priors[0], self.free, state)

    @cached_property
    def _priors(self) -> tuple[Density, Density]:
        own, hidden = (
            self.full.of_terms({name: self.full.terms[name] for name in names})
            for names in (self.free, self.hidden)
        )
        return own, hidden

    def _index(self, element: Any) -> tuple[int, ...]:
        """Return an element's index, given its positions or its labels in the model's coords."""
        if len(self.names) > 1:
            raise ValueError("element= goes with one variable, not with a block")
        model, (name,), shape = self.full.model, self.names, self.full.space.shapes[self.free[0]]
        parts = element if isinstance(element, tuple) else (element,)
        problem = f"{name} has shape {shape}, so it has no element {element!r}"
        if not 0 < len(parts) <= len(shape):
            raise ValueError(problem)
        dims, index = model.named_vars_to_dims.get(name) or [None] * len(shape), []
        for part, length, dim in zip(parts, shape, dims, strict=False):
            labels = list(map(str, model.coords.get(dim) or ()))
            if isinstance(part, str) and part in labels:
                index.append(labels.index(part))
            elif isinstance(part, str) and part.isdecimal() and int(part) < length:
                index.append(int(part))
            elif isinstance(part, int | np.integer) and -length <= part < length:
                index.append(int(part) % length)
            else:
                raise ValueError(problem)
        return tuple(index)
