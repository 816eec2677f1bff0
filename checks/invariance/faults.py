"""Faults that a single call of a step shows: an exception, or a value that cannot be right."""

import numpy as np

from checks.core.arrays import Array, Points, count, describe, rows, take
from checks.core.crashes import explain
from checks.core.outcome import crash_cause
from checks.findings.finding import Finding
from checks.findings.general import CRASHED
from checks.findings.steps import STEP_LEAVES_SUPPORT
from checks.invariance.kernels import Moves
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator

_INWARDS = 1e-9
"""A value that has only rounded onto a bound is back inside after this share of its step."""
_EXTREME = 1e30
"""A right step may overflow at a start with a value above this, or a scale below its inverse."""


def is_fair_start(simulator: Simulator, starts: Points) -> Array:
    """Return which starts are moderate enough that a right step must not fail at them."""
    sizes = np.hstack([abs(rows(starts[name])) for name in simulator.names])
    return np.asarray(((sizes < _EXTREME) & ((sizes > 1 / _EXTREME) | (sizes == 0))).all(axis=1))


def crash(step: str, starts: Points, moves: Moves, failed: list[int]) -> Finding:
    """Return the finding for a step that raised at the starts in `failed`."""
    # A step that raises at once is tried no further.
    error, total = moves.failures[failed[0]], count(starts) if moves.values else len(moves.failures)
    return CRASHED(
        step,
        cause=crash_cause(error),
        size=len(failed) / total,
        error=2 * len(failed) ** 0.5 / total,
        detail=f"the step raised at {len(failed):,} of {total:,} exact draws, first at "
        f"{describe(take(starts, failed[0]))}: {explain(error)}",
    )


@np.errstate(all="ignore")
def impossible_value(
    simulator: Simulator, quantities: Quantities, starts: Points, ends: Points
) -> Finding | None:
    """Return a finding if the model rules out any of these ends, and rounding is not the cause."""
    continuous = [name for name in simulator.names if name not in simulator.space.discrete]
    inwards = {name: ends[name] + _INWARDS * (starts[name] - ends[name]) for name in continuous}
    outside = ~quantities.possible(ends | inwards)
    if quantities.fragile:  # Exact draws overflow too, so only the share that do is tested.
        sizes = np.hstack([abs(rows(ends[name])) for name in simulator.names])
        outside &= ~(sizes > _EXTREME).any(axis=1)
    if not outside.any():
        return None
    start, end = take(starts, [outside.argmax()]), take(ends, [outside.argmax()])
    changed = [name for name in simulator.names if (start[name] != end[name]).any()]
    # The variables that are impossible by themselves are named, if any are.
    named = [name for name in changed if not quantities.possible(start | {name: end[name]})[0]]
    return STEP_LEAVES_SUPPORT(
        ", ".join(named or changed),
        end=describe({name: end[name][0] for name in named or changed}),
        start=describe(take(start, 0)),
    )
