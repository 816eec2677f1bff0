"""Models whose Gibbs samplers are in the literature, and others of the same kinds.

`MODELS` holds, by name, a function from the number of rows to the model, and the family of each
variable's full conditional as the literature gives it.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

MODELS = {}


def listed(**families):
    def register(build):
        def make(n=12):
            with pm.Model() as model:
                build(n, np.random.default_rng(1))
            return model

        MODELS[build.__name__] = make, families
        return make

    return register


N, MVN, G, IG, C = "Normal", "MultivariateNormal", "Gamma", "InverseGamma", "Categorical"


@listed(alpha=None, beta=G, lam=G)
def pumps(n, rng):
    alpha, beta = pm.Exponential("alpha", 1), pm.Gamma("beta", 0.1, 1)
    lam = pm.Gamma("lam", alpha, beta, shape=n)
    pm.Poisson("y", lam * pm.Data("t", rng.gamma(2, 5, n)), observed=rng.poisson(5, n))


@listed(mu=N, tau_u=G, tau_e=G, theta=N)
def one_way(n, rng):
    g = pm.Data("g", np.arange(n) % 4)
    mu = pm.Normal("mu", 0, 1000)
    between, within = pm.Gamma("tau_u", 0.001, 0.001), pm.Gamma("tau_e", 0.001, 0.001)
    theta = pm.Normal("theta", mu, tau=between, shape=4)
    pm.Normal("y", theta[g], tau=within, observed=50 + rng.normal(size=n))


@listed(mu=N, tau="RootInverseGamma", theta=N)
def schools(n, rng):
    mu, tau = pm.Flat("mu"), pm.HalfFlat("tau")
    theta = pm.Normal("theta", mu, tau, shape=n)
    pm.Normal("y", theta, rng.uniform(9, 18, n), observed=10 * rng.normal(size=n))


@listed(beta=MVN, sigma2=IG)
def regression(n, rng):
    X = pm.Data("X", rng.normal(size=(n, 3)))
    beta = pm.MvNormal("beta", pm.Data("m0", np.ones(3)), pm.Data("V0", np.eye(3) + 0.5))
    sigma2 = pm.InverseGamma("sigma2", pm.Data("a0", 3.0), pm.Data("b0", 2.0))
    pm.Normal("y", X @ beta, pt.sqrt(sigma2), observed=rng.normal(size=n))


@listed(lambda2=G, sigma2=IG, tau2="GeneralisedInverseGaussian", beta=MVN)
def lasso(n, rng):
    lambda2, sigma2 = pm.Gamma("lambda2", 2, 1), pm.InverseGamma("sigma2", 3, 2)
    tau2 = pm.Exponential("tau2", lambda2 / 2, shape=3)
    beta = pm.Normal("beta", 0, pt.sqrt(sigma2 * tau2))
    pm.Normal("y", rng.normal(size=(n, 3)) @ beta, sigma2**0.5, observed=rng.normal(size=n))


@listed(nu=IG, xi=IG, lambda2=IG, tau2=IG, sigma2=IG, beta=MVN)
def horseshoe(n, rng):
    nu, xi = pm.InverseGamma("nu", 0.5, 1, shape=3), pm.InverseGamma("xi", 0.5, 1)
    local, overall = pm.InverseGamma("lambda2", 0.5, 1 / nu), pm.InverseGamma("tau2", 0.5, 1 / xi)
    sigma2 = pm.InverseGamma("sigma2", 3, 2)
    beta = pm.Normal("beta", 0, pt.sqrt(local * overall * sigma2))
    X = pm.Data("X", rng.normal(size=(n, 3)))
    pm.Normal("y", pm.math.dot(X, beta), pt.sqrt(sigma2), observed=rng.normal(size=n))


@listed(beta=MVN, z="TruncatedNormal")
def probit(n, rng):
    beta = pm.Normal("beta", 0, 2, shape=2)
    z = pm.Normal("z", pm.Data("X", rng.normal(size=(n, 2))) @ beta, 1)
    pm.Bernoulli("y", pt.switch(z > 0, 1.0, 0.0), observed=rng.integers(2, size=n))


@listed(w="Dirichlet", mu=N, sigma2=IG, z=C)
def gaussian_mixture(n, rng):
    w = pm.Dirichlet("w", np.ones(3))
    mu, sigma2 = pm.Normal("mu", 0, 5, shape=3), pm.InverseGamma("sigma2", 3, 2, shape=3)
    z = pm.Categorical("z", w, shape=n)
    pm.Normal("y", mu[z], pt.sqrt(sigma2)[z], observed=rng.normal(size=n))


@listed(w="Dirichlet", lam=G, z=C)
def poisson_mixture(n, rng):
    w, lam = pm.Dirichlet("w", pm.Data("alpha", [1.0, 2.0])), pm.Gamma("lam", 2, 0.5, shape=2)
    pm.Poisson("y", lam[pm.Categorical("z", w, shape=n)], observed=rng.poisson(3, n))


@listed(Lambda="Wishart", mu=MVN)
def wishart(n, rng):
    precision = pm.Wishart("Lambda", 5, pm.Data("V", np.eye(2) + 0.3))
    mu = pm.MvNormal("mu", pm.Data("m0", [1.0, -1.0]), tau=pm.Data("kappa0", 2.0) * precision)
    pm.MvNormal("y", mu, tau=precision, observed=rng.normal(size=(n, 2)))


@listed(theta="Dirichlet", phi="Dirichlet", z=C)
def lda(n, rng):
    theta = pm.Dirichlet("theta", pm.Data("alpha", 0.7) * np.ones(2), shape=(3, 2))
    phi = pm.Dirichlet("phi", pm.Data("beta", 0.6) * np.ones(5), shape=(2, 5))
    z = pm.Categorical("z", theta[pm.Data("d", np.arange(n) % 3)])
    pm.Categorical("w", phi[z], observed=rng.integers(5, size=n))


@listed(W=MVN, f=MVN, mu=N, psi=IG)
def factor_analysis(n, rng):
    loadings, scores = pm.Normal("W", shape=(4, 2)), pm.Normal("f", shape=(n, 2))
    mu, psi = pm.Normal("mu", 0, 3, shape=4), pm.InverseGamma("psi", 3, 2, shape=4)
    pm.Normal("y", mu + scores @ loadings.T, pt.sqrt(psi), observed=rng.normal(size=(n, 4)))


@listed(q=IG, r=IG, x=MVN)
def local_level(n, rng):
    q, r = pm.InverseGamma("q", 3, 2), pm.InverseGamma("r", 3, 2)
    x = pm.GaussianRandomWalk("x", sigma=pt.sqrt(q), init_dist=pm.Normal.dist(0, 10), shape=n)
    pm.Normal("y", x, pt.sqrt(r), observed=rng.normal(size=n))


@listed(tau=C, lam1=G, lam2=G)
def change_point(n, rng):
    tau = pm.DiscreteUniform("tau", 1, n - 1)
    early, late = pm.Gamma("lam1", 2, 1), pm.Gamma("lam2", 2, 1)
    pm.Poisson("y", pt.switch(np.arange(n) < tau, early, late), observed=rng.poisson(3, n))


@listed(psi="Beta", lam=G, z=C)
def zero_inflated(n, rng):
    psi, lam = pm.Beta("psi", 2, 2), pm.Gamma("lam", 2, 1)
    pm.Poisson("y", pm.Bernoulli("z", psi, shape=n) * lam, observed=rng.poisson(1, n))


@listed(pi="Beta", gamma=C, beta=MVN, sigma2=IG)
def spike_and_slab(n, rng):
    included = pm.Bernoulli("gamma", pm.Beta("pi", 1, 1), shape=3)
    beta, sigma2 = pm.Normal("beta", 0, 2, shape=3), pm.InverseGamma("sigma2", 3, 2)
    X = pm.Data("X", rng.normal(size=(n, 3)))
    pm.Normal("y", X @ (included * beta), pt.sqrt(sigma2), observed=rng.normal(size=n))


@listed(gamma=C, beta=MVN)
def stochastic_search(n, rng):
    beta = pm.Normal("beta", 0, pt.switch(pm.Bernoulli("gamma", 0.3, shape=3), 2, 0.1))
    pm.Normal("y", rng.normal(size=(n, 3)) @ beta, 1, observed=rng.normal(size=n))


@listed(A="Dirichlet", s=C, mu=N)
def hidden_markov(n, rng):
    moves = pm.Dirichlet("A", np.ones((2, 2)))
    s = pm.Categorical("s", [0.5, 0.5], shape=n)
    pm.Potential("chain", pt.log(moves[s[:-1], s[1:]]).sum())
    pm.Normal("y", pm.Normal("mu", 0, 3, shape=2)[s], 1, observed=rng.normal(size=n))


@listed(a=N, b=N, c=N, tau=G)
def crossed_slopes(n, rng):
    g, h, x = rng.integers(3, size=n), rng.integers(4, size=n), rng.normal(size=n)
    a, b, c = pm.Normal("a", shape=3), pm.Normal("b", shape=4), pm.Normal("c", 1, 2)
    pm.Normal("y", a[g] + b[h] * x + c, tau=pm.Gamma("tau", 2, 2), observed=rng.normal(size=n))


@listed(skill=MVN, home=N)
def paired_comparisons(n, rng):
    skill, first, second = pm.Normal("skill", shape=4), *rng.integers(4, size=(2, n))
    pm.Normal("y", pm.Normal("home") + skill[first] - skill[second], observed=rng.normal(size=n))


@listed(rho=MVN, tau=G)
def autoregression(n, rng):
    rho, tau, start = pm.Normal("rho", 0, 0.3, shape=2), pm.Gamma("tau", 4, 2), pm.Normal.dist(0, 3)
    pm.AR("y", rho, tau=tau, init_dist=start, observed=rng.normal(size=n))


@listed(w="Dirichlet", mu=MVN, Lambda="Wishart", z=C)
def vector_mixture(n, rng):
    z = pm.Categorical("z", pm.Dirichlet("w", np.ones(3)), shape=n)
    mu, precision = pm.Normal("mu", 0, 3, shape=(3, 2)), pm.Wishart("Lambda", 4, np.eye(2))
    pm.MvNormal("y", mu[z], tau=precision, observed=rng.normal(size=(n, 2)))


@listed(beta=None)
def logistic(n, rng):
    beta = pm.Normal("beta", shape=2)
    pm.Bernoulli("y", logit_p=rng.normal(size=(n, 2)) @ beta, observed=rng.integers(2, size=n))


@listed(nu=None, lam=G, mu=N, sigma=None)
def scale_mixture(n, rng):
    nu, mu, sigma = pm.Gamma("nu", 8, 1), pm.Normal("mu"), pm.HalfCauchy("sigma", 2)
    lam = pm.Gamma("lam", nu / 2, nu / 2, shape=n)
    pm.Normal("y", mu, sigma / pt.sqrt(lam), observed=rng.normal(size=n))


@listed(psi="Beta", p="Beta", z=C)
def occupancy(n, rng):
    z = pm.Bernoulli("z", pm.Beta("psi", 1, 1), shape=n)
    pm.Binomial("y", 4, z * pm.Uniform("p", 0, 1), observed=rng.integers(2, size=n))


@listed(theta="Pareto")
def taxicabs(n, rng):
    pm.Uniform("y", 0, pm.Pareto("theta", 3, 1), observed=rng.uniform(0, 5, n))


@listed(mu="VonMises")
def directions(n, rng):
    pm.VonMises("y", pm.VonMises("mu", 0.5, 2), 3, observed=rng.uniform(-1, 1, n))


@listed(N=None, p="Beta")
def unknown_trials(n, rng):
    pm.Binomial("y", pm.Poisson("N", 10), pm.Beta("p", 2, 2), observed=rng.integers(6, size=n))


@listed(w=None, mu=None)
def marginal_mixture(n, rng):
    w, mu = pm.Dirichlet("w", np.ones(2)), pm.Normal("mu", 0, 2, shape=2)
    pm.NormalMixture("y", w, mu, 1, observed=rng.normal(size=n))


@listed(W=MVN, H=MVN)
def matrix_factorisation(n, rng):
    left, right = pm.Normal("W", shape=(3, 2)), pm.Normal("H", shape=(2, n))
    pm.Normal("y", left @ right, 0.7, observed=rng.normal(size=(3, n)))
