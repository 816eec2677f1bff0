"""`checks.derive`."""

from typing import Any

import numpy as np

from checks.conjugacy.conjugate import Derived, exact_posterior, why_not_conjugate
from checks.model.variables import density_of


def derive(model: Any = None, *, seed: int = 0) -> Derived:
    """The exact posterior of a PyMC model, or `NotConjugate`. It is never an approximation.

    The families are beta, gamma, inverse gamma, Pareto, Dirichlet, Wishart, normal and multivariate
    normal; normal-inverse-gamma, normal-gamma and normal-Wishart; and independent products of them.

    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     lam = pm.Gamma("lam", 1, 1)
    ...     times = pm.Exponential("times", lam, observed=[10, 15, 20, 25, 30])
    >>> derive(model)["lam"]
    Gamma(shape=6, rate=101)
    """
    density, rng = density_of(model), np.random.default_rng(seed)
    if derived := exact_posterior(density, rng):
        return derived
    raise why_not_conjugate(density, rng)
