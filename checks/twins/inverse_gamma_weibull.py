"""The reference model and the cases for Weibull times under an inverse gamma prior."""

from typing import Any

import numpy as np

from checks.core.case import Case, Values
from checks.twins._tables import STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    theta = pm.InverseGamma("theta", alpha=prior.shape, beta=prior.scale)
    time = pm.Weibull.dist(alpha=data.known_shape, beta=theta ** (1 / data.known_shape))
    pm.Censored(
        "times", time, upper=pm.math.where(data.censored, data.times, np.inf), observed=data.times
    )
    return pm.Weibull.dist(alpha=new.known_shape, beta=theta ** (1 / new.known_shape))


CASES = [
    Case(
        "one-time",
        prior={"shape": 3, "scale": 2},
        data={"times": [1.4], "known_shape": 2, "censored": [False]},
        new={"known_shape": 2},
        source="One Rayleigh time",
    ),
    Case(
        "falling-hazard",
        prior={"shape": 2, "scale": 1},
        data={"times": [0.05, 3.1, 0.6], "known_shape": 0.6, "censored": [False, False, False]},
        new={"known_shape": 0.6},
        source="A shape below 1, so the predictive is unbounded at zero",
    ),
    Case(
        "life-test",
        prior={"shape": 2, "scale": 500},
        data={
            "times": [6.1, 8.4, 10, 10],
            "known_shape": 3,
            "censored": [False, False, True, True],
        },
        new={"known_shape": 3},
        source="Four units, of which two outlast the test",
    ),
    Case(
        "strikes-censored",
        prior={"shape": 2, "scale": 30},
        data={
            "times": [min(days, 60) for days in STRIKES],
            "known_shape": 0.9,
            "censored": [days > 60 for days in STRIKES],
        },
        new={"known_shape": 0.9},
        source=STRIKES_SOURCE,
    ),
]
