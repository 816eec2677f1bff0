import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from checks.model.density import Density
from checks.model.starts import NoFeasiblePoint, metropolis_warmup, start, starts

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 2))
LATENT = X @ [1, -1] + RNG.normal(size=100)
CONSTRAINTS = {
    "probit": lambda z: pm.Bernoulli("y", pt.switch(z > 0, 1.0, 0.0), observed=LATENT > 0),
    "summed": lambda z: pm.Potential(
        "signs", pt.switch(pt.all(pt.eq(z > 0, LATENT > 0)), 0, -np.inf)
    ),
    "rounded": lambda z: pm.Uniform("y", z - 0.5, z + 0.5, observed=LATENT.round()),
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_start_obeys_a_hundred_constraints_without_an_initval(name):
    with pm.Model() as model:
        CONSTRAINTS[name](pm.Normal("z", X @ pm.Normal("beta", shape=2)))
    z = start(Density(model), np.random.default_rng(1))["z"]
    assert (z.round() == LATENT.round()).all() if name == "rounded" else (z * LATENT > 0).all()


def test_impossible_data_are_still_refused():
    with pm.Model() as model:
        pm.Exponential("y", pm.Gamma("rate", 1, 1), observed=[1.0, -1.0])
    with pytest.raises(NoFeasiblePoint):
        starts(Density(model), np.random.default_rng(0))


@pytest.mark.parametrize("centre", [50, -4000])
def test_the_warm_up_reaches_data_that_lie_far_out_in_a_vague_prior(centre):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(8), 5)
    y = centre + 3 * rng.normal(size=8)[group] + 2 * rng.normal(size=40)
    with pm.Model() as model:
        between, within = pm.Gamma("between", 0.001, 0.001), pm.Gamma("within", 0.001, 0.001)
        theta = pm.Normal("theta", pm.Normal("mu", 0, 10_000), tau=between, shape=8)
        pm.Normal("y", theta[group], tau=within, observed=y)
    density = Density(model)
    points = density.space.constrain(metropolis_warmup(density, rng, steps=40)[:8])
    assert (abs(points["mu"] - y.mean()) < 6).all() and (points["within"] > 0.03).all()
