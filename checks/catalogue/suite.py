"""The sampler suite: small targets, most of them easy, each chosen for the bugs that it exposes."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

import closed_form as cf
from checks.catalogue import suite_laws as laws
from checks.catalogue.entry import Entry, Standalone
from checks.core.signatures import signature_of
from checks.twins import _sampler_suite as twins


def _target(
    case_id: str, statement: str, why: str, declare: partial[None], law: Any, **options: Any
) -> Standalone:
    """Return a target. By default its exported data are the arguments of its model's function."""
    family, name = case_id.split("/")
    data = signature_of(declare.func).bind(*declare.args).arguments
    options = {"data": data, "program": f"{family}_{name}".replace("-", "_")} | options
    return Standalone(
        family=family,
        name=name,
        statement=statement,
        source=why,
        declare=declare,
        law=law,
        sampler="gibbs" if family == "discrete" else "nutpie",
        **options,
    )


def _normal(name: str, sd: Any, why: str, correlation: float = 0.0) -> Standalone:
    """Return a normal target with one observation as precise as the prior, for tempering."""
    sd = np.asarray(sd, dtype=float)
    mean, y = sd / 2, sd * np.cos(np.arange(sd.size)).reshape(sd.shape)
    law: cf.Law
    cov = np.outer(sd, sd) * _decaying(correlation, sd.size)
    if correlation:
        declare = partial(twins.correlated_normal, mean, cov, y)
        law = cf.MultivariateNormal((mean + y) / 2, cov / 2)
        evidence = cf.MultivariateNormal(mean, 2 * cov).logpdf(y)
    else:
        declare = partial(twins.normal, mean, sd, y)
        law = cf.Normal((mean + y) / 2, sd / np.sqrt(2))
        evidence = cf.Normal(mean, sd * np.sqrt(2)).logpdf(y).sum()
    statement = "x ~ Normal(m, S)\ny ~ Normal(x, S)"
    data = {"K": sd.size, "m": np.ravel(mean), "S": cov, "y": np.ravel(y)}
    options = {"log_evidence": evidence, "data": data, "program": "normals"}
    return _target(f"normals/{name}", statement, why, declare, {"x": law}, **options)


def _decaying(correlation: float, size: int) -> Any:
    return correlation ** abs(np.arange(size)[:, None] - np.arange(size))


def _normals() -> list[Entry]:
    return [
        _normal("1d", 1.5, "One dimension, where an ensemble is smallest"),
        _normal("2d", [1.5, 1.5], "The easiest target with a direction to choose"),
        _normal("2d-correlated", [1.5, 1.5], "Correlation 0.9, for dense proposals", 0.9),
        _normal("5d", [1.5] * 5, "A wrong power of the dimension in a Jacobian shows here"),
        _normal("5d-narrow", [1e-3] * 5, "Sds near 0.001, for moves that depend on the units"),
        _normal("5d-scales", np.logspace(-3, 3, 5), "Sds from 0.001 to 1,000, for adaptation"),
        _normal("5d-correlated", [0.5, 1, 2, 1, 0.5], "Unequal sds, with correlation 0.6", 0.6),
        _normal("50d", [1.5] * 50, "A small error in each coordinate adds up in the density"),
    ]


def _shapes() -> list[Entry]:
    weights, means, sds = np.array([0.3, 0.7]), np.array([-1.5, 1.5]), np.array([0.7, 1.0])
    return [
        _target(
            "shapes/heavy-tail",
            "x[i] ~ StudentT(5), i = 1, 2",
            "Tails that a short step or trajectory cuts off",
            partial(twins.heavy_tail, 5),
            {"x": cf.StudentT([5, 5])},
        ),
        _target(
            "shapes/skewed",
            "lam ~ Gamma(2, 1)\ny ~ Poisson(lam), y = 1",
            "An error that cancels on a symmetric target does not cancel here",
            partial(twins.skewed, 2, 1, 1),
            {"lam": cf.Gamma(3, 2)},
            log_evidence=stats.nbinom.logpmf(1, 2, 0.5),
        ),
        _target(
            "shapes/banana",
            "a ~ Normal(0, 1)\nb ~ Normal(a² / 2, 1)",
            "Curvature that changes from place to place",
            partial(twins.banana, 0.5),
            {"a": cf.Normal(0, 1), "b": lambda a: cf.Normal(a**2 / 2, 1)},
        ),
        _target(
            "shapes/two-modes",
            "x ~ 0.3 Normal(−1.5, 0.7) + 0.7 Normal(1.5, 1)",
            "Unequal modes that chains can cross, and slices in two pieces",
            partial(twins.two_modes, weights, means, sds),
            {"x": cf.Mixture([cf.Normal(*part) for part in zip(means, sds, strict=True)], weights)},
        ),
        _target(
            "shapes/funnel",
            "v ~ Normal(0, 3)\nx[i] ~ Normal(0, exp(v / 2)), i = 1, ..., 9",
            "Neal (2003), Slice sampling, section 8: no one step size suits both neck and mouth",
            partial(twins.funnel, 9),
            {
                "v": cf.Normal(0, 3),
                "x": lambda v: cf.Normal(np.zeros(9), np.exp(np.expand_dims(v, -1) / 2)),
            },
            hard=True,
        ),
    ]


