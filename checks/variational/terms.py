"""The terms of a log density, and how each depends on the members of a batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import prod

import numpy as np
from pytensor.graph import graph_inputs

from checks.core.arrays import Array, Points, count, rows, take
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import evaluate, vectorised
from checks.model.density import Density
from closed_form.arrays import Shape

_ROUNDING = 1e-11


@dataclass(frozen=True)
class Term:
    """The log density of one variable or potential, or the like, element by element."""

    name: str
    variables: tuple[str, ...]
    """The free variables that it reads."""
    function: Callable[[Mapping[str, Array]], Array]
    """From points to a matrix with a row for each."""


def terms_of(density: Density) -> list[Term]:
    """Return a term for each variable and potential of a model. It is NaN where an op fails."""

    def term(name: str, graph: object) -> Term:
        read = set(graph_inputs([graph]))
        values = [value for value in density.space.values if value in read]
        names = tuple(value.name for value in values)
        if not names:
            return Term(name, names, lambda points: evaluate([graph])[0].reshape(1, -1))
        program = vectorised(values, [graph])

        def function(points: Mapping[str, Array]) -> Array:
            try:
                return rows(program(*(points[each] for each in names))[0])
            except DomainError:
                return np.full((count(points), 1), np.nan)

        return Term(name, names, function)

    return [term(name, graph) for name, graph in density.terms.items()]


def _over(term: Term, name: str, values: Array, point: Points) -> Array:
    """Return a term at several values of one variable, with the others at one point."""
    held = {other: np.broadcast_to(x, (len(values), *x.shape)) for other, x in point.items()}
    return term.function({**held, name: values})


def mixtures(first: Array, second: Array, masks: Array) -> Array:
    """Return values that take some members from `second`: those that each row of `masks` marks."""
    members = masks.shape[1]
    mixed = np.where(masks[..., None], second.reshape(members, -1), first.reshape(members, -1))
    return mixed.reshape(len(masks), *first.shape)


def _bits(members: int) -> Array:
    """Return a mask for each binary digit of a member's place. Some mask splits every pair."""
    return np.asarray(np.arange(members) >> np.arange((members - 1).bit_length())[:, None] & 1 > 0)


@np.errstate(invalid="ignore")
def is_additive(term: Term, name: str, batch: Shape, points: Points) -> bool:
    """Return whether a term is a sum of functions that each read one member of a batch."""
    masks = _bits(prod(batch))
    masks = np.vstack([np.zeros_like(masks[:1]), masks])
    for place in range(count(points) - 1 if len(masks) else 0):
        values = mixtures(points[name][place], points[name][place + 1], np.vstack([masks, ~masks]))
        one, other = np.split(_over(term, name, values, take(points, place)), 2)
        size = (abs(one) + abs(other)).max(axis=0) + 1
        if (abs(one + other - one[0] - other[0]) > _ROUNDING * size).any():
            return False
    return True


def by_owner(values: Array, owner: Array, members: int) -> Array:
    """Sum the last axis, which runs over the elements of a term, by the member that each reads."""
    sums = np.zeros((members, *values.shape[-2::-1]))
    np.add.at(sums, owner, values.T)
    return sums.T


def owners(
    term: Term, name: str, values: Array, points: Points, rng: np.random.Generator
) -> Array | None:
    """Return the one member of a batch that each element of a term reads, or None if some read two.

    `values` are all the values that the members take, along the first axis.
    """
    members, each = values[0].size, rows(values)
    others = [take(points, place) for place in range(count(points))]
    tables = [_over(term, name, values, point) for point in others]
    elements = np.arange(tables[0].shape[1])

    def explains(owner: Array) -> bool:
        for point, table in zip(others, tables, strict=True):
            # With few members, a few choices could all miss an interaction.
            chosen = rng.integers(len(values), size=(int(np.clip(400 / members, 2, 24)), members))
            mixed = np.take_along_axis(each, chosen, axis=0).reshape(-1, *values.shape[1:])
            expected = table[chosen[:, owner], elements]
            if not np.allclose(_over(term, name, mixed, point), expected, _ROUNDING, _ROUNDING):
                return False
        return True

    owner: Array = elements * members // len(elements)
    if explains(owner):
        return owner
    masks = _bits(members)
    for point, table in zip(others, tables, strict=True):
        differs = ~np.isclose(table, table[0], _ROUNDING, _ROUNDING)
        for label in np.unique(differs.argmax(axis=0)[differs.any(axis=0)]):
            moved = _over(term, name, mixtures(values[0], values[label], masks), point)
            digits = ~np.isclose(moved, table[0], _ROUNDING, _ROUNDING)
            owner = np.where(differs[label], 2 ** np.arange(len(masks)) @ digits, owner)
    return owner if owner.max() < members and explains(owner) else None
