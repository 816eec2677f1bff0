"""The reference model and the cases for categorical outcomes under a Dirichlet prior."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Dirichlet("p", prior.alpha, shape=prior.alpha.get_value().shape)
    pm.Categorical("outcomes", p=p, observed=data.outcomes)
    return pm.Categorical.dist(p=p)


CASES = [
    Case(
        "one-outcome",
        prior={"alpha": [1, 2, 3]},
        data={"outcomes": [0]},
        source="A single outcome, in the first category",
    ),
    Case(
        "jeffreys",
        prior={"alpha": [0.5, 0.5, 0.5]},
        data={"outcomes": [2, 0, 2, 2]},
        source="The Jeffreys prior, with one category never seen",
    ),
    Case(
        "poll-1988",
        prior={"alpha": [1, 1, 1]},
        data={"outcomes": [0] * 727 + [1] * 583 + [2] * 137},
        source="Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.4",
        published=[Figure(["728", "584", "138"], "alpha")],
    ),
    Case(
        "penguins",
        prior={"alpha": [2, 2, 2]},
        data={"outcomes": [0] * 152 + [1] * 68 + [2] * 124},
        source="Adélie, chinstrap and gentoo: Horst, Hill and Gorman, Palmer Station LTER",
    ),
]
