"""The reference model and the cases for normal data with an unknown variance."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins._tables import FLIPPERS, FLIPPERS_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    return _likelihood(pm.InverseGamma("sigma2", alpha=prior.shape, beta=prior.scale), data, new)


def reference_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model under the improper prior 1 / σ²."""
    import pymc as pm

    sigma2 = pm.HalfFlat("sigma2")
    pm.Potential("reference", -pm.math.log(sigma2))
    return _likelihood(sigma2, data, new)


def _likelihood(sigma2: Any, data: Values, new: Values) -> Any:
    import pymc as pm

    pm.Normal("y", data.mu, pm.math.sqrt(sigma2), observed=data.y)
    return pm.Normal.dist(new.mu, pm.math.sqrt(sigma2))


CASES = [
    Case(
        "one-observation",
        prior={"shape": 3, "scale": 2},
        data={"y": [2.5], "mu": 1},
        new={"mu": 1},
        source="One observation adds half to the shape",
    ),
    Case(
        "three-observations",
        prior={"shape": 1.5, "scale": 0.2},
        data={"y": [0.3, -1.2, 2.1], "mu": 0},
        new={"mu": 5},
        source="A weak prior, and a new observation about another mean",
    ),
    Case(
        "flippers",
        prior={"shape": 2, "scale": 50},
        data={"y": FLIPPERS, "mu": 196},
        new={"mu": 196},
        source=FLIPPERS_SOURCE,
    ),
    Case(
        "reference",
        prior={},
        data={"y": [9.2, 10.9, 10.3, 8.1, 11.6, 9.7], "mu": 10},
        new={"mu": 10},
        source="The prior 1 / σ²",
        constructor="reference",
        twin=reference_twin,
    ),
]
