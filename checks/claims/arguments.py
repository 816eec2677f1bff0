"""Call a user's function with the values that its arguments name."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from checks.core.arrays import Array, describe
from checks.core.signatures import signature_of


class Values(dict[str, Any]):
    """Copies of named arrays, as `values["y"]` or `values.y`, with a note of which were read.

    Those in `more` are supplied only when asked for.
    """

    def __init__(
        self, values: Mapping[str, Array], more: Mapping[str, Callable[[], Array]] | None = None
    ) -> None:
        super().__init__({name: np.array(value)[()] for name, value in values.items()})
        self.more = more or {}
        self.read: set[str] = set()

    def has(self, name: str) -> bool:
        """Return whether the name is given, or can be supplied."""
        return name in self or name in self.more

    def __getitem__(self, name: str) -> Any:
        if not self.has(name):
            raise KeyError(f"{name} is not given; there are {', '.join([*self, *self.more])}")
        self.read.add(name)
        return super().__getitem__(name) if name in self else np.array(self.more[name]())[()]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self.has(name):
            raise AttributeError(name)
        return self[name]


class _Sole(np.ndarray):
    """The value of a lone variable, which serves both as an array and as a dict that holds it."""

    _values: Values

    @classmethod
    def of(cls, values: Values) -> _Sole:
        (name,) = values
        sole = np.asarray(values[name]).view(cls)
        sole._values = values
        return sole

    def keys(self) -> list[str]:
        return list(self._values)

    def __getitem__(self, key: Any) -> Any:
        return self._values[key] if isinstance(key, str) else np.asarray(self)[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_values" not in vars(self):
            raise AttributeError(name)
        return getattr(self._values, name)

    def __array_wrap__(self, array: Array, *_: Any) -> Any:
        return np.asarray(array)[()]

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())


def with_integers(points: Mapping[str, Array], discrete: Collection[str]) -> dict[str, Array]:
    """Cast the discrete variables to integers, so that a user's function can index by them."""
    return {k: np.asarray(v).astype(np.int64) if k in discrete else v for k, v in points.items()}


def required(function: Callable[..., Any]) -> list[str]:
    """Return the names of the function's arguments that have no default."""
    return [
        parameter.name
        for parameter in signature_of(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def call_with(function: Callable[..., Any], values: Values) -> Any:
    """Call a function once, as `caller` does."""
    return caller(function)(values)


def caller(function: Callable[..., Any], sole: bool = False) -> Callable[[Values], Any]:
    """Wrap a function so that it gets the values that it names, or else all as one argument.

    With `sole` there is one value, and that argument serves as the value as well as the dict.
    """
    names = required(function)
    kinds = [parameter.kind for parameter in signature_of(function).parameters.values()]
    takes_rest = inspect.Parameter.VAR_KEYWORD in kinds

    def call(values: Values) -> Any:
        if len(names) == 1 and not values.has(names[0]):
            return call_with_one(function, _Sole.of(values) if sole else values)
        rest = values if takes_rest else {}
        return function(**{name: values[name] for name in [*names, *rest]})

    return call


def call_with_one(function: Callable[..., Any], value: Any) -> Any:
    """Pass the value as the function's one required argument, even if that is keyword-only."""
    (name,) = required(function)
    if signature_of(function).parameters[name].kind is inspect.Parameter.KEYWORD_ONLY:
        return function(**{name: value})
    return function(value)


def raised(name: str, error: Exception, at: Mapping[str, Array]) -> ValueError:
    """Build the error that reports an exception in the user's function, and where it came."""
    where = f" at {describe(at)}" if at else ""
    cause = error.args[0] if isinstance(error, KeyError) and error.args else error
    return ValueError(f"the claim for {name} raised {type(error).__name__}{where}: {cause}")
