"""The draws of PyMC's Interpolated, in small units and in large ones."""

import numpy as np
import pymc as pm

x, pdf = np.array([0, 1, 2.5, 4]), np.array([0, 0.7, 0.2, 0.1])
for unit in (1, 1e4):
    draws = pm.draw(pm.Interpolated.dist(unit * x, pdf, size=100_000), random_seed=1) / unit
    print((draws == 0).mean(), draws.mean())
