"""BlackJAX's nested slice samplers, from prior draws."""

from typing import Any

import blackjax
import jax
import numpy as np
from blackjax.ns import utils
from scipy import special

from checks.core.draws import Draws
from checks.samplers.nested import live_points, require_likelihood
from checks.samplers.options import keywords, require_known
from checks.samplers.target import Target

KERNELS = ("nss", "nsswig")
_LOG_SHARE_LEFT = -5.0
"""A run stops when the live points hold this share of the evidence."""


class Nested:
    """A nested sampler that replaces a tenth of its live points at each step."""

    def __init__(self, name: str, **options: Any) -> None:
        self._name, self._algorithm, self._options = name, getattr(blackjax, name), options
        known = keywords(self._algorithm.differentiable) - {"logprior_fn", "loglikelihood_fn"}
        require_known(f"BlackJAX's {name}", options, known)

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        require_likelihood(target)
        live, key = live_points(draws, chains), jax.random.key(seed)
        settings = {"num_inner_steps": max(5, 2 * target.dim), "num_delete": max(1, live // 10)}
        sampler = self._algorithm(
            target.jax_log_prior, target.jax_log_likelihood, **settings | self._options
        )
        state, dead = sampler.init(target.prior_starts(live, seed)), []
        step = target.once_for_data(
            (self, live), lambda: jax.jit(sampler.step).lower(key, state).compile()
        )
        while state.integrator.logZ_live - state.integrator.logZ > _LOG_SHARE_LEFT:
            key, own = jax.random.split(key)
            state, info = step(own, state)
            dead.append(info)
        run = utils.finalise(state, dead, update_info=False)
        # A column for each simulation of the shells' unknown masses.
        log_weights = np.array(utils.log_weights(key, run))
        estimates = special.logsumexp(log_weights, axis=0)
        order = np.argsort(np.array(run.particles.loglikelihood))
        return Draws(
            target.constrain(np.array(run.particles.position)[None, order]),
            log_weights=log_weights.mean(axis=1)[None, order],
            log_evidence=estimates.mean(keepdims=True),
            log_evidence_error=float(estimates.std()),
            route=f"blackjax.{self._name}",
        )
