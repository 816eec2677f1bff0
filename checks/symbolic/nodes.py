"""The SymPy nodes of index notation: array elements, sums, indicators and matrix functions.

Every expression is a scalar. An array is an expression with free indices, so the size of a formula
does not depend on the size of the data. Indices count from 0, as they do in the model's code.
"""

from collections.abc import Iterator, Sequence, Set
from functools import cmp_to_key, lru_cache
from itertools import count, permutations
from typing import Any, ClassVar, Self

from sympy import Add, Basic, Expr, Integer, Mul, S, Symbol

ZERO, ONE = S.Zero, S.One
CANONICAL = cmp_to_key(Basic.compare)
"""A sort key that puts equal expressions in the same order."""
_REMEMBERED = 1 << 15
"""How many expressions each structural query remembers: more than a large model has."""
_labels = count(100)


class Size(Symbol):  # type: ignore[misc]
    """The length of an axis. Its name ends in the length that it has in the model as given."""

    __slots__ = ()

    @classmethod
    def new(cls, length: int) -> Self:
        """Return a size that differs from every other."""
        return cls(f"{next(_labels):09}={length}", integer=True, positive=True)

    @property
    def length(self) -> int:
        """The length in the model as given."""
        return int(self.name.partition("=")[2])


class Binary(Symbol):  # type: ignore[misc]
    """The name of an array of zeros and ones."""

    __slots__ = ()


class Symmetric(Symbol):  # type: ignore[misc]
    """The name of a symmetric matrix, or of a stack of them."""

    __slots__ = ()


class Node(Expr):  # type: ignore[misc]
    """A real-valued expression that SymPy treats as opaque."""

    is_commutative = True
    is_number = False
    is_real = True


class Index(Node):
    """An integer from 0 up to, but not including, its size.

    A negative label marks an index that a `Binder` holds. Those are numbered by their depth, so
    two sums that differ only in the names of their indices are the same expression.
    """

    is_integer = True
    is_nonnegative = True

    @classmethod
    def new(cls, size: Expr) -> Self:
        """Return an index that differs from every other."""
        return cls(Integer(next(_labels)), size)

    @property
    def size(self) -> Expr:
        """The number of values that the index takes."""
        return self.args[1]

    @property
    def is_bound(self) -> bool:
        """Whether a sum, or another binder, holds the index."""
        return bool(self.args[0].p < 0)


class At(Node):
    """An element of a named array. A scalar has no indices."""

    def __new__(cls, base: Symbol, *indices: Expr) -> Any:
        if isinstance(base, Symmetric):
            indices = (*indices[:-2], *sorted(indices[-2:], key=CANONICAL))
        return super().__new__(cls, base, *indices)

    @property
    def base(self) -> Symbol:
        """The symbol of the array."""
        return self.args[0]

    @property
    def indices(self) -> tuple[Expr, ...]:
        """One integer expression for each axis."""
        return tuple(self.args[1:])

    def _eval_is_positive(self) -> bool | None:
        return True if self.base.is_positive else None

    def _eval_is_integer(self) -> bool | None:
        return True if self.base.is_integer else None

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if isinstance(self.base, Binary) and exponent.is_positive else None


class Indicator(Node):
    """A comparison, as the number 1 where it holds and 0 elsewhere."""

    is_integer = True
    is_nonnegative = True
    when: ClassVar[tuple[int, int, int]]
    """The value if the first argument is less than, equal to and greater than the second."""

    def __new__(cls, left: Expr, right: Expr) -> Any:
        outcomes = {cls.when[sign + 1] for sign in possible_signs(left - right)}
        if len(outcomes) == 1:
            return Integer(outcomes.pop())
        for flag, number in ((left, right), (right, left)):
            if is_binary(flag) and number.is_Number:
                side = 1 if flag is left else -1
                off, on = (cls.when[1 + side * _sign(v - number)] for v in (0, 1))
                return Integer(on) if on == off else flag if on else negation(flag)
        if cls.when[0] == cls.when[2]:
            left, right = sorted((left, right), key=CANONICAL)
        return super().__new__(cls, left, right)

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if exponent.is_positive else None


