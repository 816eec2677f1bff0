"""A model's log joint density in symbols."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pytensor.graph import graph_inputs
from sympy import Add, Expr, Symbol

from checks.core.arrays import Array, Points
from checks.interpreter.graph import GraphInterpreter, evaluate
from checks.interpreter.rewrites import simplified, tensor
from checks.model.density import Density
from checks.model.variables import data_of
from checks.symbolic import densities, tensors
from checks.symbolic.algebra import MINUS_INFINITY, greatest, log, total
from checks.symbolic.arrays import Arrays, NamedArray, Tensor, symbol_for
from checks.symbolic.densities import SCALAR, Support, within
from checks.symbolic.graph import Translator
from checks.symbolic.named_dims import PlainGraphs
from checks.symbolic.nodes import (
    ZERO,
    At,
    AtMost,
    Binary,
    Cases,
    Index,
    Indicator,
    Log,
    Size,
    Symmetric,
    Total,
    names_in,
    negation,
    walk,
)
from checks.symbolic.scalar_ops import op_name
from checks.symbolic.supports import is_default, support_of


@dataclass(frozen=True)
class Variable:
    """A free variable."""

    symbol: Symbol
    indices: tuple[Index, ...]
    """One for each axis. Formulas about the variable's general element use these."""
    support: Support
    lowest: Expr = MINUS_INFINITY
    """The least value of a discrete variable."""
    highest: Expr = -MINUS_INFINITY

    @property
    def name(self) -> str:
        """The name in the model."""
        return str(self.symbol.name)

    @property
    def element(self) -> Expr:
        """The general element."""
        return At(self.symbol, *self.indices)

    @property
    def discrete(self) -> bool:
        """Whether it takes whole numbers only."""
        return bool(self.symbol.is_integer)


