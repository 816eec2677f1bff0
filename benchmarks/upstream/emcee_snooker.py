"""emcee's DESnookerMove, beside DEMove, on a standard normal."""

import emcee
import numpy as np

np.random.seed(0)
for move in (emcee.moves.DESnookerMove(), emcee.moves.DEMove()):
    sampler = emcee.EnsembleSampler(32, 5, lambda x: -(x @ x) / 2, moves=move)
    sampler.run_mcmc(np.random.randn(32, 5), 2000)
    print(sampler.get_chain(discard=500).std())
