"""Conditionals as papers write them: of an element, a Deterministic or a block, and collapsed."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions.transforms import ordered
from scipy import special, stats

import checks
import closed_form as cf

pytestmark = pytest.mark.slow

Y = np.array([1.2, -0.4, 2.5, 0.3])
SE = np.array([1.0, 2.0, 0.5, 1.5])
DOCUMENT, WORDS = np.repeat(range(3), 4), np.array([4, 3, 2, 1, 1, 0, 0, 0, 0, 4, 3, 4])


def verify(*arguments, states=6, datasets=3, **options):
    return checks.verify_conditional(*arguments, states=states, datasets=datasets, **options)


def wrong(*arguments, **options):
    result = verify(*arguments, **options)
    assert result.verdict == "formula_mismatch", result
    return result.reason


@pytest.fixture(scope="module")
def groups():
    with pm.Model(coords={"site": list("abcd")}) as model:
        mu, tau = pm.Normal("mu", 0, 3), pm.HalfFlat("tau")
        pm.Potential("prior", -3 * pt.log(tau) - 1 / tau**2)  # So 1 / tau² is Gamma(1, 1).
        pm.Deterministic("precision", 1 / tau**2)
        pm.Deterministic("shrinkage", 1 / (1 + tau**2))
        pm.Deterministic("square", mu**2)
        theta = pm.Normal("theta", mu, tau, dims="site")
        pm.Deterministic("total", theta.sum())
        pm.Normal("y", theta, SE, observed=Y)
    return model


@pytest.fixture(scope="module")
def topics():
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", np.full(2, 0.5), shape=(3, 2))
        phi = pm.Dirichlet("phi", np.full(5, 0.1), shape=(2, 5))
        pm.Categorical("w", phi[pm.Categorical("z", theta[DOCUMENT])], observed=WORDS)
    return model


def test_one_coefficient_given_the_others():
    X = np.random.default_rng(0).normal(size=(4, 3)) + 1
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("beta", 0, 2, shape=3), 1, observed=Y)

    def coefficient(beta, y, own=1):
        precision = 1 / 4 + X[:, 1] @ X[:, 1]
        residual = y - X @ beta + own * X[:, 1] * beta[1]
        return stats.norm(X[:, 1] @ residual / precision, precision**-0.5)

    verify(model, "beta", coefficient, element=1).assert_agrees()
    reason = wrong(model, "beta", lambda beta, y: coefficient(beta, y, 0), element=1)
    assert "conditional of beta[1] is wrong" in reason and "conditional is Normal(" in reason
    wrong(model, "beta", coefficient, element=-1)


def test_an_element_by_its_label(groups):
    def third(mu, tau):
        precision = 4 + tau**-2
        return stats.norm((4 * 2.5 + mu / tau**2) / precision, precision**-0.5)

    verify(groups, "theta", third, element="c").assert_agrees()
    wrong(groups, "theta", third, element="b")


def test_an_element_of_an_ordered_vector_lies_between_its_neighbours():
    with pm.Model() as model:
        pm.Normal("cuts", shape=3, transform=ordered, initval=[-1, 0, 1])
    verify(model, "cuts", lambda cuts: stats.truncnorm(cuts[0], cuts[2]), element=1).assert_agrees()
    assert "support" in wrong(model, "cuts", stats.norm(), element=1)


def test_a_row_of_a_matrix_of_simplexes(topics):
    def row(z, document=1):
        return stats.dirichlet(0.5 + np.bincount(z[document == DOCUMENT], minlength=2))

    verify(topics, "theta", row, element=1).assert_agrees()
    wrong(topics, "theta", lambda z: row(z, 0), element=1)


def test_collapsed_topics(topics):
    """The classic slip counts the token itself."""

    def token(z, w, i=5, own=0):
        weights = np.where(np.arange(len(z)) == i, own, 1.0)
        in_topic, of_word, in_document = (
            np.bincount(z, weights * chosen, 2)
            for chosen in (1, w == w[i], DOCUMENT[i] == DOCUMENT)
        )
        p = (of_word + 0.1) / (in_topic + 0.5) * (in_document + 0.5)
        return cf.Categorical(p / p.sum())

    options = {"element": 5, "integrate_out": ["theta", "phi"]}
    verify(topics, "z", token, **options).assert_agrees()
    reason = wrong(topics, "z", lambda z, w: token(z, w, own=1), **options)
    assert "z[5] = " in reason and "has probability" in reason


def test_the_wrong_label_of_a_vector_is_named_with_its_true_probability():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("z", 0.5, shape=4), 1, observed=Y)
    right = special.expit(Y - 0.5)
    reason = wrong(model, "z", stats.bernoulli(np.where(np.arange(4) == 2, 0.5, right)))
    assert any(
        f"z[2] = {k} has probability {p:.4g}," in reason
        for k, p in [(1, right[2]), (0, 1 - right[2])]
    )


def test_a_mean_with_the_group_effects_integrated_out(groups):
    def mean(tau, y, collapsed=1):
        weights = 1 / (collapsed * SE**2 + tau**2)
        precision = 1 / 9 + weights.sum()
        return stats.norm(weights @ y / precision, precision**-0.5)

    verify(groups, "mu", mean, integrate_out="theta").assert_agrees()
    result = verify(groups, "mu", lambda tau, y: mean(tau, y, 0.99), integrate_out="theta")
    assert "the collapsed conditional is Normal(" in result.reason
    assert result.verdict == "formula_mismatch" and result.plot().axes


def test_a_collapsed_claim_that_lacks_a_far_mode():
    with pm.Model() as model:
        mu = pm.NormalMixture("mu", [0.999, 0.001], [0, 60], 1)
        pm.Normal("y", pm.Normal("theta", mu), 100, observed=1.0)
    variance = 1 / (1 + 1 / 10_001)
    wrong(model, "mu", stats.norm(variance / 10_001, variance**0.5), integrate_out="theta")


def test_a_log_density_with_labels_summed_out():
    with pm.Model() as model:
        shift = pm.Normal("shift") * pm.Bernoulli("z", 0.3, shape=4)
        pm.Normal("y", shift, 1, observed=Y)

    def kernel(shift, w=0.3):
        return (
            np.log((1 - w) * stats.norm.pdf(Y) + w * stats.norm.pdf(Y, shift)).sum() - shift**2 / 2
        )

    verify(model, "shift", kernel, integrate_out="z").assert_agrees()
    wrong(model, "shift", lambda shift: kernel(shift, 0.31), integrate_out="z")


def test_what_cannot_be_integrated_out_is_inconclusive():
    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("x", 30, mu=pm.Normal("m")), 1, observed=1.0)
        steps = pm.Bernoulli("z", 0.5, shape=3)
        pm.Normal("sum", steps.sum() + model["m"], 1, observed=1.0)
    for hidden in ("x", "z"):
        result = verify(model, "m", stats.norm(), integrate_out=hidden)
        assert result.verdict == "inconclusive" and "integrated out at only 0" in result.reason


def test_a_precision_where_the_model_has_an_sd(groups):
    def precision(theta, mu, shape=3.0):
        return stats.gamma(shape, scale=1 / (1 + ((theta - mu) ** 2).sum() / 2))

    verify(groups, "precision", precision).assert_agrees()
    reason = wrong(groups, "precision", lambda theta, mu: precision(theta, mu, 4.5))
    assert "conditional is Gamma(shape=3," in reason

    def shrinkage(shrinkage, theta, mu, jacobian=-2):
        odds = shrinkage / (1 - shrinkage)
        return precision(theta, mu).logpdf(odds) + jacobian * np.log1p(-shrinkage)

    verify(groups, "shrinkage", shrinkage).assert_agrees()
    wrong(
        groups,
        "shrinkage",
        lambda shrinkage, theta, mu: precision(theta, mu).logpdf(shrinkage / (1 - shrinkage)),
    )


@pytest.fixture(scope="module")
def lasso():
    with pm.Model() as model:
        t = pm.Exponential("t", pm.Gamma("rate", 1, 1.78) / 2, shape=4)
        pm.Deterministic("inverse", 1 / t)
        pm.Normal("y", pm.Normal("b", 0, t**0.5), 1, observed=Y)
    return model


def test_the_lasso_is_inverse_gaussian_in_the_reciprocal(lasso):
    """Park and Casella (2008). It has no law at b = 0, which is PyMC's initial point."""

    def law(b, rate, power=0.5):
        return stats.invgauss((rate / b**2) ** power / rate, scale=rate)

    result = verify(lasso, "inverse", law, states=24)
    assert result and "exact at 24 states" in result.reason, result
    verify(lasso, "inverse", lambda b, rate: law(b[2], rate), element=2).assert_agrees()
    wrong(lasso, "inverse", lambda b, rate: law(b, rate, 1))


