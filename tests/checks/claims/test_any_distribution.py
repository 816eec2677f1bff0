"""Awkward distributions agree with their own exact draws, and disagree with shifted ones."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks
from checks.claims.laws import as_law

SIZE, COV = 4000, np.array([[2, 0.5], [0.5, 1]])
GRID = np.linspace(0.05, 0.95, 10)
NORMAL = stats.Normal()


def own(claim):
    return claim, lambda rng: claim.rvs(size=SIZE, random_state=rng)


def normal_draws(rng):
    return rng.normal(size=SIZE)


CASES = {
    "grid": lambda: own(stats.rv_discrete(values=(GRID, GRID / GRID.sum()))),
    "grid, as printed": lambda: (
        stats.rv_discrete(values=(GRID / 3, GRID / GRID.sum())),
        lambda rng: rng.choice((GRID / 3).round(7), SIZE, p=GRID / GRID.sum()),
    ),
    "shifted count": lambda: (stats.poisson(3, loc=0.5), lambda rng: rng.poisson(3, SIZE) + 0.5),
    "heavy zipf": lambda: own(stats.zipf(1.3)),
    "t at its limit": lambda: (stats.t(np.inf), normal_draws),
    "nbinom at its limit": lambda: own(stats.nbinom(3, 1.0)),
    "normal of one element": lambda: own(stats.multivariate_normal(0, 2)),
    "Wishart of one element": lambda: own(stats.wishart(4, 2.0)),
    "hypergeometric vector": lambda: own(stats.multivariate_hypergeom([4, 5, 6], 5)),
    "matrix normal": lambda: own(stats.matrix_normal(np.ones((2, 2)), COV, COV @ COV)),
    "matrix t": lambda: own(stats.matrix_t(np.ones((2, 2)), COV, COV @ COV, df=4)),
    "sphere": lambda: own(stats.uniform_direction(3)),
    "rotation": lambda: own(stats.special_ortho_group(2)),
    "new style": lambda: (abs(NORMAL), lambda rng: abs(normal_draws(rng))),
    "no CDF": lambda: (pm.SkewNormal.dist(alpha=3), own(stats.skewnorm(3))[1]),
    "no CDF, bounded": lambda: (pm.Rice.dist(b=2, sigma=1), own(stats.rice(2))[1]),
    "censored": lambda: (
        pm.Censored.dist(pm.Normal.dist(), -1, 0.5),
        lambda rng: normal_draws(rng).clip(-1, 0.5),
    ),
    "censored, as printed": lambda: (
        pm.Censored.dist(pm.Normal.dist(), -1, 0.5),
        lambda rng: normal_draws(rng).clip(-1, 0.5).round(5),
    ),
    "hurdle": lambda: (
        pm.HurdleGamma.dist(psi=0.7, alpha=2, beta=1),
        lambda rng: rng.gamma(2, size=SIZE) * (rng.random(SIZE) < 0.7),
    ),
    "truncated count": lambda: (
        pm.Truncated.dist(pm.Geometric.dist(0.3), lower=2),
        lambda rng: rng.geometric(0.3, SIZE) + 1.0,
    ),
    "point mass": lambda: (pm.DiracDelta.dist(1.5), lambda rng: np.full(SIZE, 1.5)),
    "PyMC's t at its limit": lambda: (pm.StudentT.dist(np.inf), normal_draws),
    "random walk": lambda: (
        pm.GaussianRandomWalk.dist(init_dist=pm.Normal.dist(), steps=2),
        lambda rng: rng.normal(size=(SIZE, 3)).cumsum(axis=1),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_own_draws_agree_and_shifted_ones_do_not(name):
    claim, draw = CASES[name]()
    values = draw(np.random.default_rng(0))
    values = values.reshape(4, -1, *values.shape[1:])
    verdicts = [checks.compare({"x": values + by}, {"x": claim}).verdict for by in (0, 1, 10**6)]
    assert verdicts == ["agree", "disagree", "disagree"]


@pytest.mark.slow
def test_the_mass_on_an_atom_is_tested():
    rng = np.random.default_rng(0)
    values = rng.gamma(2, size=(4, 1000)) * (rng.random((4, 1000)) < 0.6)
    assert checks.compare({"x": values}, {"x": CASES["hurdle"]()[0]}).verdict == "disagree"


@pytest.mark.parametrize(
    ("dist", "reference"),
    [
        (pm.SkewNormal.dist(alpha=[1, -30], mu=5), stats.skewnorm([1, -30], 5)),
        (pm.Rice.dist(b=2, sigma=1e-3), stats.rice(2, scale=1e-3)),
        (
            pm.Categorical.dist([0.2, 0.5, 0.3]),
            stats.rv_discrete(values=(range(3), [0.2, 0.5, 0.3])),
        ),
    ],
)
def test_a_cdf_is_found_from_the_density(dist, reference):
    law = as_law(dist, "x")
    x = reference.ppf(np.reshape([1e-6, 0.01, 0.3, 0.6, 0.999], (-1, *[1] * dist.ndim)))
    assert law.cdf(x) == pytest.approx(reference.cdf(x), rel=1e-4)
    assert law.sf(x) == pytest.approx(reference.sf(x), rel=1e-4)
