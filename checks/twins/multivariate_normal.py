"""The reference model and the cases for normal vectors with an unknown mean and covariance."""

from typing import Any

import numpy as np

from checks.core.case import Case, Figure, Values
from checks.twins._regression_tables import CEMENT, CEMENT_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    from checks.twins._bivariate import inverse_wishart, normal_logp

    cov = inverse_wishart("cov", prior.df, prior.scale)
    mu = pm.Flat("mu", shape=2)
    pm.Potential("mu_density", normal_logp(mu, prior.mean, cov, prior.kappa))
    pm.Potential("y", normal_logp(data.y, mu, cov))
    return pm.MvNormal.dist(mu, cov)


CASES = [
    Case(
        "one-observation",
        prior={"mean": [0, 1], "kappa": 2, "df": 6, "scale": [[2, 0.5], [0.5, 1]]},
        data={"y": [[1.5, -0.5]]},
        source="One observation, so the scale grows only by its distance from the prior mean",
    ),
    Case(
        "fractional-df",
        prior={"mean": [1, -1], "kappa": 0.5, "df": 4.9, "scale": [[1, -0.3], [-0.3, 2]]},
        data={"y": [[0.2, 0.4], [1.9, -2.2], [-0.7, 1.1]]},
        source="Degrees of freedom that are not a whole number",
    ),
    Case(
        "collinear",
        prior={"mean": [-1, 1], "kappa": 0.05, "df": 7, "scale": [[9, 15], [15, 74]]},
        data={"y": np.arange(20.0).reshape(10, 2)},
        source="Points on a line, whose scatter is singular: the test suite of the Rust crate rv",
        published=[Figure(["8.950249", "9.955224"], "mean")],
    ),
    Case(
        "cement",
        prior={"mean": [10, 10], "kappa": 1, "df": 4, "scale": [[25, 0], [0, 25]]},
        data={"y": CEMENT[:, [0, 2]]},
        source=f"{CEMENT_SOURCE}; the first and third ingredients",
    ),
]
