"""A sampler that cannot mix within the budget is told so early, and one that can is not."""

import numpy as np
import pytest
from cases import examined
from scipy.signal import lfilter

from checks import catalogue
from checks.core.policy import Policy


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "verdict"), [(30_000, "inconclusive"), (60, "agree")])
def test_only_a_hopeless_sampler_is_given_up(memory, verdict):
    entry, keep, lengths = catalogue.find("normals/1d"), np.exp(-1 / memory), []
    exact = entry.posterior()["x"]

    def autoregression(target, *, draws, tune, chains, seed):
        lengths.append(draws)
        shocks = np.random.default_rng(seed).normal(size=(chains, draws))
        shocks[:, 1:] *= np.sqrt(1 - keep**2)
        return {"x": exact.mean() + exact.std() * lfilter([1], [1, -keep], shocks)}

    assert examined(entry, autoregression).verdict == verdict
    assert len(lengths) > 1 and max(lengths) <= Policy().budget / 4
