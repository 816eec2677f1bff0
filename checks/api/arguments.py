"""Check the arguments that the public functions share, so that all refuse in the same words."""

from numbers import Integral
from typing import Any

from checks.core.policy import Policy
from checks.core.running import policy_for
from checks.stats.stuck import MIN_DRAWS

_LEAST = {"seed": 0, "chains": 1, "tune": 0, "draws": MIN_DRAWS, "datasets": 0}


def require_whole(name: str, value: Any, least: int) -> None:
    """Raise `ValueError` unless the value is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")


def policy_of(
    default: Policy, *, seed: int | None, resolution: float | None = None, **sizes: int | None
) -> Policy:
    """Return the policy of one call, from its arguments. An argument of None keeps its default."""
    given = {name: value for name, value in {"seed": seed, **sizes}.items() if value is not None}
    for name, value in given.items():
        require_whole(name, value, _LEAST[name])
    whole = {name: int(value) for name, value in given.items()}
    return policy_for(default, seed=whole.pop("seed", None), **whole).at(resolution)
