"""Models and claims as people write them. Each right claim passes, and a small slip in it fails."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import integrate, special, stats

import checks
import closed_form as cf
from checks.model.density import Density

pytestmark = pytest.mark.slow

Y = np.array([2.1, 3.4, 1.9, 2.8, 0.3])
K = np.array([3, 0, 7])
X = np.column_stack([np.ones(5), np.arange(5.0)])
ZOO = []


def case(build):
    """`build(e)` declares the model and returns the claims, which are right if e is 1."""
    ZOO.append(build)
    return build


@case
def dims_data_and_deterministics(e):
    pm.modelcontext(None).add_coord("site", ["a", "b", "c"])
    lam = pm.Gamma("lam", 2, 1, dims="site", initval=[1, 2, 3])
    mean = pm.Deterministic("mean", lam * pm.Data("hours", [1.0, 2, 3], dims="site"))
    pm.Poisson("k", mean, observed=pm.Data("counts", K, dims="site"), dims="site")
    return {"posterior": {"lam": stats.gamma(2 + K * [1, 1, e], scale=1 / np.array([2, 3, 4]))}}


@case
def named_dimensions(e):
    pm.modelcontext(None).add_coord("site", ["a", "b", "c"])
    lam = pmd.Gamma("lam", 2, 1, dims="site")
    pmd.Exponential("t", lam, observed=xr.DataArray(K + 1.0, dims="site"))
    return {"posterior": cf.Gamma(3 * e, 2 + K), "predictive": cf.Lomax(3, 2 + K)}


@case
def potentials_and_two_observed(e):
    lam = pm.Gamma("lam", 2, 1)
    pm.Poisson("k", lam, observed=K)
    pm.Exponential("t", lam, observed=Y)
    pm.Potential("censored", -4 * lam)
    return {"posterior": pm.Gamma.dist(17, (8 + Y.sum()) * e)}


@case
def censored(e):
    times = pm.Exponential.dist(pm.Gamma("lam", 2, 1))
    pm.Censored("t", times, lower=None, upper=2.5, observed=np.minimum(Y, 2.5))
    return {"posterior": cf.Gamma(5 * e, 1 + np.minimum(Y, 2.5).sum())}


@case
def simplex(e):
    pm.Categorical("y", pm.Dirichlet("p", np.ones(3)), observed=[0, 2, 2])
    chances = np.array([2, 1, 3]) / 6
    return {"posterior": stats.dirichlet([2, 1, 3 * e]), "predictive": cf.Categorical(chances)}


@case
def multinomial_predictive(e):
    pm.Multinomial("y", 10, pm.Dirichlet("p", np.ones(3)), observed=K)
    return {"predictive": stats.dirichlet_multinomial((1 + K) * e, 10)}


@case
def matrix(e):
    y = np.column_stack([Y, Y[::-1]])
    pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("tau", 3, np.eye(2)), observed=y)
    return {"posterior": stats.wishart(8 * e, np.linalg.inv(np.eye(2) + y.T @ y))}


@case
def matrix_normal(e):
    pm.Normal("y", X @ pm.Normal("B", shape=(2, 2)), 1, observed=np.column_stack([Y, -Y]))
    cov = np.linalg.inv(X.T @ X + np.eye(2))
    return {"posterior": stats.matrix_normal(cov @ X.T @ np.column_stack([Y, -Y]), cov * e)}


@case
def labels_that_index(e):
    means = np.array([0.0, 2, 4])
    z = pm.Categorical("z", [0.2, 0.3, 0.5], shape=5)
    pm.Normal("y", pt.as_tensor(means)[z], 1, observed=Y)
    logs = np.log([0.2, 0.3, 0.5]) + stats.norm(means).logpdf(Y[:, None])
    return {
        "posterior": pm.Categorical.dist(special.softmax(logs * e, axis=1)),
        "log_evidence": special.logsumexp(logs, axis=1).sum(),
    }


@case
def an_unbounded_count(e):
    pm.Binomial("seen", pm.Poisson("n", 30), 0.4, observed=11)
    return {
        "marginals": stats.poisson(18 * e, loc=11),
        "log_evidence": stats.poisson(12).logpmf(11),
    }


@case
def a_joint_written_for_one_value(e):
    sigma2 = pm.InverseGamma("sigma2", 3, 2)
    beta = pm.Normal("beta", 0, pm.math.sqrt(sigma2), shape=2)
    pm.Normal("y", X @ beta, pm.math.sqrt(sigma2), observed=Y)
    cov = np.linalg.inv(X.T @ X + np.eye(2))
    mean = cov @ X.T @ Y
    return {
        "posterior": {
            "beta": lambda sigma2: stats.multivariate_normal(mean, sigma2 * cov * e),
            "sigma2": stats.invgamma(5.5, scale=2 + Y @ (Y - X @ mean) / 2),
        }
    }


@case
def a_family_and_its_predictive_at_each_row(e):
    sigma2 = pm.InverseGamma("sigma2", 3, 2)
    beta = pm.MvNormal("beta", np.zeros(2), sigma2 * np.eye(2))
    pm.Normal("y", X @ beta, pm.math.sqrt(sigma2), observed=Y)
    prior = cf.LinearRegressionModel(mean=np.zeros(2), cov=np.eye(2), shape=3, scale=2)
    posterior = prior.update(X=X, y=Y)
    new = posterior.predictive(X=X).marginals()
    return {
        "posterior": posterior,
        "marginals": {"beta": posterior["beta"].marginals()},
        "predictive": stats.t(new.df, new.loc, new.scale * e),
        "log_evidence": prior.log_evidence(X=X, y=Y),
    }


@case
def a_future_variable(e):
    p = pm.Beta("p", 1, 1)
    pm.Binomial("y", 10, p, observed=3)
    pm.Deterministic("share", pm.Binomial("future", 50, p) / 50)
    return {"posterior": stats.beta(4, 8), "predictive": {"future": stats.betabinom(50, 4 * e, 8)}}


@case
def a_predictive_beyond_the_data(e):
    pm.Uniform("y", 0, pm.Pareto("upper", 2, 1), observed=Y)
    posterior = cf.UniformParetoModel(shape=2 * e, scale=1).update(y=Y)
    return {"predictive": posterior.predictive()}


@case
def a_truncated_posterior(e):
    pm.Normal("y", pm.HalfNormal("mu", 1), 1, observed=-0.5)
    sd = 0.5**0.5 * e
    return {"posterior": stats.truncnorm(0.25 / sd, np.inf, -0.25, sd)}


@case
def an_angle(e):
    pm.VonMises("y", pm.VonMises("mu", 3, 1), 2, observed=-3)
    z = np.exp(3j) + 2 * np.exp(-3j)
    return {"posterior": stats.vonmises(abs(z) * e, np.angle(z))}


@case
def a_nested_name_and_a_new_style_law(e):
    with pm.Model("inner"):
        pm.Normal("y", pm.Normal("mu"), 1, observed=2)
    return {"posterior": {"inner::mu": stats.Normal(mu=e, sigma=0.5**0.5)}}


@case
def missing_values(e):
    with pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", pm.Normal("mu"), 1, observed=[2, np.nan])
    return {
        "posterior": {"mu": stats.norm(1, 0.5**0.5), "y_unobserved": lambda mu: stats.norm(mu, e)}
    }


@case
def a_kernel_of_a_hierarchical_model(e):
    tau = pm.HalfCauchy("tau", 5)
    pm.Normal("y", pm.Normal("theta", 0, tau, shape=5), 1, observed=Y)

    def kernel(tau, theta):
        prior = -np.log1p(tau**2 / 25) - 5 * e * np.log(tau) - theta @ theta / 2 / tau**2
        return prior - np.sum((Y - theta) ** 2) / 2

    return {"posterior": kernel}


@case
def a_kernel_of_a_dict(e):
    pm.Exponential("t", pm.Exponential("lam", 3), observed=Y)
    return {"posterior": lambda at: 5 * np.log(at["lam"]) - (3 + Y.sum()) * e * at["lam"]}


@case
def a_normalised_density(e):
    pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=3)
    return {"posterior": {"p": stats.beta(4, 8 * e).logpdf}, "log_evidence": -2.3979}


@case
def an_evidence_by_quadrature(e):
    pm.Cauchy("y", pm.Normal("mu", 0, 3), 1, observed=Y)
    total, _ = integrate.quad(
        lambda mu: stats.norm.pdf(mu, 0, 3) * stats.cauchy.pdf(Y, mu).prod(), -30, 30, epsabs=0
    )
    return {"log_evidence": np.log(total * e)}


@case
def three_dimensions_in_disguise(e):
    """Conjugate on the natural scale, so the answers are known, but written on the log scale."""
    log_v = pm.Flat("log_v")
    v = pm.Deterministic("v", pm.math.exp(log_v))
    pm.Potential("prior", pm.logp(pm.InverseGamma.dist(3, 2), v) + log_v)
    beta = pm.Normal("beta", 0, pm.math.sqrt(v), shape=2)
    pm.Normal("y", X @ beta, pm.math.sqrt(v), observed=Y)
    prior = cf.LinearRegressionModel(mean=np.zeros(2), cov=np.eye(2), shape=3, scale=2)
    posterior = prior.update(X=X, y=Y)
    return {
        "marginals": {"v": cf.InverseGamma(posterior.shape * e**20, posterior.scale)},
        "log_evidence": prior.log_evidence(X=X, y=Y),
    }


@pytest.mark.parametrize("build", ZOO)
@pytest.mark.parametrize(("e", "verdict"), [(1, "agree"), (1.001, "formula_mismatch")])
def test_zoo(build, e, verdict):
    with pm.Model() as model:
        claims = build(e)
    result = checks.verify(model, sample=False, **claims)
    assert result.verdict == verdict, result


def test_the_model_is_left_unchanged():
    with pm.Model() as model:
        p = pm.Beta("p", pm.Data("a", 2.0), 1)
        pm.Bernoulli("y", p, observed=pm.Data("flips", [1, 0, 1]))
        pm.Bernoulli("next", p)

    def snapshot():
        generators = [rv.owner.inputs[0].get_value().bit_generator.state for rv in model.basic_RVs]
        data = [variable.get_value().tolist() for variable in model.data_vars]
        return generators, data, dict(model.rvs_to_values), list(model.named_vars), model.str_repr()

    before = snapshot()
    checks.verify(
        model,
        lambda y, a: stats.beta(a + y.sum(), 1 + len(y) - y.sum()),
        predictive={"next": lambda y, a: stats.bernoulli((a + y.sum()) / (a + 1 + len(y)))},
        sample=False,
        datasets=6,
    ).assert_agrees()
    assert snapshot() == before


def test_what_cannot_be_checked_is_inconclusive():
    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("theta", 4, shape=5), 1, observed=Y)
    for claim in (
        {"log_evidence": -12.0},
        {"marginals": stats.norm()},
        {"predictive": stats.norm()},
    ):
        assert checks.verify(model, sample=False, **claim).verdict == "inconclusive"
    assert checks.verify(model, log_evidence=-12.0).verdict == "inconclusive"


def test_a_far_second_mode_is_not_missed():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0, 10) ** 2, 0.01, observed=100)
    x = np.linspace(9.99, 10.01, 2001)
    one_mode = np.log(np.trapezoid(stats.norm(0, 10).pdf(x) * stats.norm(100, 0.01).pdf(x**2), x))
    assert checks.verify(model, log_evidence=one_mode).verdict == "formula_mismatch"
    assert checks.verify(model, log_evidence=one_mode + np.log(2)).verdict == "agree"


def test_a_model_with_named_dimensions_gives_fresh_draws():
    with pm.Model(coords={"site": range(3)}) as model:
        pmd.Normal("x", dims="site")
    draws = Density(model).prior_draws(5, np.random.default_rng(0))["x"]
    assert len(np.unique(draws)) == 15


def test_a_model_built_in_float32():
    y = Y.astype(np.float32)
    with pytensor.config.change_flags(floatX="float32"), pm.Model() as model:
        pm.Exponential("y", pm.Gamma("lam", 2.1, 1.3), observed=y)
        assert checks.verify(model, stats.gamma(7.1, scale=1 / (1.3 + y.sum())), sample=False)
        assert not checks.verify(model, stats.gamma(7.1, scale=1 / y.sum()), sample=False)


def test_a_likelihood_that_pymc_cannot_draw_from():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2, 1)
        pm.CustomDist("y", lam, logp=lambda value, lam: pt.log(lam) - lam * value, observed=Y)
    assert checks.verify(model, cf.Gamma(7, 1 + Y.sum()), sample=False)
    for claim in (
        {"posterior": lambda y: cf.Gamma(2 + len(y), 1 + y.sum())},
        {"predictive": cf.Lomax(7, 1 + Y.sum())},
    ):
        assert checks.verify(model, **claim).verdict == "inconclusive"


def test_a_slip_in_one_element_of_a_predictive():
    hours = np.arange(1.0, 9)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1) * hours)
    slipped = hours * np.where(hours == 6, 1.001, 1)
    assert not checks.verify(model, predictive=cf.NegativeBinomial(2, 1, slipped), sample=False)


def test_a_marginal_must_match_the_posterior_claimed_with_it():
    with pm.Model() as model:
        pm.Laplace("x", 0, 1, shape=5)
    for scale, verdict in ((1, "agree"), (1.001, "formula_mismatch")):
        marginal = stats.laplace(0, scale)
        assert (
            checks.verify(model, stats.laplace(), marginals=marginal, sample=False).verdict
            == verdict
        )
