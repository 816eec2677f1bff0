"""BlackJAX's barker, with a constant metric and with one that varies."""

import blackjax
import jax
import jax.numpy as jnp

x = jax.random.normal(jax.random.key(0), (100_000, 1))
keys = jax.random.split(jax.random.key(1), 100_000)
for mass in jnp.ones(1), lambda x: 1 + jnp.tanh(x) / 2:
    kernel = blackjax.barker(lambda x: -(x @ x) / 2, 1.0, mass)

    def chain(key, x):
        step = lambda state, key: (kernel.step(key, state)[0], None)
        return jax.lax.scan(step, kernel.init(x), jax.random.split(key, 50))[0].position

    print(jax.vmap(chain)(keys, x).mean())
