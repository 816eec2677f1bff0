"""The draws of PyMC's Truncated, far in the upper tail."""

import numpy as np
import pymc as pm

x = pm.draw(pm.Truncated.dist(pm.Gamma.dist(2, 1), lower=40, size=10_000), random_seed=1)
print(np.unique(x, return_counts=True))
