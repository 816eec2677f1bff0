"""The named arrays of a model, and the lengths of their axes as symbols."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import Any, Literal

import numpy as np
from sympy import Expr, Float, Integer, Rational, Symbol, pi, sqrt

from checks.core.arrays import Array
from checks.symbolic.algebra import MINUS_INFINITY, rewritten
from checks.symbolic.nodes import (
    ONE,
    At,
    Binary,
    Equal,
    Index,
    Size,
    Symmetric,
    length_of,
    names_in,
)

type Role = Literal["free", "observed", "data", "constant", "computed", "defined"]

_SHORT = 8
"""A number with this many significant digits, or fewer, is taken for one that a person typed."""


@dataclass(frozen=True)
class Tensor:
    """An array in index notation: its shape, and a function from indices to an element."""

    shape: tuple[Expr, ...]
    at: Callable[..., Expr]

    @staticmethod
    def scalar(value: Expr) -> Tensor:
        """Return the array with no axes that holds a value."""
        return Tensor((), lambda: value)


@dataclass
class NamedArray:
    """An array that formulas call by name."""

    symbol: Symbol
    shape: tuple[Expr, ...]
    role: Role
    value: Array | None = None
    """The value in the model as given, unless it depends on the free variables."""
    origin: str = ""
    """For an array that the model does not name: where it is used, or the op that computes it."""
    categories: Expr | None = None
    """For a categorical variable, the number of values that it takes."""
    graph: Any = None
    """For a computed array, its PyTensor variable."""
    reads: frozenset[str] = field(default_factory=frozenset)
    """For a computed array, the named arrays that it is computed from."""

    @cached_property
    def tensor(self) -> Tensor:
        """The array in index notation."""
        return Tensor(self.shape, lambda *indices: At(self.symbol, *indices))


class Arrays(dict[str, NamedArray]):
    """A model's arrays by name, with what is known about which of their axes are the same."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)
        """The names that the model uses, and those given out since."""
        self.indexed: set[int] = set()
        """The lengths of the axes that arrays of labels point into."""
        self._equal: dict[Size, Expr] = {}
        self._constants: dict[tuple[Any, ...], NamedArray] = {}

    def add(self, symbol: Symbol, shape: Sequence[int], role: Role, **known: Any) -> NamedArray:
        """Return a new array, each axis of which has a size of its own until it is matched."""
        self.taken.add(symbol.name)
        self[symbol.name] = NamedArray(symbol, tuple(map(Size.new, shape)), role, **known)
        return self[symbol.name]

    def unused(self, *wishes: str) -> str:
        """Return the first of these names that is free, or else the last with a number."""
        numbered = (f"{wishes[-1]}_{n}" for n in count(1))
        return next(name for name in chain(wishes, numbered) if name not in self.taken)

    def constant(self, value: Array, wishes: Sequence[str], origin: str) -> Tensor:
        """Return an array that the model does not name: as numbers if they follow a pattern."""
        if value.dtype.kind == "b":
            value = value.astype(np.int64)
        if (pattern := _pattern(value)) is not None:
            return Tensor(tuple(ONE if n == 1 else Size.new(n) for n in value.shape), pattern)
        core = np.ascontiguousarray(value.squeeze())
        key = (core.shape, core.dtype, zlib.crc32(core.data))
        known = self._constants.get(key)
        if known is None or not np.array_equal(known.value, core, equal_nan=True):  # type: ignore[arg-type]
            symbol = symbol_for(self.unused(*wishes), core, fixed=True)
            known = self.add(symbol, core.shape, "constant", value=core, origin=origin)
            self._constants[key] = known
        sizes, kept = iter(known.shape), [n != 1 for n in value.shape]
        return Tensor(
            tuple(next(sizes) if keep else ONE for keep in kept),
            lambda *at: At(known.symbol, *(i for i, keep in zip(at, kept, strict=True) if keep)),
        )

    def match(self, one: Expr, other: Expr) -> None:
        """Record that two axes have the same length, if they have in the model as given."""
        difference = self.size(one) - self.size(other)
        if difference == 0 or difference.has(At) or length_of(difference) != 0:
            return
        slopes = difference.as_coefficients_dict()
        sizes = [s for s in difference.atoms(Size) if slopes.get(s) in (1, -1)]
        # A size that only equals a number stays a symbol, which other data can change.
        if sizes and len(difference.atoms(Size)) > 1:
            gone = max(sizes, key=lambda size: (-size.length, size.name))
            self._equal[gone] = gone - slopes[gone] * difference

    def points_into(self, label: Expr, size: Expr) -> bool:
        """Return whether an expression is a label that is known to be a position on an axis."""
        if names_in(size) or not isinstance(label, At | Index):
            return False
        if isinstance(label, Index):
            return not names_in(label) and length_of(label.size) <= length_of(size)
        array, length = self[label.base.name], length_of(size)
        if array.value is not None:
            return bool(array.value.max(initial=0) < length)
        count = Integer(2) if isinstance(array.symbol, Binary) else array.categories
        return count is not None and length_of(count) <= length

    def size(self, expr: Expr) -> Expr:
        """Return an expression with each size written in terms of those that remain distinct."""
        while known := {s: self._equal[s] for s in expr.atoms(Size) if s in self._equal}:
            expr = expr.xreplace(known)
        return expr

    def settled(self, expr: Expr) -> Expr:
        """Return an expression in normal form, using all that is known of the sizes."""
        return rewritten(self.size(expr), lambda part: None)


