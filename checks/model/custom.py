"""Tell a distribution that a user wrote from one that PyMC ships."""

from collections.abc import Collection
from typing import Any

from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.logprob.abstract import MeasurableOp
from pytensor.graph import ancestors

from checks.interpreter.failures import is_library_op


def ops_of(dist: Any, blockers: Collection[Any] = ()) -> list[Any]:
    """Return the ops in a distribution's graph, with each truncation replaced by what it cuts."""
    others = set(blockers) - {dist}
    above = [v for v in ancestors([dist], others) if v.owner and v not in others]
    return [getattr(v.owner.op, "base_rv_op", v.owner.op) for v in above]


def is_user_written(dist: Any, blockers: Collection[Any] = ()) -> bool:
    """Return whether the distribution, or one that it is built from, is not PyMC's own."""
    return any(
        isinstance(op, CustomDistRV | CustomSymbolicDistRV)
        or (isinstance(op, MeasurableOp) and not is_library_op(op))
        for op in ops_of(dist, blockers)
    )