class Equal(Indicator):
    """The indicator of a = b: Kronecker's delta."""

    when = (0, 1, 0)


class Unequal(Indicator):
    """The indicator of a ≠ b."""

    when = (1, 0, 1)


class Less(Indicator):
    """The indicator of a < b."""

    when = (1, 0, 0)


class AtMost(Indicator):
    """The indicator of a ≤ b."""

    when = (1, 1, 0)


class Cases(Node):
    """One value where a 0-or-1 condition holds, and another elsewhere."""

    def __new__(cls, condition: Expr, then: Expr, otherwise: Expr) -> Any:
        if condition.is_Number or then == otherwise:
            return otherwise if condition == 0 else then
        if (then, otherwise) in ((1, 0), (0, 1)):
            return condition if then == 1 else negation(condition)
        if isinstance(condition, Unequal):
            return cls(negation(condition), otherwise, then)
        return super().__new__(cls, condition, then, otherwise)

    def _eval_power(self, exponent: Expr) -> Expr | None:
        condition, *values = self.args
        return Cases(condition, *(x**exponent for x in values)) if self.is_positive else None

    def _eval_is_positive(self) -> bool | None:
        return True if all(value.is_positive for value in self.args[1:]) else None

    def _eval_is_integer(self) -> bool | None:
        return True if all(value.is_integer for value in self.args[1:]) else None


class Log(Node):
    """A logarithm. `Log(0)` stands for minus infinity, and 0 times it is 0."""


class Call(Node):
    """A function that no rule looks into. Its first argument is its name in `functions`."""

    @classmethod
    def of(cls, name: str, *arguments: Expr) -> Self:
        """Apply the function of this name."""
        return cls(Symbol(f"<{name}>"), *arguments)

    @property
    def function(self) -> str:
        """The name of the function."""
        return str(self.args[0].name[1:-1])

    def _eval_is_integer(self) -> bool | None:
        return True if self.function in ("floor", "ceil", "mod", "sign") else None

    def _eval_is_positive(self) -> bool | None:
        return True if self.function in ("expit", "softplus", "ndtr", "i0", "gamma") else None


class Binder(Node):
    """An expression that holds some indices of its body, as a sum does."""

    ordered: ClassVar[bool] = False
    """Whether the order of the indices matters."""

    @classmethod
    def closed(cls, body: Expr, indices: Sequence[Index]) -> Self:
        """Bind the indices, without simplifying."""
        depth, orders = _depth(body), [tuple(indices)]
        if not cls.ordered:
            sizes = sorted((index.size for index in indices), key=CANONICAL)
            orders = [o for o in permutations(indices) if [index.size for index in o] == sizes]
        bound = [Index(Integer(-1 - depth - n), index.size) for n, index in enumerate(orders[0])]
        bodies = (body.xreplace(dict(zip(order, bound, strict=True))) for order in orders)
        return cls(min(bodies, key=CANONICAL), *bound)

    def opened(self) -> tuple[Expr, tuple[Index, ...]]:
        """Return the body, with new free indices in place of the bound ones, and those indices."""
        fresh = {index: Index.new(index.size) for index in self.args[1:]}
        return self.args[0].xreplace(fresh), tuple(fresh.values())


class Total(Binder):
    """The sum over all values of its indices. Build one with `algebra.total`."""

    def _eval_is_integer(self) -> bool | None:
        return True if self.args[0].is_integer else None


class Greatest(Binder):
    """The maximum over all values of its indices."""


class Matrix(Binder):
    """A square matrix, as its entry at a row and a column. Only matrix functions take one."""

    ordered = True


class Inverse(Node):
    """An entry of the inverse of a `Matrix`."""


class SymmetricInverse(Inverse):
    """An entry of the inverse of a symmetric `Matrix`."""

    def __new__(cls, matrix: Matrix, *place: Expr) -> Any:
        return super().__new__(cls, matrix, *sorted(place, key=CANONICAL))


class Cholesky(Node):
    """An entry of the lower Cholesky factor of a `Matrix`."""


class LogDet(Node):
    """The logarithm of the absolute determinant of a `Matrix`."""


