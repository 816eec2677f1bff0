"""The reference model and the cases for the occupancy model with known occupancy."""

from typing import Any

from checks.core.case import Case, Values
from checks.twins.zero_inflated_binomial import detections


def twin(prior: Values, data: Values, new: Values) -> Any:
    return detections(prior.psi, prior, data, new)


CASES = [
    Case(
        "one-empty-site",
        prior={"alpha": 2, "beta": 2, "psi": 0.8},
        data={"successes": [0], "trials": [5]},
        new={"trials": 5},
        source="One site with no detections: either vacant, or occupied and missed",
    ),
    Case(
        "all-empty",
        prior={"alpha": 1.5, "beta": 1.5, "psi": 0.3},
        data={"successes": [0] * 6, "trials": [3] * 6},
        new={"trials": 10},
        source="No detection anywhere",
    ),
    Case(
        "unequal-visits",
        prior={"alpha": 1, "beta": 1, "psi": 0.6},
        data={"successes": [0, 3, 0, 1, 0], "trials": [1, 4, 7, 2, 3]},
        new={"trials": 4},
        source="Five sites with between one and seven visits",
    ),
    Case(
        "hundred-sites",
        prior={"alpha": 0.5, "beta": 0.5, "psi": 0.75},
        data={"successes": [0] * 40 + [1] * 28 + [2] * 22 + [3] * 10, "trials": [4] * 100},
        new={"trials": 4},
        source="A hundred sites, of which forty had no detections",
    ),
]
