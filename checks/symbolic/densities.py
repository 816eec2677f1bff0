"""The log densities of PyMC's common distributions, as textbooks write them.

They share nothing with PyMC's own formulas, to which every result is held. A distribution that is
not listed here is translated from PyMC's graph, which is as exact but reads less well.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import pymc as pm
from pymc.pytensorf import replace_vars_in_graphs
from sympy import Expr, Integer, Mul, pi

from checks.symbolic import tensors
from checks.symbolic.algebra import (
    MINUS_INFINITY,
    exponential,
    inverse,
    log,
    log_det,
    log_gamma,
    total,
    with_gamma_ratios,
)
from checks.symbolic.arrays import Tensor
from checks.symbolic.graph import Translator
from checks.symbolic.nodes import ONE, ZERO, AtMost, Call, Equal, Index, Log, length_of
from checks.symbolic.scalar_ops import op_name
from checks.symbolic.tensors import elementwise, of_matrix, padded, reduced

type Support = Literal[
    "real", "positive", "unit", "circle", "simplex", "matrix", "binary", "integer", "other"
]

LOG_2PI = Log(2 * pi)


def log_beta(a: Expr, b: Expr) -> Expr:
    """Return the logarithm of the beta function."""
    return with_gamma_ratios(log_gamma(a) + log_gamma(b) - log_gamma(a + b))


def log_multivariate_gamma(value: Expr, size: Expr) -> Expr:
    """Return the logarithm of the multivariate gamma function of this dimension."""
    i = Index.new(size)
    return size * (size - 1) / 4 * log(pi) + total(log_gamma(value - i / 2), [i])


def within(x: Expr, lower: Expr, upper: Expr) -> Expr:
    """Return the log density of a constraint: 0 between the bounds, and minus infinity outside."""
    above = ONE if lower == MINUS_INFINITY else AtMost(lower, x)
    return log(above) + log(ONE if upper == -MINUS_INFINITY else AtMost(x, upper))


def _normal(x: Expr, mean: Expr, sd: Expr) -> Expr:
    return -Mul((x - mean) ** 2, sd**-2) / 2 - log(sd) - LOG_2PI / 2


def _truncated_normal(x: Expr, mean: Expr, sd: Expr, lower: Expr, upper: Expr) -> Expr:
    below = ZERO if lower == MINUS_INFINITY else Call.of("ndtr", (lower - mean) / sd)
    under = ONE if upper == -MINUS_INFINITY else Call.of("ndtr", (upper - mean) / sd)
    return _normal(x, mean, sd) - log(under - below) + within(x, lower, upper)


def _gamma(x: Expr, shape: Expr, scale: Expr) -> Expr:
    return (shape - 1) * log(x) - x / scale + shape * log(1 / scale) - log_gamma(shape)


def _trials(successes: Expr, failures: Expr, p: Expr) -> Expr:
    if isinstance(p, Call) and p.function == "expit":
        return successes * p.args[1] - (successes + failures) * Call.of("softplus", p.args[1])
    return successes * log(p) + failures * log(1 - p)


def _log_choose(n: Expr, k: Expr) -> Expr:
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


def _student(x: Expr, df: Expr, mean: Expr, sd: Expr) -> Expr:
    constant = log_gamma((df + 1) / 2) - log_gamma(df / 2) - log(df * pi) / 2 - log(sd)
    return constant - Mul(df + 1, log(1 + (x - mean) ** 2 / (df * sd**2))) / 2


def _cauchy(x: Expr, middle: Expr, scale: Expr) -> Expr:
    return -log(1 + (x - middle) ** 2 / scale**2) - log(pi * scale)


class Scalar(NamedTuple):
    """A distribution of one number."""

    support: Support
    parameters: str
    """A name for each parameter that is an array and has none, in PyMC's order."""
    log_density: Callable[..., Expr]
    ends: Callable[..., tuple[Expr, Expr]] | None = None
    """The least and the greatest value of a discrete variable, from the parameters."""


def _counts(*_: Expr) -> tuple[Expr, Expr]:
    return ZERO, -MINUS_INFINITY


