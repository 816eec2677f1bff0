"""Draws that were saved in another form: as sds, as precisions, or counted from 1."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from checks.core.arrays import Array

_VARIANCE = re.compile(r"(sigma|tau)(?:2|_?sq|_squared)(_\w+)?", re.I)
_ASYMMETRY = 1e-4
"""The relative difference between mirrored entries that printing a matrix can leave."""


@dataclass(frozen=True)
class Conversion:
    """One way to get a variable's values from the values that were saved."""

    apply: Callable[[Array], Array]
    done: str
    """What was done to the saved values, for the result to say."""


def _inverted(values: Array) -> Array:
    """Return the inverses of symmetric matrices, and the reciprocals of any other values."""
    is_square = values.ndim > 2 and values.shape[-1] == values.shape[-2] > 1
    if is_square and np.allclose(values, values.mT, _ASYMMETRY, 0, equal_nan=True):
        try:
            return np.linalg.inv((values + values.mT) / 2)
        except np.linalg.LinAlgError:
            raise ValueError("a draw of the matrix is singular, so it has no inverse") from None
    with np.errstate(divide="ignore"):
        return 1 / values


# A negative standard deviation stays negative, and so outside the support.
SQUARE = Conversion(lambda values: values * np.abs(values), "squared")
INVERSE = Conversion(_inverted, "inverted")
FROM_ONE = Conversion(lambda values: values - 1, "lowered by 1")


def sd_name(name: str) -> str | None:
    """Return the name of the standard deviation, if `name` is that of a variance.

    >>> sd_name("sigma2"), sd_name("tau_sq_y"), sd_name("x2")
    ('sigma', 'tau_y', None)
    """
    match = _VARIANCE.fullmatch(name)
    return match.expand(r"\1\2") if match else None


def stand_ins(name: str) -> dict[str, Conversion]:
    """Return the names of the draws that give the variable `name` if it is missing, best first.

    "tau" is not among them: it is a precision in BUGS, and a standard deviation elsewhere.
    """
    found = {f"1/{name}": INVERSE, f"{name}+1": FROM_ONE}
    if sd := sd_name(name):
        found[sd] = SQUARE
        base, bar, suffix = sd.partition("_")
        if base == "sigma":
            found |= {f"{word}{bar}{suffix}": INVERSE for word in ("precision", "prec")}
    return found
