"""Change a model's data, so that one graph and one compilation serve many data sets."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import pytensor
from numpy.typing import ArrayLike
from pytensor.graph import graph_inputs

from checks.core.arrays import Array
from checks.interpreter.graph import substituted
from checks.model.density import Density
from checks.model.space import named_like
from checks.model.variables import data_of, view


def swappable(
    model: Any, observed: Collection[str], resizable: bool = False
) -> tuple[Any, dict[str, Any]]:
    """Copy the model with these observed values as shared variables. Returns it, and those.

    `pm.observe` would do, but it refuses any model that has an `initval`.
    """
    copy, values, slots = view(model), data_of(model), {}
    for rv in model.observed_RVs:
        if rv.name in observed:
            given = np.array(values[rv.name])
            shape = None if resizable else given.shape
            slots[rv.name] = pytensor.shared(given, name=rv.name, shape=shape)
            copy.rvs_to_values[rv] = named_like(rv, slots[rv.name])
            copy.values_to_rvs[copy.rvs_to_values[rv]] = rv
    return copy, slots


class Data:
    """The values that can be changed under a density: its model's `pm.Data`, and any `observed`."""

    def __init__(self, density: Density, observed: Mapping[str, Any] | None = None) -> None:
        self._density, model = density, density.model
        self.slots = {variable.name: variable for variable in model.data_vars} | dict(
            observed or {}
        )
        counted = [rv for rv in model.observed_RVs if not rv.dtype.startswith("float")]
        self._counts = set(graph_inputs([model.rvs_to_values[rv] for rv in counted]))

    def load(self, values: Mapping[str, ArrayLike]) -> None:
        """Write the values into the model, where compiled samplers see them too."""
        for slot, value in self._checked(values).items():
            slot.set_value(value)
        self._density.reload()

    @contextmanager
    def holding(self, values: Mapping[str, ArrayLike]) -> Iterator[None]:
        """Load the values, and put the earlier ones back afterwards."""
        before = {slot: slot.get_value() for slot in self._checked(values)}
        try:
            self.load(values)
            yield
        finally:
            for slot, value in before.items():
                slot.set_value(value)

    def viewing(self, values: Mapping[str, Array]) -> AbstractContextManager[None]:
        """Return a context in which the density sees these values. The model is not written to."""
        return substituted({self.slots[name]: value for name, value in values.items()})

    def _checked(self, values: Mapping[str, ArrayLike]) -> dict[Any, Array]:
        """Convert values to their slots' types, refusing unknown names and fractions of counts."""
        if unknown := set(values) - set(self.slots):
            raise ValueError(
                f"data names {min(unknown)}, but the model's pm.Data are {[*self.slots]}"
            )
        checked = {}
        for name, value in values.items():
            slot = self.slots[name]
            checked[slot] = np.array(value, dtype=slot.dtype)
            # PyMC would cut an observed 2.7 down to 2 without a word.
            whole = checked[slot].dtype.kind != "f" or slot in self._counts
            if whole and np.any(np.round(checked[slot]) != value):
                raise ValueError(f"{name} holds whole numbers, so it cannot be {value!r}")
        return checked
