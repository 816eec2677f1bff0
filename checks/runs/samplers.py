"""The samplers of a run. A user's module is imported only in a child, where it may exit or hang."""

import inspect
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from checks.core.crashes import explain
from checks.core.pickling import dumps
from checks.findings.finding import FindingError
from checks.findings.runs import TIMED_OUT
from checks.runs import inputs, workers
from checks.runs.output import BrokenInput
from checks.samplers import BUILT_IN, Sampler, name_of, resolve, validate, version_of
from checks.samplers.registry import parse


@dataclass(frozen=True)
class Chosen:
    """A sampler that a run was asked for, ready to be sent to another process."""

    sent: str | bytes
    """Its name, or its pickled function."""
    version: str
    source: bytes = b""
    """The code of a user's own sampler."""


def choose(samplers: Sequence[str | Sampler], run: str, seconds: float) -> dict[str, Chosen]:
    """Return each sampler once, by name. One that cannot be loaded in `seconds` is refused."""
    named: dict[str, str | Sampler] = {}
    for sampler in samplers:
        name = name_of(sampler)
        if not isinstance(sampler, str) and named.get(name, sampler) is not sampler:
            raise ValueError(f"two samplers are both called {name}: give each its own function")
        named[name] = sampler
    return {name: _chosen(sampler, run, seconds) for name, sampler in named.items()}


def runs_users_code(name: str) -> bool:
    """Return whether a sampler is the user's own function or program."""
    return parse(name)[0] not in set(BUILT_IN) - {"command"}


def _chosen(sampler: str | Sampler, run: str, seconds: float) -> Chosen:
    if not isinstance(sampler, str):
        try:
            return Chosen(dumps(sampler), version_of(sampler), _source_of(sampler))
        except TypeError as error:
            raise ValueError(f"{name_of(sampler)} cannot be sent to a child: {error}") from error
    if ":" not in parse(sampler)[0]:
        validate(sampler)
        return Chosen(sampler, version_of(sampler))
    deadline = time.monotonic() + seconds

    def watch() -> None:
        if time.monotonic() > deadline:
            raise FindingError(TIMED_OUT("the import", seconds=seconds))

    try:
        return workers.call(partial(_loaded, sampler), run=run, group="", watch=watch)
    except FindingError as error:
        raise BrokenInput(f"cannot load the sampler {sampler}: {error}") from None


def _loaded(text: str) -> Chosen:
    """Import a user's sampler, in the child that will go on to run it."""
    inputs.watch()
    try:
        function = resolve(parse(text)[0])
    except ValueError as error:
        raise BrokenInput(str(error)) from None
    except BaseException as error:
        raise BrokenInput(f"cannot load the sampler {text}: {explain(error)}") from None
    validate(text)
    return Chosen(text, version_of(text), _source_of(function))


def _source_of(function: Sampler) -> bytes:
    """Return the file that defines a function. A notebook's function has none."""
    path = Path(getattr(inspect.getmodule(function), "__file__", None) or "")
    return path.read_bytes() if path.is_file() else b""
