"""PyMC's Metropolis with PoissonProposal, on a Poisson of mean 10."""

import pymc as pm

with pm.Model():
    pm.Poisson("n", 10)
    step = pm.Metropolis(proposal_dist=pm.PoissonProposal)
    trace = pm.sample(50_000, chains=1, step=step, random_seed=1, progressbar=False)
print(trace.posterior["n"].mean().item())
