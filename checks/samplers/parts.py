"""A model's log prior, log likelihood and prior transform, on the unconstrained vector."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import ChainedTransform
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph import graph_replace

from checks.core.arrays import Array
from checks.interpreter.graph import BatchedInterpreter, GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor
from checks.model.space import Space, named_like
from checks.samplers.base import NotApplicable


class OfVector:
    """A function of one vector or of rows, run by NumPy. It reads the data at each call."""

    def __init__(self, x: Any, output: Any) -> None:
        self._graph = [x], simplified([output])

    def __call__(self, x: Array) -> Array:
        x = np.asarray(x, dtype=float)
        return (self._one if x.ndim == 1 else self._rows)(x)[0][()]

    @cached_property
    def _one(self) -> GraphInterpreter:
        return GraphInterpreter(*self._graph)

    @cached_property
    def _rows(self) -> BatchedInterpreter:
        return BatchedInterpreter(*self._graph)


def over_vector(space: Space, term: Any) -> tuple[Any, Any]:
    """Return a symbolic vector, and a graph over the value variables as a function of it."""
    x = pt.vector(shape=(space.dim,), dtype="float64")
    values = {
        value: named_like(value, pt.specify_shape(part, value.type.shape).astype(value.dtype))
        for value, part in zip(space.model.value_vars, space.unpack(x), strict=True)
    }
    return x, graph_replace(tensor(term), values, strict=False)


def log_density(space: Space, term: Any) -> OfVector:
    """Return one term of the log density as a function of the vector, with NaN as -inf."""
    x, output = over_vector(space, term)
    return OfVector(x, pt.switch(pt.isnan(output), -np.inf, output))


def prior_transform(space: Space) -> Callable[[Array], Array]:
    """Return the map from the unit cube to the vector, by each variable's inverse CDF in turn."""
    model, u = space.model, pt.vector(shape=(space.dim,), dtype="float64")
    natural: dict[Any, Any] = {}
    free = []
    for rv, part in zip(model.free_RVs, space.unpack(u), strict=True):
        value = _quantile(rv, part)
        transform = model.rvs_to_transforms[rv]
        if isinstance(transform, ChainedTransform | pm.distributions.transforms.Ordered):
            raise NotApplicable(f"the transform of {rv.name} narrows its prior")
        forward = value if transform is None else transform.forward(value, *rv.owner.inputs)
        natural[rv], x = replace_vars_in_graphs([value.astype(rv.dtype), forward], natural)
        free.append(x.ravel())
    return OfVector(u, pt.concatenate(free).astype("float64"))


def _quantile(rv: Any, u: Any) -> Any:
    op = rv.owner.op
    if isinstance(op, pm.MvNormal):
        mean, cov = op.dist_params(rv.owner)
        return mean + pt.matvec(pt.linalg.cholesky(cov), pm.icdf(pm.Normal.dist(), u))
    try:
        return pm.icdf(rv, u, warn_rvs=False)
    except NotImplementedError as error:
        raise NotApplicable(f"PyMC has no inverse CDF for the prior of {rv.name}") from error
