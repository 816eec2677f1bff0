"""Evaluate PyTensor graphs with NumPy: no compilation, and many points at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, graph_inputs, vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomGeneratorType
from pytensor.xtensor.random.type import XRandomGeneratorType
from scipy import special

from checks.core.arrays import Array
from checks.core.progress import progress
from checks.interpreter.batching import whole_batch
from checks.interpreter.matrices import whole_matrices
from checks.interpreter.rewrites import simplified, tensor

CHUNK = 250_000
"""Array elements that one pass may hold in each intermediate result."""
_GENERATORS = RandomGeneratorType, XRandomGeneratorType
_ROUNDING = Elemwise, pt.math.Sum, pt.math.Dot
_SATURATING = (
    *(ps.Erf, ps.Erfc, ps.GammaInc, ps.GammaIncC, ps.BetaInc),
    *(ps.Sigmoid, ps.Tanh, ps.Exp, ps.Expm1),
)
"""Functions that round onto their limit, such as a CDF onto 1, without ever reaching it."""
_SUBNORMAL = np.finfo(float).smallest_subnormal
# PyTensor's Python mode runs these one element at a time.
_WHOLE_ARRAY: dict[type, Callable[..., Array]] = {
    ps.Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
    ps.Log1mexp: lambda x: np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    ps.TriGamma: lambda x: special.polygamma(1, x),
    # Not np.clip: the lower bound must win, as PyMC censors from below by clip(x, lower, x).
    ps.Clip: lambda x, low, high: np.where(x < low, low, np.where(x > high, high, x)),
    ps.Second: lambda shape, x: np.broadcast_arrays(shape, x)[1],
    ps.Identity: np.asarray,
    ps.Cast: np.asarray,
}
# On small arrays, PyTensor's own checks take many times longer than these do.
_PLAIN: dict[type, Callable[..., Array]] = {
    ps.Add: lambda *terms: reduce(np.add, terms),
    ps.Mul: lambda *factors: reduce(np.multiply, factors),
    ps.Sub: np.subtract,
    ps.TrueDiv: np.true_divide,
    ps.Switch: np.where,
    ps.AND: np.bitwise_and,
    ps.OR: np.bitwise_or,
    ps.EQ: np.equal,
    ps.LT: np.less,
    ps.LE: np.less_equal,
    ps.GT: np.greater,
    ps.GE: np.greater_equal,
}
_PLAIN_TYPES = {"float64", "int64", "bool"}
_substitutes: ContextVar[Mapping[Any, Array]] = ContextVar("substitutes")


@contextmanager
def substituted(values: Mapping[Any, Array]) -> Iterator[None]:
    """Programs read these values in place of those of shared variables, which stay as they are."""
    token = _substitutes.set({**_substitutes.get({}), **values})
    try:
        yield
    finally:
        _substitutes.reset(token)


def is_random(outputs: Sequence[Any]) -> bool:
    return any(isinstance(root.type, _GENERATORS) for root in graph_inputs(outputs))


def evaluate(outputs: Sequence[Any], rng: np.random.Generator | None = None) -> list[Array]:
    """The values of a graph that has no inputs."""
    return GraphInterpreter([], simplified([tensor(output) for output in outputs]))(rng=rng)


class GraphInterpreter:
    """A graph, run node by node. Shared variables are read at each call and never written."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        nodes = list(toposort(outputs, blockers=inputs))
        roots = list(graph_inputs(outputs, blockers=inputs))
        cells: dict[Any, list[Any]] = {
            variable: [variable.data if isinstance(variable, Constant) else None]
            for variable in [*inputs, *roots, *(out for node in nodes for out in node.outputs)]
        }
        done = {variable: [True] for variable in cells}
        last_use = {variable: node for node in nodes for variable in node.inputs}
        varying = {*inputs, *(root for root in roots if isinstance(root.type, _GENERATORS))}
        for node in nodes:
            varying.update(node.outputs if varying.intersection(node.inputs) else ())
        moving = [node for node in nodes if node.outputs[0] in varying]
        kept = {*roots, *outputs, *(v for node in moving for v in node.inputs if v not in varying)}
        self._inputs = [cells[variable] for variable in inputs]
        self._outputs = [cells[variable] for variable in outputs]
        self._roots = [(root, cells[root]) for root in roots if root not in inputs]
        self._shared = [pair for pair in self._roots if not isinstance(pair[0], Constant)]
        self._fixed = [cells[v] for node in moving for v in node.inputs if v not in varying]
        self._steps = [
            (
                _whole_array_thunk(node, cells)
                or node.op.make_thunk(node, cells, done, [], impl="py"),
                [cells[out] for out in node.outputs],
                _jitterer(node, cells),
                [cells[v] for v in node.inputs if last_use[v] is node and v not in kept],
            )
            for node in nodes
        ]
        self._moving = [
            step
            for node, step in zip(nodes, self._steps, strict=True)
            if node.outputs[0] in varying
        ]

    @property
    def data_size(self) -> int:
        """The number of elements in the largest array that the graph reads."""
        return max((np.size(_value(root)) for root, _ in self._roots), default=1)

    @property
    def constants(self) -> list[Array]:
        """The arrays that the last run combined with its inputs: data and hyperparameters."""
        return [np.asarray(c[0]) for c in self._fixed if isinstance(c[0], np.ndarray | np.number)]

    def __call__(
        self,
        *arguments: Array,
        rng: np.random.Generator | None = None,
        jitter: np.random.Generator | None = None,
        same_data: bool = False,
    ) -> list[Array]:
        """Run once. `rng` feeds the graph's random variables.

        With `jitter`, every inexact result is moved by up to one unit of rounding, so that the
        spread of the output measures its rounding error (Parker's Monte Carlo arithmetic).
        With `same_data`, what depends on the data alone is kept from the last call.
        """
        with np.errstate(all="ignore"):
            for cell, argument in zip(self._inputs, arguments, strict=True):
                cell[0] = argument if jitter is None else nudged(argument, jitter)
        for root, cell in self._shared:
            if isinstance(root.type, _GENERATORS) and rng is not None:
                cell[0] = np.random.default_rng(rng.integers(2**63))
            else:
                cell[0] = _value(root)
        with np.errstate(all="ignore"):
            for thunk, results, jittered, spent in self._moving if same_data else self._steps:
                for cell in results:
                    cell[0] = None  # An op may otherwise write into its last result.
                thunk()
                if jitter is not None and jittered:
                    results[0][0] = jittered(jitter)
                for cell in spent:
                    cell[0] = None
        return [np.asarray(cell[0]) for cell in self._outputs]


