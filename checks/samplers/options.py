"""The options that follow a sampler's name: their validation, and their routing to a library."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from checks.core.signatures import signature_of

SIZES = ("draws", "tune", "chains")
"""Every sampler takes these as options, in place of the sizes that a check asks for."""


def choice(library: str, option: str, given: object, known: Collection[str]) -> str:
    """Return the known name that `given` spells in any letter case, or raise `ValueError`."""
    for name in known:
        if name.lower() == str(given).lower():
            return name
    raise ValueError(f"{library} has no {option} {given!r}. {advice(str(given), known)}.")


def require_known(owner: str, options: Collection[str], known: Collection[str]) -> None:
    """Refuse an option that is not among those known."""
    for option in options:
        if option not in known:
            listed = [*sorted(set(known) - set(SIZES), key=str.lower), *SIZES]
            raise ValueError(f"{owner} has no option {option!r}. {advice(option, listed)}.")


def advice(given: str, known: Collection[str]) -> str:
    """Return a hint that gives the nearest known name, if one is near, and then lists them all.

    >>> advice("mela", ["nuts", "mala"])
    'Did you mean mala? Choose from nuts, mala'
    """
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(given.lower(), by_lower_case, n=1)
    question = f"Did you mean {by_lower_case[near[0]]}? " if near else ""
    return f"{question}Choose from {', '.join(known)}"


def keywords(*functions: Callable[..., Any]) -> set[str]:
    """Return the functions' argument names. A class with `**kwargs` has its bases' too."""
    names = set()
    for function in functions:
        parameters = signature_of(function).parameters.values()
        names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        if isinstance(function, type) and any(p.kind == p.VAR_KEYWORD for p in parameters):
            names |= keywords(*function.__bases__)
    return names - {"self"}


def split_options(
    options: Mapping[str, Any], function: Callable[..., Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split options into those that a function has arguments for, and the rest."""
    names = keywords(function)
    return (
        {key: value for key, value in options.items() if key in names},
        {key: value for key, value in options.items() if key not in names},
    )
