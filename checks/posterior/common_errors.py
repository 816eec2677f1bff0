"""Recognise the usual slips, from a claimed distribution and the true one of the same family."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from checks.core.arrays import Array, label
from checks.posterior.formatting import format_distinct
from closed_form.distributions.law import Law
from closed_form.distributions.spread import Spread
from closed_form.distributions.wishart import Wishart

_FITTED = 2e-10
"""The relative error of a derived parameter."""
_FLOAT32 = 2.0**-22
"""The relative error of a few operations in float32."""
_RECIPROCAL = {
    "rate": "a scale was given for the rate, or the rate as SciPy's scale",
    "scale": "the scale is the reciprocal of what it should be",
    "sd": "the sd is the reciprocal of what it should be",
}
_OF_SD: dict[str, Callable[[Array], Array]] = {
    "the variance was given for the sd": np.square,
    "the precision was given for the sd": lambda sd: sd**-2.0,
    "the sd was given for the variance": np.sqrt,
    "the sd was given for the precision": lambda sd: sd**-0.5,
}


@dataclass(frozen=True)
class Hint:
    """A slip that would give the claim. Two hints are equal if they name the same slip."""

    parameter: str
    """The parameter that it explains, or "" if it explains the whole distribution."""
    slip: str
    words: str = field(compare=False)


def parameters(law: Law) -> dict[str, Array]:
    """Return a distribution's parameters as plain arrays."""
    return {
        name: value.matrix() if isinstance(value, Spread) else np.asarray(value)
        for name, value in law.params.items()
    }


def close(a: Array, b: ArrayLike) -> bool:
    """Return whether two parameters agree to about six digits."""
    return bool(np.allclose(a, b, rtol=1e-6, atol=1e-9 * np.max(np.abs(np.asarray(b)))))


def alike(a: Law, b: Law | None) -> bool:
    """Return whether two distributions are of one family, with close parameters."""
    return (
        b is not None
        and type(a) is type(b)
        and all(map(close, parameters(a).values(), parameters(b).values(), strict=True))
    )


@np.errstate(all="ignore")
def wrong_parameters(claimed: Law, true: Law) -> dict[str, Array]:
    """Return each parameter that differs by more than rounding, with a mask of where it does."""
    given = parameters(claimed)
    masks = {
        name: abs(given[name] - right) > _FITTED * _scale(name, right, true)
        for name, right in parameters(true).items()
    }
    return {name: mask for name, mask in masks.items() if mask.any()}


def worst_entry(name: str, claimed: Law, true: Law) -> tuple[str, str, str]:
    """Return the entry of a parameter that is furthest off, and its true and claimed values."""
    given, right = np.broadcast_arrays(parameters(claimed)[name], parameters(true)[name])
    worst = np.unravel_index(abs(given - right).argmax(), right.shape)
    return label(name, map(int, worst)), *format_distinct(
        float(right[worst]), float(given[worst]), 6
    )


def common_errors(claimed: Law, true: Law, sizes: Mapping[str, int]) -> list[Hint]:
    """List the slips that would give the claim, the best first. `sizes` count the observations."""
    given, right, wrong = parameters(claimed), parameters(true), wrong_parameters(claimed, true)
    with np.errstate(all="ignore"):
        hints = [
            hint
            for name, mask in wrong.items()
            for hint in _slips(name, given[name], right[name], mask, sizes)
        ]
        if len(wrong) == 2 and not claimed.event_shape:
            first, second = wrong
            if close(given[first], right[second]) and close(given[second], right[first]):
                hints.append(Hint("", "swapped", "the two are swapped"))
            elif close(given[first], right[second]) and close(1 / given[second], right[first]):
                hints.append(Hint("", "inverted", "the two are swapped, and one is inverted"))
    # A half is a slip of its own, and no other is a fraction of one degree of freedom.
    excess = given["df"] - right["df"] if isinstance(true, Wishart) and [*wrong] == ["df"] else 0
    if np.all((excess > 0.01) & (excess < 0.99) & (abs(excess - 0.5) > 1e-6)):
        words = f"{hints[0].words}; PyMC truncates a Wishart's nu, if yours has a fraction"
        hints.insert(0, Hint("df", "truncated", words))
    return hints


