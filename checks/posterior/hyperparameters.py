"""Name the `pm.Data` on which the true answer depends, but which a claim does not take."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
from pytensor.graph import graph_inputs

from checks.core.arrays import take
from checks.interpreter.errors import GraphError
from checks.interpreter.graph import substituted
from checks.model.density import Density
from checks.model.starts import NoFeasiblePoint, starts
from checks.model.variables import data_of
from checks.model.variation import Variation

_POINTS = 8


def ignored_data(
    density: Density, read: Collection[str], answer: str, up_to_a_constant: bool = True
) -> Iterator[str]:
    """Yield a limit of the check, if the density changes with some `pm.Data` that is not `read`.

    Such a claim may be right only by accident, as one without the prior mean is while that is 0.
    """
    model = density.model
    taken = [model[name] for name in read if name in model.named_vars]
    derived = [variable for variable in taken if variable not in model.basic_RVs]
    observed = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    known = set(graph_inputs([*derived, *observed], blockers=model.basic_RVs))
    used = set(graph_inputs(list(density.terms.values()))) - known
    unread = [variable.name for variable in model.data_vars if variable in used]
    with suppress(NoFeasiblePoint):
        if names := [name for name in unread if _matters(density, name, up_to_a_constant)]:
            value = "value" if len(names) == 1 else "values"
            yield (
                f"the claim does not take {', '.join(names)}, on which {answer} depends, "
                f"so it was checked only at the model's own {value}"
            )


@np.errstate(all="ignore")
def _matters(density: Density, name: str, up_to_a_constant: bool) -> bool:
    """Return whether another value of one `pm.Data` changes the log density."""
    rng, model = np.random.default_rng(0), density.model
    points = density.space.constrain(starts(density, rng)[:_POINTS])
    other = Variation(density, name, data_of(model)[name], take(points, slice(1))).draw(rng)
    before = density(points)
    try:
        with substituted({model[name]: other}):
            change = density(points) - before
    except ValueError, GraphError:  # It sets a shape.
        return True
    size = np.ptp(change) if up_to_a_constant else abs(change).max()
    return not size <= 1e-12 * (1 + abs(before).max())
