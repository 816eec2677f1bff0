"""PyMC's Metropolis with a covariance matrix, on independent normals."""

import numpy as np
import pymc as pm

with pm.Model():
    pm.Normal("x", shape=2)
    step = pm.Metropolis(S=np.array([[1, 0.9], [0.9, 1]]))
    draws = (
        pm.sample(30_000, chains=1, step=step, random_seed=1, progressbar=False)
        .posterior["x"]
        .values[0]
    )
print(np.corrcoef(draws.T)[0, 1])
