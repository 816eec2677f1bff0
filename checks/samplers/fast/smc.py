"""PyMC's sequential Monte Carlo kernel, compiled once and driven stage by stage."""

from typing import TYPE_CHECKING

import numpy as np
from pymc.smc.kernels import IMH

from checks.core.draws import Draws
from checks.samplers.base import NotApplicable, populations_for, require_continuous

if TYPE_CHECKING:
    from checks.samplers.target import Target


def sample(target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
    """Temper independent populations from the prior to the posterior, and return them all."""
    require_continuous(target, "its proposals are continuous")
    total, particles = populations_for(target, draws, chains)
    populations, log_evidence = [], []
    for rng in np.random.default_rng(seed).spawn(total):
        prior = target.density.prior_draws(particles, rng)
        if prior is None:
            raise NotApplicable("it starts from prior draws, and PyMC cannot draw from this prior")
        start = target.unconstrain(prior)
        if not np.isfinite(start).all():
            raise NotApplicable("it starts from prior draws, and some lie outside the transforms")
        kernel = target.once(IMH, lambda: IMH(model=target.model))
        kernel.draws = particles
        kernel.initialize(target.as_point(start), rng)
        while kernel.beta < 1:
            kernel.update_beta_and_weights()
            kernel.step()
        populations.append(kernel.tempered_posterior)
        log_evidence.append(kernel.log_marginal_likelihood)
    values = target.constrain(np.stack(populations))
    return Draws(
        values,
        ordered=False,
        log_evidence=np.array(log_evidence),
        route="PyMC's IMH kernel, compiled once",
    )
