"""The reference model and the cases for inverse gamma data of known shape under a gamma prior."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._tables import STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    theta = pm.Gamma("theta", alpha=prior.shape, beta=prior.rate)
    pm.InverseGamma("y", alpha=data.known_shape, beta=theta, observed=data.y)
    return pm.InverseGamma.dist(alpha=new.known_shape, beta=theta)


CASES = [
    Case(
        "one-observation",
        prior={"shape": 2, "rate": 3},
        data={"y": [0.6], "known_shape": 2.5},
        new={"known_shape": 2.5},
        source="One observation adds its reciprocal to the rate",
    ),
    Case(
        "levy",
        prior={"shape": 1.5, "rate": 0.5},
        data={"y": [0.7, 45, 3.2], "known_shape": 0.5},
        new={"known_shape": 0.5},
        source="Shape one half: Lévy data, which have no mean",
    ),
    Case(
        "strikes",
        prior={"shape": 1, "rate": 0.1},
        data={"y": STRIKES, "known_shape": 0.7},
        new={"known_shape": 0.7},
        source=STRIKES_SOURCE,
    ),
    Case(
        "new-shape",
        prior={"shape": 5, "rate": 2},
        data={"y": [1.1, 0.8], "known_shape": 3},
        new={"known_shape": 8},
        source="A prediction at another shape than the data had",
    ),
]