def test_a_covariance_where_the_model_has_a_precision_matrix():
    y = np.random.default_rng(0).normal(size=(6, 2))
    with pm.Model() as model:
        L = pm.Wishart("L", nu=4, V=np.eye(2) / 2)
        pm.Deterministic("cov", pt.linalg.inv(L))
        pm.MvNormal("y", pm.Normal("mu", shape=2), tau=L, observed=y)

    def law(mu, df=10):
        return stats.invwishart(df, 2 * np.eye(2) + (y - mu).T @ (y - mu))

    verify(model, "cov", law).assert_agrees()
    wrong(model, "cov", lambda mu: law(mu, 7))


def test_one_normal_for_a_block(groups):
    def block(tau, order=slice(None)):
        differences = np.c_[-np.ones(4), np.eye(4)]
        cov = np.linalg.inv(np.diag(np.r_[1 / 9, SE**-2]) + differences.T @ differences / tau**2)
        return stats.multivariate_normal((cov @ np.r_[0, Y / SE**2])[order], cov[order][:, order])

    verify(groups, ["mu", "theta"], block).assert_agrees()
    verify(groups, ["theta", "mu"], lambda tau: block(tau, [1, 2, 3, 4, 0])).assert_agrees()
    assert "MultivariateNormal" in wrong(groups, ["theta", "mu"], block)


