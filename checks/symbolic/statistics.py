"""Collect a log density by the sufficient statistics of one variable.

A conjugate log density is a sum of coefficient × statistic, where the statistic is x, x², log x or
the like, and the coefficient does not depend on x. Only what depends on x is multiplied out, so
the coefficients keep the form in which the model was written, such as Σᵢ (yᵢ − μ)².
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from sympy import Add, Expr, Mul, Pow

from checks.symbolic.algebra import (
    MINUS_INFINITY,
    assuming,
    common_factor,
    greatest,
    log,
    matrix,
    same,
    separated,
    substituted,
    total,
)
from checks.symbolic.joint import Variable
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    At,
    AtMost,
    Call,
    Cases,
    Index,
    Indicator,
    Less,
    Log,
    LogDet,
    Matrix,
    SymmetricInverse,
    Total,
    Unequal,
    indices_in,
    is_binary,
    is_open,
    names_in,
    negation,
    walk,
)


class Monomial(NamedTuple):
    """The sum over `indices` of the product of `factors`, which are free of x, and a statistic."""

    indices: tuple[Index, ...] = ()
    factors: tuple[Expr, ...] = ()
    statistic: Expr = ONE

    def times(self, *others: Monomial) -> Monomial:
        """Return the product with other monomials."""
        indices, factors, statistics = zip(self, *others, strict=True)
        return Monomial(sum(indices, ()), sum(factors, ()), Mul(*statistics))

    def summed(self, weight: Expr = ONE) -> Expr:
        """Return the sum of the factors times a weight, which takes the place of the statistic."""
        numbers, rest = zip(*(f.as_coeff_Mul() for f in (weight, *self.factors)), strict=True)
        return Mul(*numbers) * total(Mul(*rest), self.indices)


@dataclass
class Collected:
    """A log density as a function of one variable x, whose general element is x[j]."""

    variable: Variable
    others: tuple[Index, ...]
    """A second set of indices j′, for statistics of two elements."""
    coefficients: dict[Expr, Expr] = field(default_factory=dict)
    """By statistic of x[j], or of x[j] and x[j′]. The density sums over the statistic's indices."""
    lower: list[Expr] = field(default_factory=list)
    """Bounds on x[j] that the density states, beyond the variable's support."""
    upper: list[Expr] = field(default_factory=list)
    constants: list[Monomial] = field(default_factory=list)
    """The terms that are free of x."""
    rest: list[Monomial] = field(default_factory=list)
    """The terms that are no coefficient times a statistic of one element or a product of two."""

    @property
    def pair(self) -> Expr:
        """The statistic x[j] x[j′]."""
        return self.variable.element * At(self.variable.symbol, *self.others)


def collect(terms: Iterable[Expr], variable: Variable) -> Collected:
    """Return the sum of the terms, collected by the statistics of a variable."""
    found = Collected(variable, tuple(Index.new(index.size) for index in variable.indices))
    parts = defaultdict(list)
    for monomial in (one for term in terms for one in expand(term, variable.name)):
        if monomial.statistic == 1:
            found.constants.append(monomial)
        elif general := _general(monomial.statistic, found):
            statistic, delta = general
            parts[statistic].append(monomial.summed(delta))
        elif not _bound(monomial, found):
            found.rest.append(monomial)
    found.coefficients = {s: c for s, each in parts.items() if (c := Add(*each)) != 0}
    return found


def expand(expr: Expr, name: str) -> list[Monomial]:
    """Return monomials that sum to the expression, with statistics of the array of this name."""
    if name not in names_in(expr):
        return [Monomial(factors=(expr,))] if expr != 0 else []
    if isinstance(expr, Add):
        free = Add(*(term for term in expr.args if name not in names_in(term)))
        terms = [free, *(term for term in expr.args if name in names_in(term))]
        return [monomial for term in terms for monomial in expand(term, name)]
    if isinstance(expr, Total):
        body, indices = expr.opened()
        return [Monomial(indices).times(monomial) for monomial in expand(body, name)]
    if (condition := next(_conditions(expr, name), None)) is not None:
        return [
            Monomial(factors=(guard,)).times(monomial)
            for guard, holds in ((condition, True), (negation(condition), False))
            for monomial in expand(assuming(expr, condition, holds), name)
        ]
    if isinstance(expr, Mul):
        return _product(expr.args, name)
    if isinstance(expr, Pow) and name not in names_in(expr.exp):
        return _power(expr, name)
    if isinstance(expr, Log):
        return _logarithm(expr, name)
    if isinstance(expr, Call) and expr.function == "cos" and isinstance(expr.args[1], Add):
        return _cosine(expr, name)
    return [Monomial(statistic=expr)]


def matrix_of(variable: Variable) -> Matrix:
    """Return the general matrix of a variable whose last two axes hold matrices."""
    *batch, _, column = variable.indices
    return matrix(lambda a, b: At(variable.symbol, *batch, a, b), column.size)


def occurrences(expr: Expr, name: str) -> list[At]:
    """Return the distinct elements of an array that an expression reads."""
    found = (part for part in walk(expr) if isinstance(part, At) and part.base.name == name)
    return list(dict.fromkeys(found))


