"""The reference model and the cases for normal data with an unknown mean and variance."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    sigma2 = pm.InverseGamma("sigma2", alpha=prior.shape, beta=prior.scale)
    mu = pm.Normal("mu", prior.mean, pm.math.sqrt(sigma2 / prior.kappa))
    return _likelihood(mu, sigma2, data)


def reference_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model under the improper prior 1 / σ²."""
    import pymc as pm

    sigma2 = pm.HalfFlat("sigma2")
    pm.Potential("reference", -pm.math.log(sigma2))
    return _likelihood(pm.Flat("mu"), sigma2, data)


def _likelihood(mu: Any, sigma2: Any, data: Values) -> Any:
    import pymc as pm

    pm.Normal("y", mu, pm.math.sqrt(sigma2), observed=data.y)
    return pm.Normal.dist(mu, pm.math.sqrt(sigma2))


_TAP_WATER = [
    34.38, 39.33, 108.63, 88, 81, 49.25, 75, 82.86, 85, 86.6, 70, 81, 17.46, 50, 70.5, 58.38,
    35.3, 45, 53, 38.75, 38, 31.69, 49, 34, 44, 50, 23.54, 35,
]  # fmt: skip
_NEWCOMB = [
    28, 26, 33, 24, 34, -44, 27, 16, 40, -2, 29, 22, 24, 21, 25, 30, 23, 29, 31, 19, 24, 20, 36,
    32, 36, 28, 25, 21, 28, 29, 37, 25, 28, 26, 30, 32, 36, 26, 30, 22, 36, 23, 27, 27, 28, 27,
    31, 27, 26, 33, 26, 32, 32, 24, 39, 28, 24, 25, 32, 25, 29, 27, 28, 29, 16, 23,
]  # fmt: skip

CASES = [
    Case(
        "one-observation",
        prior={"mean": 1, "kappa": 2, "shape": 3, "scale": 2},
        data={"y": [2.5]},
        source="One observation, so the scale grows only by its distance from the prior mean",
    ),
    Case(
        "three-observations",
        prior={"mean": -1, "kappa": 0.5, "shape": 2, "scale": 1.5},
        data={"y": [0.3, -1.2, 2.1]},
        source="A weak prior and three observations",
    ),
    Case(
        "prior-conflict",
        prior={"mean": 100, "kappa": 4, "shape": 5, "scale": 5},
        data={"y": [109.1, 110.4, 109.8, 111.2, 110.3, 108.9]},
        source="The data lie ten prior sds from the prior mean",
    ),
    Case(
        "tap-water",
        prior={"mean": 35, "kappa": 25, "shape": 12, "scale": 1875},
        data={"y": _TAP_WATER},
        source="Clyde et al., An Introduction to Bayesian Thinking",
        published=[
            Figure("45.8428", "mean"),
            Figure("53", "kappa"),
            Figure("52", "df"),
            Figure("459.9", "s2"),
            Figure(["39.93192", "51.75374"], "mu", "interval", 0.95),
            Figure("0.002174492", "precision", "mean"),
            Figure(["0.001420450", "0.003086519"], "precision", "interval", 0.95),
        ],
    ),
    Case(
        "speed-of-light",
        prior={},
        constructor="reference",
        twin=reference_twin,
        data={"y": _NEWCOMB},
        source="Newcomb's data: Gelman et al., Bayesian Data Analysis, 3rd ed., section 3.2",
        published=[Figure("26.2", "mu", "mean"), Figure("23.6", "mu", "ppf", 0.025)],
    ),
    Case(
        "heavy-tails",
        prior={"mean": 0, "kappa": 0.01, "shape": 0.1, "scale": 0.1},
        data={"y": [1.0]},
        source="A funnel: the mean has 1.2 degrees of freedom, and the variance has no mean",
        hard=True,
    ),
]
