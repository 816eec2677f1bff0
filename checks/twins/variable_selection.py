"""The reference model and the cases for regression under a spike-and-slab prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from checks.core.case import Case, Values
from checks.twins._regression_tables import CEMENT, CEMENT_SOURCE, HEAT


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    shape = prior.inclusion.get_value().shape
    gamma = pm.Bernoulli("gamma", prior.inclusion, shape=shape)
    sigma = pm.math.sqrt(pm.InverseGamma("sigma2", alpha=prior.shape, beta=prior.scale))
    beta = pm.Normal("beta", 0, sigma * pm.math.where(gamma, prior.slab, prior.spike), shape=shape)
    pm.Normal("y", data.X @ beta, sigma, observed=data.y)
    return pm.Normal.dist(new.X @ beta, sigma)


def _prior(inclusion: list[float], spike: float, slab: float, scale: float = 2) -> dict[str, Any]:
    return {"inclusion": inclusion, "spike": spike, "slab": slab, "shape": 3, "scale": scale}


_ORTHOGONAL = [[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]
_STANDARD = (CEMENT - CEMENT.mean(axis=0)) / CEMENT.std(axis=0)

_CASES = [
    Case(
        "orthogonal",
        prior=_prior([0.5, 0.5, 0.5, 0.5], 0.5, 2),
        data={"X": _ORTHOGONAL, "y": [3.1, -0.4, 2.6, -1.2]},
        new={"X": [1, 0.5, -1, 0]},
        source="Four orthogonal predictors, of which two matter",
    ),
    Case(
        "one-row",
        prior=_prior([0.2, 0.4, 0.6, 0.8], 0.5, 1.5),
        data={"X": [[1, 2, -1, 0.5]], "y": [3.5]},
        new={"X": [1, -1, 2, 0]},
        source="One row for four predictors, each with its own prior chance",
    ),
    Case(
        "twin-columns",
        prior=_prior([0.3, 0.3, 0.5, 0.5], 0.5, 1.5),
        data={"X": [[1, 1, 0, 1], [-1, -1, 1, 0], [2, 2, 1, -1]], "y": [1.8, -2.3, 4.1]},
        new={"X": [1, 0, 0, 1]},
        source="Two identical columns, either of which can explain the data",
    ),
    Case(
        "cement",
        prior=_prior([0.5, 0.5, 0.5, 0.5], 1, 3, scale=10),
        data={"X": _STANDARD, "y": np.subtract(HEAT, np.mean(HEAT))},
        new={"X": [1, 0, -1, 0]},
        source=f"{CEMENT_SOURCE}; standardised",
    ),
    Case(
        "narrow-spike",
        prior=_prior([0.5, 0.5, 0.5, 0.5], 1e-5, 2),
        data={"X": _ORTHOGONAL, "y": [3.1, -0.4, 2.6, -1.2]},
        new={"X": [1, 0.5, -1, 0]},
        source="A spike so narrow that an indicator hardly ever changes",
        hard=True,
    ),
]
CASES = [replace(case, sampler="gibbs") for case in _CASES]
