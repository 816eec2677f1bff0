"""Laplace's approximation in the unconstrained space, as a sampler, to show how far off it is."""

from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.samplers.base import NotApplicable, require_continuous
from checks.samplers.options import require_known
from checks.samplers.target import Target
from closed_form.approximation.mode import NoModeError, find_mode


class Laplace:
    """A sampler of the normal distribution that has the posterior's mode and curvature."""

    def __init__(self, **options: Any) -> None:
        require_known("laplace", options, ())

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Array:
        rng = np.random.default_rng(seed)
        mode, covariance = mode_of(target, rng)
        return rng.multivariate_normal(mode, covariance, size=(chains, draws), method="cholesky")


def mode_of(target: Target, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the posterior's mode, and the inverse of the negative Hessian there."""
    require_continuous(target)
    try:
        return find_mode(
            lambda rows: np.array([target.logp(x) for x in rows]), target.start(rng), target.grad
        )
    except NoModeError as error:
        raise NotApplicable(f"it needs a mode inside the support: {error}") from error
