"""BlackJAX's mhmc and dmhmc, beside hmc, from exact draws of a standard normal."""

import blackjax
import jax
import jax.numpy as jnp

x, keys = (
    jax.random.normal(jax.random.key(0), (200_000, 1)),
    jax.random.split(jax.random.key(1), 200_000),
)
for name, options in ("hmc", [5]), ("mhmc", [5]), ("dmhmc", []):
    kernel = getattr(blackjax, name)(lambda x: -(x @ x) / 2, 1.2, jnp.ones(1), *options)

    def chain(key, x):
        step = lambda state, key: (kernel.step(key, state)[0], None)
        return jax.lax.scan(step, kernel.init(x, key), jax.random.split(key, 21)[2:])[0].position

    print(jax.vmap(chain)(keys, x).std())
