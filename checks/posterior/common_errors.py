"""The usual slips, recognised from a claimed law and the true one of the same family."""

from collections.abc import Callable, Iterator, Mapping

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


def parameters(law: Law) -> dict[str, Array]:
    """A law's parameters as plain arrays."""
    return {
        name: value.matrix() if isinstance(value, Spread) else np.asarray(value)
        for name, value in law.params.items()
    }


def close(a: Array, b: ArrayLike) -> bool:
    """Whether two parameters agree to about six digits."""
    return bool(np.allclose(a, b, rtol=1e-6, atol=1e-9 * np.max(np.abs(np.asarray(b)))))


def alike(a: Law, b: Law | None) -> bool:
    """Whether two laws are of one family, with close parameters."""
    return (
        b is not None
        and type(a) is type(b)
        and all(map(close, parameters(a).values(), parameters(b).values(), strict=True))
    )


@np.errstate(all="ignore")
def common_errors(claimed: Law, true: Law, sizes: Mapping[str, int]) -> str:
    """Say how a law differs from the true one of its family. `sizes` count the observations."""
    mine, right = parameters(claimed), parameters(true)
    differs = {
        name: abs(mine[name] - right[name]) > _FITTED * _scale(name, right[name], true)
        for name in right
    }
    wrong = [name for name in right if differs[name].any()]
    if not wrong:
        return "their parameters agree to ten digits, but at this size the rest matters"
    if len(wrong) == 2 and not claimed.event_shape:
        first, second = wrong
        if close(mine[first], right[second]) and close(mine[second], right[first]):
            return "the two are swapped"
        if close(mine[first], right[second]) and close(1 / mine[second], right[first]):
            return "the two are swapped, and one is inverted"
    found = [next(_slips(name, mine[name], right[name], differs[name], sizes)) for name in wrong]
    # A half is a slip of its own, and no other is a fraction of one degree of freedom.
    excess = mine["df"] - right["df"] if isinstance(true, Wishart) and wrong == ["df"] else 0
    if np.all((excess > 0.01) & (excess < 0.99) & (abs(excess - 0.5) > 1e-6)):
        found.append("PyMC truncates a Wishart's nu, if yours has a fraction")
    return "; ".join(found)


def _scale(name: str, values: Array, law: Law) -> Array:
    """What the rounding error of a fitted parameter is relative to."""
    if name in ("mean", "loc"):
        return np.asarray(abs(values) + np.nan_to_num(law.std(), posinf=0))
    if law.event_shape and name in ("cov", "scale"):
        sds = np.sqrt(np.diagonal(values, axis1=-2, axis2=-1))
        return np.asarray(sds[..., :, None] * sds[..., None, :])
    return abs(values)


def _rounded_to(mine: Array, right: Array) -> str | None:
    """How the true values were rounded, if that is exactly what gives the claimed ones."""
    for digits in range(2, 10):
        rounded = [float(f"{value:.{digits}g}") for value in right.flat[:100]]
        if np.allclose(mine.flat[:100], rounded, rtol=1e-14, atol=0):
            return f"{digits} digits"
    for decimals in range(1, 10):
        if np.allclose(mine, np.round(right, decimals), rtol=1e-14, atol=0):
            return f"{decimals} decimals"
    return None


def _slips(
    name: str, mine: Array, right: Array, differs: Array, sizes: Mapping[str, int]
) -> Iterator[str]:
    """Yield explanations of one wrong parameter, the best first. The last always applies."""
    mine, right, differs = np.broadcast_arrays(mine, right, differs)
    if name in ("cov", "scale") and right.ndim == 2 and np.array_equal(right, right.T):
        if close(mine @ right + 1, np.eye(len(right)) + 1):
            yield f"the inverse of the {name} matrix was given, as a precision would be"
        if close(mine, np.diag(np.diag(right))):
            yield "the correlations are left out"
    if name in _RECIPROCAL and close(mine, 1 / right):
        yield _RECIPROCAL[name]
    if name == "sd":
        yield from (words for words, slip in _OF_SD.items() if close(mine, slip(right)))
    if differs.sum() == 1 < differs.size:
        name = label(name, np.argwhere(differs)[0])
        mine, right = mine[differs][0], right[differs][0]
    gap, ratio = mine - right, mine / right
    side = "large" if gap.flat[0] > 0 else "small"
    steps = {"one": 1.0, "a half": 0.5}
    for observed, size in sizes.items():
        steps |= {f"the {size} observations of {observed}": size}
        steps |= {f"half the {size} observations of {observed}": size / 2}
    for words, step in steps.items():
        if np.all(abs(gap - np.sign(gap.flat[0]) * step) < 1e-6 * step + 1e-11 * abs(right)):
            yield f"{name} is off by {words} (too {side})"
    if rounding := _rounded_to(mine, right):
        yield f"{name} is rounded to {rounding}, and only the exact value agrees"
    factor = np.median(ratio[right != 0])
    if right.size > 1 and factor > 0 and close(gap, (factor - 1) * right):
        yield f"{name} is {format_distinct(factor, 1, 6)[0]} times what it should be"
    for words, multiple in (("twice", 2), ("half", 0.5), ("minus", -1)):
        if close(ratio, multiple):
            yield f"{name} is {words} what it should be"
    if close(gap, gap.flat[0]):
        slight = np.all(abs(gap) < _FLOAT32 * abs(right))
        hint = ", which arithmetic in float32 would explain" if slight else ""
        yield f"{name} is too {side} by {abs(gap.flat[0]):.6g}{hint}"
    worst = np.unravel_index(abs(gap).argmax(), gap.shape)
    should, instead = format_distinct(float(right[worst]), float(mine[worst]), 6)
    yield f"{label(name, map(int, worst))} should be {should}, not {instead}"
