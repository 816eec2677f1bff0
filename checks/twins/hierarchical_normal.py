"""The reference model and the cases for the hierarchical normal model."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model non-centred: samplers move (theta − mu) / tau."""
    from pymc.logprob.transforms import Transform
    from pytensor.tensor import log, zeros_like

    class Standardised(Transform):  # type: ignore[misc]
        """The last two inputs of a normal variable are its mean and its sd."""

        name = "standardised"

        def forward(self, value: Any, *inputs: Any) -> Any:
            return (value - inputs[-2]) / inputs[-1]

        def backward(self, value: Any, *inputs: Any) -> Any:
            return inputs[-2] + inputs[-1] * value

        def log_jac_det(self, value: Any, *inputs: Any) -> Any:
            return zeros_like(value) + log(inputs[-1])

    return centred_twin(prior, data, new, transform=Standardised())


def centred_twin(prior: Values, data: Values, new: Values, **options: Any) -> Any:
    """Declare the model as it is written, which gives a funnel in tau and theta."""
    import pymc as pm

    mu = pm.Normal("mu", prior.mean, prior.sd)
    tau = pm.HalfCauchy("tau", prior.scale)
    theta = pm.Normal("theta", mu, tau, shape=int(prior.units.get_value()), **options)
    pm.Normal("y", theta[data.unit.astype("int64")], data.sigma, observed=data.y)
    return pm.Normal.dist(theta[new.unit.astype("int64")], new.sigma)


_PRIOR = {"mean": 0, "sd": 5, "scale": 5, "units": 8}
_SCHOOLS = {
    "y": [28, 8, -3, 7, -1, 1, 18, 12],
    "sigma": [15, 10, 16, 11, 9, 11, 10, 18],
    "unit": list(range(8)),
}
_RUBIN = (
    "Coaching in eight schools: Rubin (1981), as in Gelman et al., Bayesian Data Analysis, "
    "3rd ed., section 5.5"
)

# All have eight units, so that they share one compilation.
CASES = [
    Case(
        "one-observation",
        prior={"mean": 1, "sd": 2, "scale": 0.05, "units": 8},
        data={"y": [3], "sigma": [2], "unit": [0]},
        new={"sigma": 1, "unit": 0},
        source="Seven units have no data, and keep the heavy tails of the prior",
    ),
    Case(
        "eight-schools",
        prior=_PRIOR,
        data=_SCHOOLS,
        new={"sigma": 15, "unit": 0},
        source=_RUBIN,
    ),
    Case(
        "repeated-units",
        prior={"mean": 0, "sd": 1, "scale": 0.3, "units": 8},
        data={
            "y": [0.8, -0.4, 1.5, 0.1, 0.9, -1.1, 0.3, 1.2, 0.6, -0.2],
            "sigma": [1.5, 1, 2, 1, 1.5, 2, 1, 1.5, 1, 1],
            "unit": [0, 1, 0, 2, 3, 1, 4, 5, 0, 6],
        },
        new={"sigma": 1, "unit": 7},
        source="Some units are seen several times, and the one predicted not at all",
    ),
    Case(
        "prior-conflict",
        prior={"mean": -10, "sd": 3, "scale": 2, "units": 8},
        data=_SCHOOLS,
        new={"sigma": 10, "unit": 4},
        source="The eight schools, under a prior that expects coaching to do harm",
    ),
    Case(
        "eight-schools-centred",
        prior=_PRIOR,
        data=_SCHOOLS,
        new={"sigma": 15, "unit": 0},
        twin=centred_twin,
        source=f"A funnel, whose neck at small tau chains seldom enter. {_RUBIN}",
        hard=True,
    ),
]
