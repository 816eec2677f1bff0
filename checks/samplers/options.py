"""Checking the options that follow a sampler's name, and sharing them among a library's calls."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from checks.core.signatures import signature_of

SIZES = ("draws", "tune", "chains")
"""Every sampler takes these as options, in place of the sizes that the judge asks for."""


def choice(library: str, option: str, given: object, known: Collection[str]) -> str:
    """The known name that was meant, in any letter case."""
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
    """The nearest of the known names, if one is near, and then all of them.

    >>> advice("mela", ["nuts", "mala"])
    'Did you mean mala? Choose from nuts, mala'
    """
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(given.lower(), by_lower_case, n=1)
    question = f"Did you mean {by_lower_case[near[0]]}? " if near else ""
    return f"{question}Choose from {', '.join(known)}"


def keywords(*functions: Callable[..., Any]) -> set[str]:
    """The names of the functions' arguments. A class with `**kwargs` has those of its bases too."""
    names = set()
    for function in functions:
        parameters = signature_of(function).parameters.values()
        names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        if isinstance(function, type) and any(p.kind == p.VAR_KEYWORD for p in parameters):
            names |= keywords(*function.__bases__)
    return names - {"self"}


def shared_out(
    options: Mapping[str, Any], function: Callable[..., Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a function names, and the rest."""
    names = keywords(function)
    return (
        {key: value for key, value in options.items() if key in names},
        {key: value for key, value in options.items() if key not in names},
    )
