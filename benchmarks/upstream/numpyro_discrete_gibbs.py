"""NumPyro's DiscreteHMCGibbs on a support that starts at 1."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, DiscreteHMCGibbs


def model():
    numpyro.sample("k", dist.DiscreteUniform(1, 4))
    numpyro.sample("x", dist.Normal())


mcmc = MCMC(DiscreteHMCGibbs(NUTS(model)), num_warmup=500, num_samples=20_000, progress_bar=False)
mcmc.run(jax.random.key(0))
print(np.bincount(mcmc.get_samples()["k"], minlength=5) / 20_000)
