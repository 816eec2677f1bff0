"""PyMC's ADVI on a standard normal, with its default optimiser and with Adam."""

import pymc as pm

with pm.Model():
    pm.Normal("x", 0, 1)
    print(pm.fit(50_000, random_seed=1, progressbar=False).std.eval())
    print(
        pm.fit(
            50_000, obj_optimizer=pm.adam(learning_rate=1e-3), random_seed=1, progressbar=False
        ).std.eval()
    )
