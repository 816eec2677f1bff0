"""emcee's GaussianMove, with one covariance as a matrix and as its diagonal."""

import emcee
import numpy as np

np.random.seed(0)
for cov in (np.eye(2), np.ones(2)):  # The same proposal, as a matrix and as its diagonal.
    moves = [emcee.moves.GaussianMove(cov), emcee.moves.StretchMove()]
    sampler = emcee.EnsembleSampler(
        32, 2, lambda x: -(x**2).sum(1) / 2, moves=moves, vectorize=True
    )
    sampler.run_mcmc(np.random.randn(32, 2), 20_000)
    print(sampler.get_chain(discard=1000).std())
