"""The reference model and the cases for multinomial counts under a Dirichlet prior."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Dirichlet("p", prior.alpha, shape=prior.alpha.get_value().shape)
    pm.Multinomial("counts", n=data.counts.sum(axis=-1), p=p, observed=data.counts)
    return pm.Multinomial.dist(n=new.trials, p=p)


CASES = [
    Case(
        "one-draw",
        prior={"alpha": [1, 2, 3]},
        data={"counts": [[0, 1, 0]]},
        new={"trials": 1},
        source="A single trial",
    ),
    Case(
        "jeffreys",
        prior={"alpha": [0.5, 0.5, 0.5]},
        data={"counts": [[2, 0, 1], [1, 0, 4]]},
        new={"trials": 6},
        source="The Jeffreys prior, with one category never seen",
    ),
    Case(
        "poll-1988",
        prior={"alpha": [1, 1, 1]},
        data={"counts": [[727, 583, 137]]},
        new={"trials": 100},
        source="Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.4",
        published=[Figure(["728", "584", "138"], "alpha")],
    ),
    Case(
        "penguins",
        prior={"alpha": [2, 2, 2]},
        data={"counts": [[44, 0, 124], [56, 68, 0], [52, 0, 0]]},
        new={"trials": 20},
        source="Three species on three islands: Horst, Hill and Gorman, Palmer Station LTER",
    ),
    Case(
        "sparse",
        prior={"alpha": [0.01, 0.01, 0.01]},
        data={"counts": [[5, 0, 0]]},
        new={"trials": 5},
        source="α = 0.01 and zero counts: the mass spreads over hundreds of orders of magnitude",
        hard=True,
    ),
]
