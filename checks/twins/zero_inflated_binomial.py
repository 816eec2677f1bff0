"""The reference model and the cases for the occupancy model."""

from typing import Any

from checks.core.case import Case, Values


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm

    return detections(pm.Beta("psi", prior.psi_alpha, prior.psi_beta), prior, data, new)


def detections(psi: Any, prior: Values, data: Values, new: Values) -> Any:
    """Declare the detections with each site's occupancy summed out, so that NUTS can run."""
    import pymc as pm

    p = pm.Beta("p", prior.alpha, prior.beta)
    pm.ZeroInflatedBinomial("successes", psi=psi, n=data.trials, p=p, observed=data.successes)
    return pm.ZeroInflatedBinomial.dist(psi=psi, n=new.trials, p=p)


_UNIFORM = {"alpha": 1, "beta": 1, "psi_alpha": 1, "psi_beta": 1}

CASES = [
    Case(
        "one-empty-site",
        prior={"alpha": 2, "beta": 3, "psi_alpha": 3, "psi_beta": 1.5},
        data={"successes": [0], "trials": [4]},
        new={"trials": 4},
        source="One site with no detections: either vacant, or occupied and missed",
    ),
    Case(
        "no-empty-sites",
        prior=_UNIFORM,
        data={"successes": [2, 1, 3], "trials": [3, 3, 3]},
        new={"trials": 5},
        source="Every site is known to be occupied, so the mixture has one term",
    ),
    Case(
        "unequal-visits",
        prior={"alpha": 1.5, "beta": 2, "psi_alpha": 2, "psi_beta": 2},
        data={"successes": [0, 2, 0, 1, 0, 4, 0], "trials": [2, 5, 3, 2, 6, 6, 3]},
        new={"trials": 3},
        source="Seven sites with between two and six visits",
    ),
    Case(
        "seldom-detected",
        prior=_UNIFORM,
        data={"successes": [0] * 14 + [1] * 5 + [2], "trials": [4] * 20},
        new={"trials": 4},
        source="Few repeat detections, so rarity and shyness trade off along a curved ridge",
    ),
]
