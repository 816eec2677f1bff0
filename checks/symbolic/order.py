"""The order in which an author writes terms and factors: the prior's part, then the data's."""

from sympy import Add, Expr, Integer, Mul, Number, Pow, Rational, exp

from checks.symbolic.nodes import (
    CANONICAL,
    At,
    Call,
    Index,
    Indicator,
    Log,
    Size,
    Total,
    indices_in,
    names_in,
)

_SMALL = 12
"""A fraction with a denominator up to this is written as one. Others were typed as decimals."""


def terms_of(expr: Expr) -> list[tuple[str, Expr]]:
    """Return the terms of a sum, each without its sign and beside it. The positive ones lead."""
    terms = sorted(sorted(Add.make_args(expr), key=CANONICAL), key=_place_of_term)
    signed = list(map(_signed, terms))
    return sorted(signed, key=lambda term: term[0] == "-")


def factors_of(expr: Expr) -> list[Expr]:
    """Return the factors of a product: numbers, then names, then brackets, functions and sums."""
    return sorted(sorted(Mul.make_args(expr), key=CANONICAL), key=_place_of_factor)


def fraction(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """Return the factors above the line of a fraction, and those below it."""
    above, below = [], []
    for factor in factors_of(expr):
        if isinstance(factor, Rational) and not is_decimal(factor):
            above += [Integer(factor.p)] * (factor.p != 1)
            below += [Integer(factor.q)] * (factor.q != 1)
        elif isinstance(factor, Pow) and factor.exp.as_coeff_Mul()[0] < 0:
            below.append(factor.base**-factor.exp)
        else:
            above.append(factor)
    return above, below


def is_decimal(number: Rational) -> bool:
    """Return whether a number reads better as a decimal, as 0.001 does, than as a fraction."""
    ends = 10**20 % number.q == 0
    return bool(
        ends and (number.q == 10 or number.q > _SMALL or (number.q > 1 and abs(number.p) > 9))
    )


def _signed(term: Expr) -> tuple[str, Expr]:
    """Return a term's sign and the rest of it, so that λ(−a − b) reads −λ(a + b)."""
    negative, factors = False, []
    for factor in Mul.make_args(term):
        flip = all(part.as_coeff_Mul()[0] < 0 for part in Add.make_args(factor))
        negative ^= flip
        factors.append(-factor if flip else factor)
    return "-" if negative else "+", Mul(*factors)


def _place_of_term(term: Expr) -> tuple[int, ...]:
    if isinstance(term, Number):
        return (0,) if term > 0 else (3,)
    if isinstance(term, Index):
        return (-1,)
    counts = any(isinstance(factor, Size) for factor in Mul.make_args(term))
    return 1 + term.has(Total), counts, len(indices_in(term)), len(names_in(term))


def _place_of_factor(factor: Expr) -> tuple[int, ...]:
    base = factor.base if isinstance(factor, Pow) else factor
    kinds = (Number, Indicator, Size, At | Index, Add, exp | Log | Call)
    kind = next((n for n, kind in enumerate(kinds) if isinstance(base, kind)), len(kinds))
    return (0 if not factor.args else kind), len(indices_in(factor))
