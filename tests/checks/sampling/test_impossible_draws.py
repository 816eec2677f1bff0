"""A sampler's impossible draws convict it, and the rest of its draws are still shown."""

import numpy as np
import pytest
from cases import examined

from checks import catalogue


@pytest.mark.slow
def test_the_possible_draws_keep_their_table():
    def sometimes_negative(target, *, draws, tune, chains, seed):
        lam = np.random.default_rng(seed).gamma(3, 1 / 2, (chains, draws))
        lam[:, ::100] = -1
        return {"lam": lam}

    result = examined(catalogue.find("shapes/skewed"), sometimes_negative)
    assert (result.verdict, result.findings[0].code) == ("sampler_mismatch", "impossible-draws")
    assert result.sampling.summary[0].marked and -1 in result.sampling.panels[0].outside