def _scale(name: str, values: Array, law: Law) -> Array:
    """Return the size that the rounding error of a fitted parameter is relative to."""
    if name in ("mean", "loc"):
        return np.asarray(abs(values) + np.nan_to_num(law.std(), posinf=0))
    if law.event_shape and name in ("cov", "scale"):
        sds = np.sqrt(np.diagonal(values, axis1=-2, axis2=-1))
        return np.asarray(sds[..., :, None] * sds[..., None, :])
    return abs(values)


def _rounded_to(given: Array, right: Array) -> str | None:
    """Return how the true values were rounded, if that is exactly what gives the claimed ones.

    Nobody rounds a short figure, so 500 for 498 is some other slip.
    """

    def to_digits(digits: int) -> list[float]:
        return [float(f"{value:.{digits}g}") for value in right.flat[:100]]

    if np.allclose(right.flat[:100], to_digits(7), rtol=_FITTED, atol=0):
        return None
    for digits in range(2, 10):
        if np.allclose(given.flat[:100], to_digits(digits), rtol=1e-14, atol=0):
            return f"{digits} digits"
    for decimals in range(1, 10):
        if np.allclose(given, np.round(right, decimals), rtol=1e-14, atol=0):
            return f"{decimals} decimals"
    return None


def _has_float32_digits(values: Array) -> bool:
    """Return whether the binary digits end about where a float32's do, and not much sooner."""
    fractions = np.frexp(values)[0]
    return bool(np.all(fractions * 2**40 % 1 == 0) and np.any(fractions * 2**18 % 1))


def _slips(
    parameter: str, given: Array, right: Array, differs: Array, sizes: Mapping[str, int]
) -> Iterator[Hint]:
    """Yield the slips that would give one wrong parameter, the best first."""
    given, right, differs = np.broadcast_arrays(given, right, differs)
    name = parameter

    def hint(slip: str, words: str = "") -> Hint:
        return Hint(parameter, slip, words or f"{name} is {slip}")

    if name in ("cov", "scale") and right.ndim == 2 and np.array_equal(right, right.T):
        if close(given @ right + 1, np.eye(len(right)) + 1):
            yield hint(
                "inverted", f"the inverse of the {name} matrix was given, as a precision would be"
            )
        if close(given, np.diag(np.diag(right))):
            yield hint("diagonal", "the correlations are left out")
    if name in _RECIPROCAL and close(given, 1 / right):
        yield hint("inverted", _RECIPROCAL[name])
    if name == "sd":
        yield from (
            hint(words, words) for words, slip in _OF_SD.items() if close(given, slip(right))
        )
    if differs.sum() == 1 < differs.size:
        name = label(name, np.argwhere(differs)[0])
        given, right = given[differs][0], right[differs][0]
    gap, ratio = given - right, given / right
    side = "large" if gap.flat[0] > 0 else "small"
    steps = {"one": 1.0, "a half": 0.5}
    for observed, size in sizes.items():
        steps |= {f"the {size} observations of {observed}": size}
        steps |= {f"half the {size} observations of {observed}": size / 2}
    for words, step in steps.items():
        if np.all(abs(gap - np.sign(gap.flat[0]) * step) < 1e-6 * step + 1e-11 * abs(right)):
            yield hint(f"off by {words} (too {side})")
    if rounding := _rounded_to(given, right):
        yield hint(f"rounded to {rounding}, and only the exact value agrees")
    factor = np.median(ratio[right != 0])
    is_multiple = factor > 0 and close(gap, (factor - 1) * right)
    multiple = [hint(f"{format_distinct(factor, 1, 6)[0]} times what it should be")] * int(
        is_multiple
    )
    yield from multiple if right.size > 1 else ()
    for words, times in (("twice", 2), ("half", 0.5), ("minus", -1)):
        if close(ratio, times):
            yield hint(f"{words} what it should be")
    if close(gap, gap.flat[0]):
        offset = f"too {side} by {abs(gap.flat[0]):.6g}"
        if np.all(abs(gap) < _FLOAT32 * abs(right)) and _has_float32_digits(given):
            yield hint(f"{offset}, which arithmetic in float32 would explain")
        yield hint(offset)
    yield from multiple
