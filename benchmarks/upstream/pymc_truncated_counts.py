"""The total mass of PyMC's truncated counts, at a fractional bound."""

import numpy as np
import pymc as pm

k = np.arange(200)
print(np.exp(pm.logp(pm.Truncated.dist(pm.Poisson.dist(3.5), lower=1.5), k).eval()).sum())
print(np.exp(pm.logp(pm.Truncated.dist(pm.Geometric.dist(0.3), upper=3.5), k).eval()).sum())
