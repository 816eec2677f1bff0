"""The variables that a comparison needs, and where they stand among a source's columns."""

import difflib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from checks.core.arrays import Array, label
from checks.readers.conversions import Conversion, sd_name, stand_ins
from checks.readers.elements import Index, arranged, parse
from closed_form.arrays import Shape

_LISTED = 12
"""The most names that a message lists."""


@dataclass(frozen=True)
class Layout:
    """Where one variable is: the positions of its elements' columns, in C order."""

    shape: Shape
    columns: list[int]
    elements: list[str]
    """What the source calls each element."""
    conversion: Conversion | None = None
    note: str = ""
    """A clause that tells of the conversion."""

    def values(self, elements: Array) -> Array:
        """Return the variable's draws, from an array with the axes (draw, element, ...)."""
        values = elements.reshape(len(elements), *self.shape, *elements.shape[2:])
        return self.conversion.apply(values) if self.conversion else values


@dataclass(frozen=True)
class Wanted:
    """The variables to read."""

    shapes: Mapping[str, Shape]
    """The shape of each variable's distribution. Draws may have more axes, of independent ones."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """From a name in the draws to what it stands for, such as "p", "1/sigma2" or "z+1"."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "renames", {o: _tidied(n) for o, n in self.renames.items()})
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
            if old == sd_name(new)
        ]

    def shape_of(self, name: str) -> Shape | None:
        """Return the shape of the variable that draws called `name` stand for, if there is one."""
        name = self.renames.get(name, name)
        owners = [own for own in self.shapes if name in _spellings(own)]
        owners += [own for own in self.shapes if name.lower() == own.lower()]
        return self.shapes[owners[0]] if owners else None

    def unnamed(self, count: int, source: str) -> list[str]:
        """Return names for `count` unnamed columns: their numbers, or the only variable's."""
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
        """Return each variable's place among `columns`, or raise ValueError if one is missing."""
        known = {name: self.shape_of(name) or () for name in [*self.shapes, *self.renames]}
        parsed = [parse(column, known) for column in columns]
        present = {*columns, *(base for base, _ in parsed)}
        for old in self.renames:
            if old not in present:
                raise ValueError(f"{old} is missing from the draws. {contents(old, columns)}")
        found: dict[str, list[tuple[Index, int]]] = {}
        taken = {*self.renames.values()}
        replaced = {name for name in self.shapes if taken & stand_ins(name).keys()}
        for position, (column, (base, index)) in enumerate(zip(columns, parsed, strict=True)):
            if column in self.renames:
                new = self.renames[column]
                base, index = (new, ()) if new in self.shapes else parse(new)
            elif base in self.renames:
                base = self.renames[base]
            elif {column, base} & taken or {column, base} & replaced:
                continue
            elif column in self.shapes:
                base, index = column, ()
            found.setdefault(base, []).append((index, position))
        return {name: self._layout(name, found, columns) for name in self.shapes}

    def _layout(
        self, name: str, found: Mapping[str, list[tuple[Index, int]]], columns: Sequence[str]
    ) -> Layout:
        """Return the place of one variable, or else of the draws that can be converted to it."""
        sources: dict[str, Conversion | None] = {name: None, **stand_ins(name)}
        for source in sorted(sources, key=lambda source: source not in self.renames.values()):
            if key := self._match(source, found):
                shape, places = arranged(source, found[key], columns)
                conversion, positions = sources[source], list(places.values())
                elements = [
                    columns[position]
                    if index and not conversion and columns[position] not in self.renames
                    else f"{name}[{', '.join(index)}]".removesuffix("[]")
                    for index, position in places.items()
                ]
                saved = parse(columns[positions[0]])[0]
                note = f"{saved} was {conversion.done} to give {name}" if conversion else ""
                return Layout(shape, positions, elements, conversion, note)
        advice = f"give --var OTHER={name}, or var={{'OTHER': '{name}'}} in Python."
        if sd := sd_name(name):
            advice += f" For an sd, give OTHER={sd}, and for a precision, OTHER=1/{name}."
        raise ValueError(
            f"{name} is missing from the draws. {contents(name, columns)} "
            f"To read another variable as {name}, {advice}"
        )

    def _match(self, name: str, present: Collection[str]) -> str | None:
        """Return `name` if it is present, or another spelling of it that can mean nothing else.

        That is another letter case, or the underscore that `export` adds to a reserved word.
        """
        if name in present:
            return name
        spellings = name.lower(), f"{name.lower()}_"
        alike = [key for key in present if key.lower() in spellings and key not in self.shapes]
        return alike[0] if len(alike) == 1 else None


def stands_for(name: str, variables: Collection[str]) -> bool:
    """Return whether draws under `name` would be read as one of `variables`, or an element."""
    known = {spelling for own in variables for spelling in _spellings(own)}
    return _tidied(name) in known or parse(name)[0] in known


def _spellings(name: str) -> list[str]:
    """Return the names under which draws are read as the variable `name`."""
    return [name, f"{name}_", *stand_ins(name)]


def _tidied(target: str) -> str:
    """Return the right side of a renaming without the spaces in "1 / sigma2" or "z + 1"."""
    return re.sub(r"\s*\+\s*1$", "+1", re.sub(r"^1\s*/\s*", "1/", target))


def contents(name: str, columns: Sequence[str]) -> str:
    """Return a sentence that lists the variables in `columns`, the one most like `name` first."""
    names = list(dict.fromkeys(parse(c)[0] for c in columns if c and not c.endswith("__")))
    near = difflib.get_close_matches(name, names, n=1) if len(names) > _LISTED else []
    return f"They hold {listed(dict.fromkeys([*near, *names]))}."


def listed(names: Collection[str]) -> str:
    """Return the first few names, separated by commas."""
    shown = ", ".join(list(names)[:_LISTED]) or "nothing"
    return f"{shown} and {len(names) - _LISTED} more" if len(names) > _LISTED else shown
