"""Chains that differ: a wrong kernel's are convicted, and a slow or trapped one's are not."""

import numpy as np
import pytest
from cases import examined
from scipy import signal, special

from checks import catalogue
from checks.core.policy import Policy
from checks.stats.crossing import cross_often

pytestmark = pytest.mark.slow

ENTRY = catalogue.find("normals/1d")


def verdict(scores, seed):
    """Of a sampler whose draws have the normal scores `scores(rng, chains, draws)`."""

    def sampler(target, *, draws, tune, chains, seed):
        z = scores(np.random.default_rng(seed), chains, draws)
        return {"x": ENTRY.posterior()["x"].ppf(special.ndtr(z))}

    return examined(ENTRY, sampler, Policy(seed=seed, max_draws=32_000)).verdict


def own_bias(rng, chains, draws):
    return rng.normal(size=(chains, draws)) + np.linspace(0, 0.9, chains)[:, None]


def own_spread(rng, chains, draws):
    return rng.normal(size=(chains, draws)) * np.linspace(1, 2, chains)[:, None] * 0.6


def slow(time):
    """A right kernel with this autocorrelation time, from starts far out on one side."""

    def scores(rng, chains, draws):
        kept = np.exp(-2 / time)
        noise = rng.normal(size=(chains, draws)) * np.sqrt(1 - kept**2)
        return signal.lfilter([1], [1, -kept], noise, zi=rng.uniform(0, 3, (chains, 1)))[0]

    return scores


def trapped(rng, chains, draws):
    """One chain is in the top tenth of the law, and the others are in the rest."""
    u = rng.random((chains, draws))
    return special.ndtri(np.vstack([0.9 + 0.1 * u[:1], 0.9 * u[1:]]))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("scores", [own_bias, own_spread])
def test_chains_with_a_bias_each_are_convicted(scores, seed):
    assert verdict(scores, seed) == "sampler_mismatch"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("scores", [slow(300), slow(3000), slow(30_000), trapped])
def test_slow_or_trapped_chains_are_not(scores, seed):
    assert verdict(scores, seed) == "inconclusive"


def test_a_rare_label_must_come_and_go_in_each_half():
    rng = np.random.default_rng(0)
    exact, chains = ({"k": rng.random(size) < 0.1} for size in (2000, (4, 2000)))
    assert cross_often(chains, exact)
    chains["k"][2, 1000:] = False
    assert not cross_often(chains, exact)
