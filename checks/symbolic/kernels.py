"""A variable's log kernel: the terms of the log joint density that depend on it."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property

from sympy import Add, Expr, Mul

from checks.symbolic.algebra import (
    assuming,
    rewritten,
    same,
    separated,
    substituted,
    total,
    with_gamma_ratios,
)
from checks.symbolic.joint import Variable
from checks.symbolic.nodes import (
    ONE,
    At,
    Cases,
    Equal,
    Index,
    Total,
    indices_in,
    is_binary,
    is_open,
    names_in,
    negation,
    walk,
)
from checks.symbolic.statistics import occurrences

type Summand = tuple[tuple[Index, ...], Expr]
"""A body, and the indices that it is summed over."""


@dataclass
class Kernel:
    """The log density of a variable given all else, up to a constant."""

    variable: Variable
    terms: list[Expr]

    @cached_property
    def value(self) -> Expr:
        """A scalar that stands for a new value of the general element."""
        symbol = self.variable.symbol
        return At(type(symbol)(f"{symbol.name}\0", **symbol.assumptions0))

    @cached_property
    def whole(self) -> Expr:
        """The kernel of all the elements together."""
        return kernel_in(self.terms, {self.variable.name})

    @property
    def constant(self) -> Expr:
        """The rest of the terms, which does not depend on the variable."""
        parts = _parts(self.terms, {self.variable.name})
        return Add(*(total(x, over) for over, x in parts if self.variable.name not in names_in(x)))

    @cached_property
    def coupled(self) -> bool:
        """Whether the elements are dependent given the other variables."""
        if self.variable.support in ("simplex", "matrix", "other"):
            return True
        each = (occurrences(body, self.variable.name) for _, body in self._summands)
        return any(len(found) > 1 or not is_open(found[0]) for found in each)

    @cached_property
    def element(self) -> Expr:
        """The kernel of the general element at `value`, given the other elements too."""
        name = self.value.base.name
        parts = [part for summand in self._summands for part in self._touching(*summand)]
        split = summands((self._by_cases(part) for part in parts), name)
        return Add(*(self._as_change(body, indices) for indices, body in split))

    @property
    def is_whole(self) -> bool:
        """Whether the elements are best taken together: they are continuous and dependent."""
        return self.coupled and (not self.variable.discrete or self.variable.support == "other")

    @property
    def shown(self) -> Expr:
        """The kernel of the whole array if `is_whole`, and otherwise of the general element."""
        return self.whole if self.is_whole else self.at(self.variable.element)

    def at(self, value: Expr) -> Expr:
        """Return the kernel of the general element at this value."""
        return substituted(self.element, {self.value: value})

    @cached_property
    def _summands(self) -> list[Summand]:
        return list(summands(self.terms, self.variable.name))

    def _touching(self, indices: tuple[Index, ...], body: Expr) -> Iterator[Expr]:
        """Yield sums that cover, once each, the terms of a sum that read the general element."""
        wanted = self.variable.indices
        places = [
            tuple(i if is_open(i) else j for i, j in zip(element.indices, wanted, strict=True))
            for element in occurrences(body, self.variable.name)
        ]
        places = list(dict.fromkeys(places))
        for n, place in enumerate(places):
            first = Mul(*(negation(same(earlier, place)) for earlier in places[:n]))
            yield total(same(place, wanted) * first * self._changed(body, place), indices)

    def _changed(self, expr: Expr, place: tuple[Expr, ...]) -> Expr:
        """Return the expression with `value` for the element at this place."""

        def rule(part: Expr) -> Expr | None:
            if isinstance(part, At) and part.base == self.variable.symbol:
                return Cases(same(part.indices, place), self.value, part)
            return None if self.variable.name in names_in(part) else part

        return rewritten(expr, rule)

    def _by_cases(self, expr: Expr) -> Expr:
        """Split each sum whose terms take two forms, by a condition that involves the value."""
        name = self.value.base.name

        def rule(part: Expr) -> Expr | None:
            if not isinstance(part, Total):
                return None if name in names_in(part) else part
            body, indices = part.opened()
            for inner in walk(body):
                if isinstance(inner, Cases) and name in names_in(inner):
                    test = inner.args[0]
                    if is_open(test) and indices_in(test).intersection(indices):
                        sides = ((test, True), (negation(test), False))
                        sums = (total(c * assuming(body, test, on), indices) for c, on in sides)
                        return self._by_cases(Add(*sums))
            return None if name in names_in(part) else part

        return rewritten(expr, rule)

    def _as_change(self, body: Expr, indices: tuple[Index, ...]) -> Expr:
        """Return a sum over groups as the change in the one group that the value joins.

        This is how a collapsed sampler's Σₖ log Γ(α + nₖ + 1[z = k]) becomes log(α + n_z).
        """
        for part in walk(body):
            deltas = [f for f in Mul.make_args(part) if isinstance(f, Equal) and is_open(f)]
            deltas = [delta for delta in deltas if set(delta.args).intersection(indices)]
            if joins := [delta for delta in deltas if self.value in delta.args]:
                before = assuming(body, joins[0], False)
                unchanged = all(assuming(body, delta, False) == before for delta in deltas)
                if unchanged and self.value.base.name not in names_in(before):
                    after = substituted(body, dict.fromkeys(deltas, ONE))
                    return total(Mul(*deltas, with_gamma_ratios(after - before)), indices)
        return total(body, indices)


def summands(terms: Iterable[Expr], name: str) -> Iterator[Summand]:
    """Yield the parts of a sum of terms that read an array, as finely as sums divide them."""
    return (part for part in _parts(terms, {name}) if name in names_in(part[1]))


def kernel_in(terms: Iterable[Expr], names: Set[str]) -> Expr:
    """Return the part of a sum of terms that reads any of some arrays."""
    return Add(*(total(x, over) for over, x in _parts(terms, names) if names & names_in(x)))


def _parts(terms: Iterable[Expr], names: Set[str]) -> Iterator[Summand]:
    for term in terms:
        free, own = separated(term, lambda factor: names & names_in(factor))
        if isinstance(own, Total):
            body, indices = own.opened()
            yield from (((*indices, *more), free * x) for more, x in _parts([body], names))
        elif isinstance(own, Add) and not is_binary(own):
            yield from ((indices, free * x) for indices, x in _parts(own.args, names))
        else:
            yield (), term
