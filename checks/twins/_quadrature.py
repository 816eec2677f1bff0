"""Priors that PyMC does not have, normalised by quadrature inside the reference model's graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def positive_prior(names: Sequence[str], log_density: Callable[..., Any]) -> list[Any]:
    """Declare one or two positive variables with density ∝ exp(log_density).

    The constant is a Gauss-Legendre sum over fixed panels of the logs, from e⁻³² to e¹², which
    shares nothing with the adaptive rule of the formulas. It suits priors worth a few observations.
    """
    import pymc as pm
    import pytensor.tensor as pt

    edges = np.r_[-32, -22, -14, -9, -6, -4, np.arange(-3, 7), 8, 12]
    nodes, weights = np.polynomial.legendre.leggauss(18)
    half = np.diff(edges)[:, None] / 2
    logs = (edges[:-1, None] + half * (1 + nodes)).ravel()
    grid = np.ix_(*[np.exp(logs)] * len(names))
    log_weights = sum(np.ix_(*[np.log(half * weights).ravel() + logs] * len(names)))
    terms = log_density(*map(pt.constant, grid)) + log_weights
    log_total = terms.max() + pt.log(pt.exp(terms - terms.max()).sum())
    variables = [pm.HalfFlat(name) for name in names]
    pm.Potential("prior", log_density(*variables) - log_total)
    return variables
