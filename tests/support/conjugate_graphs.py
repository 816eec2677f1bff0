"""Random graphs of conjugate nodes, in which every variable's family is known by construction."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import checks
from checks.model.variables import data_of


class Graph:
    """Builds each parameter as a number, or as a new variable that is conjugate in that place."""

    def __init__(self, seed):
        self.rng, self.families, self.made = np.random.default_rng(seed), {}, {}
        with pm.Model() as self.model:
            for k in range(self.rng.integers(1, 4)):
                self.observe(f"y{k}", int(self.rng.integers(5, 9)))

    def observe(self, name, n):
        rng = self.rng
        match rng.integers(5):
            case 0 | 1:
                pm.Normal(name, self.mean(n, 3), self.sd(n, 3), observed=rng.normal(size=n))
            case 2:
                pm.Poisson(name, self.rate(n, 3) * rng.uniform(1, 3, n), observed=rng.poisson(3, n))
            case 3:
                pm.Exponential(name, self.rate(n, 3), observed=rng.gamma(2, size=n))
            case 4:
                p = self.spread(n, 1, "Beta", lambda name, size: pm.Beta(name, 2, 3, shape=size))
                pm.Binomial(name, 6, p, observed=rng.integers(7, size=n))

    def mean(self, n, depth):
        def normal(name, size):
            return pm.Normal(name, self.mean(size, depth - 1), self.sd(size, depth - 1), shape=size)

        if depth == 3 and self.rng.random() < 0.3:
            slopes = self.variable("MultivariateNormal", lambda name: normal(name, 3))
            return self.rng.normal(size=(n, 3)) @ slopes + self.spread(n, 1, "Normal", normal)
        slope = self.rng.normal(size=n) if self.rng.random() < 0.3 else 1
        return slope * self.spread(n, depth, "Normal", normal)

    def rate(self, n, depth, kind="rate"):
        def gamma(name, size):
            return pm.Gamma(name, self.rng.uniform(2, 4), self.rate(size, depth - 1), shape=size)

        return self.spread(n, depth, "Gamma", gamma, kind)

    def sd(self, n, depth):
        def inverse_gamma(name, size):
            return pm.InverseGamma(name, 3, self.rate(size, depth - 1), shape=size)

        if self.rng.random() < 0.5:
            return 1 / pt.sqrt(self.rate(n, depth, "precision"))
        return pt.sqrt(self.spread(n, depth, "InverseGamma", inverse_gamma))

    def spread(self, n, depth, family, make, kind=None):
        """A parameter for n rows: fixed, shared, one for each row, or one for each group."""
        way = self.rng.integers(6) if depth > 0 else 0
        if way == 0 and depth < 3 and family != "Beta":
            return round(self.rng.uniform(0.5, 2), 2)
        if way == 1 and (known := self.made.get((family, kind, depth))) is not None:
            return known
        if way <= 2 or n is None:
            shared = self.variable(family, lambda name: make(name, None))
            self.made[family, kind, depth] = shared
            return shared
        if way == 3:
            return self.variable(family, lambda name: make(name, n))
        groups = self.variable(family, lambda name: make(name, 3))
        if way == 4:
            return groups[self.rng.integers(3, size=n)]
        weights = self.variable("Dirichlet", lambda name: pm.Dirichlet(name, [2.0, 3.0, 1.5]))
        return groups[
            self.variable("Categorical", lambda name: pm.Categorical(name, weights, shape=n))
        ]

    def variable(self, family, make):
        self.families[name := f"x{len(self.families)}"] = family
        return make(name)


def faults_in(seed):
    """The variables of a random graph whose derived law is not that of PyMC's own density.

    The density is run by PyTensor itself at a draw from the prior, so this shares neither its
    states nor its interpreter with the check that `derive_conditionals` makes.
    """
    graph = Graph(seed)
    model, rng = graph.model, np.random.default_rng(seed)
    found = checks.derive_conditionals(model)
    density = found.joint.density
    state = {name: draws[0] for name, draws in density.prior_draws(1, rng).items()}
    for name, family in graph.families.items():
        if found[name].family != family:
            yield f"graph {seed}: {name} is {found[name].family}, not {family}"
            continue
        law = found[name].law(state, data_of(model))
        draws = law.rvs(3, rng=rng)
        points = {k: np.stack([value] * 3) for k, value in state.items()} | {name: draws}
        logp = density.by_pytensor(points)
        residual = logp - law.logpdf(draws).reshape(3, -1).sum(axis=1)
        if not np.ptp(residual) < 1e-6 * (1 + abs(logp).max()):
            yield f"graph {seed}: the log density of {name} is off by {np.ptp(residual):.2g}"