def _conditions(expr: Expr, name: str) -> Iterator[Expr]:
    """Yield conditions, free of x, that decide whether or how the expression reads x."""
    for part in walk(expr):
        if name not in names_in(part):
            continue
        found = [part.args[0]] if isinstance(part, Cases) else []
        if isinstance(part, Pow | Log):
            found = [
                f
                for term in Add.make_args(part.args[0])
                if name in names_in(term)
                for f in Mul.make_args(term)
            ]
            found = [factor for factor in found if is_binary(factor) and part.args[0].is_Add]
        yield from (c for c in found if name not in names_in(c) and is_open(c))


def _product(factors: Iterable[Expr], name: str) -> list[Monomial]:
    each = (expand(factor, name) for factor in factors)
    return [Monomial().times(*monomials) for monomials in product(*each)]


def _power(expr: Pow, name: str) -> list[Monomial]:
    base = common_factor(expr.base)
    if isinstance(base, Mul):
        free, own = separated(base, lambda factor: name in names_in(factor))
        if expr.exp.is_Integer or own.is_positive:
            powers = [free**expr.exp, *(factor**expr.exp for factor in Mul.make_args(own))]
            return _product(powers, name)
    if expr.exp == 2 and not isinstance(base, At):
        return _product([base, base], name)
    return [Monomial(statistic=expr)]


def _logarithm(expr: Log, name: str) -> list[Monomial]:
    inside = expr.args[0]
    if isinstance(inside, Add) and isinstance(split := log(common_factor(inside)), Add):
        return expand(split, name)
    own = [x for x in walk(inside) if isinstance(x, Less | AtMost) and name in names_in(x)]
    if own and inside != own[0] and is_open(own[0]):
        # A constraint in other words. For a continuous x, it holds on one side of a comparison.
        flipped = type(own[0])(*own[0].args[::-1])
        on, off = (
            assuming(assuming(inside, own[0], holds), flipped, not holds) for holds in (True, False)
        )
        if all((x in (0, 1) or is_binary(x)) and name not in names_in(x) for x in (on, off)):
            sides = ((on, negation(own[0])), (off, own[0]))
            return [Monomial((), (negation(x),), Log(side)) for x, side in sides if x != 1]
    return [Monomial(statistic=expr)]


def _cosine(expr: Call, name: str) -> list[Monomial]:
    """Apply cos(x − m) = cos m cos x + sin m sin x."""
    own = Add(*(term for term in expr.args[1].args if name in names_in(term)))
    rest = expr.args[1] - own
    x, m = (-own, rest) if own.could_extract_minus_sign() else (own, -rest)
    return [Monomial((), (Call.of(f, m),), Call.of(f, x)) for f in ("cos", "sin")]


def _general(statistic: Expr, found: Collected) -> tuple[Expr, Expr] | None:
    """Return a statistic at the general element, and the indicator that it is that element."""
    variable = found.variable
    elements = occurrences(statistic, variable.name)
    if len(elements) == 2 and statistic == Mul(*elements):
        first, second = (element.indices for element in elements)
        return found.pair, same(first, variable.indices) * same(second, found.others)
    if len(elements) > 1:
        return None
    place, wanted = elements[0].indices, variable.indices
    if isinstance(statistic, LogDet | SymmetricInverse) and variable.support == "matrix":
        place = (*place[:-2], *statistic.args[1:])
        whole = substituted(matrix_of(variable), dict(zip(wanted[:-2], place, strict=False)))
        general = statistic.func(matrix_of(variable), *wanted[len(wanted) - 2 : len(place)])
        return (general, same(place, wanted[: len(place)])) if whole == statistic.args[0] else None
    general = statistic.xreplace({elements[0]: variable.element})
    is_own = names_in(general) == {variable.name} and indices_in(general) == set(wanted)
    if not is_own or not is_open(elements[0]) or general.has(Indicator):
        return None
    return general, same(place, wanted)


def _bound(monomial: Monomial, found: Collected) -> bool:
    """Record a constraint that is linear in one element as a bound, and return whether it was."""
    variable, statistic = found.variable, monomial.statistic
    if not isinstance(statistic, Log) or not isinstance(statistic.args[0], Less | AtMost):
        return False
    smaller, larger = statistic.args[0].args
    elements = occurrences(statistic, variable.name)
    if len(elements) > 1 or not is_open(x := elements[0]):
        return False
    if {m.statistic for m in expand(larger - smaller, variable.name)} - {ONE, x}:
        return False
    intercept = substituted(larger - smaller, {x: ZERO})
    slope = substituted(larger - smaller, {x: ONE}) - intercept
    weights = (f if is_binary(f) else Unequal(f, ZERO) for f in monomial.factors)
    applies = Mul(*weights, same(x.indices, variable.indices))
    for sign, bounds in ((1, found.lower), (-1, found.upper)):
        edge = Cases(applies * Less(ZERO, sign * slope), -sign * intercept / slope, MINUS_INFINITY)
        if (tightest := greatest(edge, monomial.indices)) != MINUS_INFINITY:
            bounds.append(tightest if sign == 1 else _negated(tightest))
    return True


def _negated(value: Expr) -> Expr:
    if isinstance(value, Cases):
        return Cases(value.args[0], *map(_negated, value.args[1:]))
    return -value