def test_a_conditional_that_is_right_only_at_todays_hyperparameters():
    with pm.Model() as model:
        beta = pm.Normal("beta", pm.Data("m", np.zeros(4)), pm.Data("s", 1.0))
        pm.Normal("y", beta, pm.HalfNormal("sd"), observed=Y)

    def law(y, m, s, sd, power=2, pull=1):
        precision = s**-power + sd**-2
        return stats.norm((pull * m / s**2 + y / sd**2) / precision, precision**-0.5)

    assert "simulated data sets" in verify(model, "beta", law, datasets=8).reason
    for slip in ({"power": 1}, {"pull": 0}):
        slipped = lambda y, m, s, sd, slip=slip: law(y, m, s, sd, **slip)  # noqa: E731
        assert "right on the model's own data" in wrong(model, "beta", slipped, datasets=8)
    verify(model, "beta", slipped, datasets=0).assert_agrees()


def test_an_empty_cluster_is_skipped_but_a_wrong_shape_is_not():
    with pm.Model() as model:
        mu, z = pm.Normal("mu", shape=2), pm.Bernoulli("z", 0.5, shape=4)
        pm.Normal("y", mu[z], 1, observed=Y)

    def by_means(z):
        n = np.bincount(z, minlength=2)
        return stats.norm(n * (np.bincount(z, Y, 2) / n) / (n + 1), (n + 1) ** -0.5)

    result = verify(model, "mu", by_means, states=60)
    assert result and "undefined at" in result.reason, result
    with pytest.raises(ValueError, match="IndexError"):
        verify(model, "mu", lambda z: [by_means(z)][int(z.sum() in (0, 4))], states=60)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("theta", {"element": 4}, r"shape \(4,\), so it has no element 4"),
        ("theta", {"element": "e"}, "no element 'e'"),
        ("mu", {"element": 0}, r"shape \(\), so it has no element 0"),
        (["mu", "theta"], {"element": 0}, "not with a block"),
        ("mu", {"integrate_out": "mu"}, "mu is given twice"),
        ("mu", {"integrate_out": "y"}, "integrate_out names y, which is observed"),
        ("square", {}, "square is not one-to-one with mu"),
        ("total", {}, "total is a Deterministic, but neither"),
        (["mu", "tau"], {}, r"\(mu, tau\) has shape \(2,\)"),
    ],
)
def test_bad_input(groups, name, options, words):
    with pytest.raises(ValueError, match=words):
        verify(groups, name, stats.norm(np.zeros(3)), **options)


def test_an_element_of_a_simplex_has_no_freedom(topics):
    with pytest.raises(ValueError, match="tied together"):
        verify(topics, "theta", stats.uniform(), element=(0, 1))
