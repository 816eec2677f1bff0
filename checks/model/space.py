"""The map between a model's free variables and the flat, unconstrained vector of a sampler."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import replace_vars_in_graphs
from pytensor.graph import graph_replace
from pytensor.xtensor.type import as_xtensor

from checks.core.arrays import Array, Points, count, rows
from checks.interpreter.graph import BatchedInterpreter, GraphInterpreter
from checks.interpreter.rewrites import simplified, tensor


def named_like(rv: Any, value: Any) -> Any:
    """Give a tensor the named dimensions of `rv`, if that comes from `pymc.dims`."""
    return value if isinstance(rv, pt.TensorVariable) else as_xtensor(value, dims=rv.dims)


class Space:
    """A model's free variables, as named values (points) or as unconstrained vectors (rows)."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.names: list[str] = [rv.name for rv in model.free_RVs]
        self.discrete = {rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")}
        self.values = [
            pt.tensor(
                rv.name,
                shape=rv.type.shape,
                dtype="int64" if rv.name in self.discrete else "float64",
            )
            for rv in model.free_RVs
        ]
        """A symbolic input for each variable, in its natural space."""
        self.stand_ins = {
            rv: named_like(rv, value.astype(rv.dtype))
            for rv, value in zip(model.free_RVs, self.values, strict=True)
        }
        """The same inputs by variable, each with that variable's named dimensions, if any."""

    def support_point(self, rng: np.random.Generator | None = None) -> Points:
        """Return PyMC's initial point, before jitter, in the natural space."""
        values = self._support_point(rng=rng or np.random.default_rng(0))
        return dict(zip(self.names, values, strict=True))

    def of_model(self, points: Mapping[str, Array]) -> Mapping[str, Array]:
        """Express points of this space as values of all the model's free variables."""
        return points

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each variable in the natural space."""
        return {name: value.shape for name, value in self.support_point().items()}

    @cached_property
    def free_shapes(self) -> list[tuple[int, ...]]:
        """The shape of each variable once unconstrained: a simplex has one element fewer."""
        point = [value[None] for value in self.support_point().values()]
        return [free.shape[1:] for free in self._forward(*point)]

    @cached_property
    def dim(self) -> int:
        """The length of a row."""
        return sum(prod(shape) for shape in self.free_shapes)

    def unconstrain(self, points: Mapping[str, Array]) -> Array:
        """Convert points to rows. A point outside a transform's domain gets a NaN."""
        free = self._forward(*(points[name] for name in self.names))
        return np.concatenate([rows(values) for values in free], axis=1, dtype=float)

    def constrain(self, flat: Array) -> Points:
        """Convert rows, under any leading axes, to points. Discrete variables are rounded."""
        lead = flat.shape[:-1]
        parts = [
            np.round(part) if name in self.discrete else part
            for name, part in zip(self.names, self.unpack(flat.reshape(-1, self.dim)), strict=True)
        ]
        return {
            name: values.reshape(*lead, *values.shape[1:])
            for name, values in zip(self.names, self._backward(*parts), strict=True)
        }

    def log_jacobians(self, flat: Array) -> Points:
        """Return what each variable's transform adds to the log density of each row."""
        return dict(zip(self.names, self._jacobians(*self.unpack(flat)), strict=True))

    @cached_property
    def columns(self) -> dict[str, Array]:
        """The columns of a row that each variable takes up."""
        places = self.unpack(np.arange(self.dim))
        return {name: np.ravel(part) for name, part in zip(self.names, places, strict=True)}

    @cached_property
    def whole(self) -> Array:
        """A mask of the columns that belong to discrete variables."""
        flags = [np.full(len(part), name in self.discrete) for name, part in self.columns.items()]
        return np.concatenate(flags)

    @cached_property
    def angles(self) -> Array:
        """A mask of the columns of circular variables, whose density repeats every turn."""
        circular = self._transformed_by("circular")
        return np.concatenate(
            [np.full(len(part), name in circular) for name, part in self.columns.items()]
        )

    @cached_property
    def simplexes(self) -> list[str]:
        """The variables whose last axis sums to one."""
        plain = {rv.name for rv in self.model.free_RVs if isinstance(rv, pt.TensorVariable)}
        return [name for name in self._transformed_by("simplex") if name in plain]

    def _transformed_by(self, kind: str) -> list[str]:
        transforms = self.model.rvs_to_transforms.items()
        return [rv.name for rv, by in transforms if getattr(by, "name", None) == kind]

    def unpack(self, flat: Any) -> list[Any]:
        """Cut the last axis, of an array or a symbolic vector, into the unconstrained variables."""
        ends = np.cumsum([prod(shape) for shape in self.free_shapes]).tolist()
        return [
            flat[..., end - prod(shape) : end].reshape((*flat.shape[:-1], *shape))
            if shape
            else flat[..., end - 1]
            for shape, end in zip(self.free_shapes, ends, strict=True)
        ]

    @cached_property
    def _support_point(self) -> GraphInterpreter:
        model = self.model
        point = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
        )
        return GraphInterpreter([], simplified(point))

    @cached_property
    def _forward(self) -> BatchedInterpreter:
        model = self.model
        free = [
            value
            if (transform := model.rvs_to_transforms[rv]) is None
            else transform.forward(value, *rv.owner.inputs)
            for rv, value in self.stand_ins.items()
        ]
        free = replace_vars_in_graphs(free, self.stand_ins)
        return BatchedInterpreter(self.values, simplified(free))

    @cached_property
    def _backward(self) -> BatchedInterpreter:
        return self._of_unconstrained(self.model.free_RVs)

    @cached_property
    def _jacobians(self) -> BatchedInterpreter:
        model = self.model
        terms = [
            pt.constant(0.0)
            if (transform := model.rvs_to_transforms[rv]) is None
            else tensor(transform.log_jac_det(model.rvs_to_values[rv], *rv.owner.inputs)).sum()
            for rv in model.free_RVs
        ]
        return self._of_unconstrained(terms)

    def _of_unconstrained(self, outputs: Sequence[Any]) -> BatchedInterpreter:
        """Make a function of the unconstrained variables from graphs of the random ones."""
        variables = self.model.value_vars
        inputs = [
            pt.tensor(shape=value.type.shape, dtype="int64" if name in self.discrete else "float64")
            for name, value in zip(self.names, variables, strict=True)
        ]
        replacements = {
            value: named_like(value, given.astype(value.dtype))
            for value, given in zip(variables, inputs, strict=True)
        }
        outputs = self.model.replace_rvs_by_values(outputs)
        return BatchedInterpreter(
            inputs, simplified(graph_replace(outputs, replacements, strict=False))
        )


