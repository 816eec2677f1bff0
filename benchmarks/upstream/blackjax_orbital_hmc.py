"""BlackJAX's orbital_hmc, where the log density is far below zero."""

import blackjax
import jax
import jax.numpy as jnp

kernel = blackjax.orbital_hmc(lambda x: -1000 - (x @ x) / 2, 0.5, jnp.ones(1), period=6)
print(kernel.step(jax.random.key(0), kernel.init(jnp.ones(1)))[0].weights)
