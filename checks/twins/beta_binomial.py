"""The reference model and the cases for binomial counts under a beta prior."""

from itertools import product
from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    p = pm.Beta("p", prior.alpha, prior.beta)
    pm.Binomial("successes", n=data.trials, p=p, observed=data.successes)
    return pm.Binomial.dist(n=new.trials, p=p)


_EXAMPLES = product([(10, 3), (1000, 300)], [(1, 1), (1, 0.001), (4, 4), (7, 2)])

CASES = [
    *(
        Case(
            f"example-{number}",
            prior={"alpha": alpha, "beta": beta},
            data={"successes": [successes], "trials": [trials]},
            new={"trials": 10},
            source=f"{successes} of {trials} under Beta({alpha}, {beta})",
        )
        for number, ((trials, successes), (alpha, beta)) in enumerate(_EXAMPLES, start=1)
    ),
    Case(
        "jeffreys",
        prior={"alpha": 0.5, "beta": 0.5},
        data={"successes": [0], "trials": [2]},
        new={"trials": 5},
        source="The Jeffreys prior; with no success, the posterior is unbounded at zero",
    ),
    Case(
        "bent-coin",
        prior={"alpha": 2, "beta": 1},
        data={"successes": [1], "trials": [1]},
        new={"trials": 1},
        source="Prior density 2θ and one head give the posterior density 3θ²",
    ),
    Case(
        "placenta-previa",
        prior={"alpha": 1, "beta": 1},
        data={"successes": [437], "trials": [980]},
        new={"trials": 100},
        source="Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.4",
        published=[
            Figure("438", "alpha"),
            Figure("544", "beta"),
            Figure("0.446", "p", "mean"),
            Figure("0.016", "p", "std"),
            Figure("0.446", "p", "median"),
            Figure(["0.415", "0.477"], "p", "interval", 0.95),
        ],
    ),
    Case(
        "ru-486",
        prior={"alpha": 1, "beta": 1},
        data={"successes": [0], "trials": [4]},
        new={"trials": 4},
        source="Clyde et al., An Introduction to Bayesian Thinking",
        published=[Figure("0.96875", "p", "cdf", 0.5), Figure(["0.00", "0.45"], "p", "hdi", 0.95)],
    ),
    Case(
        "defectives",
        prior={"alpha": 1, "beta": 19},
        data={"successes": [1], "trials": [5]},
        new={"trials": 5},
        source="Newcastle University MAS2903 notes, example 4.5",
        published=[
            Figure("0.08", "p", "mean"),
            Figure("0.053", "p", "std"),
            Figure(
                ["0.680", "0.252", "0.058", "0.009", "0.001", "0.000"],
                "predictive",
                "pmf",
                [0, 1, 2, 3, 4, 5],
            ),
            Figure("0.652", "predictive", "std"),
        ],
    ),
    Case(
        "surgical",
        prior={"alpha": 1, "beta": 1},
        data={
            "successes": [0, 18, 8, 46, 8, 13, 9, 31, 14, 8, 29, 24],
            "trials": [47, 148, 119, 810, 211, 196, 148, 215, 207, 97, 256, 360],
        },
        new={"trials": 200},
        source="Deaths in 12 hospitals, pooled: Spiegelhalter et al. (1996), BUGS examples",
    ),
    Case(
        "stan-bernoulli",
        prior={"alpha": 1, "beta": 1},
        data={"successes": [2], "trials": [10]},
        new={"trials": 10},
        source="CmdStan's Bernoulli example, whose posterior is Beta(3, 9)",
    ),
    Case(
        "spike-at-one",
        prior={"alpha": 1, "beta": 0.001},
        data={"successes": [10], "trials": [10]},
        new={"trials": 10},
        source="Beta(11, 0.001): 97% of the mass is closer to 1 than float64 can tell",
        hard=True,
    ),
]
