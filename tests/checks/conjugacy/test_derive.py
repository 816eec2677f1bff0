"""`derive` never sees a formula, so the closed_form families are an independent witness of it."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from textbook_models import MODELS

import checks
import closed_form as cf
from checks.claims.matrices import MatrixT

RNG = np.random.default_rng(1)
Y = RNG.normal(3, 2, 12)
X = np.column_stack([np.ones(12), RNG.normal(size=(12, 2))])
V = np.array([[4.0, 1, 0], [1, 2, 0], [0, 0, 3]])


def assert_same(derived, exact):
    x = exact.rvs(20, rng=0)
    np.testing.assert_allclose(derived.logpdf(x), exact.logpdf(x), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("alpha", "beta", "k", "n"),
    [(1, 1, 3, 10), (0.5, 0.5, 0, 2), (1, 0.001, 10, 10), (0.001, 1, 0, 10**9), (2, 3, 3e8, 1e9)],
)
def test_beta(alpha, beta, k, n):
    with pm.Model() as model:
        pm.Binomial("y", int(n), pm.Beta("p", alpha, beta), observed=int(k))
    derived = checks.derive(model)
    found = derived["p"].alpha, derived["p"].beta
    np.testing.assert_allclose(found, (alpha + k, beta + n - k), rtol=1e-10)
    exact = cf.BetaBinomialModel(alpha=alpha, beta=beta).log_evidence(successes=k, trials=n)
    assert derived.log_evidence == pytest.approx(exact, abs=1e-9 + 1e-14 * n)


def test_a_uniform_prior_is_a_beta_and_a_flat_one_is_allowed():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Uniform("p", 0, 1), observed=[1, 0, 0])
        pm.Poisson("k", pm.HalfFlat("lam"), observed=[2, 5])
        pm.Normal("z", pm.Flat("mu"), 2, observed=[1, 2, 3, 4])
    assert repr(checks.derive(model)).splitlines() == [
        "p ~ Beta(alpha=2, beta=3)",
        "lam ~ Gamma(shape=8, rate=2)",
        "mu ~ Normal(mean=2.5, sd=1)",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_gamma_inverse_gamma_and_normal_at_any_scale(unit):
    with pm.Model() as model:
        pm.Exponential("t", pm.Gamma("lam", 2, 3 * unit), observed=abs(Y) * unit)
        variance = pm.InverseGamma("v", 3, 2 * unit**2)
        pm.Normal("y", 0, pm.math.sqrt(variance), observed=Y * unit)
        pm.Normal("z", pm.Normal("mu", 0, 1e7 * unit), unit, observed=(Y + 1e6) * unit)
    derived = checks.derive(model)
    assert_same(derived["lam"], cf.Gamma(14, (3 + abs(Y).sum()) * unit))
    assert_same(derived["v"], cf.InverseGamma(9, (2 + Y @ Y / 2) * unit**2))
    mean = cf.NormalMeanModel(mean=0, sd=1e7 * unit).update(y=(Y + 1e6) * unit, sigma=unit)
    assert_same(derived["mu"], mean["mu"])


@pytest.mark.slow
def test_many_independent_elements():
    counts = RNG.poisson(4, (3000, 2))
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2, 1, shape=3000)
        pm.Poisson("y", lam[:, None], observed=counts)
        pm.Normal("z", pm.Normal("mu", 0, 1, shape=3000), 1, observed=counts[:, 0])
    derived = checks.derive(model)
    np.testing.assert_allclose(derived["lam"].shape, 2 + counts.sum(axis=1))
    np.testing.assert_allclose(derived["mu"].mean(), counts[:, 0] / 2, atol=1e-12)


@pytest.mark.parametrize("counts", [[3, 0, 7], [[3, 0, 7], [10**8, 0, 1]]])
def test_dirichlet(counts):
    counts = np.array(counts)
    with pm.Model() as model:
        p = pm.Dirichlet("p", np.broadcast_to([1, 0.5, 2], counts.shape))
        pm.Multinomial("y", counts.sum(axis=-1), p, observed=counts)
    np.testing.assert_allclose(
        checks.derive(model)["p"].alpha, np.add(counts, [1, 0.5, 2]), rtol=1e-9
    )


def test_regression_with_unknown_variance():
    with pm.Model() as model:
        sigma2 = pm.InverseGamma("sigma2", 3, 2)
        beta = pm.MvNormal("beta", np.ones(3), sigma2 * V)
        pm.Normal("y", X @ beta, pm.math.sqrt(sigma2), observed=Y)
    prior = cf.LinearRegressionModel(mean=np.ones(3), cov=V, shape=3, scale=2)
    derived, exact = checks.derive(model), prior.update(X=X, y=Y)
    for part in ("sigma2", "beta"):
        assert_same(derived[part], exact[part])
    assert_same(derived.joint, exact.joint)
    assert derived.log_evidence == pytest.approx(prior.log_evidence(X=X, y=Y), abs=1e-9)


def test_coefficients_in_separate_variables_under_a_precision():
    with pm.Model() as model:
        tau = pm.Gamma("tau", 3, 2)
        a, b = pm.Normal("a", 0, tau=tau), pm.Normal("b", 0, tau=tau, shape=2)
        pm.Normal("y", a + X[:, 1:] @ b, tau=tau, observed=Y)
    exact = cf.LinearRegressionModel(mean=np.zeros(3), cov=np.eye(3), shape=3, scale=2).update(X, Y)
    derived, beta = checks.derive(model), exact["beta"]
    assert_same(derived["tau"], cf.Gamma(exact.shape, exact.scale))
    assert_same(derived["a"], beta.marginals()[0])
    assert_same(derived["b"], cf.MultivariateT(beta.df, beta.loc[1:], beta.scale[1:, 1:]))


def test_a_variance_for_each_group():
    y = Y.reshape(3, 4)
    with pm.Model() as model:
        sigma2 = pm.InverseGamma("sigma2", 3, 2, shape=3)
        mu = pm.Normal("mu", 1, pm.math.sqrt(sigma2 / 2), shape=3)
        pm.Normal("y", mu[:, None], pm.math.sqrt(sigma2)[:, None], observed=y)
    exact = cf.NormalModel(mean=1, kappa=2, shape=3, scale=2).update(y=y)
    derived = checks.derive(model)
    assert_same(derived["mu"], exact["mu"])
    assert_same(derived["sigma2"], exact["sigma2"])


def test_a_correlated_matrix_of_coefficients():
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("B", shape=(3, 2)), 1, observed=np.column_stack([Y, -Y]))
    mean = np.linalg.solve(X.T @ X + np.eye(3), X.T @ Y)
    np.testing.assert_allclose(checks.derive(model)["B"].mean(), np.column_stack([mean, -mean]))


@pytest.mark.slow
def test_normal_wishart_and_pareto():
    y = Y.reshape(6, 2)
    with pm.Model() as model:
        tau = pm.Wishart("tau", 4, np.eye(2))
        pm.MvNormal("y", pm.MvNormal("mu", np.zeros(2), tau=2 * tau), tau=tau, observed=y)
        pm.Uniform("u", 0, pm.Pareto("upper", 2, 1), observed=[3.5, 70.25])
    exact = cf.MultivariateNormalModel(mean=[0, 0], kappa=2, df=4, scale=np.eye(2)).update(y=y)
    derived = checks.derive(model)
    assert_same(derived["mu"], exact["mu"])
    assert_same(derived["tau"], cf.Wishart(exact.df, np.linalg.inv(exact.scale)))
    assert repr(derived["upper"]) == "Pareto(shape=4, scale=70.25)"


def logistic():
    x = RNG.normal(size=100_000)
    y = RNG.random(len(x)) < stats.logistic.cdf(x)
    pm.Bernoulli("y", logit_p=pm.Normal("b") * x, observed=y)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        logistic,
        lambda: pm.Normal("y", pm.StudentT("mu", 1e6), 1, observed=Y),
        lambda: pm.Normal("y", pm.HalfNormal("mu", 1), 0.01, observed=Y),
        lambda: pm.Normal("y", pm.Uniform("mu", -1e6, 1e6), 1, observed=Y),
        lambda: pm.Poisson("y", pm.Uniform("lam", 0, 1e4), observed=[3, 4]),
        lambda: pm.Poisson("y", pm.Gamma("lam", 2, 1) + 1e-7, observed=[3, 4]),
        lambda: pm.Binomial("y", 10, 0.999999 * pm.Beta("p", 1, 1), observed=3),
        lambda: pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=Y),
        lambda: pm.ZeroSumNormal("z", shape=3),
    ],
)
def test_a_near_miss_is_refused(build):
    with pm.Model() as model:
        build()
    with pytest.raises(checks.NotConjugate):
        checks.derive(model)


@pytest.mark.slow
def test_a_refusal_names_the_conjugate_conditionals():
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.Gamma("tau", 2, 1)
        theta = pm.Normal("theta", mu, pm.HalfCauchy("spread", 5), shape=12)
        pm.Normal("y", theta, tau=tau, observed=Y)
    with pytest.raises(checks.NotConjugate, match="None was found for spread") as refusal:
        checks.derive(model)
    assert refusal.value.conditionals == {"mu": "Normal", "tau": "Gamma", "theta": "Normal"}


def test_censored_and_truncated_lifetimes():
    t = np.array([2.0, 3.5, 5, 5, 1.2])
    with pm.Model() as model:
        a, b, c = (pm.Gamma(name, 2, 3) for name in "abc")
        pm.Censored("censored", pm.Exponential.dist(a), lower=0, upper=5, observed=t)
        pm.Truncated("late", pm.Exponential.dist(b), lower=1000, observed=1000 + t)
        pm.Censored("worn", pm.Weibull.dist(2, c**-0.5), lower=None, upper=5, observed=t)
    derived = checks.derive(model)
    assert_same(derived["a"], cf.Gamma(5, 3 + t.sum()))
    assert_same(derived["b"], cf.Gamma(7, 3 + t.sum()))
    assert_same(derived["c"], cf.Gamma(5, 3 + t @ t))


def test_a_dirichlet_with_no_counts_is_not_independent_betas():
    with pm.Model() as model:
        pm.Dirichlet("p", np.arange(1.0, 7))
    assert_same(checks.derive(model)["p"], cf.Dirichlet(np.arange(1.0, 7)))


def matrix_of_coefficients():
    tau = pm.Wishart("S", nu=5, V=np.eye(2))
    B = pm.MatrixNormal("B", np.zeros((3, 2)), rowcov=np.eye(3), colcov=pt.linalg.inv(tau))
    return X @ B, {"tau": tau}, lambda at: at["B"]


def intercepts_and_lags():
    tau = pm.Wishart("S", nu=5, V=np.eye(2))
    c = pm.MvNormal("c", np.zeros(2), tau=tau)
    A = pm.MatrixNormal("A", np.zeros((2, 2)), rowcov=pt.linalg.inv(tau), colcov=np.eye(2))
    return c + X[:, 1:] @ A.T, {"tau": tau}, lambda at: np.vstack([at["c"], at["A"].T])


def stacked_under_a_covariance():
    cov = pm.Wishart("S", nu=5, V=np.eye(2))
    inverse_wishart = -4 * pt.linalg.slogdet(cov)[1] - pt.trace(pt.linalg.inv(cov)) / 2
    pm.Potential("prior", inverse_wishart - pm.logp(pm.Wishart.dist(nu=5, V=np.eye(2)), cov))
    b = pm.MvNormal("b", np.zeros(6), pt.linalg.kron(cov, np.eye(3)))
    return X @ b.reshape((2, 3)).T, {"cov": cov}, lambda at: at["b"].reshape(2, 3).T


@pytest.mark.slow
@pytest.mark.parametrize(
    "build", [matrix_of_coefficients, intercepts_and_lags, stacked_under_a_covariance]
)
def test_multivariate_regression(build):
    y = np.column_stack([Y, Y[::-1] + X[:, 1]])
    with pm.Model() as model:
        mean, spread, table = build()
        pm.MvNormal("y", mean, **spread, observed=y)
    derived, precision = checks.derive(model), np.eye(3) + X.T @ X
    centre = np.linalg.solve(precision, X.T @ y)
    scale = np.eye(2) + y.T @ y - centre.T @ precision @ centre
    exact = cf.InverseWishart(17, scale)
    assert_same(derived["S"], exact if "cov" in spread else exact.inverse())
    rest = {name: law for name, law in derived.items() if name != "S"}
    np.testing.assert_allclose(table({k: law.mean() for k, law in rest.items()}), centre)
    variances = np.outer(np.diag(np.linalg.inv(precision)), np.diag(exact.mean()))
    np.testing.assert_allclose(table({k: law.var() for k, law in rest.items()}), variances)
    checks.verify(model, derived, sample=False).assert_agrees()


def test_the_matrix_t_against_scipy_and_its_own_draws():
    rows, columns = np.linalg.cholesky(V), np.linalg.cholesky([[2, -1], [-1, 3]])
    law = MatrixT(4.5, np.arange(6.0).reshape(3, 2), rows, columns)
    x = law.rvs(4000, rng=0)
    theirs = stats.matrix_t(law.loc, V, columns @ columns.T, 4.5)
    np.testing.assert_allclose(law.logpdf(x[:5]), theirs.logpdf(x[:5]))
    scores = law.normal_scores(x)
    np.testing.assert_allclose(scores.T @ scores / len(x), np.eye(6), atol=0.1)


@pytest.mark.slow
def test_vague_precisions_have_gamma_conditionals():
    with pytest.raises(checks.NotConjugate) as refusal:
        checks.derive(MODELS["one_way"][0](20))
    assert refusal.value.conditionals == MODELS["one_way"][1]


def test_many_independent_variables_get_their_posteriors_and_evidence():
    with pm.Model() as model:
        for k in range(9):
            pm.Poisson(f"y{k}", pm.Gamma(f"rate{k}", 2, 3), observed=k)
    derived = checks.derive(model)
    assert repr(derived["rate5"]) == "Gamma(shape=7, rate=4)"
    assert derived.log_evidence == pytest.approx(stats.nbinom(2, 3 / 4).logpmf(range(9)).sum())
