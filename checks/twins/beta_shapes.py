"""The reference model and the cases for beta data with both shapes unknown."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._quadrature import positive_prior


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    def log_density(alpha: Any, beta: Any) -> Any:
        linear = alpha * prior.log_product + beta * prior.log_complement
        return linear - prior.count * pt.special.betaln(alpha, beta)

    alpha, beta = positive_prior(["alpha", "beta"], log_density)
    pm.Beta("y", alpha, beta, observed=data.y)
    return pm.Beta.dist(alpha, beta)


CASES = [
    Case(
        "one-observation",
        prior={"log_product": -1.8, "log_complement": -1.8, "count": 2},
        data={"y": [0.3]},
        source="One observation, which alone could not fix two parameters",
    ),
    Case(
        "three-observations",
        prior={"log_product": -1, "log_complement": -0.8, "count": 1},
        data={"y": [0.62, 0.8, 0.71]},
        source="A prior worth one observation, and three more",
    ),
    Case(
        "u-shaped",
        prior={"log_product": -1.5, "log_complement": -1.5, "count": 1},
        data={"y": [0.03, 0.97, 0.2, 0.99, 0.01, 0.85, 0.55, 0.06, 0.93, 0.4, 0.02, 0.9]},
        source="Proportions near both ends, so both shapes are below 1",
    ),
    Case(
        "small-proportions",
        prior={"log_product": -2.5, "log_complement": -0.2, "count": 1},
        data={"y": [0.04, 0.11, 0.07, 0.02, 0.15, 0.09, 0.05, 0.08, 0.12, 0.06]},
        source="Proportions near 0, so one shape is ten times the other",
    ),
]
