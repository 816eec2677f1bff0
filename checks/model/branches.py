"""Find the parts of a log density that are invisible at most points and dominant at a few.

A smooth density that matches a claim near its mode matches it everywhere. So a narrow mode can
hide in only two ways: as a summand exp(g) that is lost to rounding, like a mixture's component, or
behind a condition. Each such branch gets a score, which rises towards the places where it matters.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph import Constant, ancestors
from pytensor.graph.traversal import explicit_graph_inputs

from checks.core.arrays import Array, rows
from checks.interpreter.graph import BatchedInterpreter
from checks.model.density import Density

_VISIBLE = -10.0
"""A summand exp(g) with g above this is far larger than rounding."""
_LINEAR = (
    *(ps.Add, ps.Sub, ps.Neg, ps.Mul, ps.TrueDiv, ps.Cast, ps.Switch),
    *(pt.math.Sum, pt.math.Dot, pt.elemwise.DimShuffle, pt.basic.Join, pt.basic.MakeVector),
)


class Branches:
    """The scores of one term's branches. A score is negative where its branch has no effect."""

    def __init__(self, scores: Sequence[Any]) -> None:
        inputs = list(explicit_graph_inputs(scores))
        self._names, self._scores = (
            [value.name for value in inputs],
            BatchedInterpreter(inputs, scores),
        )

    def __call__(self, points: Mapping[str, Array]) -> Array:
        """Return the scores, with a row for each point and a column for each branch."""
        return np.hstack([rows(s) for s in self._scores(*(points[k] for k in self._names))])


_built: WeakKeyDictionary[Any, Branches | None] = WeakKeyDictionary()
"""Branches are kept by term, since the full conditionals at many states share their terms."""


def branches_of(density: Density) -> list[Branches]:
    """Return the branches of each term that has any. Most models have none."""
    potentials = {potential.name for potential in density.model.potentials}
    for name, term in density.terms.items():
        if term not in _built:
            scores = [score for score in _scores(term, name in potentials) if _varies(score)]
            _built[term] = Branches(scores) if scores else None
    return [found for term in density.terms.values() if (found := _built[term])]


def _scores(term: Any, is_potential: bool) -> Iterator[Any]:
    """Yield a score for each exponential under a log, and for each side of a condition.

    Only the conditions of a potential or a mixture count: PyMC's others guard a support.
    """
    written = [term] if is_potential else []
    logged = [v.owner.inputs[0] for v in ancestors([term]) if _is(v, ps.Log, ps.Log1p)]
    exponents = _exponents(logged + written)
    yield from (exponent - _VISIBLE for exponent in exponents)
    for switch in [v for v in ancestors(exponents + written) if _is(v, ps.Switch)]:
        condition, *sides = switch.owner.inputs
        for wanted, side in zip((True, False), sides, strict=True):
            if not _is_impossible(side) and (gap := _violation(condition, wanted)) is not None:
                yield -gap


def _exponents(sums: list[Any]) -> list[Any]:
    """Find each g whose exp(g) enters the sums linearly."""
    stops = [v for v in ancestors(sums) if not _is(v, *_LINEAR)]
    return [v.owner.inputs[0] for v in ancestors(sums, stops) if _is(v, ps.Exp, ps.Softplus)]


def _violation(condition: Any, wanted: bool) -> Any | None:
    """Return the squared distance to where the condition is as wanted, or None if it has none.

    This is the branch distance of search-based testing (Korel 1990).
    """
    if _is(condition, ps.LT, ps.LE, ps.GT, ps.GE):
        left, right = condition.owner.inputs
        below = _is(condition, ps.LT, ps.LE) == wanted
        return pt.maximum(left - right if below else right - left, 0.0) ** 2
    if _is(condition, ps.Invert):
        return _violation(condition.owner.inputs[0], not wanted)
    if _is(condition, ps.AND, ps.OR):
        gaps = [_violation(part, wanted) for part in condition.owner.inputs]
        if all(gap is not None for gap in gaps):
            needs_all = _is(condition, ps.AND) == wanted
            return reduce(pt.add if needs_all else pt.minimum, gaps)
    return None


def _is(variable: Any, *kinds: type) -> bool:
    """Return whether the variable is the result of one of these operations."""
    op = variable.owner and variable.owner.op
    return isinstance(getattr(op, "scalar_op", op), kinds)


def _is_impossible(side: Any) -> bool:
    """Return whether one side of a switch is the constant -inf."""
    while _is(side, pt.elemwise.DimShuffle, ps.Cast):
        side = side.owner.inputs[0]
    return isinstance(side, Constant) and bool(np.all(side.data == -np.inf))


def _varies(score: Any) -> bool:
    """Return whether a score depends on a continuous variable."""
    return any(value.dtype == "float64" for value in explicit_graph_inputs([score]))
