"""Four small errors of PyMC's distributions, each beside the right value."""

import numpy as np
import pymc as pm
from pymc.distributions.shape_utils import change_dist_size
from pytensor import tensor
from pytensor.graph import graph_replace
from scipy import stats

print(pm.icdf(pm.Beta.dist(1000, 9092), 0.5017).eval(), stats.beta(1000.001, 9092).ppf(0.5017))
print(1 - np.exp(pm.logcdf(pm.StudentT.dist(0.3), 1e11).eval()), stats.t.sf(1e11, 0.3))
spike = pm.Mixture.dist([0.3, 0.7], [pm.DiracDelta.dist(0.0), pm.Normal.dist()])
print(np.exp(pm.logp(spike, 0).eval()), 0.3)
mean = tensor.as_tensor(np.float64(0)).copy()
built = pm.CustomDist.dist(mean, dist=lambda mean, size: pm.Normal.dist(mean, size=size))
moved = graph_replace(built, {mean: tensor.as_tensor(np.float64(100))})
print(pm.draw(change_dist_size(moved, 1000), random_seed=1).mean(), 100)
