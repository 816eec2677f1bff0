"""The names that programs give to the elements of arrays, and the arrays that they make up."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from closed_form.arrays import Shape

type Index = tuple[str, ...]

# R's read.csv turns x[1,2] into x.1.2. and x[1, 2] into x.1..2.
_ELEMENT = re.compile(r"(.+?)\s*(?:\[(.+)\]|\.(\d+(?:\.\.?\d+)*)\.?)")
_SLICE = re.compile(r":|Colon\(\)|(\d+):\d+")


def parse(column: str, shapes: Mapping[str, Shape] | None = None) -> tuple[str, Index]:
    """Split a column's name into its variable and its indices.

    R writes beta[age] as beta.age., which can be split only if `shapes` has the variable.

    >>> parse("cov[0, 1]"), parse("sd.y.2"), parse("sd.y")
    (('cov', ('0', '1')), ('sd.y', ('2',)), ('sd.y', ()))
    >>> parse("b[:, 2][1]"), parse("beta.age.", {"beta": (3,)})
    (('b', ('1', '2')), ('beta', ('age',)))
    """
    match = _ELEMENT.fullmatch(column)
    if shapes and column.endswith(".") and not (match and match[1] in shapes):
        owners = [name for name in shapes if column.startswith(f"{name}.")]
        name = max(owners, key=len, default="")
        inside = column[len(name) :].strip(".")
        if name and inside and (shapes[name] or not match):
            dots = r"\.\." if ".." in inside else r"\."
            return name, tuple(re.split(dots, inside)) if len(shapes[name]) > 1 else (inside,)
    if not match:
        return column, ()
    name, bracketed, dotted = match.groups()
    return name, _in_brackets(bracketed) if bracketed else tuple(re.split(r"\.+", dotted))


def _in_brackets(text: str) -> Index:
    """Return the indices in brackets. As in Turing's b[:, 2][1], a later pair indexes a slice."""
    index: list[str] = []
    for group in text.split("]["):
        slices = [(i, match) for i, part in enumerate(index) if (match := _SLICE.fullmatch(part))]
        for part in map(str.strip, group.split(",")):
            if slices and part.isdecimal():
                place, match = slices.pop(0)
                index[place] = str(int(match[1] or 1) + int(part) - 1)
            else:
                index.append(part)
    return tuple(index)


def arranged(
    name: str, elements: Sequence[tuple[Index, int]], columns: Sequence[str]
) -> tuple[Shape, dict[Index, int]]:
    """Return a variable's shape, and the position of each element's column, in C order.

    Numbered indices may start at 0 or 1 and come in any order. Labels keep the columns' order.
    """
    places: dict[Index, int] = {}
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
    ordered = {}
    for index in product(*axes):
        if index not in places:
            raise ValueError(f"the element {name}[{', '.join(index)}] is missing from the draws")
        ordered[index] = places[index]
    return tuple(map(len, axes)), ordered
