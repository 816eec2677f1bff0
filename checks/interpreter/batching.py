"""Whole-array forms of the batched operations that PyTensor runs one point at a time.

Mixtures and topic models spend most of their time in these: indexing by labels, the gradient of
that, and drawing labels and their probabilities. Splits and diagonals come up in other gradients.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.tensor.basic import AllocDiag, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.random.basic import CategoricalRV, DirichletRV
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
)
from scipy import special

from checks.core.arrays import Array
from checks.interpreter.failures import is_library_op
from checks.interpreter.pointwise import RaggedBatch


class WholeBatchOp(Op):  # type: ignore[misc]
    """An operation whose code handles a whole leading axis of points at once."""

    def __init__(self, types: Sequence[Any]) -> None:
        self._types = types

    def make_node(self, *inputs: Any) -> Any:
        return Apply(self, list(map(pt.as_tensor, inputs)), [kind() for kind in self._types])

    def perform(self, node: Any, inputs: Sequence[Array], cells: list[list[Any]]) -> None:
        results = self.on_batch(*(np.asarray(values)[None] for values in inputs))
        for cell, values in zip(cells, results, strict=True):
            cell[0] = values[0]

    @abstractmethod
    def on_batch(self, *inputs: Array) -> list[Array]:
        """Return the outputs for inputs that each have a leading axis of points."""


def whole_batch(node: Any) -> Callable[..., list[Any]] | None:
    """Return a NumPy function that runs the node for all points, or None if we have none."""
    op = node.op
    if type(op) is CategoricalRV:
        return _categorical
    if type(op) is DirichletRV:
        return _dirichlet
    if not isinstance(op, Blockwise):
        return None
    core = op.core_op
    if not (is_library_op(core) or isinstance(core, WholeBatchOp)):
        return None
    if isinstance(core, AllocDiag) and len(op.inputs_sig[0]) == 1 and not core.offset:
        return _diagonal
    if op.batch_ndim(node) != 1:
        return None
    if isinstance(core, WholeBatchOp):
        return core.on_batch
    if isinstance(core, Split):
        return partial(_split, core)
    # Indices that are the same for all points are left to `whole_matrices`.
    if isinstance(core, Subtensor | IncSubtensor) and all(node.inputs[-1].type.broadcastable):
        return None
    if isinstance(core, AdvancedSubtensor | Subtensor) and _leading_integers(core, node.inputs[1:]):
        return _gather
    if (
        isinstance(core, AdvancedIncSubtensor | IncSubtensor)
        and not (core.set_instead_of_inc or getattr(core, "ignore_duplicates", False))
        and _leading_integers(core, node.inputs[2:])
    ):
        return partial(_scatter, node.outputs[0].dtype)
    return None


def _leading_integers(op: Any, indices: list[Any]) -> bool:
    """Return whether the op indexes its leading axes, and with integers alone."""
    leading = tuple(op.idx_list) == tuple(range(len(indices)))
    return leading and all("int" in index.dtype for index in indices)


def _widened(values: Array, ndim: int) -> Array:
    """Return the values with new axes after the batch axis, as broadcasting one point adds."""
    return np.expand_dims(values, tuple(range(1, 1 + ndim - values.ndim)))


def _index(size: int, indices: tuple[Array, ...]) -> tuple[Array, ...]:
    """Return an index that applies each point's own indices to that point."""
    ndim = max(index.ndim for index in indices)
    return tuple(_widened(index, ndim) for index in (np.arange(size), *indices))


def _split(op: Any, values: Array, lengths: Array) -> list[Array]:
    """Split each point's values, which must all be cut at the same places."""
    if (lengths != lengths[0]).any():
        raise RaggedBatch(np.unique(lengths, axis=0, return_inverse=True)[1])
    sizes, total = lengths[0], values.shape[1 + op.axis]
    if len(sizes) != op.len_splits or sizes.sum() != total or (sizes < 0).any():
        raise ValueError(f"{total} elements cannot be split into parts of lengths {sizes}")
    return np.split(values, sizes.cumsum()[:-1], axis=1 + op.axis)


def _diagonal(values: Array) -> list[Array]:
    return [np.where(np.eye(values.shape[-1], dtype=bool), values[..., None], 0)]


def _gather(values: Array, *indices: Array) -> list[Array]:
    return [values[_index(len(values), indices)]]


def _scatter(dtype: str, base: Array, increments: Array, *indices: Array) -> list[Array]:
    """Add increments at each point's own indices, as the gradient of indexing does."""
    size = max(map(len, (base, increments, *indices)))
    total = np.broadcast_to(base, (size, *base.shape[1:])).astype(dtype)
    index = _index(size, indices)
    np.add.at(total, index, _widened(increments, index[0].ndim + total.ndim - len(index)))
    return [total]


def _categorical(rng: np.random.Generator, size: Array | None, p: Array) -> list[Any]:
    """Draw labels by inverting the cumulative probabilities of all rows at once."""
    uniform = rng.random(p.shape[:-1] if size is None else tuple(size))
    labels = (p.cumsum(axis=-1)[..., :-1] <= uniform[..., None]).sum(axis=-1)
    return [rng, np.asarray(labels)]


def _dirichlet(rng: np.random.Generator, size: Array | None, alpha: Array) -> list[Any]:
    """Draw Dirichlet vectors from the logs of gamma draws, which do not underflow.

    A Gamma(α) variable is a Gamma(α + 1) variable times U^(1/α), for a uniform U.
    """
    if not (alpha > 0).all():
        raise ValueError("alpha <= 0")
    shape = alpha.shape if size is None else (*size, alpha.shape[-1])
    logs = np.log(rng.standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha
    return [rng, special.softmax(logs, axis=-1)]
