"""Five summaries of SciPy's distributions, each beside what its own density or draws give."""

import numpy as np
from scipy import special, stats

wishart = stats.invwishart(9, [[2, 0.6], [0.6, 1]])
logs = wishart.logpdf(np.moveaxis(wishart.rvs(20_000, random_state=0), 0, -1))
print("invwishart entropy", wishart.entropy(), -logs.mean(), "±", stats.sem(logs))

mixture = stats.Mixture([stats.Normal(), stats.Normal() + 5], weights=[0.3, 0.7])
print("Mixture mode", mixture.mode(), "of density", mixture.pdf(mixture.mode()), mixture.pdf(5))
print("levy_l mean", stats.levy_l.mean(), "on the support", stats.levy_l.support())
print("kappa4 mean", stats.kappa4(-0.1, 0.1).mean(), stats.kappa4(-0.1, 0.1).expect())

masses = np.arange(1.0, 10**7) ** -2.5 / special.zeta(2.5)
print("zipf entropy", stats.zipf(2.5).entropy(), special.entr(masses).sum())
