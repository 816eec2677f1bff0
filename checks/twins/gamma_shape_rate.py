"""The reference model and the cases for gamma data with an unknown shape and rate."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._quadrature import positive_prior


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    def log_density(shape: Any, rate: Any) -> Any:
        power = shape * (prior.total_count * pt.log(rate) + prior.log_product)
        return power - rate * prior.total - prior.count * pt.gammaln(shape)

    shape, rate = positive_prior(["shape", "rate"], log_density)
    pm.Gamma("y", alpha=shape, beta=rate, observed=data.y)
    return pm.Gamma.dist(alpha=shape, beta=rate)


CASES = [
    Case(
        "one-observation",
        prior={"log_product": 0, "total": 4, "count": 2, "total_count": 2},
        data={"y": [2.5]},
        source="One observation, which alone could not fix two parameters",
    ),
    Case(
        "unequal-counts",
        prior={"log_product": 1, "total": 2, "count": 2, "total_count": 0.5},
        data={"y": [0.8, 3.1, 1.9]},
        source="Miller's general prior, with the product and the total from samples of two sizes",
    ),
    Case(
        "below-one",
        prior={"log_product": -2, "total": 1, "count": 1, "total_count": 1},
        data={"y": [0.02, 1.4, 0.3, 0.007, 2.9, 0.11]},
        source="A shape below 1, so the data's density has a pole at 0",
    ),
    Case(
        "ridge",
        prior={"log_product": 1.5, "total": 6, "count": 1, "total_count": 1},
        data={"y": [5.2, 6.1, 4.4, 7.3, 5.8, 6.6, 4.9, 5.5, 8.0, 6.2, 3.9, 5.7]},
        source="Close observations, which tie the rate tightly to the shape",
    ),
]
