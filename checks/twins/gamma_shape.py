"""The reference model and the cases for gamma data with an unknown shape."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._quadrature import positive_prior


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    (shape,) = positive_prior(
        ["shape"], lambda shape: shape * prior.log_product - prior.count * pt.gammaln(shape)
    )
    pm.Gamma("y", alpha=shape, beta=data.rate, observed=data.y)
    return pm.Gamma.dist(alpha=shape, beta=new.rate)


CASES = [
    Case(
        "one-observation",
        prior={"log_product": 0, "count": 1},
        data={"y": [1.7], "rate": 2},
        new={"rate": 2},
        source="One observation, under a prior worth one more",
    ),
    Case(
        "below-one",
        prior={"log_product": -1.5, "count": 0.5},
        data={"y": [0.004, 0.31, 0.052, 0.9], "rate": 1},
        new={"rate": 3},
        source="A shape below 1, so the data's density has a pole at 0",
    ),
    Case(
        "prior-conflict",
        prior={"log_product": 9, "count": 3},
        data={"y": [4.1, 2.2, 7.5], "rate": 0.5},
        new={"rate": 0.5},
        source="The prior expects a shape near 20, and the data one near 2",
    ),
    Case(
        "twelve-observations",
        prior={"log_product": 1, "count": 1},
        data={"y": [11, 14.2, 9.7, 12.5, 16.1, 10.4, 13.3, 12, 8.8, 15.2, 11.9, 13], "rate": 3},
        new={"rate": 0.1},
        source="A large shape, and a predictive at another rate",
    ),
]
