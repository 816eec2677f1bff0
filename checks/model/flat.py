"""Turn `model.logp()` and its gradient into a function of one unconstrained vector."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import clone_replace, rewrite_graph

from checks.core.arrays import Array
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.space import Space, named_like

type LogpAndGrad = Callable[[Array], tuple[float, Array]]


def plain_logp(space: Space) -> tuple[list[Any], Any]:
    """Return the value variables and their log density, as plain tensors even for `pymc.dims`."""
    model = space.model
    values = [pt.tensor(shape=v.type.shape, dtype=v.dtype) for v in model.value_vars]
    plain = {v: named_like(v, value) for v, value in zip(model.value_vars, values, strict=True)}
    logp = clone_replace(tensor(model.logp()), plain)
    if any(stand_in not in values for stand_in in plain.values()):
        logp = rewrite_graph(logp, include=["lower_xtensor"])
    return values, logp


def flat_gradient(space: Space, values: list[Any], logp: Any) -> Any:
    """Return the gradient as one vector, with zeros for discrete variables."""
    continuous = [
        v for name, v in zip(space.names, values, strict=True) if name not in space.discrete
    ]
    slopes = dict(
        zip(continuous, pt.grad(logp, continuous, disconnected_inputs="ignore"), strict=True)
    )
    return pt.concatenate([slopes[v].ravel() if v in slopes else pt.zeros(v.size) for v in values])


def interpreted(space: Space, values: list[Any], logp: Any, with_gradient: bool) -> LogpAndGrad:
    """Return a function that runs the graph with NumPy. A gradient that is left out is NaN."""
    gradient = flat_gradient(space, values, logp) if with_gradient else pt.full(space.dim, np.nan)
    return _of_vector(space, values, GraphInterpreter(values, simplified([logp, gradient])))


def compiled_by_pymc(space: Space) -> LogpAndGrad:
    """Compile the log density and its gradient through PyMC's public API."""
    values, logp = plain_logp(space)
    logp = rewrite_graph(logp, include=["canonicalize", "stabilize"])
    function = space.model.compile_fn(
        [logp, flat_gradient(space, values, logp)],
        inputs=values,
        point_fn=False,
        on_unused_input="ignore",
    )
    return _of_vector(space, values, function)


def _of_vector(space: Space, values: list[Any], function: Callable[..., Any]) -> LogpAndGrad:
    """Wrap a function of the value variables so that it takes one flat vector."""

    def logp_and_grad(x: Array) -> tuple[float, Array]:
        parts = zip(space.unpack(np.asarray(x)), values, strict=True)
        try:
            logp, gradient = function(*(np.array(part, dtype=v.dtype) for part, v in parts))
        except DomainError, IndexError, np.linalg.LinAlgError:  # The last two, if compiled.
            return -np.inf, np.full(space.dim, np.nan)
        return float(logp), np.asarray(gradient, dtype=float)

    return logp_and_grad
