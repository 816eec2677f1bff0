"""Predictives as log densities, of Gaussian processes, and with probabilities that go missing."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import checks
import closed_form as cf

pytestmark = pytest.mark.slow


def verify(model, claim):
    return checks.verify(model, predictive=claim, sample=False, datasets=3)


@pytest.fixture(scope="module")
def waits():
    with pm.Model() as model:
        pm.Geometric("y", pm.Beta("p", 2, 3), observed=[3, 1, 4, 2, 7])
    return model


def test_a_log_density(waits):
    assert verify(waits, lambda k: special.betaln(8, 14 + k) - special.betaln(7, 15))
    unnormalised = verify(waits, lambda k: special.betaln(8, 14 + k))
    assert unnormalised and f"{special.betaln(7, 15):+.4g}" in unnormalised.checks[-1].message
    assert "times as likely" in verify(waits, lambda k: special.betaln(8, 15 + k)).reason


def test_a_log_density_that_reads_the_data(waits):
    def claim(k, y):
        return special.betaln(3 + len(y), 2 + y.sum() - len(y) + k)

    result = verify(waits, claim)
    assert result and result.checks[-1].name == "other data"


def test_probabilities_that_do_not_sum_to_one(waits):
    class Slipped(stats.rv_discrete):
        def _pmf(self, k):
            return np.exp(special.betaln(8, 15 + k) - special.betaln(7, 15))

    result = verify(waits, Slipped(a=1)())
    assert result.verdict == "formula_mismatch" and "0.68" in result.reason


def test_two_of_many_categories_swapped():
    alpha = np.random.default_rng(0).uniform(20, 60, 40)
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("p", alpha), observed=[0])
    p = (alpha + np.eye(40)[0]) / (alpha.sum() + 1)
    assert verify(model, cf.Categorical(p))
    assert not verify(model, cf.Categorical(p[np.r_[:11, 12, 11, 13:40]]))


@pytest.mark.parametrize("latent", [False, True])
def test_the_conditional_of_a_gaussian_process(latent):
    X, new = np.linspace(0, 5, 5)[:, None], np.array([[1.2], [1.9]])
    y, kernel = np.sin(X[:, 0]), pm.gp.cov.ExpQuad(1, 1.0)
    with pm.Model() as model:
        if latent:
            gp = pm.gp.Latent(cov_func=kernel)
            pm.Normal("y", gp.prior("f", X, jitter=0.0), 0.2, observed=y)
        else:
            gp = pm.gp.Marginal(cov_func=kernel)
            gp.marginal_likelihood("y", X, y, sigma=0.2, jitter=0.0)
        gp.conditional("ahead", new, jitter=0.0)

    def k(a, b):
        return np.exp(-((a - b.T) ** 2) / 2)

    gain = k(new, X) @ np.linalg.inv(k(X, X) + 0.04 * np.eye(5))
    mean, cov = gain @ y, k(new, new) - gain @ k(X, new)
    verify(model, {"ahead": stats.multivariate_normal(mean, cov)}).assert_agrees()
    verify(model, {"ahead": stats.norm(mean, np.sqrt(np.diag(cov)))}).assert_agrees()
    for slipped in (np.diag(np.diag(cov)), cov + 0.04 * np.eye(2)):
        result = verify(model, {"ahead": stats.multivariate_normal(mean, slipped)})
        assert result.verdict == "formula_mismatch"


@pytest.mark.parametrize(
    ("typed", "verdict"),
    [(-2.40, "agree"), (-2.398, "agree"), (-2.39, "formula_mismatch"), (-2.0, "formula_mismatch")],
)
def test_a_typed_evidence_that_ends_in_zero(typed, verdict):
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=3)
    assert checks.verify(model, log_evidence=typed, sample=False).verdict == verdict


@pytest.mark.parametrize("place", [77, 123, 298])
def test_a_small_error_in_one_element_of_hundreds(place):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    y = x @ [1, 2, 3] + rng.normal(size=300)
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("beta", shape=3), 1, observed=y)
    hat = x @ np.linalg.solve(x.T @ x + np.eye(3), x.T)
    claim = stats.norm(hat @ y + 0.02 * (np.arange(300) == place), np.sqrt(1 + np.diag(hat)))
    assert f"y[{place}]" in verify(model, claim).reason


def test_a_log_density_that_is_wrong_only_beyond_the_data():
    y = np.random.default_rng(0).uniform(0, 5, 3000)
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("bound", 2, 1), observed=y)
    verify(model, lambda new: -3003 * np.log(max(new, y.max()))).assert_agrees()
    assert (
        verify(model, lambda new: -2990 * np.log(max(new, y.max()))).verdict == "formula_mismatch"
    )


def test_a_log_density_that_names_the_data_is_told_so(waits):
    with pytest.raises(ValueError, match="give its argument another name"):
        verify(waits, lambda y: -float(y))
