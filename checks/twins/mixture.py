"""The reference model and the cases for mixtures of conjugate priors."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare binomial data under a mixture of beta priors."""
    import pymc as pm

    parts = pm.Beta.dist(prior.alpha, prior.beta)
    p = pm.Mixture("p", prior.weights, parts, default_transform=pm.distributions.transforms.logodds)
    pm.Binomial("successes", n=data.trials, p=p, observed=data.successes)
    return pm.Binomial.dist(n=new.trials, p=p)


def normal_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare normal data of known sd under a mixture of normal priors."""
    import pymc as pm

    mu = pm.NormalMixture("mu", prior.weights, mu=prior.mean, sigma=prior.sd)
    pm.Normal("y", mu, data.sigma, observed=data.y)
    return pm.Normal.dist(mu, new.sigma)


def two_parameter_twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare normal data under a mixture of normal-inverse-gamma priors."""
    import pymc as pm

    sigma2, mu = pm.HalfFlat("sigma2"), pm.Flat("mu")
    variance = pm.logp(pm.InverseGamma.dist(alpha=prior.shape, beta=prior.scale), sigma2)
    mean = pm.logp(pm.Normal.dist(prior.mean, pm.math.sqrt(sigma2 / prior.kappa)), mu)
    pm.Potential("prior", pm.math.logsumexp(pm.math.log(prior.weights) + variance + mean))
    pm.Normal("y", mu, pm.math.sqrt(sigma2), observed=data.y)
    return pm.Normal.dist(mu, pm.math.sqrt(sigma2))


_PREDICTIVE = [
    "0.08814590", "0.19605661", "0.23899190", "0.19379686", "0.11696528", "0.05913205",
    "0.03082078", "0.02104347", "0.01863583", "0.01822732", "0.01818400",
]  # fmt: skip

CASES = [
    Case(
        "robust-prior-conflict",
        constructor="of",
        prior={"family": "beta_binomial", "weights": [0.5, 0.5], "alpha": [4, 1], "beta": [10, 1]},
        data={"successes": 18, "trials": 20},
        new={"trials": 10},
        source="RBesT's documentation of postmix",
        published=[Figure(["0.002672948", "0.997327052"], "weights")],
    ),
    Case(
        "robust-prior-predictive",
        constructor="of",
        prior={"family": "beta_binomial", "weights": [0.8, 0.2], "alpha": [15, 1], "beta": [50, 1]},
        data={"successes": 0, "trials": 0},
        new={"trials": 10},
        source="RBesT's documentation of preddist",
        published=[Figure(_PREDICTIVE, "predictive", "pmf", list(range(11)))],
    ),
    Case(
        "spun-coin",
        constructor="of",
        prior={
            "family": "beta_binomial",
            "weights": [0.5, 0.2, 0.3],
            "alpha": [10, 15, 20],
            "beta": [20, 15, 10],
        },
        data={"successes": 1, "trials": 2},
        new={"trials": 5},
        source="Three overlapping components and two trials, which leave two modes",
    ),
    Case(
        "two-parameters",
        constructor="of",
        twin=two_parameter_twin,
        prior={
            "family": "normal",
            "weights": [0.7, 0.3],
            "mean": [0, 1],
            "kappa": [4, 0.5],
            "shape": [6, 2.5],
            "scale": [3, 5],
        },
        data={"y": [1.4, 0.2]},
        source="The variance tells which component is at work, and so moves the mean",
    ),
    Case(
        "separated-modes",
        constructor="of",
        twin=normal_twin,
        prior={"family": "normal_mean", "weights": [0.7, 0.3], "mean": [0, 30], "sd": [1, 1]},
        data={"y": [15.0], "sigma": 10},
        new={"sigma": 10},
        source="Two modes thirty sds apart: chains that all sit in one have a perfect R-hat",
        hard=True,
    ),
]
