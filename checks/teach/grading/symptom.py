"""Say in which direction a claimed conditional is wrong, without giving the right one away."""

from typing import Any

import numpy as np

from checks.claims.laws import as_law
from checks.model.variables import density_of
from closed_form.distributions.scalar import ScalarLaw

_GRID = np.sinh(np.linspace(-10, 10, 4001))
"""The grid, in interquartile ranges of the claim. It is fine near the median, and reaches far."""
_FEWEST_POINTS, _VISIBLE = 30, 0.03


def symptom(model: Any, name: str, claim: Any, others: dict[str, Any]) -> str | None:
    """Return a phrase such as "too narrow", from the quartiles of the model's density on a grid.

    It is None unless the variable is one continuous number, the grid resolves its density, and the
    difference is well above the grid's error.
    """
    law, density = as_law(claim, name), density_of(model)
    if not isinstance(law, ScalarLaw) or law.discrete or density.space.shapes[name] != ():
        return None
    low, median, high = law.ppf([0.25, 0.5, 0.75])
    x = median + (high - low) * _GRID
    points = {other: np.repeat([value], len(x), axis=0) for other, value in others.items()}
    with np.errstate(all="ignore"):
        logp = density(points | {name: x})
        mass = np.exp(logp - logp.max()) * np.gradient(x)
        mass /= mass.sum()
    if not (mass.max() < 1 / _FEWEST_POINTS and mass[0] + mass[-1] < 1e-9):
        return None
    first, second, third = np.interp([0.25, 0.5, 0.75], np.cumsum(mass) - mass / 2, x)
    shift, stretch = (median - second) / (third - first), np.log((high - low) / (third - first))
    found = []
    if abs(shift) > _VISIBLE:
        found.append("centred too high" if shift > 0 else "centred too low")
    if abs(stretch) > _VISIBLE:
        found.append("too wide" if stretch > 0 else "too narrow")
    return " and ".join(found) or None
