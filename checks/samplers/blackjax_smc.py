"""BlackJAX's SMC samplers, as independent populations that a random walk moves."""

from collections.abc import Callable
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc import random_walk
from blackjax.smc import resampling as schemes

from checks.core.draws import Draws
from checks.samplers.base import populations_for, require_continuous
from checks.samplers.options import choice, keywords, require_known
from checks.samplers.target import Target

TEMPERATURES = np.linspace(0, 1, 11)[1:] ** 3
"""The temperatures for the samplers that do not choose their own."""
_MOST_STAGES = 60
KERNELS: dict[str, dict[str, Any]] = {
    "adaptive_tempered_smc": {"target_ess": 0.5},
    "tempered_smc": {},
    "persistent_sampling_smc": {"n_schedule": len(TEMPERATURES)},
    "adaptive_persistent_sampling_smc": {"max_iterations": _MOST_STAGES},
}
"""The kernels, each with the arguments that it has no default for."""
_SCHEMES = ("systematic", "stratified", "multinomial", "residual")
_SUPPLIED = {"logprior_fn", "loglikelihood_fn", "mcmc_step_fn", "mcmc_init_fn", "resampling_fn"}


class Smc:
    """An SMC sampler. `resampling` names a scheme, and other options go to BlackJAX."""

    def __init__(self, name: str, resampling: str = "systematic", **options: Any) -> None:
        self._name, self._algorithm = name, getattr(blackjax, name)
        known = {"resampling", *keywords(self._algorithm.differentiable)} - _SUPPLIED
        require_known(f"BlackJAX's {name}", options, known)
        scheme = getattr(schemes, choice("BlackJAX", "resampling", resampling, _SCHEMES))
        self._options = KERNELS[name] | options | {"resampling_fn": scheme}

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Draws:
        return populations(target, self._population, draws, chains, seed, f"blackjax.{self._name}")

    def _population(self, target: Target, key: Any, x: Any) -> Any:
        densities = target.jax_log_prior, target.jax_log_likelihood
        smc = self._algorithm(*densities, **moved_by_a_walk(x) | self._options)

        def stage(carry: Any, *temperature: Any) -> Any:
            key, state, evidence = carry
            key, own = jax.random.split(key)
            state, info = smc.step(own, state, *temperature)
            return key, state, evidence + getattr(info, "log_likelihood_increment", 0.0)

        def goes_on(carry: Any) -> Any:
            state, most = carry[1], self._options.get("max_iterations")
            return (state.tempering_param < 1) & (most is None or state.iteration < most)

        carry = key, smc.init(x), 0.0
        if self._name.startswith("adaptive"):
            carry = jax.lax.while_loop(goes_on, stage, carry)
        else:
            carry, _ = jax.lax.scan(lambda *both: (stage(*both), None), carry, TEMPERATURES)
        _, state, evidence = carry
        if "persistent" in self._name:
            x, weights = state.persistent_particles, state.persistent_weights
            weights = jnp.where(state.tempering_param < 1, jnp.nan, weights)
            return x.reshape(-1, target.dim), weights.ravel(), state.log_Z
        return state.particles, state.weights, evidence


def populations(
    target: Target, one: Callable[..., Any], draws: int, chains: int, seed: int, route: str = ""
) -> Draws:
    """Gather independent runs of `one(target, key, starts) -> particles, weights, log evidence`."""
    require_continuous(target, "its proposals are continuous")
    number, particles = populations_for(target, draws, chains)
    starts = target.prior_starts(number * particles, seed).reshape(number, particles, -1)
    keys = jax.random.split(jax.random.key(seed), number)

    def compiled() -> Any:
        target.jax_log_prior, target.jax_log_likelihood  # noqa: B018  Translated outside the trace.
        return jax.jit(lambda key, x: one(target, key, x)).lower(keys[0], starts[0]).compile()

    run = target.once_for_data((one, particles), compiled)
    x, weights, evidence = map(np.array, zip(*map(run, keys, starts, strict=True), strict=True))
    if np.isnan(weights).any():
        raise ValueError("a population has NaN weights, or ran out of stages (max_iterations)")
    used = weights.any(axis=0)  # Persistent sampling has room for stages that it did not need.
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights[:, used])
    values = target.constrain(x[:, used])
    return Draws(values, ordered=False, log_weights=log_weights, log_evidence=evidence, route=route)


def moved_by_a_walk(prior_draws: Any) -> dict[str, Any]:
    """Return the arguments that make an SMC sampler move its particles by a random walk."""
    walk, spread = random_walk.build_additive_step(), prior_draws.std(axis=0)

    def move(key: Any, state: Any, logp: Any) -> Any:
        # The posterior may be far narrower than the prior, so the steps are of every size.
        key, own = jax.random.split(key)
        size = spread * 10 ** jax.random.uniform(own, minval=-2, maxval=0.5)
        return walk(key, state, logp, random_walk.normal(size))

    return {
        "mcmc_step_fn": move,
        "mcmc_init_fn": random_walk.init,
        "mcmc_parameters": {},
        "num_mcmc_steps": 20,
    }