class Section(Space):
    """The space of some of a model's variables, with the others held at `state`."""

    def __init__(self, full: Space, names: Sequence[str], state: Points) -> None:
        self.full, self.model, self.state = full, full.model, state
        self.names = [name for name in full.names if name in names]
        self.discrete = full.discrete & set(names)
        self.free_shapes = [full.free_shapes[full.names.index(name)] for name in self.names]
        self._places = np.concatenate([full.columns[name] for name in self.names])
        self._row = full.unconstrain({name: value[None] for name, value in state.items()})

    def completed(self, points: Mapping[str, Array]) -> Points:
        """Return the points with the values of the held variables added."""
        return {
            name: points[name]
            if name in self.names
            else np.broadcast_to(value, (count(points), *value.shape))
            for name, value in self.state.items()
        }

    def of_model(self, points: Mapping[str, Array]) -> Mapping[str, Array]:
        return self.full.of_model(self.completed(points))

    def support_point(self, rng: np.random.Generator | None = None) -> Points:
        return {name: self.state[name] for name in self.names}

    def unconstrain(self, points: Mapping[str, Array]) -> Array:
        return self.full.unconstrain(self.completed(points))[:, self._places]

    def constrain(self, flat: Array) -> Points:
        points = self.full.constrain(self._filled(flat))
        return {name: points[name] for name in self.names}

    def log_jacobians(self, flat: Array) -> Points:
        terms = self.full.log_jacobians(self._filled(flat))
        return {name: terms[name] for name in self.names}

    def _filled(self, flat: Array) -> Array:
        filled = np.tile(self._row[0], (*flat.shape[:-1], 1))
        filled[..., self._places] = flat
        return filled
