"""The reference model and the cases for Pareto data of known minimum under a gamma prior."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._tables import STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    alpha = pm.Gamma("alpha", alpha=prior.shape, beta=prior.rate)
    pm.Pareto("y", alpha=alpha, m=data.minimum, observed=data.y)
    return pm.Pareto.dist(alpha=alpha, m=new.minimum)


_DEATHS = [
    128,
    329,
    101,
    323,
    535,
    407,
    282,
    167,
    260,
    148,
    520,
    425,
    234,
    313,
    159,
    229,
    308,
    319,
    224,
    171,
]


CASES = [
    Case(
        "one-observation",
        prior={"shape": 3, "rate": 2},
        data={"y": [5], "minimum": 2},
        new={"minimum": 2},
        source="One observation, and a minimum that is not 1",
    ),
    Case(
        "at-the-minimum",
        prior={"shape": 2, "rate": 1},
        data={"y": [0.5, 0.5, 0.8], "minimum": 0.5},
        new={"minimum": 0.5},
        source="Observations at the minimum leave the rate as it was",
    ),
    Case(
        "long-strikes",
        prior={"shape": 2, "rate": 1},
        data={"y": [days for days in STRIKES if days >= 40], "minimum": 40},
        new={"minimum": 40},
        source=STRIKES_SOURCE,
    ),
    Case(
        "airline-deaths",
        prior={"shape": 1, "rate": 1},
        data={"y": _DEATHS, "minimum": 100},
        new={"minimum": 200},
        source="Airline death tolls from 100, 1985-99: FiveThirtyEight, Aviation Safety Network",
    ),
]
