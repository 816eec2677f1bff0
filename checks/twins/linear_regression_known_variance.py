"""The reference model and the cases for linear regression with a known variance."""

from typing import Any

import numpy as np

from checks.core.case import Case, Values
from checks.twins._regression_tables import CEMENT, CEMENT_SOURCE, HEAT, with_intercept


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    beta = pm.MvNormal("beta", prior.mean, prior.cov, shape=prior.mean.get_value().shape)
    pm.Normal("y", data.X @ beta, data.sigma, observed=data.y)
    return pm.Normal.dist(new.X @ beta, new.sigma)


CASES = [
    Case(
        "unequal-noise",
        prior={"mean": [0.5, 0, -1], "cov": [[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]]},
        data={
            "X": with_intercept([-1, 0, 1, 2], [0.5, -1, 1.5, 0]),
            "y": [0.1, 1.7, 0.4, 3.2],
            "sigma": [0.5, 1, 2, 0.8],
        },
        new={"X": [1, 3, -1], "sigma": 1.5},
        source="A correlated prior, and four rows that each have their own noise",
    ),
    Case(
        "more-columns-than-rows",
        prior={"mean": [0, 1, 0], "cov": np.diag([1, 4, 9])},
        data={"X": [[1, 2, -1]], "y": [3.5], "sigma": [0.7]},
        new={"X": [1, -1, 2], "sigma": 0.7},
        source="One row for three coefficients",
    ),
    Case(
        "collinear",
        prior={"mean": [0, 0, 0], "cov": 4 * np.eye(3)},
        data={"X": [[1, 1, 0], [1, 1, 0], [1, 0, 1]], "y": [2.2, 1.6, -0.4], "sigma": [1] * 3},
        new={"X": [0, 1, -1], "sigma": 1},
        source="An intercept and a column for each of two groups, which add up to it",
    ),
    Case(
        "cement",
        prior={"mean": [50, 0, 0], "cov": np.diag([400, 4, 4])},
        data={"X": with_intercept(CEMENT[:, 0], CEMENT[:, 1]), "y": HEAT, "sigma": [2.4] * 13},
        new={"X": [1, 10, 50], "sigma": 2.4},
        source=f"{CEMENT_SOURCE}; the first two ingredients",
    ),
]
