"""The reference model and the cases for probit regression under a skew-normal prior."""

from typing import Any

import numpy as np

from checks.core.case import Case, Values
from checks.twins._regression_tables import ABDOMEN, BODY_FAT, BODY_FAT_SOURCE, with_intercept


def twin(prior: Values, data: Values, new: Values) -> Any:
    """Declare the model. Its prior has one row of skew, so that its constant is a normal CDF."""
    import pymc as pm

    beta = pm.MvNormal("beta", prior.mean, prior.cov, shape=prior.mean.get_value().shape)
    row, offset, standard = prior.skew[0], prior.offset[0], pm.Normal.dist()
    spread = pm.math.sqrt(1 + row @ prior.cov @ row)
    constant = pm.logcdf(standard, (offset + row @ prior.mean) / spread)
    pm.Potential("skew", pm.logcdf(standard, offset + row @ beta) - constant)
    # Bernoulli(invprobit(x)) would round to an impossible outcome beyond 8 sds.
    pm.Potential("y", pm.logcdf(standard, (2 * data.y - 1) * (data.X @ beta)))
    return pm.Bernoulli.dist(pm.math.invprobit(new.X @ beta))


def _normal(sd: float) -> dict[str, Any]:
    return {"mean": [0, 0, 0], "cov": sd**2 * np.eye(3), "skew": [[0, 0, 0]], "offset": [0]}


_COV = [[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]]
_WAIST = (np.array(ABDOMEN[:40]) - 90) / 10

CASES = [
    Case(
        "skewed-prior",
        prior={"mean": [0.5, 0, -1], "cov": _COV, "skew": [[1, -2, 0.5]], "offset": [0.7]},
        data={"X": with_intercept([-1, 0, 1, 2], [0.5, -1, 1.5, 0]), "y": [0, 1, 0, 1]},
        new={"X": [1, 0.5, -1]},
        source="A prior that is itself skewed, and four outcomes",
    ),
    Case(
        "one-observation",
        prior={**_normal(2), "skew": [[0, 1, 1]], "offset": [-0.5]},
        data={"X": [[1, 2, -1]], "y": [1]},
        new={"X": [1, -1, 2]},
        source="One outcome for three coefficients, under a skew-normal prior",
    ),
    Case(
        "separated",
        prior=_normal(3),
        data={
            "X": with_intercept([-2, -1, -0.5, 0.5, 1, 2], [1, -1, 0, 1, -1, 0]),
            "y": [0, 0, 0, 1, 1, 1],
        },
        new={"X": [1, 0.2, 0]},
        source="One predictor separates the outcomes, so no maximum likelihood estimate exists",
    ),
    Case(
        "body-fat",
        prior=_normal(2),
        data={"X": with_intercept(_WAIST, _WAIST**2), "y": np.greater(BODY_FAT[:40], 20) * 1},
        new={"X": [1, 0.5, 0.25]},
        source=f"{BODY_FAT_SOURCE}; whether the first 40 are above 20%",
    ),
]
