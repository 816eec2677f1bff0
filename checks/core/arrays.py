"""Dicts of named arrays, in which every check passes values and draws."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Points = dict[str, Array]
"""Values of a model's variables by name. The leading axes run over points, or chains and draws."""

CHUNK = 1 << 18
"""Numbers handled at a time, which bounds the memory that a distribution's temporaries take."""


def count(points: Mapping[str, Array]) -> int:
    """Return the length of the leading axis."""
    return len(next(iter(points.values())))


def take(points: Mapping[str, Array], index: Any) -> Points:
    return {name: values[index] for name, values in points.items()}


def concatenate(parts: Sequence[Mapping[str, Array]]) -> Points:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def stack(parts: Sequence[Mapping[str, Array]]) -> Points:
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}


def pool(draws: Mapping[str, Array]) -> Points:
    """Merge the chain and draw axes."""
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}


def split(points: Mapping[str, Array], chains: int) -> Points:
    """Cut pooled draws back into chains, undoing `pool`."""
    return {name: values.reshape(chains, -1, *values.shape[1:]) for name, values in points.items()}


def rows(values: Array) -> Array:
    """Return the values as a matrix, with one row for each point."""
    return values.reshape(len(values), -1)


def label(name: str, index: Iterable[int | str]) -> str:
    """Return the name of one element, as ArviZ writes it.

    >>> label("p", ()), label("cov", (0, 1))
    ('p', 'cov[0, 1]')
    """
    inside = ", ".join(map(str, index))
    return f"{name}[{inside}]" if inside else name


def describe(point: Mapping[str, Array]) -> str:
    """Describe one point, briefly enough for a message."""
    with np.printoptions(precision=6, threshold=6, edgeitems=2, linewidth=10_000):
        return ", ".join(
            f"{name} = " + (f"{value:.8g}" if np.ndim(value) == 0 else str(np.ravel(value)))
            for name, value in point.items()
        )


def chunks(points: Mapping[str, Array]) -> Iterator[tuple[slice, Points]]:
    """Yield the points in parts of about `CHUNK` numbers, each with its slice."""
    step = max(1, CHUNK // max(1, sum(values[:1].size for values in points.values())))
    for start in range(0, count(points), step):
        place = slice(start, start + step)
        yield place, take(points, place)
