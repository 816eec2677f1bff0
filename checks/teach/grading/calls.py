"""Call each kind of answer, and check what it returns. This runs in the child process."""

import math
import numbers
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from checks.core.signatures import signature_of
from checks.teach.grading.source import Mistake

type Function = Callable[..., Any]

SHAPE, RATE = 4.0, 2.0
"""The parameters of the gamma distribution that a Metropolis step is run on."""


def logp(x: float) -> float:
    """Return the log density of that gamma distribution, less a constant as in real work."""
    x = x.item() if isinstance(x, np.ndarray) else x
    return (SHAPE - 1) * math.log(x) - RATE * x - 7 if x > 0 else -math.inf


def walk(
    step: Function, x: float, count: int, rng: np.random.Generator
) -> tuple[list[float], np.random.Generator]:
    """Return the next `count` values of a chain at `x`, and the generator as they leave it."""
    _require_arguments(step, "x", "logp", "rng")
    chain = []
    for _ in range(count):
        value = step(x, logp, rng)
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise Mistake(
                f"at x = {x:.3g} {_returns(value)}. Return one number on every path: the chain's "
                "next value, whether the proposal is accepted or refused"
            )
        if not math.isfinite(value):
            raise Mistake(f"from x = {x:.3g} the chain reaches {value}")
        x = float(value)
        chain.append(x)
    return chain, rng


def proposals(step: Function, x: float, count: int) -> list[float]:
    """Return the first value other than `x` at which the step asks for logp, for `count` seeds."""
    found = []
    for seed in range(count):
        asked: list[float] = []
        step(x, partial(_noting, asked), np.random.default_rng(seed))
        found += [value for value in asked if not math.isclose(value, x)][:1]
    return found


def _noting(asked: list[float], x: float) -> float:
    asked.append(np.asarray(x).item())
    return logp(x)


def conditional(function: Function, values: dict[str, Any]) -> Any:
    """Return the distribution that the function gives for the values that it names."""
    signature = signature_of(function)
    takes_all = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
    named = {name: values[name] for name in values if takes_all or name in signature.parameters}
    try:
        signature.bind(**named)
    except TypeError as error:
        raise Mistake(f"the function can take only {', '.join(values)} ({error})") from None
    law = function(**named)
    plain = (numbers.Number, tuple, list, dict, str, np.ndarray, np.generic)
    if law is None or law is ... or isinstance(law, plain) or callable(law):
        raise Mistake(
            f"{_returns(law)}. Return the law itself, not its parameters or a draw from it: a "
            "closed_form law, or a SciPy distribution with its parameters filled in"
        )
    return law


def sweep(step: Function, state: dict[str, Any], data: dict[str, Any], seed: Any) -> dict[str, Any]:
    """Return the state after one step, which must give every variable a finite value."""
    _require_arguments(step, "state", "data", "rng")
    names = [*state]
    new = step(state, data, np.random.default_rng(seed))
    wanted = f"Return a dict with the new value of each of {', '.join(names)}"
    if not isinstance(new, Mapping):
        raise Mistake(f"{_returns(new)}. {wanted}")
    for name in names:
        if name not in new:
            raise Mistake(f"the new state has no {name}. {wanted}")
        value = np.asarray(new[name])
        if value.dtype.kind not in "biuf" or not np.isfinite(value).all():
            raise Mistake(f"for {name} {_returns(new[name])}. {wanted}")
    return {name: new[name] for name in names}


def _require_arguments(function: Function, *names: str) -> None:
    try:
        signature_of(function).bind(*names)
    except TypeError:
        raise Mistake(f"the function must take ({', '.join(names)})") from None


def _returns(value: Any) -> str:
    if value is None:
        return "the function returns nothing"
    if value is ...:
        return "the function returns nothing yet, only the three dots"
    if isinstance(value, bool | np.bool_):
        return f"the function returns {value}"
    with np.printoptions(legacy="1.25", precision=3):
        return f"the function returns the {type(value).__name__} {reprlib.repr(value)}"
