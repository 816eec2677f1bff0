"""Two means of NumPyro's distributions, each beside the mean of its own draws."""

import jax
import numpy as np
import numpyro.distributions as dist

key = jax.random.key(0)
factor = dist.InverseWishartCholesky(9.0, np.array([[2, 0.6], [0.6, 1]]))
print(factor.mean[1, 1], factor.sample(key, (100_000,))[:, 1, 1].mean())

base = dist.VonMises(np.array([0.5, -1]), 2.0).to_event(1)
skewed = dist.SineSkewed(base, np.array([0.3, -0.2]))
angles = np.asarray(skewed.sample(key, (100_000,)))
print(skewed.mean, "circular", np.angle(np.exp(1j * angles).mean(0)), "linear", angles.mean(0))
