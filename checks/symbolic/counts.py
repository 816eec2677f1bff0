"""Write the number of rows that have given labels as nₖ, and keep its definition for the legend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr, Mul

from checks.symbolic.nodes import (
    ONE,
    At,
    Binder,
    Equal,
    Index,
    Total,
    Unequal,
    indices_in,
)
from checks.symbolic.styles import Piece

if TYPE_CHECKING:
    from checks.symbolic.typesetting import Typesetter


def count_of(write: Typesetter, expr: Binder) -> Piece | None:
    """Return the number of rows with given labels, as nₖ, and record what that stands for."""
    bound, *more = expr.args[1:]
    tests = Mul.make_args(expr.args[0])
    if (
        more
        or not isinstance(expr, Total)
        or not all(isinstance(t, Equal | Unequal) for t in tests)
    ):
        return None
    sides = [(t, *sorted(t.args, key=lambda side: bound not in indices_in(side))) for t in tests]
    left_out = [value for t, label, value in sides if isinstance(t, Unequal) and label == bound]
    pairs = [(label, value) for t, label, value in sides if isinstance(t, Equal)]
    plain = all(
        isinstance(a, At) and bound not in indices_in(b) and indices_in(a) == {bound}
        for a, b in pairs
    )
    if not pairs or not plain or len(pairs) + len(left_out) < len(tests) or len(left_out) > 1:
        return None
    place = {index: n for n, index in enumerate(write.scope)}
    known = next((key for key in write.notation.counts if {*key} == {a for a, _ in pairs}), None)
    pairs.sort(key=lambda p: known.index(p[0]) if known else place.get(p[1], -1))
    labels = tuple(label for label, _ in pairs)
    if not known:
        _define_count(write, pairs, bound)
    high = f"{write.signs['-']}{write(left_out[0])}" if left_out else ""
    if left_out:
        write.notation.remarks["A count with the superscript $-i$ leaves out element $i$."] = None
    low = write.notation.joined(write.subscripts(value for _, value in pairs))
    return Piece(
        write.style.scripted(write.style.word(write.notation.counts[labels][0]), low, high)
    )


def _define_count(write: Typesetter, pairs: Sequence[tuple[At, Expr]], row: Index) -> None:
    labels = tuple(label for label, _ in pairs)
    letter = write.notation.count_letter(labels)
    values = [value if isinstance(value, Index) else Index.new(ONE) for _, value in pairs]
    general = type(write)(write.notation).over(row, *values)
    tests = ", ".join(f"{general(a)} = {general(b)}" for a, b in zip(labels, values, strict=True))
    name = write.style.scripted(
        write.style.word(letter), write.notation.joined(general.subscripts(values))
    )
    write.notation.counts[labels] = letter, rf"{name} &= \#\{{{general(row)} : {tests}\}}"
