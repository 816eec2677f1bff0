"""The reference model and the cases for log-normal data with an unknown mean and variance."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._tables import FLIPPERS, FLIPPERS_SOURCE, STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    sigma2 = pm.InverseGamma("sigma2", alpha=prior.shape, beta=prior.scale)
    mu = pm.Normal("mu", prior.mean, pm.math.sqrt(sigma2 / prior.kappa))
    pm.LogNormal("y", mu, pm.math.sqrt(sigma2), observed=data.y)
    return pm.LogNormal.dist(mu, pm.math.sqrt(sigma2))


CASES = [
    Case(
        "one-observation",
        prior={"mean": 0, "kappa": 2, "shape": 3, "scale": 2},
        data={"y": [4.5]},
        source="One observation; the evidence needs its Jacobian",
    ),
    Case(
        "below-one",
        prior={"mean": -2, "kappa": 0.5, "shape": 2, "scale": 1},
        data={"y": [0.02, 0.3, 0.11]},
        source="Values below 1, whose logs are negative",
    ),
    Case(
        "strikes",
        prior={"mean": 3, "kappa": 1, "shape": 2, "scale": 2},
        data={"y": STRIKES},
        source=STRIKES_SOURCE,
    ),
    Case(
        "flippers",
        prior={"mean": 5.3, "kappa": 0.5, "shape": 2, "scale": 0.005},
        data={"y": FLIPPERS},
        source=FLIPPERS_SOURCE,
    ),
]
