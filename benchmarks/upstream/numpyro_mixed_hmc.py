"""NumPyro's MixedHMC, beside DiscreteHMCGibbs, on a label of probability 0.3."""

import jax
import numpyro
import numpyro.distributions as dist
from numpyro.infer import HMC, MCMC, DiscreteHMCGibbs, MixedHMC


def model():
    c = numpyro.sample("c", dist.Bernoulli(0.3))
    numpyro.sample("x", dist.Normal(2.0 * c, 1 - 0.5 * c))


for kind in (MixedHMC, DiscreteHMCGibbs):
    mcmc = MCMC(
        kind(HMC(model, trajectory_length=1.2)),
        num_warmup=1000,
        num_samples=100_000,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(0))
    print(mcmc.get_samples()["c"].mean())