class LogJoint:
    """log p(free variables, data) in index notation, with every constant included.

    >>> import pymc as pm
    >>> from checks.model.variables import density_of
    >>> with pm.Model() as model:
    ...     y = pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[3, 0, 4])
    >>> joint = LogJoint(density_of(model))
    >>> sorted(names_in(joint.terms["y"])), joint.blanket["lam"]
    (['lam', 'y'], ['lam', 'y'])
    """

    def __init__(self, density: Density) -> None:
        self.density, self.model = density, density.model
        self.arrays = Arrays(self.model.named_vars)
        self.start: Points = density.space.support_point()
        """PyMC's initial point."""
        self._graph = Translator(self.arrays, self._at_start)
        self._plain = PlainGraphs(self.model)
        self._name_data()
        described = [self._name_variable(rv) for rv in self.model.free_RVs]
        self._match_dimensions()
        terms = {variable.name: self._term(variable) for variable in self._factors()}
        self._match_labels(terms.values())
        for array in self.arrays.values():
            array.shape = tuple(map(self.arrays.size, array.shape))
            array.categories = array.categories and self.arrays.size(array.categories)
        self.terms: dict[str, Expr] = {
            name: self._constrained(self.arrays.settled(term)) for name, term in terms.items()
        }
        """The log density of each variable given its parents, and each potential."""
        self.variables = {
            array.symbol.name: Variable(
                array.symbol,
                tuple(map(Index.new, array.shape)),
                support,
                *map(self.arrays.settled, ends),
            )
            for array, support, ends in described
        }
        self.blanket: dict[str, list[str]] = defaultdict(list)
        """For each array, the names of the terms that read it."""
        for name, term in self.terms.items():
            for read in {name, *self.reads(term)}:
                self.blanket[read].append(name)

    def reads(self, expr: Expr) -> set[str]:
        """Return the names of the arrays that an expression reads, also through computed ones."""
        return set(names_in(expr)).union(*(self.arrays[name].reads for name in names_in(expr)))

    @cached_property
    def labels(self) -> frozenset[str]:
        """The names of the arrays that index others."""
        parts = (part for term in self.terms.values() for part in walk(term))
        indices = (index for part in parts if isinstance(part, At) for index in part.indices)
        return frozenset().union(*map(names_in, indices))

    def define(
        self, name: str, indices: Sequence[Index], kind: type = Symbol, **facts: bool
    ) -> Expr:
        """Return the general element of a new array, such as a parameter or an expectation.

        Its name is `name` unless that is taken. Its values are given as part of a state.
        """
        array = self.arrays.add(kind(self.arrays.unused(name), real=True, **facts), (), "defined")
        array.shape = tuple(index.size for index in indices)
        return At(array.symbol, *indices)

    def in_order_of_integration(self, names: Container[str]) -> list[str]:
        """Return some free variables with children before parents, and means before scales."""
        chosen = [name for name in reversed(self.variables) if name in names]
        return sorted(chosen, key=lambda name: self.variables[name].support != "real")

    def parameters(self, name: str) -> list[Tensor]:
        """Return the parameters of a variable's distribution, in PyMC's order."""
        rv = self._plain.definition(self.model[name])
        return [self._graph(parameter) for parameter in rv.owner.op.dist_params(rv.owner)]

    def log_density(self, name: str, value: Tensor) -> list[Tensor]:
        """Return tensors whose elements sum to a variable's log density at another value."""
        return densities.log_density(self._graph, self._plain.definition(self.model[name]), value)

    def _factors(self) -> list[Any]:
        return [*self.model.free_RVs, *self.model.observed_RVs, *self.model.potentials]

    def _name(self, variable: Any, array: NamedArray) -> None:
        for same in (variable, self._plain.stand_in(variable), self._plain.definition(variable)):
            self._graph.name(same, array)

    def _name_data(self) -> None:
        data, graph, arrays = data_of(self.model), self._graph, self.arrays
        for variable in self.model.data_vars:
            value = data[variable.name]
            symbol = symbol_for(variable.name, value)
            self._name(variable, arrays.add(symbol, value.shape, "data", value=value))
        for rv in self.model.observed_RVs:
            value, given = data[rv.name], self.model.rvs_to_values[rv]
            kind = op_name(self._plain.definition(rv))
            symbol = _symbol(rv, "binary" if kind == "BernoulliRV" else "real", kind)
            self._name(rv, arrays.add(symbol, value.shape, "observed", value=value))
            for source in graph_inputs([given]):
                if source in graph.named and graph.named[source].value.shape == value.shape:  # type: ignore[union-attr]
                    tensors.broadcast(arrays, [graph.named[source].shape, graph.named[rv].shape])
        for length in self.model.dim_lengths.values():
            if length.owner is None:
                graph.known[length] = Tensor.scalar(Size.new(int(evaluate([length])[0])))

    def _name_variable(self, named: Any) -> tuple[NamedArray, Support, tuple[Expr, ...]]:
        """Name a free variable, and return its array, its support and, if discrete, its ends."""
        graph, rv = self._graph, self._plain.definition(named)
        kind, support = op_name(rv), support_of(rv, self.model.rvs_to_transforms[named])
        graph.place = f"the distribution of {named.name}"
        scalar = SCALAR.get(kind)
        ends: tuple[Expr, ...] = ()
        given = densities.parameters(graph, rv, scalar.parameters) if scalar else []
        if kind == "UniformRV" and support == "real" and _general(given[0]).is_nonnegative:
            support = "positive"
        array = self.arrays.add(_symbol(named, support, kind), self.start[named.name].shape, "free")
        self._name(named, array)
        if scalar and scalar.ends:
            both = tensors.elementwise(self.arrays, scalar.ends, *given)
            indices = list(map(Index.new, both.shape))
            least, most = both.at(*indices)
            ends = (-greatest(-least, indices), greatest(most, indices))
        elif kind == "CategoricalRV":
            array.categories = densities.parameters(graph, rv, "p")[0].shape[-1]
            ends = (ZERO, array.categories - 1)
        return array, support, ends

    def _match_dimensions(self) -> None:
        """Record that axes along the same named dimension of the model are the same."""
        for name, dimensions in self.model.named_vars_to_dims.items():
            shape = self.arrays[name].shape if name in self.arrays else ()
            for size, dimension in zip(shape, dimensions, strict=False):
                if (length := self.model.dim_lengths.get(dimension)) is not None:
                    self.arrays.match(size, self._graph(length).at())

    def _match_labels(self, terms: Iterable[Expr]) -> None:
        """Record that axes into which the same array of labels points are the same."""
        sizes = {name: a.categories for name, a in self.arrays.items() if a.categories is not None}
        for part in (part for term in terms for part in walk(term) if isinstance(part, At)):
            for index, size in zip(part.indices, self.arrays[part.base.name].shape, strict=True):
                if isinstance(index, At):
                    self.arrays.match(sizes.setdefault(index.base.name, size), size)

    def _term(self, variable: Any) -> Expr:
        graph = self._graph
        graph.place = f"the distribution of {variable.name}"
        if variable not in graph.named:
            graph.place = f"the potential {variable.name}"
            return tensors.reduced(graph(self._plain.definition(variable))).at()
        value = graph.named[variable].tensor
        term = Add(*(tensors.reduced(x).at() for x in self.log_density(variable.name, value)))
        transform = self.model.rvs_to_transforms.get(variable)
        return term + Add(*(tensors.reduced(x).at() for x in self._limits(variable, transform)))

    def _limits(self, rv: Any, transform: Any) -> Iterator[Tensor]:
        """Yield the constraints by which a transform narrows a variable's support."""
        value, kind = self._graph.known[rv], getattr(transform, "name", None)
        if kind == "chain":
            for part in transform.transform_list:
                yield from self._limits(rv, part)
        elif kind == "interval" and not is_default(transform, rv):
            given = transform.get_a_and_b(rv.owner.inputs)[:2]
            bounds = [self._graph(tensor(bound)) for bound in given]
            yield tensors.elementwise(self.arrays, within, value, *bounds)
        elif kind == "ordered":
            *batch, size = value.shape

            def in_order(*at: Expr) -> Expr:
                pair = (value.at(*at), value.at(*at[:-1], at[-1] + 1))
                return log(AtMost(*(pair if transform.ascending else pair[::-1])))

            yield Tensor((*batch, size - 1), in_order)

    def _constrained(self, term: Expr) -> Expr:
        """Write "this where a condition holds, and else −∞" as a sum, this + log 1[condition]."""
        if isinstance(term, Add):
            return Add(*map(self._constrained, term.args))
        if isinstance(term, Total):
            body, indices = term.opened()
            return total(self._constrained(body), indices)
        if isinstance(term, Cases):
            condition, then, otherwise = term.args
            if then == MINUS_INFINITY:
                condition, then, otherwise = negation(condition), otherwise, then
            if otherwise == MINUS_INFINITY:
                return self._constrained(then) + self._constrained(log(condition))
            return Cases(condition, self._constrained(then), self._constrained(otherwise))
        on_data = all(self.arrays[name].value is not None for name in names_in(term))
        is_constraint = isinstance(term, Log) and isinstance(term.args[0], Indicator)
        return ZERO if is_constraint and on_data else term

    def _at_start(self, graph: Any) -> Array:
        values = {name: array.value for name, array in self.arrays.items()} | self.start
        return computed(graph, values)


def computed(graph: Any, values: Mapping[str, Any]) -> Array:
    """Return the value of a PyTensor graph whose inputs are named after arrays."""
    inputs = [v for v in graph_inputs([graph]) if type(v).__name__ == "TensorVariable"]
    arguments = [np.asarray(values[v.name], v.dtype) for v in inputs]
    return GraphInterpreter(inputs, simplified([graph]))(*arguments)[0]


def _symbol(rv: Any, support: Support, kind: str) -> Symbol:
    if support == "binary":
        return Binary(rv.name, integer=True)
    if kind == "WishartRV":
        return Symmetric(rv.name, real=True)
    if support in ("positive", "unit", "simplex"):
        return Symbol(rv.name, positive=True)
    return Symbol(rv.name, **{"real" if rv.dtype.startswith("float") else "integer": True})


def _general(array: Tensor) -> Expr:
    return array.at(*map(Index.new, array.shape))
