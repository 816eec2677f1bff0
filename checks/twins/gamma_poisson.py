"""The reference model and the cases for Poisson counts under a gamma prior."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    lam = pm.Gamma("lam", alpha=prior.shape, beta=prior.rate)
    pm.Poisson("counts", mu=lam * data.exposure, observed=data.counts)
    return pm.Poisson.dist(mu=lam * new.exposure)


def eight_rates_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare eight independent rates as one vector, each with its own row of counts."""
    import pymc as pm

    lam = pm.Gamma("lam", alpha=prior.shape, beta=prior.rate, shape=8)
    pm.Poisson("counts", mu=lam[:, None], observed=data.counts)
    return pm.Poisson.dist(mu=lam)


_BDA = "Gelman et al., Bayesian Data Analysis, 3rd ed., section 2.6"

CASES = [
    Case(
        "rental-cars",
        prior={"shape": 2, "rate": 2},
        data={"counts": [3, 4, 1], "exposure": [1, 1, 1]},
        new={"exposure": 1},
        source="Cars for rent on three days: Wikipedia, 'Conjugate prior', the practical example",
        published=[
            Figure("10", "shape"),
            Figure("5", "rate"),
            Figure("0.84", "predictive", "sf", 0),
        ],
    ),
    Case(
        "one-zero",
        prior={"shape": 0.5, "rate": 0.25},
        data={"counts": [0], "exposure": [1]},
        new={"exposure": 7},
        source="One count of zero; the posterior is unbounded at zero",
    ),
    Case(
        "asthma-one-year",
        prior={"shape": 3, "rate": 5},
        data={"counts": [3], "exposure": [2]},
        new={"exposure": 2},
        source=_BDA,
        published=[
            Figure("6.0", "shape"),
            Figure("7.0", "rate"),
            Figure("0.86", "lam", "mean"),
            Figure("0.30", "lam", "sf", 1),
        ],
    ),
    Case(
        "asthma-ten-years",
        prior={"shape": 3, "rate": 5},
        data={"counts": [30], "exposure": [20]},
        new={"exposure": 2},
        source=_BDA,
        published=[Figure("1.32", "lam", "mean"), Figure("0.93", "lam", "sf", 1)],
    ),
    Case(
        "horse-kicks",
        prior={"shape": 0.5625, "rate": 0.75},
        data={"counts": [200], "exposure": [300]},
        new={"exposure": 15},
        source="Clyde et al., An Introduction to Bayesian Thinking",
        published=[
            Figure("200.5625", "shape"),
            Figure("0.67", "lam", "mean"),
            Figure("0.047", "lam", "std"),
        ],
    ),
    Case(
        "eight-rates",
        prior={"shape": 2, "rate": 1},
        data={"counts": [[1], [2], [3], [5], [8], [13], [2], [4]]},
        twin=eight_rates_twin,
        source="Independent rates in one vector, where PyMC 5.3.0's Metropolis was biased",
    ),
]
