"""The map between a model's free variables and the flat, unconstrained vector of a sampler."""

from collections.abc import Mapping
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import replace_vars_in_graphs

from checks.arrays import Array, Points, rows
from checks.graph.program import Batched, Program, simplified


class Space:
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

    def support_point(self, rng: np.random.Generator | None = None) -> Points:
        """PyMC's initial point, before jitter, in the natural space."""
        values = self._support_point(rng=rng or np.random.default_rng(0))
        return dict(zip(self.names, values, strict=True))

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: value.shape for name, value in self.support_point().items()}

    @cached_property
    def free_shapes(self) -> list[tuple[int, ...]]:
        """The shape of each variable once unconstrained: a simplex has one element fewer."""
        point = [value[None] for value in self.support_point().values()]
        return [free.shape[1:] for free in self._forward(*point)]

    @property
    def dim(self) -> int:
        return sum(prod(shape) for shape in self.free_shapes)

    def unconstrain(self, points: Mapping[str, Array]) -> Array:
        """Points to rows. A point outside a transform's domain gets a NaN."""
        free = self._forward(*(points[name] for name in self.names))
        return np.concatenate([rows(values) for values in free], axis=1, dtype=float)

    def constrain(self, flat: Array) -> Points:
        """Rows, under any leading axes, to points. Discrete variables are rounded."""
        lead = flat.shape[:-1]
        parts = [
            np.round(part) if name in self.discrete else part
            for name, part in zip(self.names, self.unpack(flat.reshape(-1, self.dim)), strict=True)
        ]
        return {
            name: values.reshape(*lead, *values.shape[1:])
            for name, values in zip(self.names, self._backward(*parts), strict=True)
        }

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
    def _support_point(self) -> Program:
        model = self.model
        point = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
        )
        return Program([], simplified(point))

    @cached_property
    def _forward(self) -> Batched:
        model = self.model
        free = [
            value
            if (transform := model.rvs_to_transforms[rv]) is None
            else transform.forward(value, *rv.owner.inputs)
            for rv, value in zip(model.free_RVs, self.values, strict=True)
        ]
        free = replace_vars_in_graphs(free, dict(zip(model.free_RVs, self.values, strict=True)))
        return Batched(self.values, simplified(free))

    @cached_property
    def _backward(self) -> Batched:
        natural = self.model.replace_rvs_by_values(self.model.free_RVs)
        return Batched(self.model.value_vars, simplified(natural))
