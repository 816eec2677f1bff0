import numpy as np
import pymc as pm
import pytest

from checks.interpreter.graph import evaluate
from checks.model.density import Density
from checks.model.variables import function_of


def test_draws_are_censored_from_below():
    censored = pm.Censored.dist(pm.Normal.dist(), lower=0, size=100)
    assert evaluate([censored], np.random.default_rng(0))[0].min() == 0


def test_a_conditional_autoregression_has_its_density():
    neighbours = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    with pm.Model() as model:
        pm.CAR("x", np.zeros(3), neighbours, alpha=0.5, tau=2)
    x = np.array([[0.0, 0, 0], [0.3, -1, 2]])
    precision = 2 * (np.diag(neighbours.sum(axis=1)) - 0.5 * neighbours)
    assert np.diff(Density(model)({"x": x}))[0] == pytest.approx(-x[1] @ precision @ x[1] / 2)


def test_draws_by_rejection_follow_each_point():
    with pm.Model() as model:
        y = pm.Truncated("y", pm.Poisson.dist(pm.Gamma("lam", 2, 1)), lower=1, observed=[1] * 20)
    lam = np.repeat([0.3, 5], 100)
    draws = function_of(Density(model), y)({"lam": lam}, np.random.default_rng(0))
    assert draws.min() == 1 and draws.max() < 25
    means = draws.reshape(2, -1).mean(axis=1)
    np.testing.assert_allclose(means, lam[[0, -1]] / -np.expm1(-lam[[0, -1]]), rtol=0.05)