SCALAR = {
    "FlatRV": Scalar("real", "", lambda x: ZERO),
    "HalfFlatRV": Scalar("positive", "", lambda x: ZERO),
    "NormalRV": Scalar("real", "m sigma", _normal),
    "HalfNormalRV": Scalar("positive", "m s", lambda x, m, s: _normal(x, m, s) + log(Integer(2))),
    "LogNormalRV": Scalar("positive", "m s", lambda x, m, s: _normal(log(x), m, s) - log(x)),
    "TruncatedNormalRV": Scalar("real", "m sigma l u", _truncated_normal),
    "StudentTRV": Scalar("real", "nu m sigma", _student),
    "CauchyRV": Scalar("real", "m s", _cauchy),
    "HalfCauchyRV": Scalar("positive", "s", lambda x, s: _cauchy(x, ZERO, s) + log(Integer(2))),
    "LaplaceRV": Scalar("real", "m b", lambda x, m, b: -Call.of("abs", x - m) / b - log(2 * b)),
    "GammaRV": Scalar("positive", "a b", _gamma),
    "ExponentialRV": Scalar("positive", "b", lambda x, scale: _gamma(x, ONE, scale)),
    "InvGammaRV": Scalar(
        "positive", "a b", lambda x, a, b: -(a + 1) * log(x) - b / x + a * log(b) - log_gamma(a)
    ),
    "WeibullBetaRV": Scalar(
        "positive", "k s", lambda x, k, s: log(k) + (k - 1) * log(x) - k * log(s) - x**k / s**k
    ),
    "ParetoRV": Scalar(
        "positive",
        "a m",
        lambda x, a, m: log(a) + a * log(m) - (a + 1) * log(x) + within(x, m, -MINUS_INFINITY),
    ),
    "UniformRV": Scalar("real", "l u", lambda x, a, b: within(x, a, b) - log(b - a)),
    "BetaRV": Scalar("unit", "a b", lambda x, a, b: _trials(a - 1, b - 1, x) - log_beta(a, b)),
    "VonMisesRV": Scalar(
        "circle",
        "m kappa",
        lambda x, m, k: k * Call.of("cos", x - m) - log(Call.of("i0", k)) - LOG_2PI,
    ),
    "BernoulliRV": Scalar("binary", "p", lambda x, p: _trials(x, 1 - x, p), lambda _: (ZERO, ONE)),
    "BinomialRV": Scalar(
        "integer",
        "n p",
        lambda x, n, p: _trials(x, n - x, p) + _log_choose(n, x) + log(AtMost(x, n)),
        lambda n, _: (ZERO, n),
    ),
    "PoissonRV": Scalar(
        "integer", "t", lambda x, mean: x * log(mean) - mean - log_gamma(x + 1), _counts
    ),
    "NegBinomialRV": Scalar(
        "integer", "r p", lambda x, r, p: _trials(r, x, p) + _log_choose(x + r - 1, x), _counts
    ),
    "GeometricRV": Scalar(
        "integer", "p", lambda x, p: _trials(ONE, x - 1, p), lambda _: (ONE, -MINUS_INFINITY)
    ),
    "DiscreteUniformRV": Scalar(
        "integer", "l u", lambda x, a, b: within(x, a, b) - log(b - a + 1), lambda a, b: (a, b)
    ),
    "DiracDeltaRV": Scalar("other", "c", lambda x, c: log(Equal(x, c))),
}


def parameters(graph: Translator, rv: Any, names: str) -> list[Tensor]:
    """Return the parameters of a distribution, in PyMC's order."""
    given = rv.owner.op.dist_params(rv.owner)
    return [graph(v, name, f"{name}_0") for v, name in zip(given, names.split(), strict=True)]


def log_density(graph: Translator, rv: Any, value: Tensor) -> list[Tensor]:
    """Return tensors whose elements sum to the log density of a distribution at a value."""
    kind = op_name(rv)
    if scalar := SCALAR.get(kind):
        given = parameters(graph, rv, scalar.parameters)
        return [elementwise(graph.arrays, scalar.log_density, value, *given)]
    if kind == "RandomWalkRV" and rv.owner.op.ndim_supp in (1, 2):
        return _random_walk(graph, rv, value)
    if kind in _STRUCTURED:
        return [_STRUCTURED[kind](graph, rv, value)]
    return [_as_pymc_has_it(graph, rv, value)]


