"""Test whether an ordered vector's chance of being in order depends on its parents.

The ordered transform cuts the density down to sorted vectors, and nothing divides by the mass that
is left. If that mass changes with a parent, it acts on the parent as a likelihood would.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy import stats

from checks.core.evidence import Check
from checks.distributions.functions import DistributionFunctions
from checks.distributions.parameter_values import Setting
from checks.findings.distributions import ORDERING_CHANGES_THE_PRIOR
from checks.interpreter.errors import DomainError
from checks.interpreter.graph import substituted

NAME = "ordering"
_DRAWS, _ELEMENTS = 20_000, 400_000
_LEVEL = 1e-7
"""The chance of a false alarm, which is negligible beside that of the tests of draws."""
_FEWEST_IN_ORDER = 30
"""With fewer sorted draws than this at every setting, no change in their share could show."""


def check_ordering(
    functions: DistributionFunctions, settings: Sequence[Setting], rng: np.random.Generator
) -> Check | None:
    """Compare the share of sorted draws between settings. Return None if too few are sorted."""
    size, tried, counts = min(_DRAWS, _ELEMENTS // functions.size + 1), [], []
    for setting in settings:
        with suppress(DomainError), substituted(setting.values):
            gaps = np.diff(functions.draw(size, rng), axis=-1)
            if np.isfinite(gaps).all() and gaps.all():  # Rounding ties draws of a tiny scale.
                tried.append(setting)
                counts.append((gaps > 0).all(axis=-1).reshape(size, -1).sum(axis=0))
    if np.max(counts, initial=0) < _FEWEST_IN_ORDER:
        return None
    table = np.array(counts)
    least, most = table.min(axis=0), table.max(axis=0)
    # Fisher's exact test of the two most different settings, for each vector of a batch.
    p_values = stats.hypergeom.cdf(least, 2 * size, least + most, size) * len(table) * table.size
    row = int(p_values.argmin())
    if p_values[row] >= _LEVEL:
        message = f"the chance of being in order is the same at {len(table)} values of the parents"
        return Check(name=NAME, passed=True, message=message)
    low, high = tried[table[:, row].argmin()], tried[table[:, row].argmax()]
    finding = ORDERING_CHANGES_THE_PRIOR(
        functions.name, least=least[row] / size, most=most[row] / size, low=low, high=high
    )
    return Check(name=NAME, passed=False, message=finding.message, code=finding.code)
