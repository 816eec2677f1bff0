"""verify_distribution on right distributions, and on each kind of slip."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import shipped
from pymc.distributions import transforms

from checks.api.distribution import verify_distribution
from checks.distributions.check import fault_of_model

ABSTRACT = {"Continuous", "Discrete", "Distribution", "SymbolicRandomVariable"}


def exponential_logp(x, rate):
    return pt.switch(x >= 0, pt.log(rate) - rate * x, -np.inf)


def exponential_logcdf(x, rate):
    return pt.log1mexp(-rate * x)


def exponential_random(rate, rng=None, size=None):
    return rng.exponential(1 / rate, size)


RIGHT = {"logp": exponential_logp, "logcdf": exponential_logcdf, "random": exponential_random}


def exponential(**parts):
    return pm.CustomDist.dist(1.7, **RIGHT | parts)


def with_likelihood(size=5, **parts):
    with pm.Model() as model:
        rate = pm.Gamma("rate", 6, 2)
        pm.CustomDist("y", rate, **RIGHT | parts, observed=np.ones(size))
    return model


def normal(random, shape=()):
    return pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.Normal.dist(), x), random=random, shape=shape
    )


def failed(result):
    return [check.name for check in result.checks if check.passed is False]


def test_the_benchmark_leaves_out_no_distribution():
    assert set(shipped.cases()) == set(pm.distributions.__all__) - ABSTRACT


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("Beta", "BetaBinomial", "Censored", "DiracDelta", "Dirichlet", "GARCH11", "HurdleGamma"),
        *("Multinomial", "Pareto", "Triangular", "VonMises", "MvNormal", "ZeroSumNormal"),
        "Wishart",
    ],
)
def test_right_distributions_agree(name):
    for arguments in shipped.cases()[name]:
        result = verify_distribution(shipped.build(name, arguments), resolution=0.2)
        result.assert_agrees()
        assert any("constant" in check.name for check in result.checks)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: pm.Gamma.dist(0.001, 0.001),
        lambda: pm.Beta.dist(0.01, 0.01),
        lambda: pm.Normal.dist(1e9, 1e-3),
        lambda: pm.Pareto.dist(0.1, 1),
        lambda: pm.Poisson.dist(1e9),
        lambda: pm.Bernoulli.dist(1e-4),
        lambda: pm.Censored.dist(pm.Normal.dist(), -4, 4),
        lambda: pm.Censored.dist(pm.Normal.dist(), 2, 5),
        lambda: pm.NormalMixture.dist([0.99, 0.01], [0, 1e4], [1, 0.001]),
        lambda: pm.StickBreakingWeights.dist(0.3, 6),
        lambda: pm.GaussianRandomWalk.dist(init_dist=pm.Normal.dist(), steps=60),
        lambda: pt.exp(pm.Normal.dist()),
    ],
)
def test_extreme_parameters_raise_no_alarm(make):
    verify_distribution(make(), resolution=0.2).assert_agrees()


@pytest.mark.parametrize(
    ("parts", "odd"),
    [
        ({"random": lambda rate, rng, size: rng.exponential(rate, size)}, "the draws are"),
        ({"logcdf": lambda x, rate: exponential_logcdf(x, 1 / rate)}, "logcdf is"),
        ({"logp": lambda x, rate: exponential_logp(x, 1 / rate)}, "logp is"),
        ({"logp": lambda x, rate: exponential_logp(x, rate) + 1e-4}, "logp is"),
        ({"logp": lambda x, rate: pt.log(rate) - rate * x}, "logp is"),
    ],
)
def test_the_odd_one_out_is_named(parts, odd):
    result = verify_distribution(exponential(**parts))
    assert result.verdict == "disagree"
    assert result.reason.startswith(f"{odd} the odd one out")


def test_two_witnesses_cannot_outvote_each_other():
    result = verify_distribution(normal(lambda rng, size: rng.normal(0, 1.2, size)))
    assert "no third part" in result.reason
    assert "too wide" in result.reason


def test_a_wrong_icdf_is_named(monkeypatch):
    monkeypatch.setattr(pm, "icdf", lambda rv, p: pt.log(p / (1 - p)) * 1.001)
    assert failed(verify_distribution(pm.Logistic.dist())) == ["icdf"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("random", "shape"),
    [
        (lambda rng, size: rng.normal(0.07, 1, size), ()),
        (lambda rng, size: rng.normal(0, 1.07, size), ()),
        (lambda rng, size: rng.standard_t(12, size) / 1.2**0.5, ()),
        (lambda rng, size: abs(rng.normal(size=size)), ()),
        (lambda rng, size: rng.normal(size=size).clip(-2.2, 2.2), ()),
        (lambda rng, size: np.zeros(size), ()),
        (lambda rng, size: rng.normal(1e6, 1e-3, size), ()),
        (lambda rng, size: np.full(size, rng.normal()), (3,)),
        (lambda rng, size: rng.normal(size=(*size[:-1], 1)) * np.ones(size), (3,)),
        (lambda rng, size: rng.normal(0, 1.03, size), (200,)),
    ],
)
def test_wrong_draws_disagree(random, shape):
    assert failed(verify_distribution(normal(random, shape))) == ["draws"]


def test_a_random_that_ignores_size_is_called_one_draw_at_a_time():
    dist = normal(lambda rng, size: rng.normal())
    verify_distribution(dist, resolution=0.2).assert_agrees()


@pytest.mark.slow
def test_a_rejection_loop_keeps_only_its_last_step():
    dist = pm.Truncated.dist(pm.Poisson.dist(3.5), lower=1)
    verify_distribution(dist, resolution=0.2).assert_agrees()
    tracemalloc.start()
    verify_distribution(dist, resolution=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_counts_that_are_off_by_one_disagree_whatever_the_dtype():
    def geometric(shift, **dtype):
        return pm.CustomDist.dist(
            logp=lambda k: pm.logp(pm.Geometric.dist(0.3), k),
            random=lambda rng, size: rng.geometric(0.3, size) + shift,
            **dtype,
        )

    assert "read as counts" in verify_distribution(geometric(0)).reason
    assert "not finite" in verify_distribution(geometric(-1, dtype="int64")).reason
    assert failed(verify_distribution(geometric(1))) == ["draws"]


def test_a_wrong_share_on_an_atom_disagrees():
    dist = pm.CustomDist.dist(
        logp=lambda x: pm.logp(pm.HurdleGamma.dist(0.7, 2, 1), x),
        random=lambda rng, size: rng.gamma(2, size=size) * (rng.random(size) < 0.67),
    )
    assert "exactly 0, to which logp gives a probability of 30" in verify_distribution(dist).reason


def vector(chol=shipped.CHOL, constant=0.0):
    return pm.CustomDist.dist(
        shipped.MU,
        logp=lambda x, mu: pm.logp(pm.MvNormal.dist(mu, shipped.COV), x) + constant,
        random=lambda mu, rng, size: mu + rng.normal(size=(*(size or ()), 3)) @ chol.T,
        signature="(n)->(n)",
    )


@pytest.mark.slow
def test_a_vector_has_its_dependence_and_its_constant_checked():
    verify_distribution(vector()).assert_agrees()
    assert failed(verify_distribution(vector(constant=0.05))) == ["normalising constant"]
    independent = verify_distribution(vector(np.diag(np.diag(shipped.COV) ** 0.5)))
    assert failed(independent) == ["draws"]


@pytest.mark.slow
def test_terms_of_logp_that_share_elements_are_taken_together():
    def logp(x):
        return pm.logp(pm.Normal.dist(), pt.diff(pt.concatenate([[0.0], x])))

    dist = pm.CustomDist.dist(
        logp=logp, random=lambda rng, size: rng.normal(size=size).cumsum(-1), shape=3
    )
    verify_distribution(dist).assert_agrees()


class Forgetful(transforms.Transform):
    name = "forgetful"

    def forward(self, value, *inputs):
        return pt.log(value)

    def backward(self, value, *inputs):
        return pt.exp(value)

    def log_jac_det(self, value, *inputs):
        return 0 * value


@pytest.mark.parametrize(
    ("transform", "words"),
    [(Forgetful(), "log_jac_det differs"), (transforms.logodds, "cannot reach")],
)
def test_a_wrong_transform_is_named(transform, words):
    with pm.Model() as model:
        pm.Gamma("x", 2, 3, default_transform=transform)
    result = verify_distribution(model)
    assert "In x, the transform is the odd one out" in result.reason
    assert words in result.reason
    assert words in fault_of_model(model, np.random.default_rng(0)).message


@pytest.mark.slow
def test_a_model_is_checked_variable_by_variable_and_left_as_it_was():
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", np.ones(2))
        mu = pm.Normal("mu", [-1, 1], 3, transform=transforms.ordered)
        tau = pm.Gamma("tau", 0.001, 0.001)
        z = pm.Categorical("z", weights, shape=20)
        pm.Normal("y", mu[z] + pm.Flat("level"), tau=tau, observed=np.zeros(20))
        before = model.str_repr()
        result = verify_distribution(resolution=0.2)
    result.assert_agrees()
    assert "level is improper" in result.reason
    assert {f"draws of {name}" for name in ("weights", "mu", "tau", "z", "y")} <= {
        check.name for check in result.checks
    }
    assert model.str_repr() == before


@pytest.mark.slow
def test_a_constant_matters_to_a_sampler_only_if_it_changes_with_the_parameters():
    rng = np.random.default_rng(0)
    dropped = with_likelihood(logp=lambda x, rate: exponential_logp(x, rate) - pt.log(rate))
    assert "so the posterior is wrong" in verify_distribution(dropped).reason
    assert "In y, given rate = " in fault_of_model(dropped, rng).message
    harmless = with_likelihood(logp=lambda x, rate: exponential_logp(x, rate) + 2)
    assert "the evidence but not the posterior" in verify_distribution(harmless).reason
    assert fault_of_model(harmless, rng) is None


@pytest.mark.slow
def test_a_likelihood_need_not_check_its_support():
    model = with_likelihood(logp=lambda x, rate: pt.log(rate) - rate * x)
    verify_distribution(model, resolution=0.2).assert_agrees()


def test_what_cannot_be_checked_is_inconclusive():
    with pm.Model() as weighted:
        pm.Potential("extra", pm.Normal("x"))
    for subject, words in [
        (pm.Flat.dist(), "no draws"),
        (exponential(random=None), "give a CustomDist `random`"),
        (exponential(logp=None), "no logp"),
        (pm.Normal.dist(pm.Normal.dist()), "itself random"),
        (pm.Normal.dist(shape=10**6), "the limit is 50,000"),
        (weighted, "extra is a Potential"),
    ]:
        result = verify_distribution(subject)
        assert result.verdict == "inconclusive"
        assert words in result.reason


def test_a_logp_without_draws_still_has_its_constant_checked():
    dist = pm.CustomDist.dist(1000.5, logp=lambda x, mu: -0.5 * ((x - mu) / 0.01) ** 2)
    assert "total mass of 0.02506628" in verify_distribution(dist).reason


@pytest.mark.parametrize(
    ("subject", "options", "words"),
    [
        (pm.Normal, {}, "give it parameters"),
        (3.0, {}, "not float"),
        (pt.constant(3.0), {}, "must be a PyMC"),
        (pm.Model(), {}, "no random variable"),
        (with_likelihood()["y"], {}, "give the whole model"),
        (pm.Normal.dist(), {"resolution": 0}, "resolution"),
    ],
)
def test_bad_input_is_named(subject, options, words):
    with pytest.raises(ValueError, match=words):
        verify_distribution(subject, **options)


def test_the_plot_shows_the_variable_at_fault():
    model = with_likelihood(random=lambda rate, rng, size: rng.exponential(1.3 / rate, size))
    figure = verify_distribution(model).plot()
    assert [ax.get_xlabel() for ax in figure.axes] == ["y[0]", "exact CDF of y[0]"]
    plt.close(figure)


def test_car_is_convicted_for_as_long_as_its_draws_have_the_wrong_covariance():
    dist = pm.CAR.dist(np.zeros(4), shipped.RING, 0.6, 1.7)
    many = pm.CAR.dist(np.zeros(4), shipped.RING, 0.6, 1.7, size=4000)
    variance = pm.draw(many, random_seed=0, mode="FAST_COMPILE").var()
    exact = np.linalg.inv(1.7 * (2 * np.eye(4) - 0.6 * shipped.RING))[0, 0]
    assert ("draws" in failed(verify_distribution(dist))) == (abs(variance / exact - 1) > 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [None, "NUMBA"])
def test_draws_made_by_a_dist_function_follow_the_parents(mode):
    model = with_likelihood(
        random=None, dist=lambda rate, size: pm.Exponential.dist(rate, size=size)
    )
    assert verify_distribution(model, mode=mode, resolution=0.1).verdict == "agree"
    wrong = exponential(random=None, dist=lambda rate, size: pm.Exponential.dist(1, size=size))
    assert "the draws are the odd one out" in verify_distribution(wrong, mode=mode).reason


@pytest.mark.slow
@pytest.mark.parametrize("law", [pm.Normal, pm.Poisson])
def test_one_element_of_many_with_a_wrong_constant(law):
    means = np.linspace(1, 9, 300)
    wrong = pm.CustomDist.dist(
        means,
        logp=lambda x, mu: pm.logp(law.dist(mu), x) + 0.2 * pt.eq(mu, means[77]),
        dist=lambda mu, size: law.dist(mu, size=size),
    )
    assert "exp(logp) of x[77]" in verify_distribution(wrong).reason
