"""Evaluate PyTensor graphs with NumPy: no compilation, and many points at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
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

from checks.core.arrays import Array
from checks.core.progress import progress
from checks.interpreter.batching import whole_batch
from checks.interpreter.elementwise import whole_elements
from checks.interpreter.errors import DomainError, GraphError
from checks.interpreter.failures import classified
from checks.interpreter.matrices import whole_matrices
from checks.interpreter.pointwise import RaggedBatch, point_by_point
from checks.interpreter.rewrites import simplified, tensor

CHUNK = 250_000
"""The most elements that one pass may hold in an intermediate result, which bounds memory."""
_LONGER_STEP = 512
"""The most points in a pass whose size is chosen from the results of a smaller one."""
_GENERATORS = RandomGeneratorType, XRandomGeneratorType
_ROUNDING = Elemwise, pt.math.Sum, pt.math.Dot
_SATURATING = (
    *(ps.Erf, ps.Erfc, ps.GammaInc, ps.GammaIncC, ps.BetaInc),
    *(ps.Sigmoid, ps.Tanh, ps.Exp, ps.Expm1),
)
"""These functions round onto their limit, such as a CDF onto 1, but never truly reach it."""
_SUBNORMAL = np.finfo(float).smallest_subnormal
_substitutes: ContextVar[Mapping[Any, Array]] = ContextVar("substitutes")


@contextmanager
def substituted(values: Mapping[Any, Array]) -> Iterator[None]:
    """Make interpreters read these values for shared variables, without changing those."""
    token = _substitutes.set({**_substitutes.get({}), **values})
    try:
        yield
    finally:
        _substitutes.reset(token)


def is_random(outputs: Sequence[Any]) -> bool:
    """Return whether the graph draws random numbers."""
    return any(isinstance(root.type, _GENERATORS) for root in graph_inputs(outputs))


def evaluate(outputs: Sequence[Any], rng: np.random.Generator | None = None) -> list[Array]:
    """Return the values of a graph that has no inputs."""
    return GraphInterpreter([], simplified([tensor(output) for output in outputs]))(rng=rng)


class GraphInterpreter:
    """An interpreter that runs a graph node by node, and only reads its shared variables."""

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
                node,
                _whole_array_thunk(node, cells)
                or node.op.make_thunk(node, cells, done, [], impl="py"),
                [cells[out] for out in node.outputs],
                _jitterer(node, cells),
                [cells[v] for v in node.inputs if last_use[v] is node and v not in kept],
            )
            for node in nodes
        ]
        self._varying = varying
        self._moving = [step for step in self._steps if step[0].outputs[0] in varying]

    @property
    def data_size(self) -> int:
        """The number of elements in the largest array that the graph reads."""
        return max((np.size(current_value(root)) for root, _ in self._roots), default=1)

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
        sizes: list[int] | None = None,
    ) -> list[Array]:
        """Run the graph and return its outputs. `rng` feeds its random variables.

        With `jitter`, every inexact result is moved by up to one unit of rounding, so that the
        spread of the output measures its rounding error (Parker's Monte Carlo arithmetic).
        With `same_data`, what depends on the data alone is kept from the last call.
        The size of each result that depends on the inputs is appended to `sizes`.
        """
        with np.errstate(all="ignore"):
            for cell, argument in zip(self._inputs, arguments, strict=True):
                cell[0] = argument if jitter is None else nudged(argument, jitter)
        for root, cell in self._shared:
            if isinstance(root.type, _GENERATORS) and rng is not None:
                cell[0] = np.random.default_rng(rng.integers(2**63))
            else:
                cell[0] = current_value(root)
        with np.errstate(all="ignore"):
            for node, thunk, results, jittered, spent in self._moving if same_data else self._steps:
                for cell in results:
                    cell[0] = None  # An op may otherwise write into its last result.
                try:
                    thunk()
                except DomainError, GraphError, MemoryError:
                    raise
                except Exception as error:
                    if (failure := classified(node, error)) is error:
                        raise
                    raise failure from error
                if jitter is not None and jittered:
                    results[0][0] = jittered(jitter)
                if sizes is not None and node.outputs[0] in self._varying:
                    sizes += [np.size(cell[0]) for cell in results]
                for cell in spent:
                    cell[0] = None
        return [np.asarray(cell[0]) for cell in self._outputs]


class BatchedInterpreter:
    """An interpreter whose inputs and outputs have a leading axis of points."""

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
        total, point = len(arguments[0]), max(1, *(np.size(values[:1]) for values in arguments))
        step = max(1, CHUNK // max(point, self.program.data_size))
        parts, start = [], 0
        while start < total:
            chunk = [
                np.asarray(argument[start : start + step], dtype=dtype)
                for argument, dtype in zip(arguments, self._dtypes, strict=True)
            ]
            sizes: list[int] | None = [] if start == 0 and step < min(total, _LONGER_STEP) else None
            parts.append(self._run(chunk, start > 0, {"sizes": sizes, **randomness}))
            start += step
            if sizes:  # Large data, such as a covariance matrix, need not make each point large.
                step = max(step, min(_LONGER_STEP, CHUNK // max(point, max(sizes) // step)))
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def _run(
        self, chunk: Sequence[Array], same_data: bool, options: Mapping[str, Any]
    ) -> list[Array]:
        """Run one chunk, in groups of points if the shapes in the graph depend on the point."""
        size = len(chunk[0])
        try:
            results = self.program(*chunk, same_data=same_data, **options)
        except RaggedBatch as ragged:
            if len(ragged.groups) != size or not ragged.groups.any():
                raise
            groups = [np.flatnonzero(ragged.groups == group) for group in np.unique(ragged.groups)]
        else:
            return [
                np.broadcast_to(result, (size, *result.shape[result.ndim - rank :]))
                for result, rank in zip(results, self._ranks, strict=True)
            ]
        parts = [self._run([v[group] for v in chunk], False, options) for group in groups]
        order = np.argsort(np.concatenate(groups))
        return [np.concatenate(column)[order] for column in zip(*parts, strict=True)]


class LoopedInterpreter:
    """An interpreter that takes one point at a time, for a graph that PyTensor cannot vectorise."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._dtypes = [variable.dtype for variable in inputs]
        self._task = "Drawing from the model" if is_random(outputs) else "Evaluating the model"
        self.program = GraphInterpreter(inputs, outputs)

    def __call__(self, *arguments: Array, **randomness: Any) -> list[Array]:
        results = []
        with progress(self._task, len(arguments[0])) as advance:
            for point in zip(*arguments, strict=True):
                results.append(
                    self.program(*map(np.array, point, self._dtypes, strict=True), **randomness)
                )
                advance()
        return [np.stack(column) for column in zip(*results, strict=True)]


def vectorised(
    inputs: Sequence[Any], outputs: Sequence[Any]
) -> BatchedInterpreter | LoopedInterpreter:
    """Return an interpreter of many points, which loops if PyTensor cannot vectorise some op."""
    try:
        return BatchedInterpreter(inputs, outputs)
    except NotImplementedError:
        return LoopedInterpreter(inputs, outputs)


def _whole_array_thunk(node: Any, cells: Mapping[Any, list[Any]]) -> Callable[[], None] | None:
    """Return a step that runs the node with our own code, or None to leave it to PyTensor."""
    function = whole_elements(node) or whole_batch(node) or whole_matrices(node)
    function = function or point_by_point(node)
    if function is None:
        return None
    inputs, outputs = [cells[v] for v in node.inputs], [cells[v] for v in node.outputs]

    def thunk() -> None:
        for cell, value in zip(outputs, function(*(cell[0] for cell in inputs)), strict=True):
            cell[0] = value

    return thunk


def _drawn_afresh(outputs: Sequence[Any], zero: Any) -> list[Any]:
    """Return the graph with `zero` added to a parameter of every random variable.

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


def current_value(root: Any) -> Any:
    """Return the value of a constant or a shared variable, allowing for `substituted`."""
    if not isinstance(root, SharedVariable):
        return root.data
    return _substitutes.get({}).get(root, root.get_value(borrow=True))


def _jitterer(
    node: Any, cells: Mapping[Any, list[Any]]
) -> Callable[[np.random.Generator], Array] | None:
    """Return a function that perturbs a node's result by rounding error, or None if it is exact."""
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
    """Return the values, each moved at random by up to two units of rounding."""
    if values.dtype != np.float64:
        return values
    unit = np.maximum(np.finfo(float).eps * abs(values), _SUBNORMAL)
    moved = values + 2 * unit * rng.uniform(-1, 1, values.shape)
    # Whole numbers are counts, which the graph compares for equality.
    whole = (values == np.round(values)) & (np.abs(values) < 2.0**46)
    return np.where(whole | np.isinf(values), values, moved)
