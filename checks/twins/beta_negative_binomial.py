"""The reference model and the cases for negative binomial counts under a beta prior."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Beta("p", prior.alpha, prior.beta)
    pm.NegativeBinomial("failures", n=data.successes, p=p, observed=data.failures)
    return pm.NegativeBinomial.dist(n=new.successes, p=p)


CASES = [
    Case(
        "no-failures",
        prior={"alpha": 2, "beta": 3},
        data={"failures": [0], "successes": [2]},
        new={"successes": 2},
        source="Two successes in a row",
    ),
    Case(
        "stopping-rule",
        prior={"alpha": 1, "beta": 1},
        data={"failures": [9], "successes": [3]},
        new={"successes": 3},
        source="Stopping at the third success gives the same posterior as fixing 12 trials",
    ),
    Case(
        "unequal-targets",
        prior={"alpha": 0.5, "beta": 0.5},
        data={"failures": [4, 0, 17], "successes": [1, 2, 5]},
        new={"successes": 4},
        source="Three runs to different numbers of successes",
    ),
    Case(
        "rare-event",
        prior={"alpha": 1, "beta": 20},
        data={"failures": [1890, 2410], "successes": [20, 20]},
        new={"successes": 10},
        source="Inverse sampling of a 1% event",
    ),
]
