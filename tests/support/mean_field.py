"""Textbook models with their mean-field updates and ELBOs, written from the books in NumPy.

Each function returns a `Case`. Given the name of a slip, it makes that one mistake. Nothing here
uses the checks, and the distributions serve only to hold parameters.
"""

from dataclasses import dataclass, field

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special
from scipy.special import digamma, gammaln

from closed_form import (
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    InverseGamma,
    Joint,
    MultivariateNormal,
    Normal,
    Wishart,
)

LOG_2PI = np.log(2 * np.pi)


@dataclass
class Case:
    model: pm.Model
    q: dict
    updates: dict
    elbo: object = None
    slips: dict = field(default_factory=dict)
    """The subject of the finding that each slip must get."""


def whole(rng, low, high):
    return int(rng.integers(low, high))


def e_log(gamma):
    return digamma(gamma.shape) - np.log(gamma.rate)


def e_logs(dirichlet):
    return digamma(dirichlet.alpha) - digamma(dirichlet.alpha.sum(axis=-1, keepdims=True))


def gamma_kl(q, a, b):
    terms = (q.shape - a) * digamma(q.shape) - gammaln(q.shape) + gammaln(a)
    return np.sum(terms + a * np.log(q.rate / b) + q.shape * (b - q.rate) / q.rate)


def dirichlet_kl(q, alpha):
    def log_beta(a):
        return gammaln(a).sum(axis=-1) - gammaln(a.sum(axis=-1))

    return np.sum(log_beta(alpha + 0 * q.alpha) - log_beta(q.alpha)) + np.sum(
        (q.alpha - alpha) * e_logs(q)
    )


def normal(rng, slip=None, n=None):
    """Bishop (2006), section 10.1.3: a normal with unknown mean and precision."""
    n, (a, b, k, m) = n or whole(rng, 2, 30), rng.uniform(0.5, 3, 4)
    with pm.Model() as model:
        tau = pm.Gamma("tau", a, b)
        pm.Normal("y", pm.Normal("mu", m, tau=k * tau), tau=tau, observed=rng.normal(2, 2, n))

    def squares(mu, y, variance=True):
        return (
            ((y - mu.mean()) ** 2).sum() + k * (mu.mean() - m) ** 2 + variance * (n + k) * mu.var()
        )

    def update_mu(tau, y):
        mean = (k * m * (slip != "no prior mean") + y.sum()) / (k + n)
        precision = (k + n) * (np.exp(e_log(tau)) if slip == "geometric mean" else tau.mean())
        return Normal(mean, 1 / precision if slip == "variance for sd" else precision**-0.5)

    def update_tau(mu, y):
        shape = a + (n + (slip != "half a count")) / 2
        return Gamma(shape, b + squares(mu, y, slip != "square of mean") / 2)

    def elbo(mu, tau, y):
        log_tau = np.log(tau.mean()) if slip == "log of mean" else e_log(tau)
        fit = (n + 1) * (log_tau - LOG_2PI * (slip != "constant")) + np.log(k)
        entropy = (1 + LOG_2PI + np.log(mu.var())) * (slip != "lost entropy")
        return (fit - tau.mean() * squares(mu, y) + entropy) / 2 - gamma_kl(tau, a, b)

    slips = dict.fromkeys(["no prior mean", "geometric mean", "variance for sd"], "mu")
    slips |= dict.fromkeys(["half a count", "square of mean"], "tau")
    slips |= dict.fromkeys(["log of mean", "constant", "lost entropy"], "the ELBO")
    q = {"mu": Normal(0, 1), "tau": Gamma(a, b)}
    return Case(model, q, {"mu": update_mu, "tau": update_tau}, elbo, slips)


