"""Gather draws of a model's free variables with its coords, data and Deterministics."""

from collections.abc import Callable

from checks.core.arrays import Points, pool, split
from checks.core.draws import Draws, Trace
from checks.model.data import Data
from checks.model.density import Density
from checks.model.variables import data_of, function_of


def tracer(density: Density, draws: Draws, predicted: Points) -> Callable[[], Trace]:
    """Return a function that makes the trace later, under the data and coords of this moment."""
    model, data = density.model, Data(density)
    held = {name: slot.get_value(borrow=True) for name, slot in data.slots.items()}
    dims, deterministics = dict(model.named_vars_to_dims), list(model.deterministics)
    coords = {dim: labels for dim, labels in model.coords.items() if labels is not None}

    def trace() -> Trace:
        free = {name: draws.values[name] for name in density.names}
        chains = len(next(iter(free.values())))
        with data.viewing(held):
            computed = {
                variable.name: function_of(density, variable)(pool(free))
                for variable in deterministics
                if variable.name not in draws.values
            }
            given = data_of(model)
        groups = {
            "posterior": draws.values | split(computed, chains),
            "sample_stats": draws.stats,
            "posterior_predictive": predicted,
            "observed_data": {rv.name: given[rv.name] for rv in model.observed_RVs},
        }
        return Trace(groups, dims, coords)

    return trace
