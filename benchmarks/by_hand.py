"""An ordinary script that a PyMC user would write in place of `closed-form verify`.

    python benchmarks/by_hand.py RECORD

For each of the record's cases: `pm.sample(1000, chains=4)`, `az.summary`, and one KS test. That is
fewer draws than ours, and it checks no formula, predictive or evidence. Data go in as constants:
once PyTensor's own cache is warm, that is two or three times quicker than `pm.Data`.
"""

import sys
from contextlib import suppress
from types import SimpleNamespace

import arviz as az
import numpy as np
import pymc as pm
from pymc.model.transform.optimization import freeze_dims_and_data
from scipy import stats

from checks import catalogue
from checks.core.record import Record


def build(entry):
    def values(group):
        items = getattr(entry.case, group).items()
        return SimpleNamespace(
            **{
                name: v
                if v is None or isinstance(v, str)
                else pm.Data(f"{group}.{name}", np.array(v, float))
                for name, v in items
            }
        )

    with pm.Model() as model:
        entry.twin(values("prior"), values("data"), values("new"))
    with suppress(NotImplementedError):  # A start that depends on the data cannot be frozen.
        return freeze_dims_and_data(model)
    return model


def check(case):
    entry = catalogue.find(case.id)
    with build(entry):
        trace = pm.sample(1000, chains=4, random_seed=0, progressbar=False)
    az.summary(trace)
    # The first element of the first parameter only, which favours this script.
    posterior = entry.posterior()
    name = posterior.joint.names[0]
    draws = trace.posterior[name].values
    with suppress(NotImplementedError):  # A law with no CDF.
        z = posterior[name].normal_scores(draws, 0).reshape(*draws.shape[:2], -1)[..., 0]
        print(case.id, stats.kstest(z.ravel(), "norm").pvalue, flush=True)


if __name__ == "__main__":
    record = Record.load(sys.argv[1])
    for case in record.cases:
        try:
            check(case)
        except Exception as error:
            print(f"FAILED {case.id}: {error!r:.200}", flush=True)
