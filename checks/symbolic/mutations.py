"""The slips that turn a right formula into a wrong one, each with the words that name it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sympy import Add, Expr, Mul, Pow, S, sqrt

from checks.symbolic.algebra import rewritten, total
from checks.symbolic.nodes import At, Cases, Index, Indicator, Size, Total, is_binary, walk


class Slip(NamedTuple):
    """A changed formula. `words` follow "your rate", and have a {} for each of `parts`."""

    expr: Expr
    words: str
    parts: tuple[Expr, ...] = ()
    indices: tuple[Index, ...] = ()
    """The summed indices that the parts may read."""


def missing_terms(expr: Expr) -> Iterator[Slip]:
    """Yield the formula without each of its terms."""
    for term in Add.make_args(expr):
        yield Slip(expr - term, "lacks the term {}", (term,))


def local_slips(expr: Expr) -> Iterator[Slip]:
    """Yield the formula with one change at one place, the outermost changes first."""
    for term in Add.make_args(expr):
        for words, changed, *parts in _of_term(term):
            yield Slip(expr - term + changed, words, tuple(parts))
    if isinstance(expr, Total):
        body, indices = expr.opened()
        for slip in (*(missing_terms(body) if body.is_Add else ()), *local_slips(body)):
            yield slip._replace(expr=total(slip.expr, indices), indices=indices + slip.indices)
    elif isinstance(expr, Add | Mul | Pow | Cases):
        for place, part in enumerate(expr.args):
            if part.is_Number or isinstance(part, Indicator):
                continue
            inner = missing_terms(part) if part.is_Add else ()
            for slip in (*inner, *local_slips(part)):
                args = (*expr.args[:place], slip.expr, *expr.args[place + 1 :])
                yield slip._replace(expr=expr.func(*args))


def global_slips(exprs: list[Expr]) -> Iterator[tuple[Callable[[Expr], Expr], Slip]]:
    """Yield changes to every occurrence of one name, each as a function and as one instance."""
    seen: dict[object, Expr] = {}
    for part in (part for expr in exprs for part in walk(expr)):
        if isinstance(part, At | Size):
            seen.setdefault(getattr(part, "base", part), part)
    for key, part in seen.items():
        for change in _OF_SIZE if isinstance(part, Size) else () if is_binary(part) else _OF_ARRAY:
            slip = Slip(part, "has {} where it needs {}", (change(part), part))
            yield _everywhere(key, change), slip


_OF_SIZE: list[Callable[[Expr], Expr]] = [lambda n: n - 1, lambda n: n + 1, lambda _: S.One]
_OF_ARRAY: list[Callable[[Expr], Expr]] = [sqrt, lambda x: x**2, lambda x: 1 / x, lambda _: S.One]
"""A variance, a standard deviation and a precision, each taken for another, or left out."""


def _everywhere(key: object, change: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    def rule(part: Expr) -> Expr | None:
        if isinstance(part, At) and part.base != key:
            return part
        return change(part) if isinstance(part, At) or part == key else None

    return lambda expr: rewritten(expr, rule)


def _of_term(term: Expr) -> Iterator[tuple[str, Expr, *tuple[Expr, ...]]]:
    """Yield the words for a change to one term, the changed term, and the parts that are named."""
    weight, rest = term.as_coeff_Mul()
    if weight.is_Rational and weight.q == 2 and rest != 1:
        yield "lacks the factor 1/2 on {}", 2 * term, 2 * abs(weight) * rest
    changes = [2 * term, term / 2, -term]
    factors = Mul.make_args(rest)
    for factor in factors:
        if len(factors) > 1 and not isinstance(factor, Total):
            others = Mul(*(other for other in factors if other is not factor))
            yield "lacks the factor {} in {}", weight * others, factor, abs(weight) * rest
        if isinstance(factor, Size):
            yield from (
                ("has {} where it needs {}", term / factor * n, n, factor)
                for n in (factor - 1, factor + 1)
            )
        if isinstance(factor, Total):
            count = Mul(*(index.size for index in factor.args[1:]))
            yield "has the mean where it needs the sum {}", term / count, factor
            changes.append(term / factor * count)
        elif isinstance(factor, Pow | At) and not is_binary(factor):
            powers = [
                factor**2,
                1 / factor,
                factor.base ** (factor.exp / 2) if factor.is_Pow else sqrt(factor),
            ]
            yield from (("has {} where it needs {}", term / factor * x, x, factor) for x in powers)
    for changed in changes:
        yield "has {} where it needs {}", changed, changed, term
