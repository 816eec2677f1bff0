"""The rules that keep an expression in normal form: for sums, logarithms and matrix functions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

from sympy import Add, Expr, Integer, Mul, Pow, exp, sqrt

from checks.symbolic.nodes import (
    ONE,
    ZERO,
    At,
    AtMost,
    Binder,
    Call,
    Cases,
    Cholesky,
    Equal,
    Greatest,
    Index,
    Indicator,
    Inverse,
    Less,
    Log,
    LogDet,
    Matrix,
    Size,
    SymmetricInverse,
    Total,
    indices_in,
    is_open,
    length_of,
    names_in,
    negation,
    walk,
)

MINUS_INFINITY = Log(ZERO)
_WRITTEN_OUT = 4
"""A sum over this many values, or fewer, of a list such as [a, b] is written term by term."""


def rewritten(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Return the expression, in normal form, with each part replaced for which `rule` has a value.

    The rule sees outer parts first, and only free indices. To skip a part it returns that part.
    """
    if (new := rule(expr)) is not None:
        return new
    if isinstance(expr, Binder):
        body, indices = expr.opened()
        bind: Callable[..., Expr] = _BUILDERS.get(type(expr), expr.closed)
        return bind(rewritten(body, rule), indices)
    if isinstance(expr, Index):
        return expr
    parts = tuple(rewritten(part, rule) for part in expr.args)
    return expr if parts == expr.args else _BUILDERS.get(type(expr), expr.func)(*parts)


