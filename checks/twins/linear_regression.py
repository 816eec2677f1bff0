"""The reference model and the cases for linear regression with an unknown variance."""

from typing import Any

import numpy as np

from checks.core.case import Case, Figure, Values
from checks.twins._regression_tables import (
    ABDOMEN,
    BODY_FAT,
    BODY_FAT_SOURCE,
    CEMENT,
    CEMENT_SOURCE,
    HEAT,
    with_intercept,
)


def twin(prior: Values, data: Values, new: Values) -> Any:
    return _proper(prior.mean, prior.cov, prior, data, new)


def g_prior_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model under Zellner's g-prior."""
    import pytensor.tensor as pt

    return _proper(prior.mean, prior.g * pt.linalg.inv(prior.X.T @ prior.X), prior, data, new)


def reference_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model under the improper prior 1 / σ²."""
    import pymc as pm

    sigma2 = pm.HalfFlat("sigma2")
    pm.Potential("reference", -pm.math.log(sigma2))
    return _likelihood(pm.Flat("beta", shape=data.X.get_value().shape[1]), sigma2, data, new)


def _proper(mean: Any, cov: Any, prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    sigma2 = pm.InverseGamma("sigma2", alpha=prior.shape, beta=prior.scale)
    # Scaling the factor, not the matrix, keeps Cholesky out of the gradient.
    factor = pt.sqrt(sigma2) * pt.linalg.cholesky(cov)
    beta = pm.MvNormal("beta", mean, chol=factor, shape=mean.get_value().shape)
    return _likelihood(beta, sigma2, data, new)


def _likelihood(beta: Any, sigma2: Any, data: Values, new: Values) -> Any:
    import pymc as pm

    pm.Normal("y", data.X @ beta, pm.math.sqrt(sigma2), observed=data.y)
    return pm.Normal.dist(new.X @ beta, pm.math.sqrt(sigma2))


_CEMENT = with_intercept(CEMENT[:, 0], CEMENT[:, 1])
_COV = [[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]]

CASES = [
    Case(
        "four-rows",
        prior={"mean": [0.5, 0, -1], "cov": _COV, "shape": 3, "scale": 2},
        data={"X": with_intercept([-1, 0, 1, 2], [0.5, -1, 1.5, 0]), "y": [0.1, 1.7, 0.4, 3.2]},
        new={"X": [1, 3, -1]},
        source="A correlated prior and four rows",
    ),
    Case(
        "more-columns-than-rows",
        prior={"mean": [0, 1, 0], "cov": _COV, "shape": 4, "scale": 3},
        data={"X": [[1, 2, -1]], "y": [3.5]},
        new={"X": [1, -1, 2]},
        source="One row for three coefficients",
    ),
    Case(
        "collinear",
        prior={"mean": [0, 0, 0], "cov": 4 * np.eye(3), "shape": 2, "scale": 1},
        data={"X": with_intercept([-1, 0, 1, 2], [-2, 0, 2, 4]), "y": [-1.9, 0.8, 3.1, 6.2]},
        new={"X": [1, 1, 0]},
        source="One column is twice another, so only the prior tells their coefficients apart",
    ),
    Case(
        "cement",
        prior={"mean": [50, 0, 0], "cov": np.diag([100, 1, 1]), "shape": 2, "scale": 10},
        data={"X": _CEMENT, "y": HEAT},
        new={"X": [1, 10, 50]},
        source=f"{CEMENT_SOURCE}; the first two ingredients",
    ),
    Case(
        "cement-g-prior",
        prior={"X": _CEMENT, "g": 13, "mean": [95, 0, 0], "shape": 1, "scale": 5},
        constructor="g_prior",
        twin=g_prior_twin,
        data={"X": _CEMENT, "y": HEAT},
        new={"X": [1, 10, 50]},
        source=f"{CEMENT_SOURCE}; a prior that is worth one of the 13 rows",
    ),
    Case(
        "body-fat",
        prior={},
        constructor="reference",
        twin=reference_twin,
        data={"X": with_intercept(ABDOMEN), "y": BODY_FAT},
        new={"X": [1, 148.1]},
        source=BODY_FAT_SOURCE,
        published=[
            Figure(["-39.2801847", "0.6313044"], "beta", "mean"),
            Figure(["-44.52", "0.58", "-34.04", "0.69"], "beta", "interval", 0.95),
            Figure("54.21599", "predictive", "mean"),
            Figure(["44.0967", "64.33528"], "predictive", "interval", 0.95),
        ],
    ),
]
