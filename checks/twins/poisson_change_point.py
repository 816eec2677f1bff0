"""The reference model and the cases for Poisson counts whose rate changes once."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    switch = pm.DiscreteUniform("switch", prior.first, prior.last)
    early = pm.Gamma("early", alpha=prior.shape, beta=prior.rate)
    late = pm.Gamma("late", alpha=prior.shape, beta=prior.rate)

    def expected(at: Values) -> Any:
        return pm.math.where(at.time < switch, early, late) * at.exposure

    pm.Poisson("counts", expected(data), observed=data.counts)
    return pm.Poisson.dist(expected(new))


_DISASTERS = [
    4, 5, 4, 1, 0, 4, 3, 4, 0, 6, 3, 3, 4, 0, 2, 6, 3, 3, 5, 4, 5, 3, 1, 4, 4, 1, 5, 5, 3, 4, 2, 5,
    2, 2, 3, 4, 2, 1, 3, 2, 2, 1, 1, 1, 1, 3, 0, 0, 1, 0, 1, 1, 0, 0, 3, 1, 0, 3, 2, 2, 0, 1, 1, 1,
    0, 1, 0, 1, 0, 0, 0, 2, 1, 0, 0, 0, 1, 1, 0, 2, 3, 3, 1, 1, 2, 1, 1, 1, 1, 2, 4, 2, 0, 0, 0, 1,
    4, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1,
]  # fmt: skip

CASES = [
    Case(
        "one-count",
        prior={"shape": 2, "rate": 1, "first": 0, "last": 3},
        data={"counts": [3], "time": [1], "exposure": [1]},
        new={"time": 2, "exposure": 1},
        source="One count says nothing of the switch, and informs the rate on its own side",
        sampler="gibbs",
    ),
    Case(
        "no-change",
        prior={"shape": 3, "rate": 1, "first": 1, "last": 5},
        data={"counts": [3, 2, 4, 3, 2, 3], "time": list(range(6)), "exposure": [1] * 6},
        new={"time": 6, "exposure": 1},
        source="A steady rate, which leaves the switch likeliest at the two ends",
        sampler="gibbs",
    ),
    Case(
        "unequal-exposures",
        prior={"shape": 1.5, "rate": 0.5, "first": -2, "last": 2},
        data={
            "counts": [1, 4, 0, 7, 5],
            "time": [-3, -1.5, 0, 0.5, 4],
            "exposure": [1, 2.5, 0.5, 2, 1],
        },
        new={"time": 0, "exposure": 2},
        source="Irregular times and exposures, and a prediction that may lie on either side",
        sampler="gibbs",
    ),
    Case(
        "coal-mining",
        prior={"shape": 1, "rate": 1, "first": 1852, "last": 1962},
        data={"counts": _DISASTERS, "time": list(range(1851, 1963)), "exposure": [1] * 112},
        new={"time": 1890, "exposure": 1},
        source="British coal-mining disasters a year, 1851 to 1962: Jarrett (1979), Biometrika 66",
        sampler="gibbs",
    ),
]
