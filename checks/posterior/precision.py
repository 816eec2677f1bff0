"""Decide how much rounding error a right claim may carry."""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_inputs

from checks.core.arrays import Array
from checks.model.density import Density
from closed_form.distributions.law import Law

EXACT = 0.0
"""For the catalogue's formulas, which get no allowance beyond the identity check's own."""
DOUBLE = 1e-8
"""The relative error allowed in a claimed log density: users' arithmetic is not always stable."""
SINGLE = 1e-5
"""The same, for a claim that may have been worked out in float32."""
ROUNDED_AWAY = 30.0
"""A probability this far below the rest, in logs, is lost when it is written as 1 − p."""
_TIGHTEST = 1e-10
"""A derived distribution is itself fitted, and no more exact than this."""
_PARAMETERS = ("params", "factors", "args", "kwds", "_original_parameters")
"""The attributes in which our distributions and SciPy's keep their parameters."""
_DRAWS = 48
_COUNTS = 2**18
"""The most probabilities of a discrete distribution to compare."""
_RARE = -14.0
"""A log probability under this loses more than the allowance when it is written as 1 − p."""


def precision_of(density: Density, *claims: Any) -> float:
    """Return `SINGLE` if the data or the claims hold float32 numbers, and otherwise `DOUBLE`."""
    arrays = _numbers([*density.terms.values(), *claims])
    return SINGLE if any(map(_was_float32, arrays)) else DOUBLE


def nudge(precision: float) -> float:
    """Return the relative error of a parameter after a few operations."""
    return 2.0**-20 if precision == SINGLE else 2.0**-48


def same_law(claimed: Law, true: Law, precision: float, rng: np.random.Generator) -> bool:
    """Return whether two distributions differ by no more than rounding, at draws of both."""
    x = np.concatenate([law.rvs(_DRAWS, rng=rng) for law in (true, claimed)])
    if true.discrete and not (true.event_shape or claimed.event_shape):
        x = np.concatenate([x, _likely_counts(true, x)])
    with np.errstate(invalid="ignore"):
        p, q, moved = true.logpdf(x), claimed.logpdf(x), true.logpdf(x * (1 + nudge(precision)))
        if p.shape != q.shape:
            p, q, moved = (v.reshape(len(x), -1).sum(axis=1) for v in (p, q, moved))
        shift = np.where(np.isfinite(moved - p), abs(moved - p), 0)
        allowed = (
            max(precision, _TIGHTEST) * (1 + np.nan_to_num(abs(p), posinf=0))
            + shift
            + shift.mean(axis=0)
        )
        return bool(((p == q) | (abs(p - q) <= allowed)).all())


def _likely_counts(law: Law, draws: Array) -> Array:
    """Return every whole number near the draws, with a draw in place of any that is rare."""
    low, high = draws.min(), draws.max()
    low, high = 2 * low - high - 1, 2 * high - low + 1
    if (high - low) * draws[0].size > _COUNTS:
        return draws[:0]
    values = np.multiply.outer(np.arange(low, high + 1), np.ones(draws.shape[1:]))
    return np.where(law.logpdf(values) > _RARE, values, draws[0])


def _numbers(held: Any) -> Iterator[Array]:
    """Yield the arrays in a distribution, a graph or a collection, or that a function refers to."""
    parts: list[Any] = []
    if isinstance(held, np.ndarray | np.floating | float):
        yield np.asarray(held)
    elif isinstance(held, Variable):
        for root in graph_inputs([held]):
            if isinstance(root, SharedVariable):
                parts.append(root.get_value(borrow=True))
            elif getattr(root, "dtype", "").startswith("float") and hasattr(root, "data"):
                parts.append(root.data.astype(float))  # PyTensor holds a plain 2.5 as float32.
    elif isinstance(held, Mapping | list | tuple):
        parts = list(held.values() if isinstance(held, Mapping) else held)
    elif isinstance(held, partial):
        parts = [held.func, held.args, held.keywords]
    elif inspect.isfunction(held):
        outer, defaults = inspect.getclosurevars(held), held.__defaults__ or ()
        for value in [*outer.nonlocals.values(), *outer.globals.values(), *defaults]:
            if isinstance(value, float) or isinstance(getattr(value, "dtype", None), np.dtype):
                parts.append(np.asarray(value))
    else:
        attributes = getattr(held, "__dict__", {})
        parts = [attributes[name] for name in _PARAMETERS if name in attributes]
    for part in parts:
        yield from _numbers(part)


def _was_float32(values: Array) -> bool:
    """Return whether these were float32 numbers, which only their values show once widened.

    They are if all survive the round trip through float32, and some need nearly all of its digits.
    Whole numbers and halves that are small enough for float32 to hold any of them do not count.
    """
    if values.dtype != np.float64:
        return bool(values.dtype == np.float32)
    values = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        if np.any(values.astype(np.float32) != values):
            return False
    long = np.unique(values[np.frexp(values)[0] * 2**18 % 1 != 0])
    return bool(np.any(2 * long % 1) or np.sum(abs(long) > 2**25) >= 5)
