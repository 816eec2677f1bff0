"""From the names that samplers write (`x[0]`, `x[1,2]`, `x.1.2`) to variables and their shapes."""

import difflib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from checks.core.arrays import Array, label
from closed_form.arrays import Shape

# R's read.csv turns x[1,2] into x.1.2. with a last dot.
_ELEMENT = re.compile(r"(.+?)\s*(?:\[(.+)\]|\.(\d+(?:\.\d+)*)\.?)")
_VARIANCE = re.compile(r"(sigma|tau)(?:2|_?sq|_squared)(_\w+)?", re.I)
_LISTED = 12


@dataclass(frozen=True)
class Layout:
    """Where one variable is: the positions of its elements' columns, in C order."""

    shape: Shape
    columns: list[int]
    squared: bool = False
    """Whether the columns hold a standard deviation, and the variable is its square."""

    def values(self, elements: Array) -> Array:
        """The variable's draws, from an array with the axes (draw, element, ...)."""
        values = elements.reshape(len(elements), *self.shape, *elements.shape[2:])
        # A negative standard deviation stays negative, and so outside the support.
        return values * np.abs(values) if self.squared else values


@dataclass(frozen=True)
class Wanted:
    """The variables to read."""

    shapes: Mapping[str, Shape]
    """Of each variable's law. The draws may have more axes, over independent elements."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """From a name in the draws to the name of a law."""

    def __post_init__(self) -> None:
        for old, new in self.renames.items():
            if not stands_for(new, self.shapes):
                problem = f"{old} cannot stand for {new}: the variables are {listed(self.shapes)}"
                if old in self.shapes:
                    problem += f"; the name in the draws comes first: {new}={old}"
                raise ValueError(problem)

    @property
    def notes(self) -> list[str]:
        """A warning for each rename that keeps a standard deviation from being squared."""
        return [
            f"{old} was read as {new} as it is: without that renaming it would be squared"
            for old, new in self.renames.items()
            if old == _root(new)
        ]

    def unnamed(self, count: int, source: str) -> list[str]:
        """Names for `count` columns that have none: their numbers, or the only variable's."""
        if self.renames:
            return [str(column) for column in range(count)]
        (name, shape), *others = self.shapes.items()
        if others or math.prod(shape) != count:
            first = label(name, (0,) * len(shape)).replace(" ", "")
            raise ValueError(
                f"{source} does not name its {count} parameter(s). Say which is which, counting "
                f"from 0: --var 0={first} and so on, or var={{'0': '{first}', ...}} in Python"
            )
        return [label(name, index) for index in np.ndindex(shape)]

    def locate(self, columns: Sequence[str]) -> dict[str, Layout]:
        """Each variable's place among `columns`."""
        present = {*columns, *(_parse(column)[0] for column in columns)}
        found: dict[str, list[tuple[tuple[str, ...], int]]] = {}
        for old in self.renames:
            if old not in present:
                raise ValueError(f"{old} is missing from the draws. {contents(old, columns)}")
        taken = {*self.renames.values()}
        for position, column in enumerate(columns):
            base, index = _parse(column)
            if column in self.renames:
                new = self.renames[column]
                base, index = (new, ()) if new in self.shapes else _parse(new)
            elif base in self.renames:
                base = self.renames[base]
            elif column in taken or base in taken:
                continue
            elif column in self.shapes:
                base, index = column, ()
            found.setdefault(base, []).append((index, position))
        layouts = {}
        for name in self.shapes:
            if key := self._match(name, found):
                layouts[name] = _layout(name, found[key], columns)
            elif (root := _root(name)) and (key := self._match(root, found)):
                layouts[name] = replace(_layout(root, found[key], columns), squared=True)
            else:
                advice = f"give --var OTHER={name}, or var={{'OTHER': '{name}'}} in Python."
                if root:
                    advice += f" A standard deviation is squared if you read it as {root}."
                raise ValueError(
                    f"{name} is missing from the draws. {contents(name, columns)} "
                    f"To read another variable as {name}, {advice}"
                )
        return layouts

    def _match(self, name: str, present: Collection[str]) -> str | None:
        """`name`, or another spelling of it if nothing else can be meant.

        That is another letter case, or the underscore that `export` adds to a reserved word.
        """
        if name in present:
            return name
        spellings = name.lower(), f"{name.lower()}_"
        alike = [key for key in present if key.lower() in spellings and key not in self.shapes]
        return alike[0] if len(alike) == 1 else None


def stands_for(name: str, variables: Collection[str]) -> bool:
    """Whether draws under `name` would be read as one of `variables`, or as an element of one."""
    known = {spelling for own in variables for spelling in (own, f"{own}_", _root(own))}
    return name in known or _parse(name)[0] in known


def notes_on(layouts: Mapping[str, Layout]) -> list[str]:
    return [
        f"{_root(name)} was squared to give {name}"
        for name, layout in layouts.items()
        if layout.squared
    ]


def _root(name: str) -> str | None:
    """The name of the standard deviation, if `name` is that of a variance.

    >>> _root("sigma2"), _root("tau_sq_y"), _root("x2")
    ('sigma', 'tau_y', None)
    """
    match = _VARIANCE.fullmatch(name)
    return match.expand(r"\1\2") if match else None


def _parse(column: str) -> tuple[str, tuple[str, ...]]:
    """Split a column's name into its variable and its indices.

    >>> _parse("cov[0, 1]"), _parse("sd.y.2"), _parse("sd.y")
    (('cov', ('0', '1')), ('sd.y', ('2',)), ('sd.y', ()))
    """
    if not (match := _ELEMENT.fullmatch(column)):
        return column, ()
    name, bracketed, dotted = match.groups()
    return name, tuple(
        re.split(r"\s*(?:,|\]\[)\s*", (bracketed or dotted.replace(".", ",")).strip())
    )


def _layout(
    name: str, elements: Sequence[tuple[tuple[str, ...], int]], columns: Sequence[str]
) -> Layout:
    """Place a variable's columns by their indices, which may start at 0 or 1, in any order."""
    places: dict[tuple[str, ...], int] = {}
    for index, position in elements:
        if index in places or len(index) != len(elements[0][0]):
            other = columns[places.get(index, elements[0][1])]
            raise ValueError(f"the columns {other} and {columns[position]} both claim to be {name}")
        places[index] = position
    axes = [list(dict.fromkeys(labels)) for labels in zip(*places, strict=True)]
    for axis in axes:
        if all(label.isdecimal() for label in axis):
            axis.sort(key=int)
            first = int(axis[0])
            gap = next((i for i, label in enumerate(axis, first) if int(label) != i), None)
            if first <= 1 and gap is not None:
                axis.insert(gap - first, str(gap))
    order = []
    for index in product(*axes):
        if index not in places:
            raise ValueError(f"the element {name}[{', '.join(index)}] is missing from the draws")
        order.append(places[index])
    return Layout(tuple(map(len, axes)), order)


def contents(name: str, columns: Sequence[str]) -> str:
    """A sentence that lists the variables among `columns`, the one most like `name` first."""
    names = list(dict.fromkeys(_parse(c)[0] for c in columns if c and not c.endswith("__")))
    near = difflib.get_close_matches(name, names, n=1) if len(names) > _LISTED else []
    return f"They hold {listed(dict.fromkeys([*near, *names]))}."


def listed(names: Collection[str]) -> str:
    shown = ", ".join(list(names)[:_LISTED]) or "nothing"
    return f"{shown} and {len(names) - _LISTED} more" if len(names) > _LISTED else shown