def _as_pymc_has_it(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    # PyMC may copy a graph as it derives a density, so the named variables become plain inputs.
    inputs = {v: v.type(v.name) for v, array in graph.named.items() if v.owner and v is not rv}
    for variable, plain in inputs.items():
        graph.name(plain, graph.named[variable])
    (alone,) = replace_vars_in_graphs([rv], inputs)
    whole = next((a for a in graph.named.values() if a.tensor is value), None)
    point = rv.type.clone(shape=[1 if n == 1 else None for n in value.shape])()
    graph.known[point] = value
    if whole is not None:
        graph.name(point, whole)
    return graph(pm.logp(alone, point, warn_rvs=False))


def _categorical(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    (p,) = parameters(graph, rv, "p")
    shape = tensors.broadcast(graph.arrays, [value.shape, p.shape[:-1]])

    def at(*place: Expr) -> Expr:
        label = tensors.element(value, place, shape)
        return log(tensors.element(p, (*place, label), (*shape, p.shape[-1])))

    graph.arrays.indexed.add(length_of(p.shape[-1]))
    if rv in graph.named:
        graph.named[rv].categories = p.shape[-1]
    return Tensor(shape, at)


def _dirichlet(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    (a,), arrays = parameters(graph, rv, "alpha"), graph.arrays
    parts = elementwise(arrays, lambda x, a: (a - 1) * log(x) - log_gamma(a), value, a)
    whole = reduced(elementwise(arrays, lambda _, a: a, value, a), [-1])
    return elementwise(arrays, lambda s, a: s + log_gamma(a), reduced(parts, [-1]), whole)


def _multinomial(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    n, p = parameters(graph, rv, "n p")
    parts = elementwise(graph.arrays, lambda x, p: x * log(p) - log_gamma(x + 1), value, p)
    return elementwise(graph.arrays, lambda s, n: s + log_gamma(n + 1), reduced(parts, [-1]), n)


def _multivariate_normal(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    mean, cov = rv.owner.op.dist_params(rv.owner)
    wishes = ("Lambda_0", "P") if "MatrixInverse" in _ops_above(cov) else ("Sigma_0", "S")
    arrays, cov = graph.arrays, graph(cov, *wishes)
    gap = elementwise(arrays, lambda x, m: x - m, value, graph(mean, "m_0", "m"))
    precision = of_matrix(arrays, inverse, cov, 2)
    square = reduced(elementwise(arrays, Mul, padded(gap), precision, padded(gap, -2)), [-2, -1])
    volume, size = of_matrix(arrays, log_det, cov, 0), gap.shape[-1]
    return elementwise(arrays, lambda q, v: -(q + v + size * LOG_2PI) / 2, square, volume)


def _wishart(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    df, factor = rv.owner.op.dist_params(rv.owner)
    arrays, size, lower = graph.arrays, value.shape[-1], graph(factor, "V", "V_0")
    scale = tensors.matrix_product(arrays, lower, tensors.transposed(lower))
    trace = reduced(elementwise(arrays, Mul, value, of_matrix(arrays, inverse, scale, 2)), [-2, -1])

    def density(df: Expr, own: Expr, volume: Expr, trace: Expr) -> Expr:
        constant = df * (volume + size * log(Integer(2))) / 2 + log_multivariate_gamma(df / 2, size)
        return Mul(df - size - 1, own) / 2 - trace / 2 - constant

    volumes = (of_matrix(arrays, log_det, x, 0) for x in (value, scale))
    return elementwise(arrays, density, graph(df, "nu"), *volumes, trace)


def _random_walk(graph: Translator, rv: Any, value: Tensor) -> list[Tensor]:
    start, step = rv.owner.inputs[:2]
    before = [slice(None)] * (len(value.shape) - rv.owner.op.ndim_supp)
    first, later, earlier = (
        tensors.indexed(graph.arrays, value, [*before, slice(*ends)])
        for ends in ((None, _at(1)), (_at(1), None), (None, _at(-1)))
    )
    steps = elementwise(graph.arrays, lambda a, b: a - b, later, earlier)
    return [*log_density(graph, start, first), *log_density(graph, step, steps)]


def _mixture(graph: Translator, rv: Any, value: Tensor) -> Tensor:
    _, weights, *components = rv.owner.inputs
    if len(components) == 1:
        (parts,) = log_density(graph, components[0], padded(value, -1 - rv.owner.op.ndim_supp))
    else:
        each = [padded(log_density(graph, component, value)[0]) for component in components]
        parts = tensors.joined(graph.arrays, each, -1)
    shares = elementwise(graph.arrays, lambda w, f: w * exponential(f), graph(weights, "w"), parts)
    return elementwise(graph.arrays, log, reduced(shares, [-1]))


def _at(place: int) -> Tensor:
    return Tensor.scalar(Integer(place))


def _ops_above(variable: Any) -> list[str]:
    """Return the names of the last operations on a variable, up to the first that combines two."""
    only = variable.owner.inputs if variable.owner else []
    return [op_name(variable), *(_ops_above(only[0]) if len(only) == 1 else ())]


_STRUCTURED: dict[str, Callable[[Translator, Any, Tensor], Tensor]] = {
    "CategoricalRV": _categorical,
    "DirichletRV": _dirichlet,
    "MultinomialRV": _multinomial,
    "MvNormalRV": _multivariate_normal,
    "WishartRV": _wishart,
    "MixtureRV": _mixture,
}
