"""A picture of one distribution under the density of another."""

import numpy as np

from checks.claims.laws import element_law
from checks.core.evidence import Panel
from checks.expectations.vector import panels_of_draws
from checks.stats.means import Spectrum
from checks.stats.panels import panels
from closed_form import Law

_RUNS, _DRAWS = 20, 1000


def panels_of(name: str, shown: Law, claim: Law, rng: np.random.Generator) -> list[Panel]:
    """Return panels of draws from `shown` under the density of `claim`, for a few elements."""
    if element_law(claim) is None:
        draws, expected = (law.rvs(_RUNS * _DRAWS, rng=rng) for law in (shown, claim))
        return panels_of_draws(name, draws, expected, rng)
    size = max(_RUNS, _DRAWS * 10 // max(10, np.size(shown.mean())))
    return list(panels(name, claim, shown.rvs((_RUNS, size), rng=rng), Spectrum(0), rng))
