"""Hold a claimed number to a computed expectation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.expectations.averages import Average

PRECISION = 1e-8
"""The relative error that a right formula may carry in double precision."""
_SINGLE_PRECISION = 1e-5
_FEWEST_DIGITS, _MOST_DIGITS = 4, 9
"""A number with this many significant digits is taken to have been rounded when it was typed."""
COARSEST = 0.1
"""A claim is not confirmed by an average whose error is more than this share of its size."""


@dataclass(frozen=True)
class Comparison:
    """A claim beside the true value, at the element where they differ most."""

    passed: bool | None
    """None if the true value is not known well enough."""
    claimed: float
    true: float
    tolerance: float
    """The largest difference that was let pass."""
    relative: float
    """The tolerance as a share of the quantity's size, at the element where that is largest."""
    element: tuple[int, ...]
    method: str

    def describe(self, subject: str) -> str:
        """Return a clause that gives both values."""
        subject += f", at element {list(self.element)}," if self.element else ""
        if self.passed is None:
            return f"{subject} could not be computed accurately enough by {self.method}"
        if not np.isfinite(self.true):
            truth = "does not exist" if np.isnan(self.true) else f"is {self.true}"
            return f"{subject} {truth}, and the claim is {self.claimed:.8g}"
        within = f" ± {self.tolerance:.1g}" if self.relative > 10 * _SINGLE_PRECISION else ""
        return (
            f"{subject} is {self.true:.8g}{within} by {self.method}, "
            f"and the claim is {self.claimed:.8g}"
        )


@np.errstate(all="ignore")
def compare(
    claim: Any, truth: Average, precision: float = PRECISION, typed: bool = False
) -> Comparison:
    """Compare a claim with the truth. A `typed` claim need be right only to its last digit.

    Any claim that is not finite matches a moment that is not, since libraries differ on whether a
    divergent moment is infinite or NaN.
    """
    claimed = numbers_of(claim)
    if claimed.size != truth.value.size and claimed.size != 1:
        raise ValueError(
            f"the claimed value has shape {claimed.shape}, but the expectation has shape "
            f"{truth.value.shape}"
        )
    claimed = np.resize(claimed, truth.value.shape)
    if getattr(claim, "dtype", None) == np.float32:
        precision = max(precision, _SINGLE_PRECISION)
    tolerance = truth.error + precision * truth.size + (_last_digit(claimed) if typed else 0)
    finite = np.isfinite(truth.value)
    excess = np.nan_to_num(abs(claimed - truth.value) / (tolerance + 1e-300), nan=np.inf)
    unlike = np.isfinite(claimed) | (claimed == -truth.value)
    excess = np.where(np.isinf(truth.error), 0, np.where(finite, excess, 2.0 * unlike))
    shares = np.where(finite, np.nan_to_num(tolerance / truth.size, posinf=0), 0)
    shares = np.where(np.isinf(truth.error), np.inf, shares)
    wrong = bool(excess.max() > 1)
    worst = np.unravel_index(np.argmax(excess if wrong else shares), excess.shape)
    return Comparison(
        False if wrong else True if shares.max() <= COARSEST else None,
        float(claimed[worst]),
        float(truth.value[worst]),
        float(np.broadcast_to(tolerance, excess.shape)[worst]),
        float(shares.max()),
        tuple(map(int, worst)),
        truth.method,
    )


def numbers_of(claim: Any) -> Array:
    """Return a claim as an array of floats, or raise `ValueError` if it holds anything else."""
    values = np.asarray(claim)
    if values.dtype.kind == "c":
        return np.where(values.imag == 0, values.real, np.nan)
    if values.dtype.kind not in "fiub" and not hasattr(claim, "__float__"):
        raise ValueError(f"the claimed value must be a number or an array, not {claim!r:.60}")
    return values.astype(float)


def _last_digit(claimed: Array) -> Array:
    """Return half a unit in the last digit of each number that looks rounded, and otherwise 0."""

    def half_unit(number: float) -> float:
        mantissa, _, exponent = np.format_float_scientific(abs(number)).partition("e")
        digits = len(mantissa.replace(".", ""))
        rounded = exponent and _FEWEST_DIGITS <= digits <= _MOST_DIGITS
        return 0.5 * 10.0 ** (int(exponent) - digits + 1) if rounded else 0.0

    return np.asarray(np.vectorize(half_unit, [float])(claimed))
