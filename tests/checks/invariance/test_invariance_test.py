"""The level and the stated resolution of the step test, on steps that move a whole batch."""

import numpy as np
import pymc as pm
import pytest

from checks.core.policy import Policy
from checks.invariance.invariance_test import InvarianceTest
from checks.invariance.kernels import Moves
from checks.invariance.quantities import Quantities
from checks.model.simulation import Simulator

pytestmark = pytest.mark.slow

POLICY = Policy(case_alpha=0.05)


@pytest.fixture(scope="module")
def fit_of():
    # The data say far more than the prior, and how much more differs between data sets.
    with pm.Model() as model:
        mu, s2 = pm.Normal("mu", 0, 30), pm.InverseGamma("s2", 2, 1)
        pm.Normal("y", mu, s2**0.5, observed=np.zeros(4))
    simulator, rng = Simulator(model), np.random.default_rng(0)
    quantities = Quantities(simulator, rng)

    def fit(step, sweeps):
        trial = InvarianceTest("step", step, simulator, quantities, rng)
        trial.run(POLICY, sweeps)
        return trial.fits[-1]

    return fit


def step_of(stride=None, shift=0.0, spread=1.0):
    """Gibbs, or Metropolis with this stride, for a conditional of mu with an error planted."""

    def step(cases, rng):
        mu, variance = cases["mu"], 1 / (1 / 900 + 4 / cases["s2"])
        mean = variance * cases["y"].sum(axis=1) / cases["s2"] + shift * variance**0.5
        sd, noise = spread * variance**0.5, rng.normal(size=len(mu))
        if stride is None:
            return Moves({"mu": mean + sd * noise})
        new = mu + stride * noise
        gain = ((mu - mean) ** 2 - (new - mean) ** 2) / (2 * sd**2)
        return Moves({"mu": np.where(np.log(rng.random(len(mu))) < gain, new, mu)})

    return step


@pytest.mark.parametrize("stride", [None, 30])
def test_false_alarms_keep_to_the_level_even_if_few_pairs_differ(fit_of, stride):
    assert sum(fit_of(step_of(stride), 300).rejects for _ in range(200)) <= 20


@pytest.mark.parametrize("stride", [None, 0.2, 5])
def test_an_error_the_size_of_the_resolution_shows(fit_of, stride):
    resolution = fit_of(step_of(stride), 4000).resolution
    assert resolution.mean < 0.5
    for error in ({"shift": resolution.mean}, {"spread": 1 + resolution.sd}):
        caught = sum(fit_of(step_of(stride, **error), 4000).rejects for _ in range(30))
        assert caught >= 23