class BatchedInterpreter:
    """A graph with a leading axis over points added to its inputs and outputs."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        batched = [
            pt.tensor(shape=(None, *variable.type.shape), dtype=variable.dtype)
            for variable in inputs
        ]
        replacements = dict(zip(inputs, batched, strict=True))
        if is_random(outputs):
            zero = pt.scalar(dtype="int8")
            outputs = _drawn_afresh(outputs, zero)
            replacements[zero] = pt.zeros(batched[0].shape[:1], dtype="int8")
        results = vectorize_graph(list(outputs), replacements)
        self._dtypes = [variable.dtype for variable in inputs]
        self._ranks = [output.ndim for output in outputs]
        self.program = GraphInterpreter(batched, results)

    def __call__(self, *arguments: Array, **randomness: np.random.Generator | None) -> list[Array]:
        total = len(arguments[0])
        widest = max(self.program.data_size, *(np.size(argument[:1]) for argument in arguments))
        step = max(1, CHUNK // max(1, widest))
        parts = []
        for start in range(0, total, step):
            chunk = [
                np.asarray(argument[start : start + step], dtype=dtype)
                for argument, dtype in zip(arguments, self._dtypes, strict=True)
            ]
            results = self.program(*chunk, same_data=start > 0, **randomness)
            parts.append(
                [
                    np.broadcast_to(result, (len(chunk[0]), *result.shape[result.ndim - rank :]))
                    for result, rank in zip(results, self._ranks, strict=True)
                ]
            )
        return [np.concatenate(column) for column in zip(*parts, strict=True)]


class LoopedInterpreter:
    """Evaluate a graph one point at a time, where PyTensor cannot vectorise it."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._dtypes = [variable.dtype for variable in inputs]
        self.program = GraphInterpreter(inputs, outputs)

    def __call__(self, *arguments: Array, rng: np.random.Generator | None = None) -> list[Array]:
        results = []
        with progress("Drawing from the model", len(arguments[0])) as advance:
            for point in zip(*arguments, strict=True):
                results.append(
                    self.program(*map(np.array, point, self._dtypes, strict=True), rng=rng)
                )
                advance()
        return [np.stack(column) for column in zip(*results, strict=True)]


