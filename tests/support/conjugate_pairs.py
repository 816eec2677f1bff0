"""The textbook conjugate pairs, with their hyperparameters as `pm.Data`."""

import numpy as np
import pymc as pm

D = pm.Data
COUNTS, TIMES = [3, 0, 4, 2, 6], [0.5, 1.7, 2.2, 0.9, 3.1]
VECTORS = np.array([[0.3, 1.0], [1.2, -0.4], [0.8, 0.9], [-0.5, 0.1], [2.0, 1.4]])
MATRIX = np.array([[1.5, 0.4], [0.4, 0.9]])


def beta(name="p"):
    return pm.Beta(name, D("a0", 2.5), D("b0", 1.7))


def gamma(name="lam", **shape):
    return pm.Gamma(name, D("a0", 2.5), D("b0", 1.7), **shape)


def variance():
    return pm.InverseGamma("sigma2", D("a0", 2.5), D("b0", 1.7))


def normal_inverse_gamma():
    sigma2 = variance()
    mu = pm.Normal("mu", D("mu0", 0.4), (sigma2 / D("kappa0", 1.3)) ** 0.5)
    pm.Normal("y", mu, sigma2**0.5, observed=TIMES)


def normal_gamma():
    tau = gamma("tau")
    pm.Normal(
        "y", pm.Normal("mu", D("mu0", 0.4), tau=D("kappa0", 1.3) * tau), tau=tau, observed=TIMES
    )


def regression():
    sigma2 = variance()
    coefficients = pm.MvNormal("beta", D("m0", [0.2, -0.3]), sigma2 * D("V0", MATRIX))
    pm.Normal("y", D("X", VECTORS) @ coefficients, sigma2**0.5, observed=TIMES)


def normal_wishart():
    precision = pm.Wishart("Lambda", D("nu0", 4), D("W0", MATRIX))
    mu = pm.MvNormal("mu", D("m0", [0.2, -0.3]), tau=D("kappa0", 1.3) * precision)
    pm.MvNormal("y", mu, tau=precision, observed=VECTORS)


def weights():
    return pm.Dirichlet("w", D("alpha", [1.5, 2.0, 0.7]))


def mean():
    return pm.Normal("mu", D("mu0", 0.4), D("tau0", 1.3))


PAIRS = {
    "bernoulli": lambda: pm.Bernoulli("y", beta(), observed=[1, 0, 1, 1]),
    "binomial": lambda: pm.Binomial("y", D("n", 10), beta(), observed=3),
    "geometric": lambda: pm.Geometric("y", beta(), observed=[1, 4, 2]),
    "poisson": lambda: pm.Poisson("y", gamma() * D("t", TIMES), observed=COUNTS),
    "many_rates": lambda: pm.Poisson("y", gamma(shape=5), observed=COUNTS),
    "exponential": lambda: pm.Exponential("y", gamma(), observed=TIMES),
    "categorical": lambda: pm.Categorical("y", weights(), observed=[0, 2, 2, 1]),
    "multinomial": lambda: pm.Multinomial("y", 9, weights(), observed=[2, 3, 4]),
    "uniform": lambda: pm.Uniform(
        "y", 0, pm.Pareto("theta", D("a0", 2.5), D("b0", 4.0)), observed=TIMES
    ),
    "normal_mean": lambda: pm.Normal("y", mean(), D("sigma", 0.8), observed=TIMES),
    "log_normal": lambda: pm.LogNormal("y", mean(), D("sigma", 0.8), observed=TIMES),
    "normal_variance": lambda: pm.Normal("y", D("mu", 1.1), variance() ** 0.5, observed=TIMES),
    "vector_mean": lambda: pm.MvNormal(
        "y",
        pm.MvNormal("mu", D("m0", [0.2, -0.3]), D("V0", MATRIX)),
        D("Sigma", MATRIX + 1),
        observed=VECTORS,
    ),
    "normal_inverse_gamma": normal_inverse_gamma,
    "normal_gamma": normal_gamma,
    "regression": regression,
    "normal_wishart": normal_wishart,
}


def pair(name):
    with pm.Model() as model:
        PAIRS[name]()
    return model