def substituted(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Return the expression, in normal form, with values in place of some of its parts."""
    marks = [(names_in(old), indices_in(old)) for old in values]

    def rule(part: Expr) -> Expr | None:
        if part in values:
            return values[part]
        names, indices = names_in(part), indices_in(part)
        return None if any(n <= names and i <= indices for n, i in marks) else part

    return rewritten(expr, rule)


def assuming(expr: Expr, condition: Expr, holds: bool) -> Expr:
    """Return the expression simplified for the case that a condition holds, or that it does not."""
    if isinstance(condition, Add):  # 1 − z, for a z that is 0 or 1.
        return assuming(expr, 1 - condition, not holds)
    values = {condition: Integer(holds)}
    if isinstance(condition, Indicator):
        values[negation(condition)] = Integer(not holds)
    if holds and isinstance(condition, Mul):
        values |= dict.fromkeys(condition.args, ONE)
    if holds and isinstance(condition, Equal):
        for old, new in (condition.args, condition.args[::-1]):
            if isinstance(old, At | Index) and new.is_Number:
                values[old] = new
    return substituted(expr, values)


def same(left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    """Return the indicator that two tuples of indices are equal."""
    return Mul(*(Equal(one, other) for one, other in zip(left, right, strict=True)))


def separated(expr: Expr, depends: Callable[[Expr], object]) -> tuple[Expr, Expr]:
    """Return the product of the factors for which `depends` is false, and that of the others."""
    factors = Mul.make_args(expr)
    return Mul(*(f for f in factors if not depends(f))), Mul(*(f for f in factors if depends(f)))


def total(body: Expr, indices: Sequence[Index]) -> Expr:
    """Return the sum of the body over the indices, in normal form.

    Deltas are summed out, inequalities become ranges, and constant factors move in front.
    """
    if body == 0 or not indices:
        return body
    for rule in (_without_delta, _written_out, _as_range, _in_cases, _matrix_product):
        if (simpler := rule(body, indices)) is not None:
            return simpler
    outside, inside = separated(_with_labels_known(body, indices), _reads(indices))
    used = [index for index in indices if index in indices_in(inside)]
    outside *= Mul(*(index.size for index in indices if index not in used))
    if not used:
        return outside
    factors = Mul.make_args(inside)
    plain = [factor for factor in factors if not isinstance(factor, Indicator)]
    for factor in plain if len(plain) > 1 else ():
        others = set().union(*(indices_in(other) for other in plain if other is not factor))
        own = [index for index in used if index in indices_in(factor) - others]
        if own and len(own) < len(used):
            rest, inner = separated(inside, _reads(own))
            return outside * total(rest * total(inner, own), [i for i in used if i not in own])
    if isinstance(inside, Total):
        inside, more = inside.opened()
        return outside * total(inside, [*used, *more])
    return outside * Total.closed(inside, used)


def greatest(body: Expr, indices: Sequence[Index]) -> Expr:
    """Return the maximum of the body over the indices. `Cases` can leave some values out."""
    if isinstance(body, Cases) and body.args[2] == MINUS_INFINITY:
        condition, value, _ = body.args
        if found := _delta(condition, indices):
            index, solution = found
            kept = _in_range(solution, index) * substituted(condition, {index: solution})
            body = Cases(kept, substituted(value, {index: solution}), MINUS_INFINITY)
            return greatest(body, [other for other in indices if other != index])
    used = [index for index in indices if index in indices_in(body)]
    return Greatest.closed(body, used) if used else body


def log(value: Expr) -> Expr:
    """Return a logarithm, as a sum wherever the value is a product."""
    if value == 1:
        return ZERO
    if isinstance(value, exp):
        return value.args[0]
    if isinstance(value, Pow) and (value.base.is_positive or value.exp.is_even is not True):
        return value.exp * log(value.base)
    if isinstance(value, Mul) and not value.could_extract_minus_sign():
        return Add(*map(log, value.args))
    if value.is_Rational and value.p == 1:
        return -Log(Integer(value.q))
    if isinstance(complement := 1 - value, Call) and complement.function in ("expit", "ndtr"):
        return Log(Call.of(complement.function, -complement.args[1]))
    return Log(value)


def exponential(value: Expr) -> Expr:
    """Return an exponential, with any multiple of a logarithm in it as a factor in front."""
    factors, rest = [], []
    for term in Add.make_args(value):
        power, logarithm = separated(term, lambda factor: isinstance(factor, Log))
        if logarithm == MINUS_INFINITY:
            factors.append(Equal(power, ZERO))
        elif isinstance(logarithm, Log) and power.is_Number:
            factors.append(logarithm.args[0] ** power)
        else:
            rest.append(term)
    return Mul(*factors, exp(Add(*rest)))


def with_gamma_ratios(expr: Expr) -> Expr:
    """Return a sum with log x in place of each log Γ(x + 1) − log Γ(x)."""
    for term, weight in expr.as_coefficients_dict().items():
        if isinstance(term, Call) and term.function == "gammaln":
            x = term.args[1]
            if expr.as_coefficients_dict().get(Call.of("gammaln", x + 1)) == -weight:
                expr += weight * (Call.of("gammaln", x + 1) - term - log(x))
    return expr


def log_gamma(value: Expr) -> Expr:
    """Return the logarithm of the gamma function."""
    return ZERO if value in (1, 2) else Call.of("gammaln", value)


def matrix(entry: Callable[[Expr, Expr], Expr], size: Expr) -> Matrix:
    """Return the square matrix that has these entries."""
    row, column = Index.new(size), Index.new(size)
    return Matrix.closed(entry(row, column), (row, column))


def entry(of: Matrix, row: Expr, column: Expr) -> Expr:
    """Return one entry of a matrix."""
    body, indices = of.opened()
    return substituted(body, dict(zip(indices, (row, column), strict=True)))


def inverse(of: Matrix, row: Expr, column: Expr, symmetric: bool = True) -> Expr:
    """Return one entry of a matrix's inverse."""
    scale, core, (a, b) = _scaled(of)
    if (diagonal := _diagonal(core, a, b)) is not None:
        return Equal(row, column) / scale / substituted(diagonal, {a: row})
    if isinstance(core, Inverse) and {*core.args[1:]} == {a, b}:
        place = (row, column) if core.args[1] == a else (column, row)
        return entry(core.args[0], *place) / scale
    kind = SymmetricInverse if symmetric or core.xreplace({a: b, b: a}) == core else Inverse
    return kind(Matrix.closed(core, (a, b)), row, column) / scale


def log_det(of: Matrix) -> Expr:
    """Return the logarithm of a matrix's absolute determinant."""
    scale, core, (a, b) = _scaled(of)
    if (diagonal := _diagonal(core, a, b)) is not None:
        return a.size * log(scale) + total(log(diagonal), [a])
    if isinstance(core, Inverse) and {*core.args[1:]} == {a, b}:
        return a.size * log(scale) - log_det(core.args[0])
    return a.size * log(scale) + LogDet(Matrix.closed(core, (a, b)))


def cholesky(of: Matrix, row: Expr, column: Expr) -> Expr:
    """Return one entry of a matrix's lower Cholesky factor."""
    scale, core, (a, b) = _scaled(of)
    if (diagonal := _diagonal(core, a, b)) is not None:
        return Equal(row, column) * sqrt(scale * substituted(diagonal, {a: row}))
    return sqrt(scale) * Cholesky(Matrix.closed(core, (a, b)), row, column)


def common_factor(expr: Expr) -> Expr:
    """Return a sum as a product, if its terms have factors in common."""
    terms = Add.make_args(expr)
    shared = set.intersection(*({*Mul.make_args(term.as_coeff_Mul()[1])} for term in terms))
    rest = (Mul(*(f for f in Mul.make_args(term) if f not in shared)) for term in terms)
    return Mul(*shared, Add(*rest))


def _reads(indices: Sequence[Index]) -> Callable[[Expr], object]:
    return lambda factor: indices_in(factor).intersection(indices)


def _scaled(of: Matrix) -> tuple[Expr, Expr, tuple[Index, ...]]:
    """Split a matrix into a scalar and an entry, and return those with the entry's indices."""
    body, indices = of.opened()
    return *separated(common_factor(body), _reads(indices)), indices


def _diagonal(body: Expr, row: Index, column: Index) -> Expr | None:
    """Return the diagonal at `row` of a matrix that is zero elsewhere, or None for any other."""
    if assuming(body, Equal(row, column), False) != 0:
        return None
    return substituted(body, {column: row})


def _slope(expr: Expr, index: Index) -> int:
    """Return 1 or -1 if the expression is that times the index plus other things, and else 0."""
    slope = expr.as_coefficients_dict().get(index, 0)
    return int(slope) if slope in (1, -1) and index not in indices_in(expr - slope * index) else 0


def _delta(body: Expr, indices: Sequence[Index]) -> tuple[Index, Expr] | None:
    """Return an index that a delta among the factors fixes, with its value."""
    deltas = [f.args[0] - f.args[1] for f in Mul.make_args(body) if isinstance(f, Equal)]
    for difference in sorted(deltas, key=lambda difference: len(names_in(difference))):
        for index in reversed(indices):
            if (slope := _slope(difference, index)) and difference.is_integer:
                return index, index - slope * difference
    return None


def _in_range(value: Expr, index: Index) -> Expr:
    """Return the indicator that an index can take a value. A label is, if its axis is whole."""
    is_label = isinstance(value, At) and isinstance(index.size, Size)
    return ONE if is_label else AtMost(ZERO, value) * Less(value, index.size)


def _without_delta(body: Expr, indices: Sequence[Index]) -> Expr | None:
    """Apply Σᵢ δ(i, e) f(i) = f(e), also where the delta is one term of a factor."""
    if found := _delta(body, indices):
        index, value = found
        body = _in_range(value, index) * substituted(body, {index: value})
        return total(body, [other for other in indices if other != index])
    factors = Mul.make_args(body)
    for factor in factors:
        if isinstance(factor, Add) and any(_delta(term, indices) for term in factor.args):
            rest = Mul(*(other for other in factors if other is not factor))
            return Add(*(total(rest * term, indices) for term in factor.args))
    return None


def _written_out(body: Expr, indices: Sequence[Index]) -> Expr | None:
    for index in indices:
        if index.size.is_Integer and index.size <= _WRITTEN_OUT:
            rest = [other for other in indices if other != index]
            values = map(Integer, range(index.size))
            return Add(*(total(substituted(body, {index: value}), rest) for value in values))
    return None


def _cut(condition: Expr, indices: Sequence[Index]) -> tuple[Index, Expr, Expr] | None:
    """Return the index that an inequality limits to a fixed range, with its start and its size."""
    if not isinstance(condition, Less | AtMost) or names_in(condition):
        return None
    if len(indices_in(condition)) != 1 or (index := min(indices_in(condition))) not in indices:
        return None
    excess = condition.args[0] - condition.args[1] + int(isinstance(condition, Less))  # At most 0.
    if not (slope := _slope(excess, index)) or not excess.is_integer:
        return None
    edge = index - slope * excess
    start, size = (ZERO, edge + 1) if slope == 1 else (edge, index.size - edge)
    inside = 0 <= length_of(start) <= length_of(start + size) <= length_of(index.size)
    return (index, start, size) if inside else None


def _as_range(body: Expr, indices: Sequence[Index]) -> Expr | None:
    """Apply Σᵢ 1[i ≥ c] f(i) = Σⱼ f(j + c), where j has the shorter range."""
    for factor in Mul.make_args(body):
        if cut := _cut(factor, indices):
            index, start, size = cut
            new = Index.new(size)
            body = substituted(assuming(body, factor, True), {index: new + start})
            return total(body, [new if other == index else other for other in indices])
    return None


def _in_cases(body: Expr, indices: Sequence[Index]) -> Expr | None:
    """Split a sum over arrays that were joined end to end into a sum over each."""
    for part in walk(body):
        if isinstance(part, Cases) and _cut(condition := part.args[0], indices):
            sides = ((condition, True), (negation(condition), False))
            return Add(*(total(c * assuming(body, condition, on), indices) for c, on in sides))
    return None


def _matrix_product(body: Expr, indices: Sequence[Index]) -> Expr | None:
    """Apply L Lᵀ = M for the Cholesky factor L of M, and M⁻¹ M = I."""
    if not body.has(Cholesky, Inverse):
        return None
    for index in indices:
        rest, pair = separated(body, _reads([index]))
        factors = [pair.base] * 2 if pair.is_Pow and pair.exp == 2 else Mul.make_args(pair)
        if len(factors) != 2:
            continue
        for one, other in (factors, factors[::-1]):
            if (product := _product_over(one, other, index)) is not None:
                return total(rest * product, [i for i in indices if i != index])
    return None


def _product_over(one: Expr, other: Expr, index: Index) -> Expr | None:
    if isinstance(one, Cholesky) and isinstance(other, Cholesky):
        if one.args[::2] == other.args[::2] == (one.args[0], index):
            return entry(one.args[0], one.args[1], other.args[1])
    elif isinstance(one, SymmetricInverse) and one.args[1:].count(index) == 1:
        row = one.args[1] + one.args[2] - index
        for column in indices_in(other) - {index}:
            if entry(one.args[0], index, column) == other:
                return Equal(row, column)
    return None


def _with_labels_known(body: Expr, indices: Sequence[Index]) -> Expr:
    """Write θⱼ for θ[g[i]] wherever the factor 1[g[i] = j] makes the two equal."""
    for delta in [factor for factor in Mul.make_args(body) if isinstance(factor, Equal)]:
        for label, value in combinations((*delta.args, delta.args[0]), 2):
            known = isinstance(value, Index) and value not in indices and is_open(value)
            if known and isinstance(label, At) and delta in Mul.make_args(body):
                rest = Mul(*(factor for factor in Mul.make_args(body) if factor != delta))
                body = delta * substituted(rest, {label: value})
    return body


_BUILDERS: dict[type, Callable[..., Expr]] = {
    Total: total,
    Greatest: greatest,
    Log: log,
    LogDet: log_det,
    Cholesky: cholesky,
    SymmetricInverse: inverse,
    Inverse: lambda of, row, column: inverse(of, row, column, symmetric=False),
}
