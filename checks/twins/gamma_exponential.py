"""The reference model and the cases for exponential times, some censored, under a gamma prior."""

from typing import Any

import numpy as np

from checks.core.case import Case, Figure, Values
from checks.twins._tables import STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    lam = pm.Gamma("lam", alpha=prior.shape, beta=prior.rate)
    time = pm.Exponential.dist(lam)
    pm.Censored(
        "times", time, upper=pm.math.where(data.censored, data.times, np.inf), observed=data.times
    )
    return pm.Exponential.dist(lam)


_QUAKES = [
    840, 157, 145, 44, 33, 121, 150, 280, 434, 736, 584, 887, 263, 1901, 695, 294, 562, 721, 76,
    710,
]  # fmt: skip


CASES = [
    Case(
        "one-time",
        prior={"shape": 2, "rate": 3},
        data={"times": [1.5], "censored": [False]},
        source="One event",
    ),
    Case(
        "five-times",
        prior={"shape": 1, "rate": 1},
        data={"times": [5, 10, 20, 25, 40], "censored": [False, False, False, False, False]},
        source="Five times that sum to 100 give Gamma(6, 101), and not Gamma(101, 6)",
    ),
    Case(
        "all-censored",
        prior={"shape": 2, "rate": 10},
        data={"times": [3, 8], "censored": [True, True]},
        source="No event yet: only the rate changes",
    ),
    Case(
        "earthquakes",
        prior={"shape": 10, "rate": 4000},
        data={"times": _QUAKES, "censored": [False] * len(_QUAKES)},
        source="Days between earthquakes: Newcastle University MAS2903 notes, chapter 2",
        published=[
            Figure("30", "shape"),
            Figure("13633", "rate"),
            Figure("0.00213", "lam", "mode"),
            Figure("0.00220", "lam", "mean"),
            Figure("0.00040", "lam", "std"),
        ],
    ),
    Case(
        "strikes-censored",
        prior={"shape": 1, "rate": 30},
        data={
            "times": [min(days, 60) for days in STRIKES],
            "censored": [days > 60 for days in STRIKES],
        },
        source=STRIKES_SOURCE,
    ),
]
