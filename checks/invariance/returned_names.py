"""Names that a step returns and that are no free variable's: typos, Deterministics, diagnostics."""

from collections.abc import Iterable

import numpy as np

from checks.claims.reader import Variables
from checks.core.arrays import take
from checks.invariance.kernels import Extra
from checks.model.simulation import Simulator
from checks.model.variables import function_of


def ignored_names(
    extras: Iterable[Extra], simulator: Simulator, unaccounted: set[str], still: set[str]
) -> list[str]:
    """Return the extra names that can be ignored, and raise `ValueError` for any that cannot.

    A flag or a label is a diagnostic. A number may be meant as the update of a variable, so it is
    refused if the same call left out one of `unaccounted`, or if any variable is `still`. The value
    of a Deterministic or of data is refused unless it is the one that the model gives it.
    """
    ignored = []
    for extra in extras:
        value = np.asarray(extra.value, dtype=None if np.isscalar(extra.value) else object)
        if extra.name in simulator.density.model.named_vars:
            wrong = not _is_the_models(extra, simulator)
        else:
            numbers = value.size and np.asarray(value.flat[0]).dtype.kind in "fiu"
            wrong = bool(numbers and (still or extra.omitted & unaccounted))
            ignored.append(extra.name)
        if wrong:
            Variables.of(simulator.space).require(extra.name, "the step returns")
    return list(dict.fromkeys(ignored))


def _is_the_models(extra: Extra, simulator: Simulator) -> bool:
    """Return whether a value is what the model gives its name in the step's new state."""
    known = take(simulator.data(extra.case), 0)
    if extra.name not in known:
        simulator.load(take(extra.case, 0))
        variable = simulator.density.model[extra.name]
        known[extra.name] = function_of(simulator.density, variable)(extra.case)[0]
    value, right = np.squeeze(extra.value), np.squeeze(known[extra.name])
    return value.shape == right.shape and np.allclose(value, right, rtol=1e-5, equal_nan=True)