def regression(rng, slip=None, n=None):
    """Bishop (2006), section 10.3, with the noise precision unknown too (exercise 10.26)."""
    d = whole(rng, 2, 5)
    n, (a, b, c, e) = n or d + whole(rng, 1, 30), rng.uniform(0.5, 3, 4)
    design = rng.normal(size=(n, d)) + 0.5
    with pm.Model() as model:
        w = pm.Normal("w", 0, tau=pm.Gamma("alpha", a, b), shape=d)
        observed = design @ rng.normal(size=d) + rng.normal(size=n)
        pm.Normal("t", pm.Data("X", design) @ w, tau=pm.Gamma("beta", c, e), observed=observed)

    def residuals(w, X, t):
        root = np.linalg.inv(np.linalg.cholesky(np.linalg.inv(w.cov())))
        spread = X @ (root if slip == "transposed root" else root.T)
        return ((t - X @ w.mean()) ** 2).sum() + (spread**2).sum()

    def length(w):
        root = np.linalg.inv(np.linalg.cholesky(np.linalg.inv(w.cov())))
        return (
            w.mean() @ w.mean() + ((np.diag(root) if slip == "diagonal root" else root) ** 2).sum()
        )

    def update_w(alpha, beta, X, t):
        prior = 1 / alpha.mean() if slip == "variance for precision" else alpha.mean()
        cov = np.linalg.inv(prior * np.eye(d) + beta.mean() * X.T @ X)
        return MultivariateNormal(beta.mean() * cov @ X.T @ t, (cov + cov.T) / 2)

    def elbo(w, alpha, beta, X, t):
        data = n * (e_log(beta) - LOG_2PI) - beta.mean() * residuals(w, X, t)
        prior = (n if slip == "n for d" else d) * e_log(alpha) - alpha.mean() * length(w)
        entropy = d + np.linalg.slogdet(w.cov())[1]
        return (data + prior + entropy) / 2 - gamma_kl(alpha, a, b) - gamma_kl(beta, c, e)

    updates = {
        "w": update_w,
        "alpha": lambda w: Gamma(a + d / 2, b + length(w) / 2),
        "beta": lambda w, X, t: Gamma(c + n / 2, e + residuals(w, X, t) / 2),
    }
    q = {"w": MultivariateNormal(np.zeros(d), np.eye(d)), "alpha": Gamma(1, 1), "beta": Gamma(1, 1)}
    slips = {"transposed root": "beta", "diagonal root": "alpha", "variance for precision": "w"}
    return Case(model, q, updates, elbo, slips | {"n for d": "the ELBO"})


def normal_wishart(mean, beta, df, scale):
    def mu(Lambda):
        cov = np.linalg.inv(beta[:, None, None] * Lambda)
        return MultivariateNormal(mean, (cov + cov.mT) / 2)

    return Joint(Lambda=Wishart(df, (scale + scale.mT) / 2), mu=mu)


def parameters_of(joint):
    """Return the mean, β, degrees of freedom and scale of a batch of normal-Wishart factors."""
    wishart = joint.marginal("Lambda")
    unit = np.broadcast_to(np.eye(wishart.size), wishart.scale.shape)
    given = joint.given("mu", {"Lambda": unit})
    return given.mean(), 1 / given.var()[:, 0], wishart.df, wishart.scale


def mixture_model(y, k, alpha, beta, df, scale, mean):
    with pm.Model() as model:
        pi = pm.Dirichlet("pi", np.full(k, alpha))
        precision = pm.Wishart("Lambda", df, scale, shape=(k, *scale.shape))
        # PyMC's log density for `tau=` takes no batch of matrices.
        root = pt.linalg.cholesky(pt.linalg.inv(precision))
        mu = pm.MvNormal("mu", mean, chol=root / np.sqrt(beta))
        z = pm.Categorical("z", pi, shape=len(y))
        pm.MvNormal("y", mu[z], chol=root[z], observed=y)
    return model


def mixture(rng, slip=None, n=None):
    """Bishop (2006), section 10.2: a mixture of normals, with joint normal-Wishart factors."""
    k, d, n = whole(rng, 2, 4), 2, n or whole(rng, 5, 40)
    y = rng.normal(size=(n, d)) + 2 * rng.integers(k, size=(n, 1))
    (alpha, beta), df, scale, mean = (
        rng.uniform(0.3, 2, 2),
        4,
        np.eye(d) / 2 + 0.1,
        rng.normal(size=d),
    )

    def update_z(pi, mu, y):
        m, b, nu, w = parameters_of(mu)
        log_det = digamma((nu[:, None] - np.arange(d) + (slip == "shifted digamma")) / 2).sum(
            axis=1
        )
        distance = nu * np.einsum("nki,kij,nkj->nk", y[:, None] - m, w, y[:, None] - m)
        logs = log_det + np.linalg.slogdet(w)[1] - distance - (slip != "square of mean") * d / b
        weights = np.log(pi.mean()) if slip == "log of mean" else e_logs(pi)
        return Categorical(special.softmax(weights + logs / 2, axis=1))

    def update_components(z, y):
        counts = z.p.sum(axis=0)
        b = beta + counts
        m = (beta * mean + z.p.T @ y) / b[:, None]
        scatter = np.einsum("nk,nki,nkj->kij", z.p, y[:, None] - m, y[:, None] - m)
        scatter += (slip != "no prior mean") * beta * (m - mean)[:, :, None] * (m - mean)[:, None]
        inverse = np.linalg.inv(scale) + scatter
        return normal_wishart(m, b, df + counts + (slip == "one more"), np.linalg.inv(inverse))

    components = normal_wishart(
        rng.normal(1, 1, (k, d)), np.ones(k), np.full(k, 5.0), np.stack([scale] * k)
    )
    q = {
        "z": Categorical(np.full(k, 1 / k)),
        "pi": Dirichlet(np.ones(k)),
        ("mu", "Lambda"): components,
    }
    updates = {
        "z": update_z,
        "pi": lambda z: Dirichlet(alpha + z.p.sum(axis=0)),
        ("mu", "Lambda"): update_components,
    }
    slips = dict.fromkeys(["shifted digamma", "square of mean", "log of mean"], "z")
    slips |= dict.fromkeys(["no prior mean", "one more"], "mu, Lambda")
    return Case(mixture_model(y, k, alpha, beta, df, scale, mean), q, updates, None, slips)


