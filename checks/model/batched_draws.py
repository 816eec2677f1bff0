"""Many draws of a random graph at once, along a new leading axis."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, graph_inputs
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.basic import ScalarFromTensor
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomGeneratorType

from checks.core.arrays import Array
from checks.interpreter.batching import WholeBatchOp
from checks.interpreter.errors import GraphError
from checks.interpreter.graph import BatchedInterpreter, evaluate, is_random
from checks.interpreter.rewrites import simplified

type Draws = Callable[..., list[Array]]
"""A function of the number of draws, a generator, and a batch of values for each input."""


def batched_draws(
    outputs: Sequence[Any], inputs: Mapping[Any, Array] | None = None
) -> Draws | None:
    """Return a vectorised sampler for a graph, or None if the graph cannot be vectorised.

    That is so of a loop that runs until it succeeds. `inputs` has one possible value of each input
    of the graph, at which the sampler is tried.
    """

    def draw(size: int, rng: np.random.Generator, *given: Array) -> list[Array]:
        # At least two are drawn, since SciPy drops an axis of length one.
        order = np.arange(max(2, size)) % size
        drawn = batched(np.zeros(len(order)), *(values[order] for values in given), rng=rng)
        return [values[:size] for values in drawn]

    inputs = inputs or {}
    try:
        batched = _batched(list(inputs), outputs)
        draw(1, np.random.default_rng(0), *(value[None] for value in inputs.values()))
    except NotImplementedError, TypeError, ValueError, IndexError, AssertionError, GraphError:
        return None
    return draw


class _Recurrence(WholeBatchOp):
    """A `scan` that draws, such as `pm.AR`. Each of its steps is taken for all cases at once.

    The inputs are a seed, the number of steps, the sequences, the buffers that begin with the
    initial states, the lengths of the outputs that are no states, and the other arguments.
    """

    def __init__(self, node: Any) -> None:
        op, outer = node.op, node.inputs
        inner = [_generator() if _is_generator(v) else v.type() for v in op.inner_inputs]
        untraced = op.inner_untraced_sit_sot(inner)
        if op.info.as_while or op.info.n_mit_mot or not all(map(_is_generator, untraced)):
            raise NotImplementedError("only a loop of a fixed number of steps can be batched")
        others = dict(zip(op.inner_non_seqs(inner), op.outer_non_seqs(outer), strict=True))
        fixed = {key: others.pop(key) for key, v in list(others.items()) if _is_fixed(v)}
        bound = {old: fixed.get(new, new) for old, new in zip(op.inner_inputs, inner, strict=True)}
        results = simplified([v for v in op.fgraph.bind(bound) if not _is_generator(v)])
        states = [*op.inner_seqs(inner), *op.inner_mitsot(inner), *op.inner_sitsot(inner)]
        self._step = _batched([*states, *others], results)
        self._taps = [*op.info.mit_sot_in_slices, *op.info.sit_sot_in_slices]
        self._ends = np.cumsum([op.info.n_seqs, len(self._taps), op.info.n_nit_sot])
        self._arguments = [
            outer[0],
            *op.outer_seqs(outer),
            *op.outer_mitsot(outer),
            *op.outer_sitsot(outer),
            *op.outer_nitsot(outer),
            *others.values(),
        ]
        super().__init__([result.type for result in node.outputs if not _is_generator(result)])

    def draw(self) -> list[Any]:
        """Return what stands for the outputs of the scan, other than its generators."""
        _, seed = pt.random.integers(0, 2**62, rng=_generator(), return_next_rng=True)
        return list(self(seed, *self._arguments, return_list=True))

    def on_batch(self, *inputs: Array) -> list[Array]:
        seeds, steps, *rest = inputs
        rng, zeros = np.random.default_rng(seeds[0]), np.zeros(len(seeds))
        arguments = [np.broadcast_to(values, (len(seeds), *values.shape[1:])) for values in rest]
        sequences, buffers, lengths, others = (
            arguments[start:end] for start, end in pairwise([0, *self._ends, None])
        )
        paths = [
            list(buffer.swapaxes(0, 1)[: -min(taps)])
            for buffer, taps in zip(buffers, self._taps, strict=True)
        ] + [[] for _ in lengths]
        for step in range(steps[0]):
            past = [
                path[tap] for path, taps in zip(paths, self._taps, strict=False) for tap in taps
            ]
            now = [sequence[:, step] for sequence in sequences]
            for path, value in zip(
                paths, self._step(zeros, *now, *past, *others, rng=rng), strict=True
            ):
                path.append(value)
        # PyTensor may have shortened a buffer to the last values, which alone are used.
        kept = [*(buffer.shape[1] for buffer in buffers), *(length[0] for length in lengths)]
        return [np.stack(path[-last:], axis=1) for path, last in zip(paths, kept, strict=True)]


def _batchable(outputs: Sequence[Any]) -> list[Any]:
    """Return the same graph without the operations to which PyTensor cannot add an axis."""
    new: dict[Any, Any] = {}
    for old in toposort(outputs):
        inputs = [new.get(variable, variable) for variable in old.inputs]
        if isinstance(old.op, ScalarFromTensor):
            inputs = [pt.identity(*inputs)]  # Else PyTensor takes a drawn index for its generator.
        elif isinstance(old.op, RandomVariable) and inputs[1].owner and _has_no_inputs(inputs[1]):
            # A size that is read off another variable, as a mixture's is, must not gain the axis.
            inputs[1] = pt.constant(evaluate(inputs[1:2], np.random.default_rng(0))[0])
        node = old.clone_with_new_inputs(inputs, strict=False)
        results = node.outputs
        if isinstance(node.op, Scan) and any(map(_is_generator, inputs)):
            drawn = iter(_Recurrence(node).draw())
            results = [_generator() if _is_generator(out) else next(drawn) for out in results]
        new.update(zip(old.outputs, results, strict=True))
    return [new.get(output, output) for output in outputs]


def _batched(inputs: Sequence[Any], outputs: Sequence[Any]) -> BatchedInterpreter:
    """Return an interpreter whose first argument is a zero for each draw, or else raise."""
    outputs = _batchable(outputs)
    nodes = [node for node in toposort(outputs) if any(map(_is_generator, node.inputs))]
    # `BatchedInterpreter` gives the new axis to a parameter of each draw.
    if not all(isinstance(node.op, RandomVariable) and len(node.inputs) > 2 for node in nodes):
        raise NotImplementedError("a random operation cannot be batched")
    return BatchedInterpreter([pt.scalar(dtype="int8"), *inputs], outputs)


def _has_no_inputs(variable: Any) -> bool:
    return all(isinstance(root, Constant | SharedVariable) for root in graph_inputs([variable]))


def _is_fixed(variable: Any) -> bool:
    return _has_no_inputs(variable) and not is_random([variable])


def _generator() -> Any:
    """Return a symbolic generator, which the interpreter seeds anew at each call."""
    return pytensor.shared(np.random.default_rng(0))


def _is_generator(variable: Any) -> bool:
    return isinstance(variable.type, RandomGeneratorType)
