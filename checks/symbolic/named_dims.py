"""See a model written with `pymc.dims` as one of plain tensors."""

from functools import cache
from typing import Any

import pytensor.tensor as pt
from pymc.pytensorf import replace_vars_in_graphs

from checks.interpreter.rewrites import tensor, without_named_dims
from checks.model.space import named_like


class PlainGraphs:
    """Each named variable of a model as a plain input, and as a plain graph of the others."""

    def __init__(self, model: Any) -> None:
        named = [*model.data_vars, *model.basic_RVs]
        has_dims = not all(isinstance(v, pt.TensorVariable) for v in model.named_vars.values())
        self._inputs = {
            v: pt.tensor(v.name, dtype=v.dtype, shape=v.type.shape) for v in named if has_dims
        }
        self.definition = cache(self._lowered)

    def stand_in(self, variable: Any) -> Any:
        """Return what stands for a variable in the definitions of others."""
        return self._inputs.get(variable, variable)

    def _lowered(self, variable: Any) -> Any:
        """Return the graph that defines a variable, in terms of the others' stand-ins."""
        if not self._inputs or variable.owner is None:
            return variable
        others = {v: named_like(v, plain) for v, plain in self._inputs.items() if v is not variable}
        return without_named_dims([tensor(replace_vars_in_graphs([variable], others)[0])])[0]
