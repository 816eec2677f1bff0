"""The mean of PyMC's ExGaussian, by its density and by its draws."""

import numpy as np
import pymc as pm

t = np.linspace(-10, 10, 20_001)
print(np.trapezoid(t * np.exp(pm.logp(pm.ExGaussian.dist(0, 1, nu=0.05), t).eval()), t))
print(pm.draw(pm.ExGaussian.dist(0, 1, nu=0.05, size=10**6), random_seed=1).mean())
