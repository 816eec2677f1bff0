"""The reference model and the cases for samples without replacement under a beta-binomial prior."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    size = prior.population.astype("int64")
    marked = pm.BetaBinomial("marked", n=size, alpha=prior.alpha, beta=prior.beta)
    found, drawn = data.successes.astype("int64"), data.draws.astype("int64")
    # Each sample comes from what the earlier ones have left.
    pm.HyperGeometric(
        "successes",
        N=size - (drawn.cumsum() - drawn),
        k=marked - (found.cumsum() - found),
        n=drawn,
        observed=found,
    )
    return pm.HyperGeometric.dist(
        N=size - drawn.sum(), k=marked - found.sum(), n=new.draws.astype("int64")
    )


CASES = [
    Case(
        "one-draw",
        prior={"population": 6, "alpha": 2, "beta": 3},
        data={"successes": [1], "draws": [1]},
        new={"draws": 2},
        source="One marked item drawn from six",
        sampler="gibbs",
    ),
    Case(
        "four-of-five",
        prior={"population": 20, "alpha": 1, "beta": 1},
        data={"successes": [4], "draws": [5]},
        new={"draws": 5},
        source="The posterior is 4 + BetaBinomial(15, 5, 2), with mean 14.71",
        sampler="gibbs",
    ),
    Case(
        "two-samples",
        prior={"population": 50, "alpha": 0.5, "beta": 2},
        data={"successes": [0, 3], "draws": [8, 12]},
        new={"draws": 10},
        source="A second sample from what the first has left",
        sampler="gibbs",
    ),
    Case(
        "batting",
        prior={"population": 412, "alpha": 27, "beta": 73},
        data={"successes": [18], "draws": [45]},
        new={"draws": 45},
        source="Clemente's hits in 412 at-bats, from the first 45: Efron and Morris (1975)",
        sampler="gibbs",
    ),
]
