"""The reference model and the cases for von Mises angles with an unknown mean."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    mu = pm.VonMises("mu", mu=prior.mean, kappa=prior.kappa)
    pm.VonMises("angles", mu=mu, kappa=data.concentration, observed=data.angles)
    return pm.VonMises.dist(mu=mu, kappa=new.concentration)


CASES = [
    Case(
        "one-angle",
        prior={"mean": 0, "kappa": 3},
        data={"angles": [1.5], "concentration": 4},
        new={"concentration": 4},
        source="One angle, nearly at right angles to the prior",
    ),
    Case(
        "across-the-cut",
        prior={"mean": 3, "kappa": 1},
        data={"angles": [3.0, -2.9, -3.1], "concentration": 2},
        new={"concentration": 2},
        source="Angles either side of ±π, whose arithmetic mean points the wrong way",
    ),
    Case(
        "opposed",
        prior={"mean": -1, "kappa": 4},
        data={"angles": [2.1], "concentration": 2},
        new={"concentration": 1},
        source="An angle opposite the prior lowers the concentration",
    ),
    Case(
        "compass",
        prior={"mean": 0, "kappa": 0.1},
        data={"angles": [0.82, 0.71, 0.95, 0.77, 0.88, 0.69, 0.8, 0.91], "concentration": 100},
        new={"concentration": 100},
        source="Eight precise bearings under a nearly uniform prior",
    ),
]
