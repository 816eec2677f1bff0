"""The two ways to write mathematics: LaTeX for a paper, and plain text for a message."""

import re
import unicodedata
from typing import ClassVar, NamedTuple

SUM, OPERATOR, PRODUCT, ATOM = range(4)
"""How tightly a piece holds together. An `OPERATOR` such as Σ or log takes all that follows it."""

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK = {
    name: unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper()}".replace(
            "MBD", "MD"
        )
    )
    for name in _GREEK.split()
}
"""The Greek letters that LaTeX has a command for."""
_LOW = dict(zip("0123456789+−aehijklmnoprstuvx,′", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ,′", strict=True))
_HIGH = dict(zip("0123456789+−ijnT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱʲⁿᵀ", strict=True))


class Piece(NamedTuple):
    """Some mathematics, and how tightly it holds together."""

    text: str
    binding: int = ATOM
    tall: bool = False
    """Whether it needs brackets that grow."""


class Latex:
    """Writes LaTeX that needs only the amsmath package."""

    signs: ClassVar[dict[str, str]] = {
        **{sign: sign for sign in "+-=<>"},
        **{
            "!=": r"\neq",
            "<=": r"\leq",
            ">=": r"\geq",
            "sum": r"\sum",
            "max": r"\max",
            "prod": r"\prod",
        },
        **{"log": r"\log", "exp": r"\exp", "inf": r"\infty", "T": r"\top", ".": r"\cdot"},
        **{"1": r"\mathbf{1}", "if": r"\text{ if }", "else": r"\text{ otherwise}", "'": "'"},
    }

    def word(self, word: str) -> str:
        """Return a Greek letter from its name, a single letter, or a word in upright type."""
        if word in GREEK:
            return f"\\{word}"
        if re.fullmatch("[A-Za-z]'*|[0-9]+", word):
            return word
        return rf"\mathrm{{{escaped(word)}}}"

    def scripted(self, base: str, low: str = "", high: str = "") -> str:
        """Return a base with a subscript and a superscript, either of which may be empty."""
        scripts = (("_", low), ("^", high))
        return base + "".join(f"{mark}{_grouped(text)}" for mark, text in scripts if text)

    def bracketed(self, piece: Piece, pair: str = "()") -> Piece:
        """Return a piece in brackets."""
        left, right = (f"\\{mark}" if mark in "{}" else mark for mark in pair)
        left, right = (rf"\left{left}", rf"\right{right}") if piece.tall else (left, right)
        return Piece(f"{left}{piece.text}{right}", ATOM, piece.tall)

    def fraction(self, above: Piece, below: Piece) -> Piece:
        """Return one piece divided by another."""
        return Piece(rf"\frac{{{above.text}}}{{{below.text}}}", PRODUCT, True)

    def barred(self, name: str) -> str:
        """Return the symbol for the mean of an array."""
        return rf"\bar{{{name}}}"

    def root(self, piece: Piece) -> Piece:
        """Return a square root."""
        return Piece(rf"\sqrt{{{piece.text}}}", PRODUCT, piece.tall)

    def cases(self, condition: str, then: str, otherwise: str) -> Piece:
        """Return a value that depends on a condition."""
        rows = rf"{then} & \text{{if }} {condition} \\ {otherwise} & \text{{otherwise}}"
        return Piece(rf"\begin{{cases}} {rows} \end{{cases}}", OPERATOR, True)

    def function(self, template: str, *arguments: Piece) -> Piece:
        """Return a function's LaTeX template, filled in."""
        tall = any(argument.tall for argument in arguments)
        if tall:
            template = template.replace("(", r"\left(").replace(")", r"\right)")
        return Piece(template.format(*(argument.text for argument in arguments)), PRODUCT, tall)


class Plain(Latex):
    """Writes Unicode text, such as b₀ + Σᵢ (yᵢ − μ)²/2."""

    signs: ClassVar[dict[str, str]] = Latex.signs | {
        **{
            "-": "−",
            "!=": "≠",
            "<=": "≤",
            ">=": "≥",
            "sum": "Σ",
            "max": "max",
            "prod": "Π",
            "log": "log",
        },
        **{"exp": "exp", "inf": "∞", "T": "T", ".": "·", "1": "1", "'": "′"},
    }

    def word(self, word: str) -> str:
        return GREEK.get(word, word.replace("'", "′"))

    def scripted(self, base: str, low: str = "", high: str = "") -> str:
        for text, small, form in ((low, _LOW, "[{}]"), (high, _HIGH, "^({})")):
            tight = text.replace(" ", "")
            fits = set(tight) <= small.keys()
            base += "".join(map(small.__getitem__, tight)) if fits else form.format(text)
        return base

    def bracketed(self, piece: Piece, pair: str = "()") -> Piece:
        return Piece(f"{pair[0]}{piece.text}{pair[1]}")

    def fraction(self, above: Piece, below: Piece) -> Piece:
        top = above if above.binding >= PRODUCT else self.bracketed(above)
        bottom = self.bracketed(below) if " " in below.text else below
        return Piece(f"{top.text}/{bottom.text}", PRODUCT)

    def barred(self, name: str) -> str:
        return (
            unicodedata.normalize("NFC", f"{name}\N{COMBINING MACRON}")
            if len(name) == 1
            else f"mean({name})"
        )

    def root(self, piece: Piece) -> Piece:
        return Piece(f"√{(self.bracketed(piece) if ' ' in piece.text else piece).text}", PRODUCT)

    def cases(self, condition: str, then: str, otherwise: str) -> Piece:
        return Piece(f"({then} if {condition}, else {otherwise})")

    def function(self, template: str, *arguments: Piece) -> Piece:
        template = re.sub(r"\\(operatorname|left|right)|\{\{|\}\}", "", template)
        template = re.sub(r"\\([A-Za-z]+)", lambda name: GREEK.get(name[1], name[1]), template)
        return Piece(template.format(*(argument.text for argument in arguments)), PRODUCT)


def escaped(text: str) -> str:
    """Return a user's text in ASCII that LaTeX prints, in text and in mathematics alike."""

    def safe(character: str) -> str:
        if character in "_%&#${}":
            return f"\\{character}"
        if character.isascii() and (character.isalnum() or character in " .,:()-"):
            return character
        return "" if unicodedata.combining(character) else f"(U+{ord(character):04X})"

    return "".join(map(safe, unicodedata.normalize("NFKD", text)))


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z0-9]|\\top", text) else f"{{{text}}}"
