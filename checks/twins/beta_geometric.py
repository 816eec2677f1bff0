"""The reference model and the cases for geometric counts under a beta prior."""

from typing import Any

from checks.core.case import Case, Figure, Values
from checks.twins._tables import STRIKES, STRIKES_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Beta("p", prior.alpha, prior.beta)
    # PyMC's geometric counts trials, so it starts at 1.
    pm.Geometric("trials", p=p, observed=data.failures + 1)
    return pm.Geometric.dist(p=p) - 1


CASES = [
    Case(
        "first-try",
        prior={"alpha": 2, "beta": 3},
        data={"failures": [0]},
        source="A success at once: counting trials for failures would show",
    ),
    Case(
        "three-runs",
        prior={"alpha": 0.5, "beta": 0.5},
        data={"failures": [4, 9, 1]},
        source="The prior Beta(0.5, 0.5) and three runs",
    ),
    Case(
        "no-data",
        prior={"alpha": 4, "beta": 6},
        data={"failures": []},
        source="The prior predictive in the test suite of cprior, which counts trials from 1",
        published=[Figure(["0.4", "0.0783216783"], "predictive", "pmf", [0, 3])],
    ),
    Case(
        "strikes",
        prior={"alpha": 1, "beta": 1},
        data={"failures": [days - 1 for days in STRIKES]},
        source=STRIKES_SOURCE,
    ),
]
