"""Write a scalar expression as an author would: Σᵢ (yᵢ − μ)², nₖ, (n + p)/2."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from sympy import Abs, Add, Expr, Mul, Pow, S, exp, pi

from checks.symbolic.algebra import MINUS_INFINITY, separated
from checks.symbolic.counts import count_of
from checks.symbolic.functions import FUNCTIONS
from checks.symbolic.matrix_forms import MatrixForms
from checks.symbolic.nodes import (
    ONE,
    At,
    AtMost,
    Binder,
    Call,
    Cases,
    Cholesky,
    Equal,
    Index,
    Indicator,
    Inverse,
    Less,
    Log,
    LogDet,
    Size,
    Total,
    Unequal,
    indices_in,
    names_in,
    walk,
)
from checks.symbolic.notation import Notation
from checks.symbolic.order import fraction, is_decimal, terms_of
from checks.symbolic.styles import ATOM, OPERATOR, PRODUCT, SUM, Piece

FROM_ZERO = "Indices count from 0, as in the code."
_RELATIONS = {Equal: ("=", "="), Unequal: ("!=", "!="), Less: ("<", ">"), AtMost: ("<=", ">=")}
"""Each comparison's sign, and its sign when the two sides are swapped."""


class Typesetter:
    """Writes expressions whose free indices have the letters in `scope`."""

    def __init__(self, notation: Notation, scope: Mapping[Index, str] | None = None) -> None:
        self.notation, self.style, self.scope = notation, notation.style, dict(scope or {})
        self.signs = self.style.signs

    def over(self, *indices: Index) -> Typesetter:
        """Return a typesetter that has letters for these indices too."""
        scope = dict(self.scope)
        for index in indices:
            scope[index] = scope.get(index) or self.notation.letters.index(index, scope.values())
        return Typesetter(self.notation, scope)

    def __call__(self, expr: Expr) -> str:
        """Return an expression, written out."""
        return self.piece(expr).text

    def piece(self, expr: Expr) -> Piece:
        """Return an expression, written out, with how tightly it holds together."""
        if isinstance(expr, Add) or terms_of(expr)[0][0] == "-" or expr == MINUS_INFINITY:
            return self.added(self.terms(expr))
        match expr:
            case Size():
                self.notation.used[expr] = None
                return Piece(self.notation.word(self.notation.letters.size(expr)))
            case Index():
                return Piece(self.style.word(self.scope[expr]))
            case At():
                return Piece(self.notation.name(expr.base, self.subscripts(expr.indices)))
            case Mul() | Pow():
                return self.product(expr)
            case Indicator():
                return self._indicator(expr)
            case Cases():
                return self.style.cases(self.condition(expr.args[0]), *map(self, expr.args[1:]))
            case Binder():
                return count_of(self, expr) or MatrixForms(self).scalar(expr) or self._sum(expr)
            case Inverse() | Cholesky() | LogDet():
                return MatrixForms(self).function(expr)
            case Call() if expr.function == "gamma" and _is_factorial(expr.args[1]):
                return Piece(self.within(self.piece(expr.args[1] - 1), ATOM).text + "!", PRODUCT)
            case Call():
                template = FUNCTIONS[expr.function].latex
                return self.style.function(template, *map(self.piece, expr.args[1:]))
            case Abs():  # SymPy's own, from the root of a square.
                return self.piece(Call.of("abs", *expr.args))
            case Log() | exp():
                inside = self.piece(expr.args[0])
                if isinstance(expr, Log) and inside.binding == ATOM:
                    return Piece(f"{self.signs['log']} {inside.text}", OPERATOR, inside.tall)
                inside = self.style.bracketed(inside)
                name = self.signs["log" if isinstance(expr, Log) else "exp"]
                return Piece(name + inside.text, PRODUCT, inside.tall)
        if expr.is_Number:
            return self._number(expr)
        return Piece(self.style.word({pi: "pi", S.Exp1: "e"}[expr]))

    def terms(self, expr: Expr) -> list[tuple[str, Piece]]:
        """Return the terms of a sum, each beside its sign."""
        halves = [
            t for t in Add.make_args(expr) if t.as_coeff_Mul()[0].is_Rational and not names_in(t)
        ]
        halves = [t for t in halves if t.as_coeff_Mul()[0].q == 2 and not t.has(Log, Call)]
        halves = halves if len(halves) > 1 else []
        rest = terms_of(expr - Add(*halves)) if expr != Add(*halves) or not halves else []
        found = [self._signed(sign, term) for sign, term in rest]
        if halves:
            place = next((n for n, (_, term) in enumerate(rest) if term.has(Binder)), len(rest))
            found.insert(
                place, ("+", self.style.fraction(self._number_last(2 * Add(*halves)), Piece("2")))
            )
        return found

    def added(self, terms: Sequence[tuple[str, Piece]]) -> Piece:
        """Return signed terms as one sum."""
        if len(terms) == 1 and terms[0][0] == "+":
            return terms[0][1]
        text = " ".join(f"{self.signs[sign]} {self.within(x, OPERATOR).text}" for sign, x in terms)
        text = text[2:] if terms[0][0] == "+" else text[0] + text[2:]
        return Piece(text, SUM, any(piece.tall for _, piece in terms))

    def product(self, expr: Expr, *last: Piece) -> Piece:
        """Return a product, as a fraction if it is one, followed by any other factors."""
        if isinstance(expr, Mul) and MINUS_INFINITY in expr.args:  # y log 0, which is 0 or −∞.
            return self.piece(Log(Equal(expr / MINUS_INFINITY, S.Zero)))
        if not last and (mean := self._mean(expr)):
            return mean
        above, below = fraction(expr)
        above = [factor for factor in above if factor != 1]
        written = [(factor, self._power(*_base_and_exponent(factor))) for factor in above]
        if not below:
            return self.times([*(piece for _, piece in written), *last])
        large = [
            (piece.tall and not f.has(Call)) or piece.binding == OPERATOR or f.has(exp)
            for f, piece in written
        ]
        top = [piece for (_, piece), out in zip(written, large, strict=True) if not out]
        after = [piece for (_, piece), out in zip(written, large, strict=True) if out]
        bottom = [self._power(*_base_and_exponent(factor)) for factor in below]
        return self.times([self.style.fraction(self.times(top), self.times(bottom)), *after, *last])

    def times(self, factors: Sequence[Piece]) -> Piece:
        """Return factors side by side."""
        if len(factors) < 2:
            return factors[0] if factors else Piece("1")
        *first, last = factors
        pieces = [*(self.within(x, PRODUCT) for x in first), self.within(last, OPERATOR)]
        text = pieces[0].text
        for piece in pieces[1:]:
            digit = piece.text[0].isdigit() or piece.text.startswith(self.signs["1"])
            text += f" {self.signs['.']}" * (digit and text[-1].isdigit()) + f" {piece.text}"
        return Piece(text, min(PRODUCT, pieces[-1].binding), any(x.tall for x in pieces))

    def within(self, piece: Piece, binding: int) -> Piece:
        """Return a piece, in brackets if it holds together less tightly than this."""
        return piece if piece.binding >= binding else self.style.bracketed(piece)

    def raised(self, base: Piece, exponent: str) -> Piece:
        """Return a piece with a superscript."""
        plain = base.binding == ATOM and ("^" not in base.text or base.text[-1] in ")]|")
        base = base if plain else self.style.bracketed(base)
        return Piece(self.style.scripted(base.text, "", exponent), ATOM, base.tall)

    def subscripts(self, indices: Iterable[Expr]) -> list[str]:
        """Return indices as they are written below a name."""
        indices = list(indices)
        if any(index.is_Number for index in indices):
            self.notation.remarks[FROM_ZERO] = None
        return [self(index) for index in indices]

    def condition(self, test: Expr, first: Sequence[Index] = ()) -> str:
        """Return a condition as a relation, with any of the `first` indices on its left."""
        if isinstance(test, Mul):
            return ", ".join(self.condition(part, first) for part in test.args)
        if not isinstance(test, Indicator):
            return f"{self(1 - test)} = 0" if isinstance(test, Add) else f"{self(test)} = 1"

        def rank(side: Expr) -> tuple[bool, ...]:
            own = indices_in(side)
            return (
                bool(own.intersection(first)),
                bool(names_in(side) and own),
                bool(own),
                not side.is_Number,
            )

        swap = rank(test.args[1]) > rank(test.args[0])
        left, right = test.args[::-1] if swap else test.args
        counts = isinstance(test, Less | AtMost) or right.is_Number
        if counts and any(indices_in(side) and not names_in(side) for side in test.args):
            self.notation.remarks[FROM_ZERO] = None
        if not names_in(left) and isinstance(left, Add):  # t ≥ 1, not t − 1 ≥ 0.
            offset, left = left.as_coeff_Add()
            right -= offset
        return f"{self(left)} {self.signs[_RELATIONS[type(test)][swap]]} {self(right)}"

    def summed(
        self, indices: Sequence[Index], tests: Expr, body: Piece, sign: str = "sum"
    ) -> Piece:
        """Return a sum over those values of some indices that pass the tests."""
        low = ",".join(map(self, indices))
        if tests != 1:
            condition = self.condition(tests, indices)
            low = condition if condition.startswith(f"{low} ") else f"{low}: {condition}"
        body = self.within(body, OPERATOR)
        return Piece(f"{self.style.scripted(self.signs[sign], low)} {body.text}", OPERATOR, True)

    def _signed(self, sign: str, term: Expr) -> tuple[str, Piece]:
        """Return a term beside its sign, which for `Log(0)` is that of minus infinity."""
        if term == MINUS_INFINITY:
            return "-" if sign == "+" else "+", Piece(self.signs["inf"])
        return sign, self.piece(term)

    def _mean(self, expr: Expr) -> Piece | None:
        """Return ȳ if the expression is the sum of a vector's elements over their number."""
        for whole in Mul.make_args(expr):
            if isinstance(whole, Total) and isinstance(y := whole.args[0], At):
                plain = y.indices == whole.args[1:] and expr == whole / y.indices[0].size
                if plain and len(y.indices) == 1 and isinstance(y.indices[0].size, Size):
                    return Piece(self.style.barred(self.notation.name(y.base)))
        return None

    def _number_last(self, expr: Expr) -> Piece:
        terms = sorted(terms_of(expr), key=lambda term: (term[0] == "-", term[1].is_Number))
        return self.added([(sign, self.piece(term)) for sign, term in terms])

    def _number(self, number: Expr) -> Piece:
        if number.is_Rational and number.q > 1 and not is_decimal(number):
            return self.style.fraction(Piece(str(number.p)), Piece(str(number.q)))
        digits, _, power = f"{float(number):.{6 if number.is_Float else 15}g}".partition("e")
        if not power:
            return Piece(digits)
        ten = self.style.scripted(
            "10",
            "",
            power.replace("-", self.signs["-"]).lstrip("+").replace("0", "", abs(int(power)) < 10),
        )
        return Piece(ten) if Decimal(digits) == 1 else self.times([Piece(digits), Piece(ten)])

    def _power(self, base: Expr, exponent: Expr) -> Piece:
        if exponent == 1:
            return self.piece(base)
        if (
            isinstance(base, At)
            and self.notation.is_square(base.base)
            and (2 * exponent).is_Integer
        ):
            power = "" if exponent == S.Half else str(2 * exponent)
            return Piece(self.notation.name(base.base, self.subscripts(base.indices), power))
        if exponent == S.Half:
            return self.style.root(self.piece(base))
        if isinstance(base, Add) and exponent == 2:  # Data come first: (y − μ)², not (μ − y)².
            base = max((base, -base), key=self._leads_with_data)
        return self.raised(
            self.piece(base),
            f"{exponent.p}/{exponent.q}"
            if exponent.is_Rational and exponent.q > 1
            else self(exponent),
        )

    def _leads_with_data(self, difference: Expr) -> bool:
        arrays = self.notation.joint.arrays
        positive = [term for term in difference.args if not term.could_extract_minus_sign()]
        return any(arrays[name].role == "observed" for t in positive for name in names_in(t))

    def _indicator(self, test: Indicator) -> Piece:
        if isinstance(test, Equal) and all(isinstance(side, Index) for side in test.args):
            low = self.notation.joined(sorted(self.subscripts(test.args)))
            return Piece(self.style.scripted(self.style.word("delta"), low))
        return Piece(self.signs["1"] + self.style.bracketed(Piece(self.condition(test)), "[]").text)

    def _sum(self, expr: Binder) -> Piece:
        body, indices = expr.opened()
        inner, sign = self.over(*indices), "sum" if isinstance(expr, Total) else "max"
        if sign == "max" and isinstance(body, Cases) and body.args[2] == MINUS_INFINITY:
            return inner.summed(indices, body.args[0], inner.piece(body.args[1]), sign)
        partial = [index for index in indices if not isinstance(index.size, Size)]
        starts = {index: _lag(body, index) for index in partial}
        body = body.xreplace({index: index - start for index, start in starts.items()})
        whole = [index for index in indices if index not in partial]
        rest, tests = separated(
            body, lambda f: isinstance(f, Indicator) and whole and sign == "sum"
        )
        piece = inner.summed(whole, tests, inner.piece(rest), sign) if whole else inner.piece(rest)
        for index, start in starts.items():
            self.notation.remarks[FROM_ZERO] = None
            limits = f"{inner(index)} = {start}", inner(index.size + start - 1)
            operator = self.style.scripted(self.signs[sign], *limits)
            piece = Piece(f"{operator} {self.within(piece, OPERATOR).text}", OPERATOR, True)
        return piece


def _is_factorial(argument: Expr) -> bool:
    """Return whether the gamma function at this argument is better written as a factorial."""
    return bool(argument.is_integer and argument.as_coeff_Add()[0] >= 1)


def _base_and_exponent(factor: Expr) -> tuple[Expr, Expr]:
    return (factor.base, factor.exp) if isinstance(factor, Pow) else (factor, ONE)


def _lag(body: Expr, index: Index) -> Expr:
    """Return the greatest number that is added to an index, so that a sum can read xₜ − xₜ₋₁."""
    places = (i for part in walk(body) if isinstance(part, At) for i in part.indices)
    return max([S.Zero, *(i - index for i in places if (i - index).is_Integer)])
