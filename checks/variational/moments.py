"""Expectations in symbols: each statistic of another factor becomes an array such as E[log τⱼ]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sympy import Add, Expr, Mul, Symbol

from checks.symbolic.algebra import substituted, total
from checks.symbolic.evaluation import Formula
from checks.symbolic.joint import LogJoint
from checks.symbolic.kernels import Kernel, summands
from checks.symbolic.nodes import (
    ONE,
    ZERO,
    At,
    Equal,
    Index,
    Log,
    LogDet,
    Symmetric,
    SymmetricInverse,
    indices_in,
    is_open,
    names_in,
    walk,
)
from checks.symbolic.statistics import Monomial, expand, occurrences


class NoClosedForm(ValueError):
    """An expectation does not split into a function of one factor times one of the others."""


@dataclass(frozen=True)
class Moment:
    """An array of expectations over one factor."""

    element: At
    statistic: Formula
    block: tuple[str, ...]
    """The variables of the factor."""
    kind: str = "mean"
    """One of "mean", "probability" (of a label's value) and "covariance"."""


class Moments:
    """Takes expectations of a log density's terms, and lists the arrays that they need."""

    def __init__(self, joint: LogJoint) -> None:
        self.joint = joint
        self.found: dict[str, Moment] = {}
        """By the name of its array. Each comes after any that its statistic reads."""
        self._by_pattern: dict[Expr, At] = {}
        self._indices: dict[tuple[Expr, int], Index] = {}

    def expected(self, terms: Sequence[Expr], blocks: Sequence[tuple[str, ...]]) -> list[Expr]:
        """Return the expectation of each term over some independent factors."""
        # Labels come first, since they decide which elements of the other variables are read.
        for block in sorted(blocks, key=lambda block: not self._is_label(block)):
            terms = [self._over(term, block) for term in terms]
        return list(terms)

    def _is_label(self, block: tuple[str, ...]) -> bool:
        variable = self.joint.variables[block[0]]
        finite = self.joint.arrays[block[0]].categories is not None or variable.support == "binary"
        return len(block) == 1 and finite

    def _over(self, term: Expr, block: tuple[str, ...]) -> Expr:
        if not set(block) & self.joint.reads(term):
            return term
        for read in names_in(term):
            if set(block) & set(self.joint.arrays[read].reads):
                origin = self.joint.arrays[read].origin
                raise NoClosedForm(f"the op {origin} cannot be written in symbols")
        if self._is_label(block):
            parts = (self._over_label(*part, block) for part in summands([term], block[0]))
            return Add(*parts) + Kernel(self.joint.variables[block[0]], [term]).constant
        return self._by_statistics(term, block)

    def _over_label(self, indices: tuple[Index, ...], body: Expr, block: tuple[str, ...]) -> Expr:
        """Return a sum's expectation as a sum over the values of the one label that it reads."""
        label, *more = occurrences(body, block[0])
        if more or not is_open(label):
            return self._by_statistics(total(body, indices), block)
        size = self.joint.arrays[block[0]].categories
        if size is None:
            on, values = self._moment(label, block), (ONE, ZERO)
            one, zero = (substituted(body, {label: value}) for value in values)
            return total(on * one, indices) + total((1 - on) * zero, indices)
        k = Index.new(size)
        chance = self._moment(Equal(label, k), block, "probability")
        return total(chance * substituted(body, {label: k}), [*indices, k])

    def _by_statistics(self, term: Expr, block: tuple[str, ...]) -> Expr:
        monomials = [Monomial(factors=(term,))]
        for name in block:
            monomials = [
                Monomial(outer.indices, (), outer.statistic).times(inner)
                for outer in monomials
                for inner in expand(Mul(*outer.factors), name)
            ]
        if any(self.joint.variables[name].support == "matrix" for name in block):
            monomials = list(map(_contracted, monomials))
        elements = [_elements_of(monomial.statistic) for monomial in monomials]
        real = len(block) == 1 and self.joint.variables[block[0]].support == "real"
        if not (real and all(found is not None for found in elements)):
            return Add(*(m.summed(self._moment(m.statistic, block)) for m in monomials))
        # A quadratic keeps the form in which it was written: at the mean, plus the covariances.
        means = self._moment(self.joint.variables[block[0]].element, block).base
        at_mean = term.xreplace({self.joint.variables[block[0]].symbol: means})
        spreads = (
            monomial.summed(self._covariance(found, block))
            for monomial, found in zip(monomials, elements, strict=True)
            if found and len(found) == 2
        )
        return Add(substituted(at_mean, {}), *spreads)

    def _covariance(self, pair: Sequence[At], block: tuple[str, ...]) -> Expr:
        deviations = (x - self._moment(x, block) for x in pair)
        return self._moment(Mul(*deviations), block, "covariance")

    def _moment(self, statistic: Expr, block: tuple[str, ...], kind: str = "mean") -> Expr:
        """Return the element of the array of a statistic's expectations, defining it if need be."""
        if not names_in(statistic) & set(block):
            return statistic
        places = dict(self._places(statistic, block))
        general: dict[Expr, Index] = {}
        for place, size in places.items():
            rank = sum(index.size == size for index in general.values())
            general[place] = self._indices.setdefault((size, rank), Index.new(size))
        pattern = _generalised(statistic, general, self.found.keys() | set(block))
        if others := (names_in(pattern) - set(block)) & self.joint.variables.keys():
            raise NoClosedForm(
                f"a term is a function of {', '.join(block)} and {min(others)} together, so its "
                "expectation has no closed form"
            )
        if pattern not in self._by_pattern:
            axes = tuple(general.values())
            facts = {"positive": True} if pattern.is_positive else {}
            name = {"mean": "E", "probability": "r", "covariance": "V"}[kind]
            swap = dict(zip(axes[-2:], axes[:-3:-1], strict=True))
            symmetric = len(axes) > 1 and pattern.xreplace(swap) == pattern
            name, symbol = f"{name}_{_words(pattern, block)}", Symmetric if symmetric else Symbol
            element = self.joint.define(name, axes, symbol, **facts)
            self._by_pattern[pattern] = element
            self.found[element.base.name] = Moment(element, Formula(pattern, axes), block, kind)
        return At(self._by_pattern[pattern].base, *general)

    def _places(self, statistic: Expr, block: tuple[str, ...]) -> Iterator[tuple[Expr, Expr]]:
        """Yield each index expression that a statistic depends on, with the length of its axis."""
        covered: set[Expr] = set()
        for part in walk(statistic):
            if isinstance(part, At) and part.base.name in block:
                sizes = self.joint.arrays[part.base.name].shape
                places = [(i, n) for i, n in zip(part.indices, sizes, strict=True) if is_open(i)]
                covered.update(place for place, _ in places)
                yield from places
        rest = (part for part in walk(statistic) if isinstance(part, Index) and not part.is_bound)
        inner = set().union(*map(indices_in, covered))
        yield from ((index, index.size) for index in rest if index not in inner)


def _generalised(statistic: Expr, general: dict[Expr, Index], names: set[str]) -> Expr:
    """Return a statistic with general indices for its own, and with its numbers left alone."""
    elements = {
        part: At(part.base, *(general.get(index, index) for index in part.indices))
        for part in walk(statistic)
        if isinstance(part, At) and part.base.name in names
    }
    indices = {place: index for place, index in general.items() if isinstance(place, Index)}
    return statistic.xreplace(elements | indices)


def _contracted(monomial: Monomial) -> Monomial:
    """Move into a product the sums that only it reads: μᵀΛμ has a simple mean, unlike its terms."""
    elements = [part for part in Mul.make_args(monomial.statistic) if isinstance(part, At)]
    shared = [i for i in monomial.indices if sum(i in x.indices for x in elements) > 1]
    own = [i for i in shared if not any(i in indices_in(factor) for factor in monomial.factors)]
    rest = tuple(index for index in monomial.indices if index not in own)
    return Monomial(rest, monomial.factors, total(monomial.statistic, own))


def _elements_of(statistic: Expr) -> list[At] | None:
    """Return the elements of which a statistic is the product, if there are at most two."""
    square = statistic.is_Pow and statistic.exp == 2
    factors = [statistic.base] * 2 if square else [f for f in Mul.make_args(statistic) if f != 1]
    return factors if len(factors) <= 2 and all(isinstance(f, At) for f in factors) else None


def _words(pattern: Expr, block: tuple[str, ...]) -> str:
    """Return a name for a statistic, such as log_tau."""
    names = "_".join(name for name in block if name in names_in(pattern))
    kinds: dict[str, Callable[[Expr], bool]] = {
        "log_det_": lambda x: isinstance(x, LogDet),
        "log_": lambda x: isinstance(x, Log) and isinstance(x.args[0], At),
        "log_1_minus_": lambda x: isinstance(x, Log) and isinstance(1 - x.args[0], At),
        "inverse_": lambda x: isinstance(x, SymmetricInverse) or isinstance(1 / x, At),
    }
    return next((word for word, test in kinds.items() if test(pattern)), "") + names
