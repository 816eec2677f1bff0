"""Find the function to grade in a student's source code."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from checks.core.signatures import signature_of
from checks.teach.grading.earlier import names_used_from

FILE = "<your code>"


class Mistake(Exception):
    """The code cannot be graded. The message is for the student."""


@dataclass(frozen=True)
class Source:
    """Source code, with the name of the function that was asked for."""

    text: str
    name: str = ""
    earlier: Mapping[str, str] = field(default_factory=dict)
    """The student's answers to earlier exercises, by name and in order, which this one may use."""


type Answer = Callable[..., Any] | str | Source


def function_in(source: Source, arguments: tuple[str, ...]) -> Callable[..., Any]:
    """Run the source, and return the function that it offers for these arguments.

    That is the one with the name asked for. Failing that, it is the one that takes arguments of
    these names and that no other such function calls.

    >>> code = "def step(x, rng): return x + jump(rng)\\ndef jump(rng): return rng.normal()"
    >>> function_in(Source(code), ("x", "logp", "rng")).__name__
    'step'
    """
    namespace = _run(source.text, FILE, source.earlier)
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


def _run(code: str, file: str, earlier: Mapping[str, str]) -> dict[str, Any]:
    """Run code after the earlier answers that it uses, and return the names that it can see."""
    namespace: dict[str, Any] = {"__name__": "answer"}
    for exercise, names in names_used_from(code, earlier).items():
        before = dict(islice(earlier.items(), list(earlier).index(exercise)))
        defined = _run(earlier[exercise], f"<your answer to {exercise}>", before)
        namespace |= {name: defined[name] for name in names & defined.keys()}
    exec(compile(textwrap.dedent(code), file, "exec"), namespace)
    return namespace


def file_of(value: Any) -> str | None:
    """Return the file that defines a function, seen through its decorators."""
    function = inspect.unwrap(value) if callable(value) else None
    return function.__code__.co_filename if inspect.isfunction(function) else None
