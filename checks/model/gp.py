"""Make the jitter of 1e-6 that `pm.gp` adds to every covariance matrix into a variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.gp.util import JITTER_DEFAULT
from pytensor.graph import Constant, ancestors, graph_replace

JITTER = pytensor.shared(np.float64(JITTER_DEFAULT), name="GP jitter")
"""This stands for the jitter in a model's graph, so that the graph can be run without it."""


def has_jitter(model: Any) -> bool:
    """Return whether any covariance of the model has PyMC's default jitter added."""
    return bool(_jittered([*model.basic_RVs, *model.potentials, *model.deterministics]))


def with_variable_jitter(outputs: Sequence[Any]) -> list[Any]:
    """Return the graph with `JITTER` for the number, before PyMC folds it into constants."""
    if found := _jittered(outputs):
        new = {product: JITTER * product.owner.inputs[1] for product in found}
        return list(graph_replace(list(outputs), new, strict=False))
    return list(outputs)


def _jittered(outputs: Sequence[Any]) -> list[Any]:
    """Return each product of the jitter and an identity matrix."""
    return [value for value in ancestors(outputs) if value.owner and _is_jitter(value.owner)]


def _is_jitter(node: Any) -> bool:
    if not isinstance(getattr(node.op, "scalar_op", None), ps.Mul) or len(node.inputs) != 2:
        return False
    size, matrix = node.inputs
    if not (matrix.owner and isinstance(matrix.owner.op, pt.basic.Eye)):
        return False
    size = size.owner.inputs[0] if size.owner else size
    return isinstance(size, Constant) and np.array_equal(size.data, JITTER_DEFAULT)
