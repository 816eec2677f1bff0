"""scikit-learn's two mixtures, one iteration at a time."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from mean_field import mixture_model, normal_wishart, parameters_of

from checks import verify_em, verify_variational
from closed_form import Categorical, Dirichlet

mixture = pytest.importorskip("sklearn.mixture")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Best performing")]

K, D = 3, 2
RNG = np.random.default_rng(0)
Y = RNG.normal(size=(150, D)) + 3 * RNG.integers(K, size=(150, 1))


@pytest.mark.parametrize(("floor", "verdict"), [(0, "agree"), (0.05, "formula_mismatch")])
def test_gaussian_mixture_makes_a_full_m_step(floor, verdict):
    with pm.Model() as model:
        precision = pm.Wishart("Lambda", D + 1, np.eye(D), shape=(K, D, D))
        pm.Potential("flat", pt.trace(precision, axis1=1, axis2=2).sum() / 2)
        z = pm.Categorical("z", pm.Dirichlet("pi", np.ones(K)), shape=len(Y))
        root = pt.linalg.cholesky(pt.linalg.inv(precision))
        pm.MvNormal("y", pm.Flat("mu", shape=(K, D))[z], chol=root[z], observed=Y)

    def step(state, data):
        starts = {"weights_init": state.pi, "means_init": state.mu, "precisions_init": state.Lambda}
        fit = mixture.GaussianMixture(K, max_iter=1, reg_covar=floor, **starts).fit(data.y)
        return {"pi": fit.weights_, "mu": fit.means_, "Lambda": fit.precisions_}

    result = verify_em(model, step, latent=["z"])
    assert result.verdict == verdict and "generalised" not in result.reason


def test_bayesian_gaussian_mixture_has_the_optimal_updates():
    alpha, beta, df, scale, mean = 0.7, 0.4, 4, np.eye(D) / 2 + 0.1, np.array([1.0, 2])
    fit = mixture.BayesianGaussianMixture(
        n_components=K,
        max_iter=1,
        reg_covar=0,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=alpha,
        mean_precision_prior=beta,
        mean_prior=mean,
        degrees_of_freedom_prior=df,
        covariance_prior=np.linalg.inv(scale),
        random_state=0,
    ).fit(Y)

    def update_z(pi, mu, y):
        fit.means_, fit.mean_precision_, fit.degrees_of_freedom_, w = parameters_of(mu)
        fit.precisions_cholesky_ = np.linalg.cholesky(fit.degrees_of_freedom_[:, None, None] * w)
        fit.weight_concentration_ = pi.alpha
        return Categorical(fit.predict_proba(y))

    def update_pi(z, y):
        fit._m_step(y, np.log(z.p))
        return Dirichlet(fit.weight_concentration_)

    def update_components(z, y):
        fit._m_step(y, np.log(z.p))
        w = np.linalg.inv(fit.covariances_) / fit.degrees_of_freedom_[:, None, None]
        return normal_wishart(fit.means_, fit.mean_precision_, fit.degrees_of_freedom_, w)

    z = Categorical(fit.predict_proba(Y))
    q = {"z": z, "pi": update_pi(z, Y), ("mu", "Lambda"): update_components(z, Y)}
    updates = {"z": update_z, "pi": update_pi, ("mu", "Lambda"): update_components}

    def bound(z, y):
        fit._m_step(y, np.log(z.p))
        return fit._compute_lower_bound(np.log(z.p), None)

    model = mixture_model(Y, K, alpha, beta, df, scale, mean)
    assert verify_variational(model, q, updates=updates).verdict == "agree"
    # Its bound drops constants, and holds only just after the M-step.
    assert verify_variational(model, q, elbo=bound).findings[0].code == "wrong-elbo"
