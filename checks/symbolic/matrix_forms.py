"""Write sums over indices in matrix notation, as XᵀX, Λ(y − μ) or Σᵢ xᵢxᵢᵀ.

The factors of a product form a graph on its indices: a matrix is an edge, and a vector is a weight
on a node. A path through that graph is a matrix product. Whatever is no path keeps its Σ.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

from sympy import Add, Expr, Mul

from checks.symbolic.algebra import separated
from checks.symbolic.nodes import (
    ONE,
    At,
    Binder,
    Cholesky,
    Determinant,
    Equal,
    Index,
    Indicator,
    Inverse,
    LogDet,
    Size,
    Symmetric,
    Total,
    indices_in,
    walk,
)
from checks.symbolic.order import factors_of, terms_of
from checks.symbolic.styles import ATOM, PRODUCT, Piece

if TYPE_CHECKING:
    from checks.symbolic.typesetting import Typesetter

_DIAGONAL = r"\operatorname{{diag}}({0})"
ROWS = "A matrix with one index, or with a dot for one, stands for that row or column as a vector."


class NoForm(Exception):
    """An array that has no form in matrix notation."""


class MatrixForms:
    """Writes vectors and matrices, each given as its entry at one or two indices."""

    def __init__(self, scalars: Typesetter) -> None:
        self._scalars, self._style = scalars, scalars.style

    def terms(self, entry: Expr, axes: Sequence[Index]) -> list[tuple[str, Piece]]:
        """Return the signed terms of an array in matrix notation, or raise `NoForm`."""
        if entry == 0:
            return [("+", Piece("0"))]
        weights: dict[Expr, list[Expr]] = defaultdict(list)
        for sign, term in terms_of(entry):
            weight, array = separated(term, lambda factor: indices_in(factor).intersection(axes))
            weights[array].append(weight if sign == "+" else -weight)
        found = []
        for array, parts in weights.items():
            negative = all(part.could_extract_minus_sign() for part in parts)
            weight = -Add(*parts) if negative else Add(*parts)
            piece = self._scalars.product(weight, self._array(array, axes))
            found.append(("-" if negative else "+", piece))
        return found

    def whole(self, entry: Expr, axes: Sequence[Index]) -> Piece:
        """Return an array in matrix notation, or else as its general entry in brackets."""
        try:
            return self._scalars.added(self.terms(entry, axes))
        except NoForm:
            return self.listed(entry, axes)

    def listed(self, entry: Expr, axes: Sequence[Index]) -> Piece:
        """Return an array as its general entry, in brackets that carry its indices."""
        inner = self._scalars.over(*axes)
        piece = self._style.bracketed(inner.piece(entry))
        low = inner.notation.joined(inner.subscripts(axes))
        return Piece(self._style.scripted(piece.text, low), PRODUCT, piece.tall)

    def function(self, expr: Expr) -> Piece:
        """Return a log determinant, or an entry of an inverse or of a Cholesky factor."""
        if isinstance(expr, LogDet):
            bars = self._style.bracketed(self.whole(*expr.args[0].opened()), "||")
            logarithm = Piece(f"{self._scalars.signs['log']} {bars.text}", PRODUCT, bars.tall)
            return bars if isinstance(expr, Determinant) else logarithm
        piece = self._style.bracketed(self._of_matrix(expr))
        low = self._scalars.notation.joined(self._scalars.subscripts(expr.args[1:]))
        return Piece(self._style.scripted(piece.text, low), ATOM, piece.tall)

    def scalar(self, expr: Binder) -> Piece | None:
        """Return a sum as a quadratic form, a trace or a row times a vector, if it is one."""
        with suppress(NoForm):
            return self._sum(expr, ()) if isinstance(expr, Total) else None
        return None

    def _array(self, entry: Expr, axes: Sequence[Index]) -> Piece:
        if isinstance(entry, Total):
            return self._sum(entry, axes)
        if entry == 1 and len(axes) == 1:
            return Piece(self._scalars.signs["1"])
        if isinstance(entry, Mul):
            return self._path(factors_of(entry), axes, ())
        if not indices_in(entry) >= set(axes):
            raise NoForm
        if isinstance(entry, Add) and all(
            indices_in(t) >= {*axes} or len(axes) == 1 for t in entry.args
        ):
            return self._scalars.added(self.terms(entry, axes))
        if isinstance(entry, At):
            return self._named(entry, axes)
        if isinstance(entry, Equal) and set(entry.args) == set(axes):
            return Piece("I")
        if isinstance(entry, Inverse | Cholesky) and set(entry.args[1:]) == set(axes):
            as_is = entry.args[1] == axes[0] or type(entry) not in (Inverse, Cholesky)
            return self._of_matrix(entry) if as_is else self._transposed(self._of_matrix(entry))
        raise NoForm

    def _named(self, entry: At, axes: Sequence[Index]) -> Piece:
        others = [index for index in entry.indices if index not in axes]
        if len(others) + len(axes) != len(entry.indices) or any(
            indices_in(i) & {*axes} for i in others
        ):
            raise NoForm
        if not all(isinstance(axis.size, Size) or axis.size.is_Integer for axis in axes):
            raise NoForm
        places = list(entry.indices)
        if isinstance(entry.base, Symmetric):
            places[-2:] = sorted(places[-2:], key=lambda i: axes.index(i) if i in axes else -1)
        order = [index for index in places if index in axes]
        while places and places[-1] in axes:
            places.pop()
        if others:
            self._scalars.notation.remarks[ROWS] = None
        written = [
            self._scalars.signs["."] if i in axes else self._scalars.subscripts([i])[0]
            for i in places
        ]
        piece = Piece(self._scalars.notation.name(entry.base, written))
        return piece if order == list(axes) else self._transposed(piece)

    def _of_matrix(self, expr: Expr) -> Piece:
        whole = self.whole(*expr.args[0].opened())
        if isinstance(expr, Cholesky):
            return self._style.function(r"\operatorname{{chol}}({0})", whole)
        return self._scalars.raised(whole, f"{self._scalars.signs['-']}1")

    def _transposed(self, piece: Piece) -> Piece:
        return self._scalars.raised(piece, self._scalars.signs["T"])

    def _sum(self, expr: Total, axes: Sequence[Index]) -> Piece:
        """Return a sum with as many of its indices as can be inside matrix products."""
        body, indices = expr.opened()
        rest, tests = separated(
            body, lambda f: isinstance(f, Indicator) and not indices_in(f) & {*axes}
        )
        factors = factors_of(rest)
        shared = [
            i
            for i in indices
            if sum(i in indices_in(f) for f in factors) > 1 and i not in indices_in(tests)
        ]
        for chained in _subsets(shared):
            kept = [index for index in indices if index not in chained]
            if not (chained or axes) or not all(isinstance(i.size, Size) for i in kept):
                continue
            inner = MatrixForms(self._scalars.over(*kept))
            weight, array = separated(rest, lambda f: indices_in(f) & {*axes, *chained})  # noqa: B023
            with suppress(NoForm):
                piece = inner._scalars.product(
                    weight, inner._path(factors_of(array), axes, chained)
                )
                if not kept and tests != 1:
                    raise NoForm
                return inner._scalars.summed(kept, tests, piece) if kept else piece
        raise NoForm

    def _path(
        self, factors: Sequence[Expr], axes: Sequence[Index], chained: Sequence[Index]
    ) -> Piece:
        """Return the product of some factors, summed over the chained indices."""
        graph: dict[frozenset[Index], list[Expr]] = defaultdict(list)
        for factor in factors:
            graph[indices_in(factor).intersection([*axes, *chained])].append(factor)
        if not axes:
            pieces = self._closed_path(graph, chained)
        else:
            pieces, end = self._walk(graph, axes[0], axes[1:])
            if len(axes) == 2 and end != axes[1]:
                second = self._scalars.times(self._walk(graph, axes[1], ())[0])
                pieces.append(self._transposed(second))
        if graph:
            raise NoForm
        return self._scalars.times(pieces)

    def _closed_path(
        self, graph: dict[frozenset[Index], list[Expr]], chained: Sequence[Index]
    ) -> list[Piece]:
        if len(chained) == 2 and list(graph) == [frozenset(chained)]:
            first, *rest = graph.pop(frozenset(chained))
            pair = [self._array(first, chained), self._array(Mul(*rest), chained[::-1])]
            return [self._style.function(r"\operatorname{{tr}}({0})", self._scalars.times(pair))]
        for start in chained:
            vectors = graph.get(frozenset([start]), [])
            rows = [v for v in vectors if isinstance(v, At) and v.indices[1:][-1:] == (start,)]
            edges = sum(start in nodes for nodes in graph if len(nodes) > 1)
            products = any(
                isinstance(x, Total) and len(x.args[0].atoms(Index)) > 1
                for v in vectors
                for x in walk(v)
            )
            if (vectors and edges == 1) or ((rows or products) and len(chained) == 1):
                vectors.remove(first := (vectors if products else rows or vectors)[0])
                return [
                    self._transposed(self._array(first, [start])),
                    *self._walk(graph, start, ())[0],
                ]
        raise NoForm

    def _walk(
        self, graph: dict[frozenset[Index], list[Expr]], node: Index, stop: Sequence[Index]
    ) -> tuple[list[Piece], Index]:
        """Remove the path that starts at a node, and return its factors and its last node."""
        pieces: list[Piece] = []
        while True:
            weights = graph.pop(frozenset([node]), [])
            edges = [nodes for nodes in graph if node in nodes] if node not in stop else []
            if len(edges) > 1 or any(len(nodes) > 2 or len(graph[nodes]) > 1 for nodes in edges):
                raise NoForm
            if not edges and node not in stop:
                last = next((w for w in reversed(weights) if not w.is_Pow), ONE)
                weights = [weight for weight in weights if weight is not last]
                return [*pieces, *self._diagonal(weights, node), self._array(last, [node])], node
            pieces += self._diagonal(weights, node)
            if node in stop:
                return pieces if pieces else [Piece("I")], node
            (following,) = edges[0] - {node}
            edge = self._array(graph.pop(edges[0])[0], [node, following])
            pieces, node = pieces + [edge] * (edge.text != "I"), following

    def _diagonal(self, weights: Sequence[Expr], index: Index) -> list[Piece]:
        if not weights:
            return []
        if any(weight.has(Indicator) and not weight.has(At) for weight in weights):
            raise NoForm
        if len(weights) == 1 and isinstance(weights[0], At) and weights[0].indices == (index,):
            return [self._style.function(_DIAGONAL, self._named(weights[0], [index]))]
        # Every diagonal takes the index's first letter, whichever side of a product it is on.
        others = {i: letter for i, letter in self._scalars.scope.items() if i != index}
        entry = type(self._scalars)(self._scalars.notation, others).over(index).piece(Mul(*weights))
        return [self._style.function(_DIAGONAL, entry)]


def _subsets(indices: Sequence[Index]) -> Iterator[tuple[Index, ...]]:
    """Yield every subset of some indices, the largest first."""
    for size in reversed(range(len(indices) + 1)):
        yield from combinations(indices, size)
