"""PyMC's NUTS on Beta(11, 0.001), whose gradient overflows."""

import pymc as pm

with pm.Model():
    p = pm.Beta("p", 1, 0.001)
    pm.Binomial("y", 10, p, observed=10)
    trace = pm.sample(cores=1, random_seed=1, progressbar=False)
print((trace.posterior["p"] < 1 - 1e-15).mean().item())