class Determinant(LogDet):
    """The determinant itself, which is used only to show a density."""


def negation(condition: Expr) -> Expr:
    """Return the condition that holds exactly where this one does not."""
    if isinstance(condition, Equal | Unequal):
        return (Unequal if isinstance(condition, Equal) else Equal)(*condition.args)
    if isinstance(condition, Less | AtMost):
        return (AtMost if isinstance(condition, Less) else Less)(*condition.args[::-1])
    return 1 - condition


def is_binary(expr: Expr) -> bool:
    """Return whether an expression is known to be 0 or 1."""
    if isinstance(expr, Mul):
        return all(map(is_binary, expr.args))
    if isinstance(expr, Add):
        return not isinstance(1 - expr, Add) and is_binary(1 - expr)
    return isinstance(expr, Indicator) or (isinstance(expr, At) and isinstance(expr.base, Binary))


@lru_cache(_REMEMBERED)
def possible_signs(expr: Expr) -> Set[int]:
    """Return the signs (-1, 0, 1) that an expression may have, given the ranges of its indices.

    An axis is taken to be longer than any small constant that it exceeds in the model as given.
    """
    if expr.is_Number:
        return {_sign(expr)}
    if names_in(expr):
        if len({term.as_coeff_Mul()[0].is_positive for term in Add.make_args(expr)}) > 1:
            return {-1, 0, 1}  # SymPy would take long to say so.
        return {1} if expr.is_positive else {-1} if expr.is_negative else {-1, 0, 1}
    least = greatest = ZERO
    for term, slope in expr.as_coefficients_dict().items():
        if isinstance(term, Index):
            least += min(slope, 0) * (term.size - 1)
            greatest += max(slope, 0) * (term.size - 1)
        elif term == 1 or isinstance(term, Size):
            least, greatest = least + slope * term, greatest + slope * term
        else:
            return {-1, 0, 1}
    return set(range(_sign_of_sizes(least, -1), _sign_of_sizes(greatest, 1) + 1))


def length_of(size: Expr) -> int:
    """Return the value of an expression of sizes, in the model as given."""
    return int(size.xreplace({one: Integer(one.length) for one in size.atoms(Size)}))


def walk(expr: Expr) -> Iterator[Expr]:
    """Yield an expression and all its parts, outermost first."""
    yield expr
    if not isinstance(expr, Index):
        for part in expr.args:
            yield from walk(part)


@lru_cache(_REMEMBERED)
def names_in(expr: Expr) -> frozenset[str]:
    """Return the names of the arrays that an expression reads."""
    own = [expr.base.name] if isinstance(expr, At) else []
    return frozenset(own).union(*map(names_in, expr.args))


@lru_cache(_REMEMBERED)
def indices_in(expr: Expr) -> frozenset[Index]:
    """Return the indices of an expression that nothing inside it binds."""
    if isinstance(expr, Index):
        return frozenset([expr])
    if isinstance(expr, Binder):
        return indices_in(expr.args[0]) - set(expr.args[1:])
    return frozenset().union(*map(indices_in, expr.args))


def is_open(expr: Expr) -> bool:
    """Return whether a part of a larger expression can be moved outside all its sums."""
    return not any(index.is_bound for index in indices_in(expr))


@lru_cache(_REMEMBERED)
def _depth(expr: Expr) -> int:
    """Return the greatest number of indices that are bound around any part of an expression."""
    if isinstance(expr, Binder):
        return int(-expr.args[-1].args[0])
    return max(map(_depth, expr.args), default=0)


def _sign(number: Expr) -> int:
    return int(bool(number > 0)) - int(bool(number < 0))


def _sign_of_sizes(expr: Expr, unknown: int) -> int:
    """Return the sign of a linear function of sizes, or `unknown` if longer axes can change it."""
    slopes = {_sign(slope) for term, slope in expr.as_coefficients_dict().items() if term != 1}
    if not slopes:
        return _sign(expr)
    now = _sign(expr.xreplace({size: Integer(size.length) for size in expr.atoms(Size)}))
    return now if slopes == {now} else unknown
