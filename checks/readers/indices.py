"""Which of a tidy table's index columns is a matrix's row, and which its column."""

from collections.abc import Mapping
from itertools import permutations

from checks.readers.elements import Index
from closed_form.arrays import Shape

_BY_NAME = (("row", "col"), ("row", "column"))
_BY_CUSTOM = (("i", "j"), ("i", "j", "k"))


def in_axis_order(
    name: str,
    columns: list[str],
    first_draw: Mapping[Index, float],
    shape: Shape,
    given: Index | None,
    trusted: bool | None,
) -> tuple[int, ...]:
    """Return the positions in `columns` of a variable's indices, first axis first.

    `trusted` says whether the columns are known to stand in that order (True), may have been
    moved by another variable (False), or come from an unknown program (None). Raises ValueError,
    with the option to give, if the order matters and nothing shows it.
    """
    if given is not None:
        if sorted(given) != sorted(columns):
            raise ValueError(f"{name} is indexed by {', '.join(columns)}, not {', '.join(given)}")
        return tuple(map(columns.index, given))
    lower, listed = [column.lower() for column in columns], tuple(range(len(columns)))
    for names in _BY_NAME:
        if set(lower) == set(names):
            return tuple(map(lower.index, names))
    if trusted or (trusted is None and tuple(lower) in _BY_CUSTOM) or len(shape) != len(columns):
        return listed
    sizes = [len(set(labels)) for labels in zip(*first_draw, strict=True)]
    fitting = [axes for axes in permutations(listed) if tuple(sizes[a] for a in axes) == shape]
    symmetric = all(first_draw.get(index[::-1]) == value for index, value in first_draw.items())
    if len(fitting) < 2 or symmetric:
        return fitting[0] if fitting else listed
    one, other = (f"{name}[{','.join(columns[a] for a in axes)}]" for axes in fitting[:2])
    raise ValueError(
        f"the table does not show whether {name} is {one} or {other}. Say which index is the row: "
        f"--var '{one}={name}' or --var '{other}={name}', or var={{'{one}': '{name}'}} in Python"
    )
