"""Read the data and variables of a user's model, which is never changed."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph import ancestors
from pytensor.tensor.random.op import RandomVariable

from checks.core.arrays import Array, Points
from checks.interpreter.graph import BatchedInterpreter, LoopedInterpreter, evaluate, is_random
from checks.interpreter.rewrites import draws_in_a_loop, simplified, without_named_dims
from checks.model.density import Density
from checks.model.gp import with_variable_jitter


def require_model(model: Any) -> Any:
    """Return the model, or that of the enclosing `with` block, or raise if there is neither."""
    if model is None:
        model = pm.Model.get_context(error_if_none=False)
    if not isinstance(model, pm.Model):
        raise ValueError(f"model must be a pymc.Model, not {type(model).__name__}")
    return model


def density_of(model: Any) -> Density:
    """Return the model's density, or raise if it has no posterior. A `Density` is kept as it is."""
    if isinstance(model, Density):
        return model
    model = require_model(model)
    if not model.free_RVs:
        raise ValueError("the model has no free variable, so it has no posterior")
    density = Density(model)
    if random := [name for name, term in density.terms.items() if is_random([term])]:
        raise ValueError(
            f"the log density of {random[0]} is itself random (a minibatch, a simulator or an "
            "unnamed .dist() as a parameter), so nothing exact can be said of it"
        )
    return density


def data_of(model: Any) -> Points:
    """Return the values of each observed variable and each `pm.Data`."""
    sources = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
    sources |= {variable.name: variable for variable in model.data_vars}
    return dict(zip(sources, evaluate(list(sources.values())), strict=True))


def truncated_data(model: Any) -> list[str]:
    """Return the names of the `pm.Data` whose fractions PyMC silently drops in a cast."""
    used = ancestors([*model.basic_RVs, *model.rvs_to_values.values()])
    casts = [v for v in used if v.owner and "int" in getattr(v, "dtype", "")]
    cast = {v.owner.inputs[0] for v in casts if _is_cast(v.owner.op)}
    return [v.name for v in model.data_vars if v in cast and np.any(evaluate([v])[0] % 1)]


def _is_cast(op: Any) -> bool:
    return isinstance(getattr(op, "scalar_op", None), ps.Cast)


def given_parameters(density: Density, variable: Any) -> Any:
    """Rewrite a variable as a function of the parameters, with the other observations fixed."""
    model = density.model
    known = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs if rv is not variable}
    given = replace_vars_in_graphs([variable], density.space.stand_ins | known)
    return without_named_dims(with_variable_jitter(given))[0]


def unsized(dist: Any) -> Any:
    """Return the distribution without its `size`, so with only as many elements as differ."""
    op = dist.owner.op
    if isinstance(op, RandomVariable):
        return op.make_node(dist.owner.inputs[0], None, *op.dist_params(dist.owner)).outputs[1]
    if "[size]" in (getattr(op, "extended_signature", None) or ""):
        with suppress(NotImplementedError, TypeError):
            return op.rebuild_rv(*op.dist_params(dist.owner), size=None)
    return dist


def function_of(density: Density, variable: Any) -> Callable[..., Array]:
    """Make a function from points to the variable's value at each, or a draw if it is random."""
    outputs = simplified([given_parameters(density, variable)])
    batched = (LoopedInterpreter if draws_in_a_loop(outputs) else BatchedInterpreter)(
        density.space.values, outputs
    )

    def at(points: Points, rng: np.random.Generator | None = None) -> Array:
        return batched(*(points[name] for name in density.names), rng=rng)[0]

    return at


def reads(variable: Any, model: Any) -> set[str]:
    """Return the names of the free variables that a Deterministic is computed from."""
    above = set(ancestors([variable], blockers=model.basic_RVs))
    return {rv.name for rv in model.free_RVs if rv in above}


def view(model: Any, without: Collection[Any] = ()) -> Any:
    """Return a shallow copy without some free variables. PyMC's own copy refuses initvals."""
    copy = object.__new__(type(model))
    vars(copy).update(vars(model))
    gone = {*without, *(d for d in model.deterministics if {*without} & {*ancestors([d])})}
    copy.free_RVs = [rv for rv in model.free_RVs if rv not in gone]
    copy.deterministics = [variable for variable in model.deterministics if variable not in gone]
    copy.named_vars = {name: v for name, v in model.named_vars.items() if v not in gone}
    copy.values_to_rvs = {v: rv for v, rv in model.values_to_rvs.items() if rv not in gone}
    for table in ("rvs_to_values", "rvs_to_transforms", "rvs_to_initial_values"):
        setattr(copy, table, {rv: v for rv, v in getattr(model, table).items() if rv not in gone})
    return copy


def leaves(model: Any) -> list[Any]:
    """Return the unobserved variables on which nothing depends, which can be predicted."""
    inputs = [parent for rv in model.basic_RVs for parent in rv.owner.inputs]
    parents = set(ancestors([*inputs, *model.potentials]))
    return [rv for rv in model.free_RVs if rv not in parents]


def with_placeholder(model: Any) -> Any:
    """Return a model that has a free variable, and the same evidence.

    A model with none, such as a Gaussian process at fixed hyperparameters, gets a standard normal
    on which nothing depends. Its evidence can then be checked like that of any other model.
    """
    if model.free_RVs or not (model.observed_RVs or model.potentials):
        return model
    copy, rv = view(model), pm.Normal.dist()
    rv.name = "(no parameter)"
    value = rv.type(rv.name)
    copy.free_RVs.append(rv)
    copy.named_vars[rv.name], copy.values_to_rvs[value], copy.rvs_to_values[rv] = rv, rv, value
    copy.rvs_to_transforms[rv] = copy.rvs_to_initial_values[rv] = None
    return copy
