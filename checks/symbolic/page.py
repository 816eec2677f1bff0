"""A page of aligned equations, with a legend for the notation that they use."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from checks.symbolic.arrays import NamedArray
from checks.symbolic.joint import LogJoint
from checks.symbolic.nodes import Size
from checks.symbolic.notation import Notation
from checks.symbolic.styles import OPERATOR, Piece, escaped
from checks.symbolic.typesetting import Typesetter

LINE = 48
"""About how many characters of mathematics fit beside the left column on a page of an article."""
_AXES = ("the number of rows of", "the number of columns of")


class LatexSource(str):
    """The text of an `align*` block. A notebook shows it typeset."""

    __slots__ = ()

    def _repr_latex_(self) -> str:
        return str(self)

    def markdown(self) -> str:
        """Return the block as displayed mathematics in Markdown."""
        return "$$\n" + self.replace("{align*}", "{aligned}") + "\n$$"


class Page:
    """Rows of the form left & right, in groups, that make one `align*` block."""

    def __init__(self, joint: LogJoint) -> None:
        self.joint, self.notation = joint, Notation(joint)
        self.write = Typesetter(self.notation)
        letter = next((p for p in ("p", "pi", "f") if p not in joint.arrays), "P")
        self.density = self.notation.style.word(letter)
        """The letter for a density, which is not that of a variable."""
        self._groups: list[list[str]] = []
        self.conventions: dict[str, str] = {}
        """For each family that the page names, LaTeX that says what its parameters mean."""

    def group(self) -> None:
        """Start a group of rows, with some space above it."""
        self._groups.append([])

    def row(self, left: str, right: str) -> None:
        """Add a row, which is aligned between its two parts."""
        self._groups[-1].append(f"{left} &{right}".strip())

    def equation(
        self, left: str, terms: Sequence[tuple[str, Piece]], after: str = "", sign: str = "="
    ) -> None:
        """Add an equation whose right side is a sum, broken over rows if it is long."""
        lines: list[list[tuple[str, Piece]]] = [[]]
        for term in terms:
            if lines[-1] and width(self.write.added([*lines[-1], term]).text) > LINE:
                lines.append([])
            lines[-1].append(term)
        texts = [f"{sign} {self.write.added(lines[0]).text}"]
        for line in lines[1:]:
            parts = (f"{sign} {self.write.within(piece, OPERATOR).text}" for sign, piece in line)
            texts.append(r"\quad " + " ".join(parts))
        texts[-1] += after
        for place, text in enumerate(texts):
            self.row("" if place else left, text)

    def words(self, sentence: str) -> None:
        """Add a sentence of plain text, broken over rows if it is long."""
        for line in textwrap.wrap(sentence, LINE + 10):
            self.row("", rf"\text{{{escaped(line)}}}")

    def latex(self) -> LatexSource:
        """Return the block, ending in the legend."""
        groups = [rows for rows in (*self._groups, list(self._legend())) if rows]
        body = " \\\\[1.5ex]\n".join(" \\\\\n".join(rows) for rows in groups)
        return LatexSource(f"\\begin{{align*}}\n{body}\n\\end{{align*}}")

    def _legend(self) -> Iterator[str]:
        notation, arrays = self.notation, self.joint.arrays
        yield from (definition for _, definition in notation.counts.values())
        for symbol in list(notation.used):
            if isinstance(symbol, Size):
                yield f"{self.write(symbol)} &= {symbol.length}{self._axis(symbol)}"
        for symbol in list(notation.used):
            if (array := arrays.get(symbol.name)) and array.role in ("constant", "computed"):
                yield rf"{notation.name(symbol)} &\;\text{{{_origin(array)}}}"
        yield from (rf"{family} &\;{meaning}" for family, meaning in self.conventions.items())
        for remark in notation.remarks:
            yield from (f"&{prose(line)}" for line in textwrap.wrap(remark, LINE + 10))

    def _axis(self, size: Size) -> str:
        if size not in self.notation.letters.axes:
            return ""
        name, axis = self.notation.letters.axes[size]
        rank = len(self.joint.arrays[name].shape)
        words = (
            "the length of"
            if rank == 1
            else _AXES[axis]
            if rank == 2
            else f"the length of axis {axis} of"
        )
        return rf"\text{{, {words} }} {self.notation.name(self.joint.arrays[name].symbol)}"


def _origin(array: NamedArray) -> str:
    if array.role == "computed":
        return f"is the result of the op {escaped(array.origin)}"
    kind = {1: "vector", 2: "matrix"}.get(len(array.shape), "array")
    return f"is the unnamed {kind} in {escaped(array.origin)}"


def prose(words: str, command: str = "text") -> str:
    """Return our own words, in which $…$ marks mathematics, in a form that has no dollar signs."""
    parts = enumerate(words.split("$"))
    return " ".join(part if n % 2 else rf"\{command}{{{part}}}" for n, part in parts if part)


def width(latex: str) -> int:
    """Return roughly how many characters wide some LaTeX is when it is typeset."""
    latex = re.sub(r"\\(left|right|frac|mathrm|mathbf|mathcal|operatorname|text)\b", "", latex)
    latex = re.sub(r"\\(log|exp)", r"\1", latex)
    latex = re.sub(r"\\[A-Za-z]+", "x", re.sub(r" [-+=] ", "xx", latex))
    return len(re.sub(r"[{}_^ ]", "", latex))
