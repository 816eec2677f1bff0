import numpy as np
import pymc as pm
import pytest
from scipy import stats

from checks.model.forward import CannotSimulate
from checks.model.simulation import Simulator

DISTRIBUTIONS = {
    "mixture": (
        lambda: pm.NormalMixture("x", [0.3, 0.7], [-2, 1], 1, shape=2),
        lambda x: 0.3 * stats.norm.cdf(x + 2) + 0.7 * stats.norm.cdf(x - 1),
    ),
    "truncated": (
        lambda: pm.Truncated("x", pm.Exponential.dist(1), upper=1, shape=2),
        stats.truncexpon(1).cdf,
    ),
    "drawn by SciPy": (
        lambda: pm.TruncatedNormal("x", 0, 1, lower=0, shape=2),
        stats.halfnorm.cdf,
    ),
    "from a function": (
        lambda: pm.CustomDist("x", 1.0, dist=lambda a, size: a + pm.Normal.dist(size=size), size=2),
        stats.norm(1).cdf,
    ),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_cases_are_independent_draws_and_their_terms_are_the_densities(name):
    make, cdf = DISTRIBUTIONS[name]
    with pm.Model() as model:
        pm.Normal("y", make(), 2, observed=np.zeros(2))
    simulator = Simulator(model)
    cases = simulator.draw(2000, np.random.default_rng(0))
    assert simulator.draw(1, np.random.default_rng(0))["x"].shape == (1, 2)
    x, y = cases["x"], cases["y"]
    assert stats.kstest(x.ravel(), cdf).pvalue > 1e-4
    assert stats.kstest((y - x).ravel(), stats.norm(0, 2).cdf).pvalue > 1e-4
    np.testing.assert_allclose(simulator.log_terms(cases)[:, 1], stats.norm(x, 2).logpdf(y).sum(1))


def test_draws_that_numpy_refuses_are_made_again_unless_all_are():
    def simulator(mean):
        with pm.Model() as model:
            pm.Poisson("y", pm.math.exp(pm.Normal("b", mean, 20)), observed=1)
        return Simulator(model)

    cases = simulator(0).draw(500, np.random.default_rng(0))
    assert len(np.unique(cases["b"])) == 500 and cases["b"].max() < 44
    with pytest.raises(CannotSimulate, match="lam value too large"):
        simulator(300).draw(500, np.random.default_rng(0))
