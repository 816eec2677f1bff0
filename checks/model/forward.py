"""Draws of a model's parameters and data from its prior, with some variables held if need be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import replace_vars_in_graphs

from checks.core.arrays import Array, Points
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.batched_draws import batched_draws
from checks.model.space import named_like


class CannotSimulate(ValueError):
    """The model has no joint distribution that can be drawn from."""


class ForwardSampler:
    """Ancestral sampling of every free and observed variable. Potentials are ignored.

    The variables named in `held` are not drawn but given at each call, and `held` has one
    possible value of each.
    """

    def __init__(self, model: Any, held: Mapping[str, Array] | None = None) -> None:
        self._held = dict(held or {})
        inputs = {name: pt.tensor(shape=value.shape) for name, value in self._held.items()}
        drawn = [rv for rv in [*model.free_RVs, *model.observed_RVs] if rv.name not in inputs]
        self._names = [rv.name for rv in drawn]
        if inputs:
            given = {model[name]: value for name, value in inputs.items()}
            given = {rv: _standing_for(rv, value) for rv, value in given.items()}
            drawn = replace_vars_in_graphs(drawn, given)
        outputs = simplified([tensor(rv) for rv in drawn])
        self._many = batched_draws(outputs, {inputs[n]: v for n, v in self._held.items()})
        self._one = GraphInterpreter(list(inputs.values()), outputs)
        self.batched = self._many is not None
        """False if the draws have to be made one at a time, which is slow."""

    def __call__(self, size: int, rng: np.random.Generator, /, **held: Array) -> Points:
        """Return `size` draws. Each held variable comes with a row for each draw."""
        given = [held[name] for name in self._held]
        if self._many:
            drawn = self._many(size, rng, *given)
        else:
            singly = [self._singly(rng, *(v[row] for v in given)) for row in range(size)]
            drawn = [np.stack(values) for values in zip(*singly, strict=True)]
        return held | dict(zip(self._names, drawn, strict=True))

    def _singly(self, rng: np.random.Generator, *given: Array) -> list[Array]:
        try:
            return self._one(*map(np.array, given), rng=rng)
        except NotImplementedError as error:
            raise CannotSimulate(
                f"PyMC cannot draw from this model ({error}): give a CustomDist `random`, and a "
                "proper prior to any variable that has a parent or a constraint"
            ) from None


def _standing_for(rv: Any, value: Any) -> Any:
    """Return the value with the dtype and any named dimensions of the variable."""
    return named_like(rv, value.astype(rv.dtype))
