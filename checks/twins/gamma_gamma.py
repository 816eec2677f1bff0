"""The reference model and the cases for gamma data of known shape under a gamma prior."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._tables import FLIPPERS, FLIPPERS_SOURCE, STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    lam = pm.Gamma("lam", alpha=prior.shape, beta=prior.rate)
    pm.Gamma("y", alpha=data.known_shape, beta=lam, observed=data.y)
    return pm.Gamma.dist(alpha=new.known_shape, beta=lam)


CASES = [
    Case(
        "one-observation",
        prior={"shape": 2, "rate": 3},
        data={"y": [1.7], "known_shape": 2.5},
        new={"known_shape": 2.5},
        source="One observation adds its shape, and not 1, to the shape",
    ),
    Case(
        "small-shape",
        prior={"shape": 1.5, "rate": 0.5},
        data={"y": [0.01, 2.3, 0.4], "known_shape": 0.4},
        new={"known_shape": 0.4},
        source="A shape below 1, so the predictive is unbounded at zero",
    ),
    Case(
        "strikes",
        prior={"shape": 1, "rate": 30},
        data={"y": STRIKES, "known_shape": 0.9},
        new={"known_shape": 0.9},
        source=STRIKES_SOURCE,
    ),
    Case(
        "flippers",
        prior={"shape": 4, "rate": 1},
        data={"y": FLIPPERS, "known_shape": 750},
        new={"known_shape": 750},
        source=FLIPPERS_SOURCE,
    ),
]
