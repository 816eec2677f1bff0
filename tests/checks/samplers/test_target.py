"""The forms in which a target gives its density."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from checks import NotApplicable, Target
from checks.model.density import Density


def target_of(model):
    return Target(Density(model))


@pytest.fixture(scope="module")
def target():
    with pm.Model() as model:
        a = pm.Gamma("a", 3, 2)
        b = pm.Uniform("b", 0, a, shape=2)
        v = pm.MvNormal("v", b, [[1, 0.6], [0.6, 2]])
        pm.Normal("y", v, 2, observed=pm.Data("seen", [0.3, -1.0]))
        pm.Potential("pull", -a)
    return target_of(model)


@pytest.fixture(scope="module")
def rows(target):
    return np.random.default_rng(0).normal(size=(5, target.dim))


def test_prior_and_likelihood_are_scipys(target, rows):
    a, b, v = target.constrain(rows).values()
    likelihood = stats.norm(v, 2).logpdf([0.3, -1.0]).sum(axis=1) - a
    share = b / a[:, None]
    prior = stats.gamma(3, scale=0.5).logpdf(a) + np.log(a) + np.log(share * (1 - share)).sum(1)
    prior += stats.multivariate_normal(cov=[[1, 0.6], [0.6, 2]]).logpdf(v - b)
    np.testing.assert_allclose(target.log_likelihood(rows), likelihood)
    np.testing.assert_allclose(target.log_prior(rows), prior)
    np.testing.assert_allclose(target.logp_batch(rows), prior + likelihood)
    assert target.log_likelihood(rows[0]) == pytest.approx(likelihood[0])


@pytest.mark.slow
def test_jax_traces_the_same_densities(target, rows):
    jax = pytest.importorskip("jax")
    for traced, plain in [
        (target.jax_logp, target.logp_batch),
        (target.jax_log_prior, target.log_prior),
        (target.jax_log_likelihood, target.log_likelihood),
    ]:
        np.testing.assert_allclose(jax.jit(jax.vmap(traced))(rows), plain(rows), rtol=1e-6)


def test_uniform_points_become_prior_draws(target):
    u = np.random.default_rng(0).random((4000, target.dim))
    x = target.prior_transform(u)
    a, b, v = target.constrain(x).values()
    assert stats.kstest(a, stats.gamma(3, scale=0.5).cdf).pvalue > 1e-6
    assert stats.kstest((b / a[:, None]).ravel(), "uniform").pvalue > 1e-6
    np.testing.assert_allclose(np.cov((v - b).T), [[1, 0.6], [0.6, 2]], atol=0.25)
    np.testing.assert_allclose(target.prior_transform(u[0]), x[0])


@pytest.mark.parametrize(
    "declare",
    [
        lambda: pm.Dirichlet("x", np.ones(3)),
        lambda: pm.Flat("x"),
        lambda: pm.Normal("x", [0, 1], transform=pm.distributions.transforms.ordered),
    ],
)
def test_a_prior_with_no_transform_says_so(declare):
    with pm.Model() as model:
        declare()
    with pytest.raises(NotApplicable, match="of x"):
        target_of(model).prior_transform(np.full(2, 0.5))


def test_code_with_the_data_built_in_is_not_shared_between_targets(target):
    other = Target(target.density)
    assert target.once("kept", object) is other.once("kept", object)
    assert target.once_for_data("own", object) is target.once_for_data("own", object)
    assert target.once_for_data("own", object) is not other.once_for_data("own", object)
