"""The reference model and the cases for normal data with an unknown mean."""

from typing import Any

from checks.core.case import Case, Figure, Values
from checks.twins._tables import FLIPPERS, FLIPPERS_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    return _likelihood(pm.Normal("mu", prior.mean, prior.sd), data, new)


def reference_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model under the flat prior."""
    import pymc as pm

    return _likelihood(pm.Flat("mu"), data, new)


def _likelihood(mu: Any, data: Values, new: Values) -> Any:
    import pymc as pm

    pm.Normal("y", mu, data.sigma, observed=data.y)
    return pm.Normal.dist(mu, new.sigma)


CASES = [
    Case(
        "one-observation",
        prior={"mean": 1, "sd": 2},
        data={"y": [3.5], "sigma": [1.5]},
        new={"sigma": 1.5},
        source="One observation, about as precise as the prior",
    ),
    Case(
        "unequal-errors",
        prior={"mean": 0, "sd": 10},
        data={"y": [4.1, 7.9, -2.0], "sigma": [1, 3, 8]},
        new={"sigma": 2},
        source="Three measurements of very different precision",
    ),
    Case(
        "hippocampus",
        prior={"mean": 6.5, "sd": 0.4},
        data={"y": [5.735], "sigma": [0.1]},
        new={"sigma": 0.5},
        source="The mean of 25 volumes with sd 0.5: Johnson, Ott and Dogucu, Bayes Rules!, ch. 5",
        published=[
            Figure("5.78", "mu", "mean"),
            Figure("0.009411765", "mu", "var"),
            Figure("0.09701425", "mu", "std"),
        ],
    ),
    Case(
        "flippers",
        prior={"mean": 200, "sd": 15},
        data={"y": FLIPPERS, "sigma": [7] * len(FLIPPERS)},
        new={"sigma": 7},
        source=FLIPPERS_SOURCE,
    ),
    Case(
        "reference",
        prior={},
        data={"y": [0.4, 1.9], "sigma": [1, 2]},
        new={"sigma": 1},
        source="The flat prior",
        constructor="reference",
        twin=reference_twin,
    ),
]
