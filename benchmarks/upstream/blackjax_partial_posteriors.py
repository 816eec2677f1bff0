"""BlackJAX's partial_posteriors_smc with one observation."""

import blackjax
import jax
import jax.numpy as jnp
from blackjax.smc.resampling import systematic

posterior = lambda mask: lambda x: -(x @ x) / 2 - mask @ (2 - x) ** 2 / 2  # One observation, y = 2.
mala, size = blackjax.mala, {"step_size": jnp.array([0.3])}
smc = blackjax.partial_posteriors_smc(
    mala.build_kernel(), mala.init, size, systematic, 50, posterior
)
state = smc.init(jax.random.normal(jax.random.key(0), (100_000, 1)), 1)
state, _ = smc.step(jax.random.key(1), state, jnp.ones(1))
print(state.weights @ state.particles)
