"""The reference model and the cases for von Mises angles with an unknown concentration."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._quadrature import positive_prior


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    def log_density(kappa: Any) -> Any:
        return -kappa * prior.spread - prior.count * pt.log(pt.ive(0, kappa))

    (kappa,) = positive_prior(["kappa"], log_density)
    pm.VonMises("angles", mu=data.mean, kappa=kappa, observed=data.angles)
    return pm.VonMises.dist(mu=new.mean, kappa=kappa)


CASES = [
    Case(
        "one-angle",
        prior={"spread": 1, "count": 1},
        data={"angles": [0.4], "mean": 0},
        new={"mean": 0},
        source="One angle, under a prior worth one more",
    ),
    Case(
        "opposite",
        prior={"spread": 0.5, "count": 0.5},
        data={"angles": [3.0, -2.6, 2.2], "mean": 0.1},
        new={"mean": 0},
        source="The angles point away from the mean, so the mode is at zero concentration",
    ),
    Case(
        "across-the-cut",
        prior={"spread": 0.6, "count": 2},
        data={"angles": [2.9, -3.0, 3.1, -2.7, 2.5], "mean": 3},
        new={"mean": 0},
        source="The angles lie on both sides of ±π",
    ),
    Case(
        "tight",
        prior={"spread": 0.1, "count": 1},
        data={"angles": [1.1, 0.92, 1.03, 0.85, 1.2, 0.97, 1.06, 0.9, 1.12, 1.01], "mean": 1},
        new={"mean": 0},
        source="Ten close angles: a concentration near 35",
    ),
]
