"""How a model's names are written, and the abbreviations that a page of formulas has used."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import NamedTuple

from sympy import Expr, Symbol

from checks.symbolic.joint import LogJoint
from checks.symbolic.letters import Letters
from checks.symbolic.styles import GREEK, Latex

_SPELLINGS = {letter: name for name, letter in GREEK.items()}
_SPELLINGS |= {"lam": "lambda", "lamb": "lambda", "lmbda": "lambda", "Lam": "Lambda"}
_SPELLINGS |= {"sig": "sigma", "eps": "epsilon"}
_SCALES = {"sigma", "tau", "lambda", "omega", "s", "nu", "eta", "xi", "psi", "kappa"}
"""Names that a 2 squares, as in sigma2, unless the model also has the name with a 1."""
_COUNTS = "ncru"


class Spelling(NamedTuple):
    """A name in parts: sigma2_y has the stem sigma, the subscript y, and is a square."""

    stem: str
    subscripts: tuple[str, ...] = ()
    squared: bool = False


class Notation:
    """The symbols of one model in one style."""

    def __init__(self, joint: LogJoint, style: Latex | None = None) -> None:
        self.joint, self.style, self.letters = joint, style or Latex(), Letters(joint)
        spellings = {name: self._spelling(name) for name in joint.arrays}
        uses = Counter(spellings.values())
        self._spellings = {k: s if uses[s] == 1 else Spelling(k) for k, s in spellings.items()}
        self._special: dict[str, Callable[[Sequence[str]], str]] = {}
        self.counts: dict[tuple[Expr, ...], tuple[str, str]] = {}
        """For each tuple of labels that has been counted, the count's letter and its definition."""
        self.used: dict[Symbol, None] = {}
        """The arrays and the sizes that have been written, in order."""
        self.remarks: dict[str, None] = {}
        """The conventions that a reader must be told of, such as that indices count from 0."""

    def spell(self, symbol: Symbol, written: Callable[[Sequence[str]], str]) -> None:
        """Set how an array is written, as a function of its written indices."""
        self._special[symbol.name] = written

    def is_square(self, symbol: Symbol) -> bool:
        """Return whether a name is written as a square, as σ² is."""
        return symbol.name not in self._special and self._parts(symbol.name).squared

    def is_special(self, symbol: Symbol) -> bool:
        """Return whether `spell` has set how an array is written."""
        return symbol.name in self._special

    def name(self, symbol: Symbol, indices: Sequence[str] = (), power: str | None = None) -> str:
        """Return an array's name with its indices. `power` replaces any superscript of its own."""
        self.used[symbol] = None
        if symbol.name in self._special:
            return self._special[symbol.name](indices)
        return self.word(symbol.name, indices, power)

    def word(self, name: str, indices: Sequence[str] = (), power: str | None = None) -> str:
        """Return any name, written as a symbol."""
        stem, subscripts, squared = self._parts(name)
        low = [*map(self.style.word, subscripts), *([self.joined(indices)] if indices else [])]
        high = "2" * squared if power is None else power
        return self.style.scripted(self.style.word(stem), ",".join(low), high)

    def joined(self, indices: Sequence[str]) -> str:
        """Return indices side by side, with commas unless each is one letter."""
        simple = all(re.fullmatch(r"[A-Za-z]['′]*|\\cdot|·", index) for index in indices)
        return (" " if simple else ",").join(indices)

    def count_letter(self, labels: tuple[Expr, ...]) -> str:
        """Return a letter for the counts of these labels that no like count and no array has."""
        taken = {letter for key, (letter, _) in self.counts.items() if len(key) == len(labels)}
        taken |= {spelling.stem for spelling in self._spellings.values()}
        letters = chain(_COUNTS, ("n" + "'" * primes for primes in count(1)))
        return next(letter for letter in letters if letter not in taken)

    def _parts(self, name: str) -> Spelling:
        return self._spellings.get(name) or self._spelling(name)

    def _spelling(self, name: str) -> Spelling:
        plain = unicodedata.normalize("NFKC", name.replace("²", "_sq"))
        if not re.fullmatch(r"[^\W\d_]+\d*(_[^\W_]+)*_?", plain):
            return Spelling(name)
        first, *rest = (_SPELLINGS.get(part, part) for part in plain.rstrip("_").split("_"))
        stem = first.rstrip("0123456789")
        number, stem = first.removeprefix(stem), _SPELLINGS.get(stem, stem)
        if len(stem) > 1 and stem not in GREEK:
            return Spelling(name)
        subscripts = [part for part in (number, *rest) if part]
        squares = {"sq"} & set(subscripts)
        if number == "2" and stem in _SCALES and name.replace("2", "1", 1) not in self.joint.arrays:
            array = self.joint.arrays.get(name)
            squares |= (
                {"2"} if array and (array.symbol.is_positive or array.role == "data") else set()
            )
        return Spelling(stem, tuple(s for s in subscripts if s not in squares), bool(squares))
