"""NumPyro's SA on a standard normal, and the cholesky_update behind it."""

import jax
import numpy as np
from numpyro.distributions.util import cholesky_update
from numpyro.infer import MCMC, SA

for dense in (True, False):
    kernel = SA(potential_fn=lambda x: x @ x / 2, dense_mass=dense)
    mcmc = MCMC(
        kernel,
        num_warmup=2000,
        num_samples=5000,
        num_chains=100,
        chain_method="vectorized",
        progress_bar=False,
    )
    mcmc.run(jax.random.key(0), init_params=np.zeros((100, 2)))
    print(mcmc.get_samples().var())
L = cholesky_update(np.eye(2), np.ones(2))
print(L @ L.T)
