import numpy as np
import pytest
from scipy import special, stats

import closed_form as cf


def normal_prior(size, sd):
    return cf.ProbitRegressionModel(mean=np.zeros(size), cov=sd**2 * np.eye(size))


def simulated(n, p, noise=1.0):
    rng = np.random.default_rng(n + p)
    X = rng.normal(size=(n, p))
    return X, X.sum(axis=1) / np.sqrt(p) + noise * rng.normal(size=n) > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "noise"), [(3, 1), (25, 1), (25, 0)], ids=["few", "many", "separated"]
)
def test_everything_is_within_its_error_of_a_grid(n, noise):
    (X, y), prior, new = simulated(n, 2, noise), normal_prior(2, 2), np.array([1, -0.5])
    axis = np.linspace(-14, 14, 281)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    logs = stats.norm(0, 2).logpdf(grid).sum(axis=1) + special.log_ndtr(
        (grid @ X.T) * (2 * y - 1)
    ).sum(axis=1)
    evidence, weights = special.logsumexp(logs) + 2 * np.log(0.1), special.softmax(logs)
    posterior = prior.update(X, y)
    beta, outcome, best = posterior["beta"], posterior.predictive(new), logs.argmax()
    assert abs(prior.log_evidence(X, y) - evidence) < prior.evidence_error(X, y) < 0.01
    assert abs(beta.logpdf(grid[best]) - (logs[best] - evidence)) < beta.error
    assert (abs(beta.mean() - weights @ grid) < beta.mean_error()).all()
    np.testing.assert_allclose(beta.var(), weights @ (grid - weights @ grid) ** 2, 0.02)
    assert (
        abs(outcome.logpmf(1) - np.log(weights @ special.ndtr(grid @ new))) < outcome.error < 0.05
    )
    first, density = beta.marginals()[0], weights.reshape(281, -1).sum(axis=1) / 0.1
    assert abs(first.logpdf(axis[density.argmax()]) - np.log(density.max())) < first.error < 0.2
    draws = beta.rvs(4000, rng=0)
    assert stats.kstest(draws[:, 0], first.cdf).pvalue > 1e-4
    assert stats.kstest(draws[:, 0] * 1.2, first.cdf).pvalue < 1e-4


@pytest.mark.slow
def test_a_hundred_dimensions_against_an_exact_answer():
    """If Φ(β) is uniform, n successes in a row have probability 1 / (n + 1)."""
    X, y, prior = np.ones((100, 1)), np.ones(100), normal_prior(1, 1)
    assert abs(prior.log_evidence(X, y) + np.log(101)) < prior.evidence_error(X, y) < 0.02
    draws = prior.update_from_summary([[1]], [70], [100])["beta"].rvs(2000, rng=0)
    assert stats.kstest(special.ndtr(draws[:, 0]), stats.beta(71, 31).cdf).pvalue > 1e-4


@pytest.mark.slow
def test_draws_with_more_predictors_than_rows_obey_steins_identity():
    """The score has mean 0 under the density that it comes from."""
    X, y = simulated(100, 200)
    rows = X * (2 * y - 1)[:, None]
    draws = normal_prior(200, 0.3).update(X, y)["beta"].rvs(1000, rng=0)
    index = draws @ rows.T
    score = np.exp(stats.norm.logpdf(index) - special.log_ndtr(index)) @ rows - draws / 0.09
    assert abs(stats.ttest_1samp(score, 0).statistic).max() < 5.5


def test_the_general_prior():
    sun = {
        "xi": [0.5, -1],
        "Omega": [[4, 1], [1, 2]],
        "Delta": [[0.5, -0.2], [0.1, 0.4]],
        "gamma": [0.3, -0.4],
        "Gamma": [[1, 0.3], [0.3, 1]],
    }
    prior, beta = cf.ProbitRegressionModel.from_sun(**sun), np.array([1.0, 0.2])
    for name, value in sun.items():
        np.testing.assert_allclose(prior.sun[name], value)
    xi, omega, delta, gamma, latent = map(np.array, sun.values())
    sd = np.sqrt(np.diag(omega))
    slant = delta.T @ np.linalg.inv(omega / np.outer(sd, sd))
    top = stats.multivariate_normal.cdf(
        gamma + slant @ ((beta - xi) / sd), cov=latent - slant @ delta
    )
    ratio = top / stats.multivariate_normal.cdf(gamma, cov=latent)
    density = stats.multivariate_normal.logpdf(beta, xi, omega) + np.log(ratio)
    assert abs(prior["beta"].logpdf(beta) - density) < prior["beta"].error
    posterior = prior.update([[1, 2]], [0])
    bayes = density + special.log_ndtr(-1.4) - prior.log_evidence([[1, 2]], [0])
    assert posterior["beta"].logpdf(beta) == pytest.approx(bayes, abs=posterior["beta"].error)


def test_outcomes_at_several_rows_are_dependent():
    law = normal_prior(1, 1).predictive([[1], [1], [0]])
    masses = law.logpmf([[1, 1, 0], [1, 0, 0]])
    assert abs(masses - np.log([1 / 6, 1 / 12])).max() < law.error < 1e-3
    np.testing.assert_allclose(law.mean(), 0.5)
    assert (law.rvs(4000, rng=0) == [1, 1, 0]).all(axis=1).mean() == pytest.approx(1 / 6, abs=0.03)


def test_results_are_deterministic_and_summaries_agree():
    prior, rows = normal_prior(2, 1), np.array([[1, 0.5], [1, -2]])
    batch = prior.update_from_summary(rows, successes=[[2, 0], [1, 0]], trials=[[3, 1], [1, 0]])
    assert batch[0] == prior.update(rows[[0, 0, 0, 1]], [1, 1, 0, 0])
    assert (batch["beta"].mean()[1] == prior.update(rows[0], 1)["beta"].mean()).all()


@pytest.mark.slow
def test_refusals():
    with pytest.raises(ValueError, match="up to 500 observations"):
        normal_prior(1, 1).update(np.ones(300), np.ones(300)).update(np.ones(201), np.ones(201))
    with pytest.raises(ValueError, match="y must be 0 or 1"):
        normal_prior(1, 1).update([1, 1], [1, -1])
    with pytest.raises(ValueError, match="would take too long"):
        normal_prior(100, 3).update(*simulated(200, 100))["beta"].rvs(100_000)
