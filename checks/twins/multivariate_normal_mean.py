"""The reference model and the cases for normal vectors with an unknown mean."""

from typing import Any

import numpy as np

from checks.core.case import Case, Values
from checks.twins._regression_tables import CEMENT, CEMENT_SOURCE


def twin(prior: Values, data: Values, new: Values) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    mu = pm.MvNormal("mu", prior.mean, prior.cov, shape=prior.mean.get_value().shape)
    # Each observation has its own covariance; whitening them outside the gradient compiles faster.
    whitener = pt.linalg.inv(pt.linalg.cholesky(data.noise_cov))
    scores = (whitener * (data.y - mu)[:, None, :]).sum(axis=-1)
    pm.Potential("y", pm.logp(pm.Normal.dist(), scores) + pt.log(whitener.diagonal(0, 1, 2)))
    return pm.MvNormal.dist(mu, new.noise_cov)


def _case(
    name: str, mean: Any, cov: Any, y: Any, noise: Any, source: str, hard: bool = False
) -> Case:
    return Case(
        name,
        prior={"mean": mean, "cov": cov},
        data={"y": y, "noise_cov": [noise] * len(y)},
        new={"noise_cov": noise},
        source=source,
        hard=hard,
    )


_STEPS = np.arange(200)

CASES = [
    _case(
        "one-observation",
        [0, 1], [[2, 0.5], [0.5, 1]], [[1.5, -0.5]], [[1, -0.4], [-0.4, 3]],
        "One observation, whose correlation opposes the prior's",
    ),
    _case(
        "three-observations",
        [1, -1], [[100, 0], [0, 100]], [[0.2, 0.4], [1.9, -2.2], [-0.7, 1.1]], [[1, 0.6], [0.6, 2]],
        "A weak prior and three observations",
    ),
    _case(
        "prior-conflict",
        [10, 10], [[1, 0.8], [0.8, 1]], [[19.5, 2.1], [20.8, 0.4]], [[2, 0], [0, 2]],
        "The data lie ten prior sds from the prior mean, across its correlation",
    ),
    _case(
        "cement",
        [10, 10], [[25, 0], [0, 25]], CEMENT[:, [0, 2]], [[35, -31], [-31, 41]],
        f"{CEMENT_SOURCE}; the first and third ingredients",
    ),
    _case(
        "badly-scaled",
        [0, 0], [[1e-8, 0], [0, 1e8]], [[2e-4, -3e4]], [[1e-8, 0], [0, 1e8]],
        "Posterior sds that differ by a factor of 1e8",
        hard=True,
    ),
    _case(
        "strongly-correlated",
        [0, 0], [[100, 0], [0, 100]], [[1, 2]], [[1, 0.999999], [0.999999, 1]],
        "A ridge 1,400 times as long as it is wide",
        hard=True,
    ),
    _case(
        "200-dimensions",
        np.zeros(200), 0.9 ** abs(_STEPS[:, None] - _STEPS), [np.sin(_STEPS / 10)], np.eye(200),
        "An autoregressive prior on a noisy curve",
        hard=True,
    ),
]  # fmt: skip