def symbol_for(name: str, value: Array, fixed: bool = False) -> Symbol:
    """Return the symbol of an array of data. Only `fixed` values can vouch for their sign."""
    if value.ndim >= 2 and value.shape[-1] == value.shape[-2] > 1 and is_symmetric(value):
        return Symmetric(name, real=True)
    if fixed and ((value == 0) | (value == 1)).all():
        return Binary(name, integer=True)
    facts = {"integer": True} if value.dtype.kind in "iub" else {"real": True}
    return Symbol(name, **facts, **({"positive": True} if fixed and (value > 0).all() else {}))


def is_symmetric(value: Array) -> bool:
    """Return whether the last two axes of an array can be swapped, to within rounding."""
    return bool(np.allclose(value, value.mT, rtol=1e-13, atol=1e-15 * abs(value).max()))


def number(value: float) -> Expr:
    """Return a number as its author would have written it: 0.1, 1/3, 2π or √2."""
    if np.isinf(value):
        return MINUS_INFINITY if value < 0 else -MINUS_INFINITY
    if np.isnan(value) or (value == round(value) and abs(value) < 2**53):
        return Float(value) if np.isnan(value) else Integer(int(value))
    sign, size = (1 if value > 0 else -1), abs(float(value))
    forms: list[tuple[float, Callable[[Expr], Expr]]] = [
        (size, lambda x: x),
        (1 / size, lambda x: 1 / x),
        (size * size, sqrt),
        (size / np.pi, lambda x: x * pi),
    ]
    for near, undo in forms:
        if 0 < near < np.inf and abs(float(short := f"{near:.{_SHORT}g}") / near - 1) < 1e-15:
            return sign * undo(Rational(short))
    return Float(float(value), 17)


def _pattern(value: Array) -> Callable[..., Expr] | None:
    """Return the elements of a constant, of a multiple of the identity or of 0, 1, 2, …."""
    first = value.flat[0] if value.size else 0
    if (value == first).all():
        return lambda *_: number(first)
    long = [axis for axis, length in enumerate(value.shape) if length > 1]
    core = value.squeeze()
    # Two or three labels in order are more often data than a count.
    if core.ndim == 1 and len(core) > 3 and np.array_equal(core, np.arange(len(core))):
        return lambda *at: at[long[0]]
    square = core.ndim == 2 and len(core) == len(core.T)
    if square and np.count_nonzero(core) == len(core) and (core.diagonal() == first).all():
        return lambda *at: number(first) * Equal(at[long[0]], at[long[1]])
    return None
