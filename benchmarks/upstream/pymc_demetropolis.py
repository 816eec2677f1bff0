"""PyMC's DEMetropolis with three chains, on a standard normal."""

import pymc as pm

with pm.Model():
    pm.Normal("x")
    trace = pm.sample(
        20_000, chains=3, cores=1, step=pm.DEMetropolis(), random_seed=1, progressbar=False
    )
print(trace.posterior["x"].var().item())