def _transforms() -> list[Entry]:
    alpha, counts, scale = np.array([1.0, 2, 3, 1.5]), [4, 1, 0, 2], _decaying(0.5, 4)
    return [
        _target(
            "transforms/ordered",
            "x[i] ~ Normal(0, 1), with x[1] < ... < x[4]",
            "A transform that narrows the support",
            partial(twins.ordered, 4),
            {"x": laws.SortedNormals(4)},
        ),
        _target(
            "transforms/simplex",
            "p ~ Dirichlet(1, 2, 3, 1.5)\ny ~ Multinomial(7, p), y = (4, 1, 0, 2)",
            "The simplex transform, with unequal concentrations",
            partial(twins.simplex, alpha, counts),
            {"p": cf.Dirichlet(alpha + counts)},
            log_evidence=cf.DirichletMultinomial(sum(counts), alpha).logpdf(counts),
        ),
        _target(
            "transforms/zero-sum",
            "x[i] ~ Normal(0, 2), with x[1] + ... + x[4] = 0",
            "A transform that drops a dimension",
            partial(twins.zero_sum, 4, 2.0),
            {"x": laws.ZeroSumNormal(4, 2.0)},
        ),
        _target(
            "transforms/dependent-interval",
            "a ~ Gamma(3, 1)\nb ~ Uniform(0, a)",
            "A bound that is itself sampled, so the Jacobian involves both variables",
            partial(twins.dependent_interval, 3),
            {"a": cf.Gamma(3, 1), "b": lambda a: stats.uniform(0, a)},
        ),
        _target(
            "transforms/lkj-correlation",
            "L Lᵀ ~ LKJ(2), 4 × 4",
            "The Cholesky factor of a correlation matrix",
            partial(twins.lkj_correlation, 4, 2.0),
            {"L": laws.CorrelationFactor(4, 2.0)},
        ),
        _target(
            "transforms/cholesky-covariance",
            "L Lᵀ = diag(s) C diag(s), 4 × 4\nC ~ LKJ(3)\ns[i] ~ Gamma(20, 20)",
            "The packed Cholesky factor of a covariance matrix",
            partial(twins.cholesky_covariance, 4, 3.0, 20.0, 20.0),
            {"L": laws.CovarianceFactor(4, 3.0, cf.Gamma(20, 20))},
        ),
        _target(
            "transforms/wishart",
            "W ~ Wishart(10, V), 4 × 4, with V[i, j] = 0.5^|i − j|",
            "A whole positive definite matrix",
            partial(twins.wishart, 10, scale),
            {"W": cf.Wishart(10, scale)},
        ),
    ]


def _discrete() -> list[Entry]:
    p, centres, y = np.array([0.5, 0.3, 0.15, 0.05]), np.array([0.0, 1, 2, 3]), 0.8
    joint = np.log(p) + cf.Normal(centres, 1).logpdf(y)
    weights, means, sds = np.array([0.7, 0.3]), np.array([0.0, 2.0]), np.array([1.0, 0.5])
    return [
        _target(
            "discrete/categorical",
            "c ~ Categorical(0.5, 0.3, 0.15, 0.05)\ny ~ Normal(c, 1), y = 0.8",
            "Unequal probabilities, where a proposal is not its own reverse",
            partial(twins.categorical, p, centres, y),
            {"c": cf.Categorical(special.softmax(joint))},
            log_evidence=special.logsumexp(joint),
        ),
        _target(
            "discrete/die",
            "k ~ DiscreteUniform(1, 6)",
            "A support that does not start at zero",
            partial(twins.die, 6),
            {"k": stats.randint(1, 7)},
        ),
        _target(
            "discrete/count",
            "n ~ Poisson(10)\ny ~ Binomial(n, 0.4), y = 3",
            "A count with no upper bound, and a lower one that the data set",
            partial(twins.count, 10.0, 0.4, 3),
            {"n": stats.poisson(6, loc=3)},
            log_evidence=stats.poisson.logpmf(3, 4),
        ),
        _target(
            "discrete/ising",
            "p(s) ∝ exp(0.25 Σ s[i] s[j] + 0.1 Σ s[i]), over neighbours on 3 × 3; −1 is coded 0",
            "Dependent sites, which a sweep must not update from stale values",
            partial(twins.ising, 3, 0.25, 0.1),
            {"s": laws.Ising(3, 0.25, 0.1)},
        ),
        _target(
            "discrete/mixed",
            "c ~ Categorical(0.7, 0.3)\nx ~ Normal(0, 1) if c = 0, else Normal(2, 0.5)",
            "A label and a continuous variable that must move together",
            partial(twins.mixed, weights, means, sds),
            {
                "c": cf.Categorical(weights),
                "x": lambda c: cf.Normal(means[np.int64(c)], sds[np.int64(c)]),
            },
        ),
    ]


def targets() -> list[Entry]:
    """Return every target of the suite, the hard one included."""
    return [*_normals(), *_shapes(), *_transforms(), *_discrete()]
