"""Finding the function to grade in a student's source code."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from checks.core.signatures import signature_of

FILE = "<your code>"


class Mistake(Exception):
    """The code cannot be graded. The message is for the student."""


@dataclass(frozen=True)
class Source:
    """Source code, with the name of the function that was asked for."""

    text: str
    name: str = ""


type Answer = Callable[..., Any] | str | Source


def function_in(source: Source, arguments: tuple[str, ...]) -> Callable[..., Any]:
    """Run the source, and return the function that it offers for these arguments.

    That is the one with the name asked for. Failing that, it is the one that takes arguments of
    these names and that no other such function calls.

    >>> code = "def step(x, rng): return x + jump(rng)\\ndef jump(rng): return rng.normal()"
    >>> function_in(Source(code), ("x", "logp", "rng")).__name__
    'step'
    """
    namespace: dict[str, Any] = {"__name__": "answer"}
    exec(compile(textwrap.dedent(source.text), FILE, "exec"), namespace)
    found: dict[str, Callable[..., Any]]
    if callable(namespace.get(source.name)):
        found = {source.name: namespace[source.name]}
    else:
        found = {name: value for name, value in namespace.items() if file_of(value) == FILE}
    if not found:
        raise Mistake("the code defines no function")

    def parameters(name: str) -> set[str]:
        return set(signature_of(found[name]).parameters)

    def called(name: str) -> bool:
        others = (inspect.unwrap(found[other]) for other in found if other != name)
        return any(name in other.__code__.co_names for other in others)

    preferences: list[Callable[[str], bool]] = [
        lambda name: parameters(name) >= set(arguments),
        lambda name: bool(parameters(name)),
        lambda name: not called(name),
        lambda name: len(parameters(name)) == len(arguments),
    ]
    for prefer in preferences:
        if len(found) > 1:
            found = {name: found[name] for name in found if prefer(name)} or found
    if len(set(found.values())) > 1:
        advice = f"Name it {source.name}" if source.name else "Keep only one of them"
        raise Mistake(f"the answer could be {' or '.join(found)}. {advice}")
    return next(iter(found.values()))


def file_of(value: Any) -> str | None:
    """The file that defines a function, seen through its decorators."""
    function = inspect.unwrap(value) if callable(value) else None
    return function.__code__.co_filename if inspect.isfunction(function) else None
