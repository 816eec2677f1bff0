"""A model's log density as PyTensor itself computes it, with none of our interpreter's code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor
from pymc.logprob.utils import ParameterValueError
from pytensor.compile import Mode, SharedVariable
from pytensor.graph import graph_inputs, graph_replace
from pytensor.link.vm import VMLinker

from checks.core.arrays import Array, count
from checks.interpreter.graph import current_value

_UNREWRITTEN = Mode(VMLinker(use_cloop=False, c_thunks=False), optimizer=None)
"""Runs each op's Python code, and only the branch of an `ifelse` that is taken."""


class ReferenceLogp:
    """The sum of some terms, evaluated by PyTensor one point at a time with no rewrites."""

    def __init__(self, values: Sequence[Any], terms: Sequence[Any]) -> None:
        self._values = values
        self._shared = [root for root in graph_inputs(terms) if isinstance(root, SharedVariable)]
        inputs = {root: root.type() for root in self._shared}
        self._function = pytensor.function(
            [*values, *inputs.values()],
            graph_replace([term.sum() for term in terms], inputs, strict=False),
            mode=_UNREWRITTEN,
            on_unused_input="ignore",
        )

    @np.errstate(all="ignore")
    def __call__(self, points: Mapping[str, Array]) -> Array:
        """Return the sum at each point: -inf where a parameter check fails, NaN where it raises."""
        data = [current_value(root) for root in self._shared]
        logp = np.full(count(points), -np.inf)
        for place in range(len(logp)):
            point = [np.array(points[value.name][place], value.dtype) for value in self._values]
            try:
                total = np.sum(self._function(*point, *data), dtype=float)
            except ParameterValueError:
                continue
            except Exception:  # Whatever was raised, PyTensor has no value to offer.
                logp[place] = np.nan
            else:
                logp[place] = -np.inf if np.isnan(total) else total
        return logp
