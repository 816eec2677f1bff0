"""The reference model and the cases for normal data whose mean is linear in their variance."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._quadrature import positive_prior


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    (v,) = positive_prior(
        ["v"], lambda v: (prior.p - 1) * pm.math.log(v) - (prior.a * v + prior.b / v) / 2
    )
    pm.Normal("y", data.loc + data.skew * v, pm.math.sqrt(v), observed=data.y)
    return pm.Normal.dist(new.loc + new.skew * v, pm.math.sqrt(v))


CASES = [
    Case(
        "one-observation",
        prior={"p": 1, "a": 2, "b": 1},
        data={"y": [1.8], "skew": 0.7, "loc": 0},
        new={"skew": 0.7, "loc": 0},
        source="With p = 1 the prior predictive is the hyperbolic law",
    ),
    Case(
        "inverse-gaussian",
        prior={"p": -0.5, "a": 1, "b": 3},
        data={"y": [7.1, 9.4, 5.2], "skew": -1.5, "loc": 10},
        new={"skew": -1.5, "loc": 10},
        source="With p = −1/2 the prior predictive is the normal-inverse Gaussian law",
    ),
    Case(
        "no-skew",
        prior={"p": 2.5, "a": 0.5, "b": 0.01},
        data={"y": [0.3, -1.1], "skew": 0, "loc": 0},
        new={"skew": 2, "loc": -1},
        source="A prior close to a gamma, symmetric data and a skewed predictive",
    ),
    Case(
        "large-order",
        prior={"p": 0, "a": 1, "b": 1},
        data={"y": [(37 * i % 101 - 35) / 20 for i in range(400)], "skew": 0.4, "loc": 0},
        new={"skew": 0.4, "loc": 0},
        source="400 observations take the Bessel function to order 200",
    ),
]
