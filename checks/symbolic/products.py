"""Write a log density as a density: a product of powers, gamma functions and one exponential."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product

from sympy import Add, Expr, Mul, Pow, exp

from checks.symbolic.algebra import MINUS_INFINITY, separated
from checks.symbolic.nodes import (
    CANONICAL,
    ONE,
    ZERO,
    Call,
    Determinant,
    Equal,
    Index,
    Indicator,
    Log,
    LogDet,
    Total,
)
from checks.symbolic.styles import Piece
from checks.symbolic.typesetting import Typesetter


def as_product(logs: Expr, write: Typesetter) -> Piece:
    """Return exp(logs), written as a product."""
    powers: dict[Expr, Expr] = defaultdict(lambda: ZERO)
    ranges: dict[tuple[Expr, ...], tuple[tuple[Index, ...], Expr]] = {}
    exponent = ZERO
    for power, part in _multiples(logs):
        if isinstance(part, Total):
            body, own = part.opened()
            indices, so_far = ranges.get(sizes := tuple(i.size for i in own), (own, ZERO))
            body = body.xreplace(dict(zip(own, indices, strict=True)))
            ranges[sizes] = indices, so_far + power * body
        elif part == MINUS_INFINITY:
            powers[Equal(power, ZERO)] = ONE
        elif isinstance(part, LogDet):
            powers[Determinant(*part.args)] += power
        elif isinstance(part, Log | Call):
            powers[part.args[0] if isinstance(part, Log) else Call.of("gamma", part.args[1])] += (
                power
            )
        else:
            exponent += power * part
    _gather_gammas(powers)
    factors = (x**p if p.is_Number else Pow(x, p, evaluate=False) for x, p in powers.items())
    rest = [write.piece(exp(exponent, evaluate=False))] if exponent != 0 else []
    for indices, body in ranges.values():
        inner = write.over(*indices)
        rest.append(inner.summed(indices, ONE, as_product(body, inner), "prod"))
    return write.product(Mul(*factors), *rest)


def _gather_gammas(powers: dict[Expr, Expr]) -> None:
    """Replace ratios of three gamma functions by binomial coefficients and beta functions."""
    gammas = [x for x in powers if isinstance(x, Call) and x.function == "gamma"]
    pairs = list(combinations(sorted(gammas, key=CANONICAL), 2))
    for is_beta, (one, other) in product((True, False), pairs):
        a, b, power = one.args[1], other.args[1], powers[one]
        whole = Call.of("gamma", a + b if is_beta else a + b - 1)
        if power != 0 and power == powers[other] == -powers[whole]:
            powers.update(dict.fromkeys((one, other, whole), ZERO))
            k = min(a - 1, b - 1, key=lambda count: len(Add.make_args(count)))
            ratio = Call.of("beta", a, b) if is_beta else Call.of("binomial", a + b - 2, k)
            powers[ratio] += power if is_beta else -power


def _multiples(logs: Expr, weight: Expr = ONE) -> Iterator[tuple[Expr, Expr]]:
    """Yield each term as a weight and a logarithm, or as itself and 1 if it holds none."""
    for term in Add.make_args(logs):
        power, part = separated(term, _is_logarithm)
        if isinstance(part, Add):
            yield from _multiples(part, weight * power)
        else:
            yield (weight * term, ONE) if isinstance(part, Mul) else (weight * power, part)


def _is_logarithm(factor: Expr) -> bool:
    """Return whether a factor is the log of something, or a plain sum of multiples of such logs."""
    if isinstance(factor, Add):
        return all(any(map(_is_logarithm, Mul.make_args(term))) for term in factor.args)
    if isinstance(factor, Total):
        parts, whole = Mul.make_args(factor.args[0]), all(i.size.is_Symbol for i in factor.args[1:])
        plain = whole and not any(isinstance(part, Indicator) for part in parts)
        return plain and sum(map(_is_logarithm, parts)) == 1
    is_gamma = isinstance(factor, Call) and factor.function == "gammaln"
    return is_gamma or isinstance(factor, Log | LogDet)