def topics(rng, slip=None, n=None):
    """Latent Dirichlet allocation, with smoothed topics (Blei, Ng and Jordan 2003, section 5.4)."""
    k, size, documents, n = whole(rng, 2, 5), whole(rng, 4, 12), 4, n or whole(rng, 10, 60)
    alpha, eta = rng.choice([0.01, 0.3, 1.5], 2)
    owner, words = rng.integers(documents, size=n), rng.integers(size, size=n)
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", np.full((documents, k), alpha))
        phi = pm.Dirichlet("phi", np.full((k, size), eta))
        pm.Categorical("w", phi[pm.Categorical("z", theta[owner])], observed=words)

    def logs(theta, phi, w):
        own = np.log(phi.mean()) if slip == "log of mean" else e_logs(phi)
        return e_logs(theta)[owner] + (digamma(phi.alpha) if slip == "no total" else own).T[w]

    def update_phi(z, w):
        chances = np.eye(k)[z.p.argmax(axis=1)] if slip == "hard labels" else z.p
        return Dirichlet(eta + chances.T @ np.eye(size)[w])

    def elbo(theta, phi, z, w):
        data = (z.p * logs(theta, phi, w)).sum() + special.entr(z.p).sum() * (
            slip != "lost entropy"
        )
        return data - dirichlet_kl(theta, alpha) - dirichlet_kl(phi, eta)

    updates = {
        "z": lambda theta, phi, w: Categorical(special.softmax(logs(theta, phi, w), axis=1)),
        "theta": lambda z: Dirichlet(
            alpha + (slip == "one more") + np.eye(documents)[owner].T @ z.p
        ),
        "phi": update_phi,
    }
    q = {
        "z": Categorical(np.full(k, 1 / k)),
        "theta": Dirichlet(np.ones(k)),
        "phi": Dirichlet(rng.gamma(100, 0.01, (k, size))),
    }
    slips = {"log of mean": "z", "no total": "z", "hard labels": "phi", "one more": "theta"}
    return Case(model, q, updates, elbo, slips | {"lost entropy": "the ELBO"})


def sticks(rng, slip=None, n=None):
    """A truncated stick-breaking mixture of Poisson counts (Blei and Jordan 2006)."""
    k, n, (alpha, a, b) = whole(rng, 3, 6), n or whole(rng, 5, 40), rng.uniform(0.5, 3, 3)
    with pm.Model() as model:
        v = pm.Beta("v", 1, alpha, shape=k - 1)
        left = pm.math.concatenate([[1], pm.math.cumprod(1 - v)])
        z = pm.Categorical("z", left * pm.math.concatenate([v, [1]]), shape=n)
        pm.Poisson("y", pm.Gamma("lam", a, b, shape=k)[z], observed=rng.poisson(3, n))

    def update_v(z):
        counts = z.p.sum(axis=0)
        later = counts[:-1] if slip == "shifted sum" else counts[1:]
        return Beta(1 + counts[:-1], alpha + later[::-1].cumsum()[::-1])

    def update_z(v, lam, y):
        taken, rest = digamma([v.alpha, v.beta]) - digamma(v.alpha + v.beta)
        weights = np.append(taken, 0) + np.append(0, rest.cumsum())
        log_rate = np.log(lam.mean()) if slip == "log of mean" else e_log(lam)
        return Categorical(special.softmax(weights + y[:, None] * log_rate - lam.mean(), axis=1))

    updates = {"z": update_z, "v": update_v, "lam": lambda z, y: Gamma(a + y @ z.p, b + z.p.sum(0))}
    q = {"z": Categorical(np.full(k, 1 / k)), "v": Beta(1, 1), "lam": Gamma(1.0 + np.arange(k), 1)}
    return Case(model, q, updates, None, {"shifted sum": "v", "log of mean": "z"})


