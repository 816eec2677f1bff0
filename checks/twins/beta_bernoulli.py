"""The reference model and the cases for Bernoulli outcomes under a beta prior."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Beta("p", prior.alpha, prior.beta)
    pm.Bernoulli("outcomes", p=p, observed=data.outcomes)
    return pm.Bernoulli.dist(p=p)


CASES = [
    Case(
        "bent-coin",
        prior={"alpha": 2, "beta": 1},
        data={"outcomes": [1]},
        source="Prior density 2θ and one head give the posterior density 3θ²",
    ),
    Case(
        "jeffreys",
        prior={"alpha": 0.5, "beta": 0.5},
        data={"outcomes": [0, 0, 1]},
        source="The Jeffreys prior and three outcomes",
    ),
    Case(
        "ru-486",
        prior={"alpha": 1, "beta": 1},
        data={"outcomes": [0, 0, 0, 0]},
        source="Clyde et al., An Introduction to Bayesian Thinking",
        published=[Figure("0.96875", "p", "cdf", 0.5)],
    ),
    Case(
        "heavy-penguins",
        prior={"alpha": 2, "beta": 2},
        data={"outcomes": [0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 0, 0]},
        source="Chinstraps over 3.8 kg in 2008: Horst, Hill and Gorman, Palmer Station LTER",
    ),
]
