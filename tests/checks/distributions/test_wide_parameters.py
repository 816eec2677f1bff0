"""Faults that show only at some values of the parameters, or in a few draws."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms

from checks.api.distribution import verify_distribution
from checks.distributions.check import fault_of_model

pytestmark = pytest.mark.slow


def same(mu):
    return mu


def model_of(sd, logp=same, random=same, logcdf=same, constant=lambda mu: 0):
    """A normal observation, whose parts each see the mean through a function."""
    with pm.Model() as model:
        pm.CustomDist(
            "y",
            pm.Normal("mu", 0, sd),
            logp=lambda y, mu: pm.logp(pm.Normal.dist(logp(mu)), y) + constant(mu),
            logcdf=lambda y, mu: pm.logcdf(pm.Normal.dist(logcdf(mu)), y),
            random=lambda mu, rng, size: rng.normal(random(mu), 1, size),
            observed=[0.5],
        )
    return model


def marks(result):
    return {check.name: check.passed for check in result.checks if check.name.endswith("of y")}


@pytest.mark.parametrize(
    ("parts", "code", "marked"),
    [
        ({"logp": lambda mu: pt.clip(mu, -3, 3)}, "wrong-density", "logp"),
        ({"logp": lambda mu: mu + 0.1 * ((mu > 7) & (mu < 7.001))}, "wrong-density", "logp"),
        ({"random": lambda mu: np.minimum(mu, 12)}, "draws-differ-from-density", "draws"),
        ({"logcdf": lambda mu: pt.maximum(mu, -12)}, "cdf-differs-from-density", "logcdf"),
        (
            {"constant": lambda mu: 1e-3 * (mu > 9)},
            "density-not-normalised",
            "normalising constant",
        ),
    ],
)
def test_a_part_that_is_wrong_on_some_of_the_prior_is_the_only_one_marked(parts, code, marked):
    result = verify_distribution(model_of(10, **parts))
    assert [finding.code for finding in result.findings] == [code]
    assert {name: passed for name, passed in marks(result).items() if not passed} == {
        f"{marked} of y": False
    }


def test_a_fault_beyond_the_prior_is_found_but_clears_no_sampler():
    model = model_of(1, logp=lambda mu: pt.clip(mu, -8, 8))
    assert "beyond the prior" in verify_distribution(model).reason
    assert fault_of_model(model, np.random.default_rng(0)) is None


def test_a_right_distribution_agrees_under_a_vague_prior():
    verify_distribution(model_of(1e6)).assert_agrees()


def test_a_density_that_is_nan_on_some_of_the_prior_disagrees():
    model = model_of(10, logp=lambda mu: pt.sqrt(mu + 8) ** 2 - 8)
    assert verify_distribution(model).verdict == "disagree"


def test_an_exception_on_some_of_the_prior_is_an_error():
    def random(mu):
        if np.any(mu > 8):
            raise RuntimeError("out of the table")
        return mu

    assert verify_distribution(model_of(10, random=random)).verdict == "error"


@pytest.mark.parametrize("shape", [(), (3,)])
def test_one_draw_in_2000_far_out_disagrees(shape):
    def random(rng, size):
        return np.where(rng.random(size) < 1 / 2000, 12, rng.normal(size=size))

    dist = pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.Normal.dist(), x), random=random, shape=shape
    )
    assert "= 12, where logp is -72.9" in verify_distribution(dist).reason


@pytest.mark.parametrize("shift", [0.3, 1, 3, 30])
def test_a_shift_is_not_called_a_change_of_spread(shift):
    dist = pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.Normal.dist(), x),
        random=lambda rng, size: rng.normal(shift, 1, size),
    )
    assert "too high" in verify_distribution(dist).reason


@pytest.mark.parametrize(
    ("means", "codes"),
    [(lambda gap: [0, gap], ["ordering-changes-the-prior"]), (lambda gap: [gap, gap], [])],
)
def test_an_ordered_vector_whose_mass_changes_with_a_parent(means, codes):
    with pm.Model() as model:
        mu = pm.math.stack(means(pm.Normal("gap")))
        pm.Normal("x", mu, 1, transform=transforms.ordered, initval=[-1, 1])
    assert [finding.code for finding in verify_distribution(model).findings] == codes


class CutShort(transforms.LogTransform):
    def log_jac_det(self, value, *inputs):
        return pt.clip(value, -4, 4)


def test_a_jacobian_that_is_wrong_only_far_out():
    with pm.Model() as model:
        pm.Gamma("x", 2, 3, default_transform=CutShort())
    assert verify_distribution(model).findings[0].code == "wrong-transform"


def test_a_wrong_vector_has_a_plot_of_the_wrong_element():
    dist = pm.CustomDist.dist(
        np.zeros(3),
        logp=lambda x, mu: pm.logp(pm.MvNormal.dist(mu, np.eye(3)), x),
        random=lambda mu, rng, size: rng.normal([0, 0, 1], 1, (*(size or ()), 3)),
        signature="(n)->(n)",
    )
    (panel,) = verify_distribution(dist)._panels()
    assert panel.name == "x[2]"
    assert np.average(panel.grid, weights=panel.exact) == pytest.approx(0, abs=0.1)
    assert np.average(panel.grid, weights=panel.heights) == pytest.approx(1, abs=0.1)
