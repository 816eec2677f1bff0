"""Kernels by name. None of these needs a library to keep a bug."""

import numpy as np
import pytest
from cases import examined

from checks import catalogue
from checks.core.policy import Policy
from checks.model.density import Density
from checks.samplers import resolve
from checks.samplers.output import run_sampler
from checks.samplers.target import Target

pytestmark = pytest.mark.slow

COARSE = Policy(draws=1000, resolution=0.3)


def easy_target():
    return Target(Density(catalogue.find("normals/1d").problem().model))


def result_of(sampler, case):
    return examined(catalogue.find(case), sampler, COARSE)


@pytest.mark.parametrize(
    ("sampler", "case", "route"),
    [
        ('pymc(step="binarygibbsmetropolis")', "discrete/mixed", "pm.sample"),
        ('pymc(step="DEMetropolis", chains=12, draws=500)', "normals/1d", "pm.sample"),
        ('smc(kernel="MH")', "normals/1d", "pm.sample_smc"),
        ('numpyro(kernel="AIES", move="StretchMove")', "normals/2d", "numpyro.infer.AIES"),
        ('numpyro(kernel="DiscreteGibbs")', "discrete/categorical", "numpyro.infer.DiscreteGibbs"),
        ('blackjax(kernel="mala")', "normals/5d-scales", "blackjax.mala"),
        ('blackjax(kernel="tempered_smc")', "normals/1d", "blackjax.tempered_smc"),
        ('blackjax(kernel="nss")', "normals/1d", "blackjax.nss"),
        (
            'blackjax(kernel="adaptive_persistent_sampling_smc")',
            "normals/1d",
            "blackjax.adaptive_persistent_sampling_smc",
        ),
        (
            'blackjax(kernel="elliptical_slice", mean=[1, 0], cov=[[1, 0.6], [0.6, 1]])',
            "normals/2d",
            "blackjax.elliptical_slice",
        ),
        (
            'emcee(move={"DEMove": 0.7, "StretchMove": 0.3}, a=3)',
            "normals/2d",
            "emcee.EnsembleSampler",
        ),
        ('dynesty(bound="single")', "shapes/skewed", "dynesty.NestedSampler"),
    ],
)
def test_a_sound_kernel_agrees(sampler, case, route):
    result = result_of(sampler, case)
    assert result.verdict == "agree", result.reason
    assert result.route == route


@pytest.mark.parametrize(
    "sampler",
    [
        'pymc(step="Metropolis", S=[1e-12])',
        'numpyro(kernel="BarkerMH", step_size=1e-9, adapt_step_size=False)',
        'blackjax(kernel="hmc", step_size=1e-9, integrator="yoshida")',
        'emcee(move="GaussianMove", cov=1e-18)',
    ],
)
def test_options_reach_the_kernel(sampler):
    draws = run_sampler(resolve(sampler), easy_target(), draws=160, tune=20, chains=2, seed=0)
    assert 0 < np.ptp(draws.values["x"], axis=1).max() < 1e-3


@pytest.mark.parametrize(
    ("sampler", "case", "words"),
    [
        ('pymc(step="BinaryMetropolis")', "discrete/categorical", "none of the model's variables"),
        ('pymc(step="Slice")', "discrete/count", "none of the model's variables"),
        ('pymc(step="DEMetropolisZ")', "discrete/mixed", "discrete parameter"),
        ("smc", "transforms/ordered", "outside the transforms"),
        ('numpyro(kernel="MixedHMC")', "normals/1d", "the model has none"),
        ('numpyro(kernel="MixedHMC")', "discrete/ising", "NumPyro has DiscreteGibbs"),
        ('numpyro(kernel="DiscreteGibbs")', "discrete/count", "those of n are not known"),
        ('blackjax(kernel="mclmc")', "normals/1d", "two dimensions"),
        ("emcee", "discrete/die", "discrete parameter"),
        ("dynesty", "shapes/banana", "the model has none"),
        ("dynesty", "transforms/simplex", "no inverse CDF"),
    ],
)
def test_a_kernel_that_cannot_do_a_target_says_why(sampler, case, words):
    result = result_of(sampler, case)
    assert result.verdict == "not_applicable"
    assert words in result.reason


@pytest.mark.parametrize(
    "sampler", ['pymc(step="DEMetropolisZ")', 'numpyro(kernel="BarkerMH")', "emcee"]
)
def test_a_second_call_depends_on_its_seed_alone(sampler):
    target = easy_target()
    first, other, again = (
        run_sampler(resolve(sampler), target, draws=draws, tune=150, chains=2, seed=seed).values[
            "x"
        ]
        for draws, seed in ((160, 1), (640, 2), (160, 1))
    )
    np.testing.assert_array_equal(first, again)
    assert other.size == 4 * first.size
    assert not np.isin(other, first).any()
