"""The sets of factors at which updates and an ELBO are tried, and the calls of the user's code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pytensor.graph import graph_inputs

from checks.claims.arguments import required
from checks.core.arrays import Array, Points, describe
from checks.core.signatures import signature_of
from checks.interpreter.graph import substituted
from checks.model.density import Density
from checks.variational.factors import Factor, read_factor

type Key = tuple[str, ...]

_LONGEST = 240


class Arguments(dict[Any, Any]):
    """Factors and data by name, as `values["mu"]` or `values.mu`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{name} is neither a factor nor data")
        return self[name]


@dataclass(frozen=True)
class State:
    """A factor for every variable, and the data."""

    factors: Mapping[Key, Factor]
    data: Points
    title: str
    """How the factors came about, as in "the starting factors"."""
    own: bool = True
    """Whether the user's own algorithm comes to this state."""
    changed: Mapping[Any, Array] = field(default_factory=dict)
    """The `pm.Data` that have other values here than in the model."""

    def in_force(self) -> AbstractContextManager[None]:
        """Return a context in which the model's terms read this state's data."""
        return substituted(self.changed)

    def with_factor(self, key: Key, factor: Factor, title: str) -> State:
        """Return the state with one factor replaced."""
        return replace(self, factors={**self.factors, key: factor}, title=title)

    def call(self, function: Callable[..., Any]) -> Any:
        """Call a user's function with the factors and data that it names, or with all as one."""
        values = Arguments({name: np.array(value)[()] for name, value in self.data.items()})
        # They are copies, since an update may write into the array that `mean()` returns.
        given = {
            key: deepcopy(f.given) if len(key) == 1 else f.given for key, f in self.factors.items()
        }
        for key, factor in given.items():
            values |= dict.fromkeys(names_of(key), factor)
        parameters = signature_of(function).parameters
        if len(names := required(function)) == 1 and names[0] not in values:
            return function(Arguments(values | given))
        takes_rest = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        return function(**(values if takes_rest else {name: values[name] for name in names}))

    def updated(self, key: Key, update: Callable[..., Any]) -> Factor:
        """Return the factor that an update gives."""
        return read_factor(self.call(update), self.factors[key].shapes)

    def describe(self, names: Sequence[str]) -> str:
        """Return words for the state, with the factors of these variables unless they are long."""
        shown = [
            f"q({f.title}) = {f!r}" for f in self.factors.values() if set(f.names) & set(names)
        ]
        shown += [describe({slot.name: value}) for slot, value in self.changed.items()]
        listed = "; ".join(shown)
        return self.title + (f" ({listed})" if 0 < len(listed) <= _LONGEST else "")


def names_of(key: Key) -> list[str]:
    """Return the names under which a function can take a factor: a joint one has several."""
    return [*key, "_".join(key)]


def widened_states(
    start: State, last: State, density: Density, read: Sequence[str], rng: np.random.Generator
) -> Iterator[State]:
    """Yield states of wide factors, the last with other values of scalar `pm.Data` in `read`."""

    def widened(state: State, far: bool) -> State:
        factors = {key: factor.widened(far, rng) for key, factor in state.factors.items()}
        return State(factors, state.data, "wider factors", own=False)

    yield from (widened(last, False), widened(start, True), widened(start, False))
    model = density.model
    observed = set(graph_inputs([model.rvs_to_values[rv] for rv in model.observed_RVs]))
    changed = {
        slot: _other_number(start.data[slot.name], rng)
        for slot in model.data_vars
        if slot.name in read and slot not in observed and not slot.ndim and "float" in slot.dtype
    }
    if changed:
        data = start.data | {slot.name: value for slot, value in changed.items()}
        yield replace(widened(last, False), data=data, changed=changed)


def _other_number(value: Array, rng: np.random.Generator) -> Array:
    """Return another value of the same kind: a whole number stays whole, and a fraction shrinks."""
    return np.asarray(
        value + rng.integers(1, 3) if value % 1 == 0 else value * rng.uniform(0.6, 0.9)
    )
