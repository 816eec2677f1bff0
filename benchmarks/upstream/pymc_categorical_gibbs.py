"""PyMC's CategoricalGibbsMetropolis, with each of its proposals."""

import numpy as np
import pymc as pm

for proposal in ("proportional", "uniform"):
    with pm.Model():
        c = pm.Categorical("c", [0.5, 0.3, 0.15, 0.05])
        step = pm.CategoricalGibbsMetropolis([c], proposal=proposal)
        draws = (
            pm.sample(20_000, chains=1, step=step, random_seed=1, progressbar=False)
            .posterior["c"]
            .values
        )
    print(np.bincount(draws.ravel()) / draws.size)
