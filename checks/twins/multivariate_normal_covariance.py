"""The reference model and the cases for normal vectors with an unknown covariance."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._regression_tables import CEMENT, CEMENT_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    from checks.twins._bivariate import inverse_wishart, normal_logp

    cov = inverse_wishart("cov", prior.df, prior.scale)
    pm.Potential("y", normal_logp(data.y, data.mu, cov))
    return pm.MvNormal.dist(new.mu, cov)


CASES = [
    Case(
        "one-observation",
        prior={"df": 5, "scale": [[2, 0.5], [0.5, 1]]},
        data={"y": [[1.5, -0.5]], "mu": [[0, 1]]},
        new={"mu": [0, 1]},
        source="One observation, whose scatter is singular",
    ),
    Case(
        "fractional-df",
        prior={"df": 1.5, "scale": [[1, -0.3], [-0.3, 2]]},
        data={"y": [[0.2, 0.4], [1.9, -2.2], [-0.7, 1.1]], "mu": [[0.5, 0], [1, -1], [0, 0]]},
        new={"mu": [3, -2]},
        source="Degrees of freedom that are not a whole number, and fewer than the dimension",
    ),
    Case(
        "prior-conflict",
        prior={"df": 20, "scale": [[20, 18], [18, 20]]},
        data={"y": [[2.1, -1.8], [-1.5, 1.9], [0.9, -1.2], [-2.4, 2.0]], "mu": [[0, 0]] * 4},
        new={"mu": [0, 0]},
        source="The prior expects a correlation of 0.9 and the data show nearly -1",
    ),
    Case(
        "cement",
        prior={"df": 4, "scale": [[200, 0], [0, 200]]},
        data={"y": CEMENT[:, [1, 3]], "mu": [[48, 30]] * 13},
        new={"mu": [48, 30]},
        source=f"{CEMENT_SOURCE}; the second and fourth ingredients",
    ),
]
