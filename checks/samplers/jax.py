"""What the samplers on JAX share: PyTensor's translation of the model, and a compiled loop."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from pymc.sampling.jax import get_jaxified_graph

from checks.samplers.base import NotApplicable
from checks.samplers.target import Target

_BLOCK = 500


def translated(target: Target, term: Any) -> Callable[[Any], Any]:
    """Return a graph over the value variables as a JAX function of the unconstrained vector."""
    values = target.model.value_vars
    try:
        function = get_jaxified_graph(values, [term])
    except NotImplementedError as error:
        raise NotApplicable(f"PyTensor cannot translate the model to JAX: {error}") from error

    def of_vector(x: Any) -> Any:
        parts = zip(target.density.space.unpack(jax.numpy.asarray(x)), values, strict=True)
        return function(*(part.astype(value.dtype) for part, value in parts))[0]

    return of_vector


class Loop:
    """A loop over `step(state) -> (state, output)`, compiled once for runs of any length."""

    def __init__(self, step: Callable[[Any], tuple[Any, Any]], like: Any) -> None:
        def block(state: Any) -> Any:
            return jax.lax.scan(lambda state, _: step(state), state, length=_BLOCK)

        self._block = jax.jit(block).lower(like).compile()

    def __call__(self, state: Any, draws: int, skip: int = 0, thin: int = 1) -> Any:
        """Return the outputs of `draws` steps after `skip`, with the steps on the second axis."""
        blocks = []
        for _ in range(-(-(skip + draws) // _BLOCK)):
            state, outputs = self._block(state)
            blocks.append(outputs)

        def joined(*parts: Any) -> Any:
            return np.concatenate(parts)[skip : skip + draws : thin].swapaxes(0, 1)

        return jax.tree.map(joined, *blocks)
