"""Rules that hyperparameters and data must obey, and the one place that enforces them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, every


class NotFinite(ValueError):
    """A value broke its rule by being NaN or infinite, as after a division by zero."""


@dataclass(frozen=True)
class Constraint:
    """A rule in words, its test, and the number of axes of one value (1 for a vector).

    `test` takes a float array and answers for each element, or for each vector or matrix.

    >>> COUNT.check("trials", [3.0, 2.7])
    Traceback (most recent call last):
    ValueError: trials must be a whole number, 0 or more, but trials[1] is 2.7
    """

    rule: str
    test: Callable[[Array], Array]
    ndim: int = 0

    @property
    def vector(self) -> Self:
        """The same rule for every element of a vector."""
        return replace(self, ndim=1)

    @property
    def matrix(self) -> Self:
        """The same rule for every element of a matrix."""
        return replace(self, ndim=2)

    def check(self, name: str, value: ArrayLike) -> Array:
        """Return `value` as float64, or raise a ValueError that names it and the rule."""
        array = np.float64(value) if type(value) in (int, float) else _numbers(name, value)  # type: ignore[arg-type]
        if array.ndim < self.ndim:
            kind = "vector" if self.ndim == 1 else "matrix"
            raise ValueError(f"{name} must be a {kind}, but it is {array.tolist()}")
        require(self.test(array), name, array, self.rule)
        return array


def require(holds: Array, name: str, value: Array, rule: str, **others: Array) -> None:
    """Raise a ValueError that quotes the first offender and `others`, unless `holds` everywhere.

    The error is a `NotFinite` if the offender is NaN or infinite.
    """
    if every(holds):
        return
    shape = np.shape(holds)
    index = tuple(int(i) for i in np.unravel_index(np.argmin(holds), shape))
    where = str(list(index)) if index and np.size(value) > 1 else ""

    def offender(array: Array) -> Array:
        full = array if np.ndim(array) > len(shape) else np.broadcast_to(array, shape)
        return np.asarray(full)[index]

    def quote(array: Array) -> str:
        return str(offender(array).tolist()).removesuffix(".0")

    context = "".join(f" and {key} is {quote(other)}" for key, other in others.items())
    finite = all(np.isfinite(offender(array)).all() for array in (value, *others.values()))
    kind = ValueError if finite else NotFinite
    raise kind(f"{name} must be {rule}, but {name}{where} is {quote(value)}{context}")


def _numbers(name: str, value: ArrayLike) -> Array:
    try:
        if value is None or np.ma.is_masked(value):
            raise ValueError("it has missing values")
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise ValueError(f"its type is {array.dtype}")
        return array.astype(float, copy=False)[()]
    except (TypeError, ValueError) as problem:
        raise ValueError(f"{name} must be numbers in a regular array: {problem}") from None


def _whole(x: Array) -> Array:
    return (x == np.floor(x)) & (x < np.inf)


REAL = Constraint("a finite number", np.isfinite)
POSITIVE = Constraint("positive and finite", lambda x: (x > 0) & (x < np.inf))
NON_NEGATIVE = Constraint("finite and 0 or more", lambda x: (x >= 0) & (x < np.inf))
PROBABILITY = Constraint("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
INTEGER = Constraint("a whole number", lambda x: _whole(abs(x)))
COUNT = Constraint("a whole number, 0 or more", lambda x: (x >= 0) & _whole(x))
POSITIVE_COUNT = Constraint("a whole number, 1 or more", lambda x: (x >= 1) & _whole(x))
BINARY = Constraint("0 or 1 (False or True)", lambda x: (x == 0) | (x == 1))
CONCENTRATIONS = Constraint(
    "a vector of two or more positive, finite numbers",
    lambda x: POSITIVE.test(x) if x.shape[-1] > 1 else np.zeros(x.shape[:-1], bool),
    ndim=1,
)
