"""A Deterministic that determines the free variable it is made from, as 1 / τ² does."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import pytensor.tensor as pt

from checks.conditionals.change_of_variables import ChangeOfVariables
from checks.core.arrays import Array, Points
from checks.interpreter.graph import BatchedInterpreter
from checks.interpreter.rewrites import simplified
from checks.model.density import Density
from checks.model.elementwise import elementwise_source
from checks.model.space import Section
from checks.model.variables import given_parameters, reads

_LARGEST, _SMALLEST = 1e100, 1e-100
_SCAN = np.sinh(np.linspace(-7, 7, 56))
"""Unconstrained values at which the function must rise throughout, or fall throughout."""
_SIGN = np.uint64(1 << 63)
_TRIED_AT_ONCE = 20_000


class OneToOne:
    """An elementwise monotone function of a free variable, or the inverse of a matrix.

    If it could stand for several free variables, it stands for the one that is not `held`.
    """

    def __init__(self, density: Density, name: str, held: Collection[str]) -> None:
        self.name, self._density, space = name, density, density.space
        (self._output,) = simplified([given_parameters(density, density.model[name])])
        self.function = BatchedInterpreter(space.values, [self._output])
        point = space.constrain(np.random.default_rng(0).normal(size=(1, space.dim)))
        (example,) = self.function(*point.values())[0]
        parents = reads(density.model[name], density.model) - space.discrete
        alike = sorted(p for p in parents if space.shapes[p] == example.shape)
        inverses = [p for p in alike if _are_inverses(point[p][0], example)]
        found = inverses or [p for p in alike if example.dtype.kind == "f" and self._follows(p)]
        if not found:
            raise ValueError(
                f"{name} is a Deterministic, but neither an elementwise function of a continuous "
                "free variable of its own shape, nor the inverse of a matrix"
            )
        if len(left := found if len(found) == 1 else [p for p in found if p not in held]) != 1:
            raise ValueError(
                f"{name} could stand for any of {', '.join(found)}: let the claim take all but one "
                "of them as arguments, which are then held"
            )
        (self.source,), self._inverts = left, bool(inverses)
        self.reads = parents

    def at(self, state: Points) -> ChangeOfVariables:
        """Return the change from the source to the Deterministic, with the other variables held."""
        kind = _Inverse if self._inverts else _Monotone
        return kind(self, Section(self._density.space, [self.source], state))

    @cached_property
    def derivatives(self) -> BatchedInterpreter:
        """The slope of each element, and the slope of the log of its size."""
        space = self._density.space
        value = space.values[space.names.index(self.source)]
        slope = pt.grad(self._output.sum(), value)
        bend = pt.grad(slope.sum(), value, disconnected_inputs="ignore") / slope
        return BatchedInterpreter(space.values, simplified([slope, bend]))

    def _follows(self, parent: str) -> bool:
        space = self._density.space
        value = space.values[space.names.index(parent)]
        untied = space.free_shapes[space.names.index(parent)] == space.shapes[parent]
        return untied and (not value.ndim or elementwise_source(self._output, value) is value)


class _Function(ChangeOfVariables):
    """The change from a free variable to a Deterministic, with the other variables held."""

    def __init__(self, function: OneToOne, section: Section) -> None:
        self.name, self.sources = function.name, [function.source]
        self._function, self._section, self._source = function, section, function.source

    def forward(self, points: Mapping[str, Array]) -> Array:
        return self._run(self._function.function, points)[0]

    def _run(self, program: BatchedInterpreter, points: Mapping[str, Array]) -> list[Array]:
        completed = self._section.completed({self._source: points[self._source]})
        return program(*(completed[name] for name in self._section.full.names))


class _Monotone(_Function):
    """An elementwise function that rises or falls throughout, and is inverted by search."""

    @np.errstate(all="ignore")
    def __init__(self, function: OneToOne, section: Section) -> None:
        super().__init__(function, section)
        scan = np.concatenate([[-_LARGEST], _SCAN, [_LARGEST]])
        x = section.constrain(np.outer(scan, np.ones(section.dim)))[self._source]
        ends = np.clip(np.sort(x[[0, -1]], axis=0), -_LARGEST, _LARGEST)
        self._ends = np.where(ends == 0, np.sign(ends[::-1]) * _SMALLEST, ends)
        x = np.clip(x[1:-1], *self._ends)
        slopes = self._run(function.derivatives, {self._source: x})[0]
        rises, falls = (slopes > 0).any(axis=0), (slopes < 0).any(axis=0)
        self._sign = np.where(rises, 1.0, -1.0)
        values = self._sign * self.forward({self._source: x}) * np.sign(x[-1] - x[0])
        if (rises == falls).any() or (np.diff(values, axis=0) < -1e-9 * abs(values[1:])).any():
            raise ValueError(
                f"{self.name} is not one-to-one with {self._source}, so its conditional says less "
                f"than that of {self._source}: check {self._source} itself"
            )

    @np.errstate(all="ignore")
    def backward(self, values: Array) -> Points:
        """Invert the function to the last bit, by a search over the floats in their order."""
        low, high = (np.broadcast_to(_rank(end), values.shape) for end in self._ends)
        ways = int(np.clip(_TRIED_AT_ONCE // values.size, 2, 256))
        counts = np.arange(1, ways, dtype=np.uint64).reshape(-1, *[1] * values.ndim)
        while (high - low > 1).any():
            step = (high - low - 1) // ways + 1
            tried = _float(np.minimum(low + counts * step, high)).reshape(-1, *values.shape[1:])
            found = self.forward({self._source: tried}).reshape(ways - 1, *values.shape)
            below = (self._sign * found < self._sign * values).sum(axis=0, dtype=np.uint64)
            low = np.minimum(low + below * step, high - 1)
            high = np.minimum(low + step, high)
        least, most = self._sign * self.forward({self._source: self._ends})
        inside = ~(self._sign * values <= least) & (self._sign * values < most)
        return {self._source: np.where(inside, _float(high), np.nan)}

    def log_jacobian(self, old: Points) -> Array:
        slopes = self._run(self._function.derivatives, old)[0]
        with np.errstate(divide="ignore"):
            return np.asarray(-np.log(abs(slopes)).reshape(len(slopes), -1).sum(axis=1))

    def slope(self, old: Points, slopes: Points) -> Array:
        slope, bend = self._run(self._function.derivatives, old)
        return np.asarray((slopes[self._source] - bend) / slope)


class _Inverse(_Function):
    """The inverse of a symmetric d × d matrix X, with |dX / dX⁻¹| = |X| ** (d + 1)."""

    def forward(self, points: Mapping[str, Array]) -> Array:
        return _inverted(points[self._source])

    def backward(self, values: Array) -> Points:
        return {self._source: _inverted(values)}

    @np.errstate(invalid="ignore")
    def log_jacobian(self, old: Points) -> Array:
        x = old[self._source]
        return np.asarray((x.shape[-1] + 1) * np.linalg.slogdet(x)[1])

    def slope(self, old: Points, slopes: Points) -> Array:
        x = old[self._source]
        return np.asarray(-x @ slopes[self._source] @ x - (x.shape[-1] + 1) * x)


@np.errstate(all="ignore")
def _inverted(matrices: Array) -> Array:
    """Return the symmetric inverse of each matrix, or NaN if it is singular."""
    regular = np.isfinite(np.linalg.slogdet(matrices)[1])[:, None, None]
    inverses = np.linalg.inv(np.where(regular, matrices, np.eye(matrices.shape[-1])))
    return np.where(regular, (inverses + inverses.mT) / 2, np.nan)


def _are_inverses(a: Array, b: Array) -> bool:
    square = a.ndim == 2 and a.shape[0] == a.shape[1] > 1
    return square and np.allclose(a, a.T) and np.allclose(a @ b, np.eye(len(a)), atol=1e-6)


def _rank(x: Array) -> Array:
    """Map floats to unsigned integers in the same order."""
    bits = np.asarray(x, dtype=float).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _float(rank: Array) -> Array:
    return np.asarray(np.where(rank & _SIGN, rank ^ _SIGN, ~rank).view(np.float64))
