"""PyMC's sample_smc, without an initval and with one."""

import pymc as pm

for initval in (None, 0.5):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 1, initval=initval)
        pm.Normal("y", mu, 1, observed=2)
        draws = pm.sample_smc(2000, chains=2, cores=1, random_seed=1, progressbar=False).posterior[
            "mu"
        ]
    print(draws.mean().item(), draws.std().item())