def random_effects(rng, slip=None, n=None):
    """A one-way layout with an unknown variance between groups (Ormerod and Wand 2010)."""
    groups, n, (a, b, sd) = whole(rng, 2, 9), n or whole(rng, 8, 40), rng.uniform(0.6, 3, 3)
    group = rng.integers(groups, size=n)
    sizes = np.bincount(group, minlength=groups)
    with pm.Model() as model:
        mu, s2 = pm.Normal("mu", 0, 10), pm.InverseGamma("s2", a + 1, b)
        theta = pm.Normal("theta", mu, s2**0.5, shape=groups)
        pm.Normal("y", theta[group], pm.Data("sd", sd), observed=rng.normal(1, 2, n))

    def inverse(s2):
        return 1 / s2.mean() if slip == "inverse of mean" else s2.shape / s2.scale

    def update_theta(mu, s2, y, sd):
        noise = sd if slip == "sd for variance" else sd**2
        precision = inverse(s2) + sizes / noise
        shift = inverse(s2) * mu.mean() + np.bincount(group, y, groups) / noise
        return Normal(shift / precision, precision**-0.5)

    def update_mu(theta, s2):
        precision = 0.01 * (slip != "no prior") + groups * s2.shape / s2.scale
        return Normal(s2.shape / s2.scale * theta.mean().sum() / precision, precision**-0.5)

    def update_s2(theta, mu):
        squares = (
            (theta.mean() - mu.mean()) ** 2 + theta.var() + mu.var() * (slip != "square of mean")
        )
        return InverseGamma(a + 1 + groups / 2, b + squares.sum() / 2)

    updates = {"theta": update_theta, "mu": update_mu, "s2": update_s2}
    q = {"theta": Normal(0, 1), "mu": Normal(0, 1), "s2": InverseGamma(3, 2)}
    slips = {"inverse of mean": "theta", "sd for variance": "theta", "no prior": "mu"}
    return Case(model, q, updates, None, slips | {"square of mean": "s2"})


def selection(rng, slip=None, n=None):
    """A regression with an indicator for each weight, updated one element after another."""
    d, n, chance = whole(rng, 2, 6), n or whole(rng, 6, 30), rng.uniform(0.2, 0.8)
    X = rng.normal(size=(n, d)) + 0.4
    gram = X.T @ X
    with pm.Model() as model:
        mean = X @ (pm.Bernoulli("s", chance, shape=d) * pm.Normal("w", 0, 1, shape=d))
        pm.Normal("y", mean, 1, observed=0.5 * X[:, 0] + rng.normal(size=n))

    def unexplained(j, effects, y):
        return X[:, j] @ y - (gram[j] @ effects - gram[j, j] * effects[j]) * (slip != "no others")

    def update_w(w, s, y):
        mean, on = w.mean(), s.mean()
        precision = 1 + np.diag(gram) * (on**2 if slip == "square of mean" else on)
        for j in range(d):
            mean[j] = on[j] * unexplained(j, on * mean, y) / precision[j]
        return Normal(mean, precision**-0.5)

    def update_s(w, s, y):
        on, square = s.mean().copy(), w.mean() ** 2 + w.var() * (slip != "lost variance")
        for j in range(d):
            gain = w.mean()[j] * unexplained(j, on * w.mean(), y) - gram[j, j] * square[j] / 2
            on[j] = special.expit(special.logit(chance) + gain)
        return Categorical(np.column_stack([1 - on, on]))

    q = {"w": Normal(np.zeros(d), 1), "s": Categorical([0.5, 0.5])}
    slips = {"no others": "w", "square of mean": "w", "lost variance": "s"}
    return Case(model, q, {"w": update_w, "s": update_s}, None, slips)


CASES = {
    make.__name__: make
    for make in (normal, regression, mixture, topics, sticks, random_effects, selection)
}


def pair_of(seed):
    """Return a name, a case, and the subject of its slip: None for the half that are right."""
    name = list(CASES)[seed // 2 % len(CASES)]
    case = CASES[name](np.random.default_rng(seed))
    if seed % 2 == 0:
        return name, case, None
    slip = list(case.slips)[np.random.default_rng([seed, 1]).integers(len(case.slips))]
    return f"{name}: {slip}", CASES[name](np.random.default_rng(seed), slip), case.slips[slip]
