"""Find out whether each element of a Deterministic depends on one element of a variable."""

from typing import Any

from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

_PICKS = DimShuffle, Subtensor, AdvancedSubtensor


def elementwise_source(output: Any, value: Any) -> Any | None:
    """Return the array that `output` is an elementwise function of, or None if it mixes them.

    That is `value` itself, or the result of the last indexing on the way, as in `1 / p[0]`.
    """
    sources = {value: value}
    for node in toposort([output], blockers=[value]):
        found = {sources[variable] for variable in node.inputs if variable in sources}
        if not found:
            continue
        if isinstance(node.op, Elemwise) and len(found) == 1:
            source = found.pop()
        elif isinstance(node.op, _PICKS) and not any(v in sources for v in node.inputs[1:]):
            source = node.outputs[0]
        else:
            return None
        sources |= dict.fromkeys(node.outputs, source)
    return sources.get(output)