def _whole_array_thunk(node: Any, cells: Mapping[Any, list[Any]]) -> Callable[[], None] | None:
    """A step that runs on whole arrays, for an op that PyTensor would loop over in Python."""
    function = _whole_elements(node) or whole_batch(node) or whole_matrices(node)
    if function is None:
        return None
    inputs, outputs = [cells[v] for v in node.inputs], [cells[v] for v in node.outputs]

    def thunk() -> None:
        for cell, value in zip(outputs, function(*(cell[0] for cell in inputs)), strict=True):
            cell[0] = value

    return thunk


def _whole_elements(node: Any) -> Callable[..., list[Any]] | None:
    """A NumPy function for an elementwise node, where that is quicker than PyTensor's own."""
    if not isinstance(node.op, Elemwise) or len(node.outputs) > 1:
        return None
    kind, dtype = type(node.op.scalar_op), np.dtype(node.out.dtype)
    if function := _WHOLE_ARRAY.get(kind):
        return lambda *inputs: [np.array(function(*inputs), dtype=dtype)]
    if not (plain := _PLAIN.get(kind)) or {v.dtype for v in node.inputs} - _PLAIN_TYPES:
        return None
    if kind in (ps.Add, ps.Mul, ps.Sub) and any(v.dtype == "bool" for v in node.inputs):
        return None
    # As in PyTensor, only an axis that is declared to have length one may be broadcast.
    axes = [
        (place, axis)
        for place, variable in enumerate(node.inputs)
        for axis, length in enumerate(variable.type.shape)
        if length != 1
    ]
    if len({place for place, _ in axes}) == 1:
        axes = []

    def run(*inputs: Array) -> list[Array]:
        result = np.asarray(plain(*inputs), dtype=dtype)
        for place, axis in axes:
            if inputs[place].shape[axis] != result.shape[axis]:
                raise ValueError(f"the inputs of {node.op} differ in shape")
        return [result]

    return run


def _drawn_afresh(outputs: Sequence[Any], zero: Any) -> list[Any]:
    """The graph with `zero` added to a parameter of every random variable.

    Once `zero` is batched, a variable with fixed parameters gets a new draw at each point too.
    """
    new: dict[Any, Any] = {}
    for node in toposort(outputs):
        inputs = [new.get(variable, variable) for variable in node.inputs]
        if isinstance(node.op, RandomVariable) and len(inputs) > 2:
            inputs[2] = inputs[2] + zero
        rebuilt = node.clone_with_new_inputs(inputs, strict=False)
        new.update(zip(node.outputs, rebuilt.outputs, strict=True))
    return [new.get(output, output) for output in outputs]


def _value(root: Any) -> Any:
    if not isinstance(root, SharedVariable):
        return root.data
    return _substitutes.get({}).get(root, root.get_value(borrow=True))


def _jitterer(
    node: Any, cells: Mapping[Any, list[Any]]
) -> Callable[[np.random.Generator], Array] | None:
    """Make a function that changes the rounding error of a node's result. None for an exact op."""
    if not isinstance(node.op, _ROUNDING):
        return None
    op, result = getattr(node.op, "scalar_op", None), cells[node.outputs[0]]
    last = cells[node.inputs[-1]]

    def jittered(rng: np.random.Generator) -> Array:
        values, x = result[0], last[0]
        if values.dtype == np.float64 and isinstance(op, (*_SATURATING, ps.Sub)):
            if isinstance(op, ps.Sub):  # 1 − x, for an x that is too small to show.
                stuck = (values == 1) & (x > 0) & (x < 2.0**-52)
            else:
                stuck = np.isin(values, (-1, 1, 2)) & np.isfinite(x) & (x != 0) & (x != 1)
            values = np.where(stuck, values * (1 - 2.0**-48), values)
        return nudged(values, rng)

    return jittered


def nudged(values: Array, rng: np.random.Generator) -> Array:
    """The values, each moved at random by up to two units of rounding."""
    if values.dtype != np.float64:
        return values
    unit = np.maximum(np.finfo(float).eps * abs(values), _SUBNORMAL)
    moved = values + 2 * unit * rng.uniform(-1, 1, values.shape)
    # Whole numbers are counts, which the graph compares for equality.
    whole = (values == np.round(values)) & (np.abs(values) < 2.0**46)
    return np.where(whole | np.isinf(values), values, moved)
