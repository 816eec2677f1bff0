"""Normal approximations in the unconstrained space, as samplers, to show how far off they are."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm

from checks.arrays import Array
from checks.samplers.base import NotApplicable, require_gradient
from closed_form.approximation.mode import NoModeError, find_mode

if TYPE_CHECKING:
    from checks.graph.target import Target

_ADVI_STEPS = 30_000


def laplace(target: "Target", *, draws: int, tune: int, chains: int, seed: int) -> Array:
    """The normal law that matches the mode and the curvature there."""
    require_gradient(target)
    rng = np.random.default_rng(seed)
    try:
        mode, cov = find_mode(
            lambda rows: np.array([target.logp(x) for x in rows]), target.start(rng), target.grad
        )
    except NoModeError as error:
        raise NotApplicable(f"it needs a mode inside the support: {error}") from error
    return rng.multivariate_normal(mode, cov, size=(chains, draws), method="cholesky")


def advi(target: "Target", *, draws: int, tune: int, chains: int, seed: int) -> Array:
    """PyMC's mean-field ADVI, with its default optimiser."""
    require_gradient(target)
    rng = np.random.default_rng(seed)
    start = target.as_point(target.start(rng))
    fit = pm.fit(_ADVI_STEPS, model=target.model, start=start, random_seed=seed, progressbar=False)
    mean, rho = (fit.groups[0].params_dict[name].get_value() for name in ("mu", "rho"))
    order = np.r_[*(fit.groups[0].ordering[value.name][1] for value in target.model.value_vars)]
    return rng.normal(mean[order], np.logaddexp(0, rho[order]), size=(chains, draws, target.dim))
