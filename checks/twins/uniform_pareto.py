"""The reference model and the cases for uniform data with an unknown upper bound."""

from typing import Any

from checks.core.case import Case, Figure, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    # The sampler must stay above the largest observation, where the likelihood is not zero.
    floor = pm.math.concatenate([data.y, prior.scale[None]]).max()
    above = pm.distributions.transforms.Interval(bounds_fn=lambda *_: (floor, None))
    upper = pm.Pareto(
        "upper", alpha=prior.shape, m=prior.scale, default_transform=above, initval=2 * floor
    )
    pm.Uniform("y", 0, upper, observed=data.y)
    return pm.Uniform.dist(0, upper)


CASES = [
    Case(
        "one-observation",
        prior={"shape": 2, "scale": 1},
        data={"y": [3]},
        source="One observation above the prior's scale moves the support",
    ),
    Case(
        "below-the-scale",
        prior={"shape": 3, "scale": 5},
        data={"y": [1.2, 4.4]},
        source="Data below the prior's scale leave the support as it was",
    ),
    Case(
        "vague-prior",
        prior={"shape": 0.005, "scale": 0.005},
        data={"y": [2.2689884, 2.9851765, 0.2667087, 2.9430999, 3.652903]},
        source="The test suite of cprior",
        published=[Figure("5.005", "shape"), Figure("3.6529030", "scale")],
    ),
    Case(
        "predictive",
        prior={"shape": 2, "scale": 5},
        data={"y": [4.8]},
        source="Leads to Pareto(3, 5), whose predictive is in the test suite of cprior",
        published=[
            Figure(["0.15", "0.009375"], "predictive", "pdf", [3, 10]),
            Figure("3.75", "predictive", "mean"),
            Figure("10.9375", "predictive", "var"),
        ],
    ),
]
