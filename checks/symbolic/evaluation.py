"""The value of an expression at a state and a data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from checks.core.arrays import Array, Points
from checks.interpreter.graph import evaluate, substituted
from checks.symbolic import runtime
from checks.symbolic.arrays import is_symmetric
from checks.symbolic.joint import LogJoint, computed
from checks.symbolic.nodes import Index, Size, Symmetric
from checks.symbolic.numpy_code import NumPyWriter


class Values:
    """The numbers for which a model's names stand. Each is looked up when it is first read."""

    def __init__(
        self,
        joint: LogJoint,
        given: Mapping[str, Any],
        length: Callable[[int], int] = lambda length: length,
    ) -> None:
        """`given` takes the place of the model's data, and `length` changes any other size."""
        self.joint, self.given, self._length = joint, given, length

    @classmethod
    def of(
        cls, joint: LogJoint, state: Mapping[str, Any], data: Mapping[str, Any] | None = None
    ) -> Values:
        """Return the values at a user's state, with `data` in place of some of the model's own."""
        model, data = joint.model, dict(data or {})
        known = [name for name, array in joint.arrays.items() if array.role in ("observed", "data")]
        if unknown := set(data) - set(known):
            raise ValueError(f"data names {min(unknown)}, but the model's data are {known}")
        changed = {v: np.asarray(data[v.name]) for v in model.data_vars if v.name in data}
        following = [rv for rv in model.observed_RVs if changed and rv.name not in data]
        if following:
            with substituted(changed):
                observed = evaluate([model.rvs_to_values[rv] for rv in following])
            data |= {rv.name: value for rv, value in zip(following, observed, strict=True)}
        return cls(joint, {k: v for k, v in state.items() if k not in known} | data)

    def but(self, changes: Mapping[str, Any]) -> Values:
        """Return the same values with some changed."""
        return Values(self.joint, {**self.given, **changes}, self._length)

    def __getitem__(self, name: str) -> Array:
        array = self.joint.arrays[name]
        if array.role == "computed":
            return computed(array.graph, {read: self[read] for read in array.reads})
        if name not in self.given and array.value is None:
            raise ValueError(f"the state has no value for {name}")
        value = np.asarray(self.given.get(name, array.value))
        if value.ndim != len(array.shape):
            raise ValueError(f"{name} has {len(array.shape)} axes in the model, not {value.ndim}")
        if isinstance(array.symbol, Symmetric) and array.role == "data" and not is_symmetric(value):
            raise ValueError(f"{name} is symmetric in the model, and the derivation relies on that")
        if not array.symbol.is_integer or (value.dtype.kind == "f" and np.any(value % 1)):
            return value.astype(float, copy=False)
        return value.astype(np.int64, copy=False)

    def sizes(self, wanted: set[Size], read: Points) -> dict[Size, int]:
        """Return the lengths of some axes: from the arrays that are read, or else from the data."""
        found: dict[Size, tuple[int, str]] = {}
        for name, value in read.items():
            for size, length in self._lengths(name, value.shape):
                if found.setdefault(size, (length, name))[0] != length:
                    raise ValueError(
                        f"{name} has shape {value.shape}, which does not fit "
                        f"{found[size][1]}, of shape {read[found[size][1]].shape}"
                    )
        if wanted - found.keys():
            arrays = self.joint.arrays
            given = [name for name in self.given if name in arrays]
            for name in sorted(given, key=lambda name: arrays[name].role == "free"):
                for size, length in self._lengths(name, np.shape(self.given[name])):
                    found.setdefault(size, (length, name))
        return {size: found.get(size, (self._length(size.length),))[0] for size in wanted}

    def _lengths(self, name: str, shape: Sequence[int]) -> list[tuple[Size, int]]:
        sizes = self.joint.arrays[name].shape
        axes = [(*size.as_coeff_Add(), n) for size, n in zip(sizes, shape, strict=False)]
        return [(size, n - int(offset)) for offset, size, n in axes if isinstance(size, Size)]


@dataclass(frozen=True)
class Formula:
    """An array, as the expression of its element at some indices."""

    expr: Expr
    axes: tuple[Index, ...] = ()

    def __call__(self, values: Values) -> Array:
        """Return the array at these values."""
        if values.joint not in self._compiled:
            self._compiled[values.joint] = self._compile(values.joint)
        code, symbols = self._compiled[values.joint]
        sizes = {symbol for symbol in symbols if isinstance(symbol, Size)}
        read = {symbol.name: values[symbol.name] for symbol in symbols if symbol not in sizes}
        known = {size.name: n for size, n in values.sizes(sizes, read).items()} | read
        with np.errstate(all="ignore"):
            names = {f"v{n}": known[symbol.name] for n, symbol in enumerate(symbols)}
            # The code holds only numbers, operators and names of ours: never a user's text.
            value, shape = eval(code, vars(runtime) | names)
        return np.broadcast_to(np.asarray(value, dtype=float), shape)

    @cached_property
    def _compiled(self) -> dict[LogJoint, tuple[Any, list[Symbol]]]:
        return {}

    def _compile(self, joint: LogJoint) -> tuple[Any, list[Symbol]]:
        symbols: dict[Symbol, int] = {}
        writer = NumPyWriter(
            lambda symbol: f"v{symbols.setdefault(symbol, len(symbols))}",
            joint.arrays,
        )
        text = f"{writer.write(self.expr, self.axes)}, {writer.shape(self.axes)}"
        return compile(text, "<formula>", "eval"), list(symbols)
