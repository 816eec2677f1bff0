"""What the checks need of each family: wider members, safe draws, and a fit to a log density."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from checks.claims.laws import Repeated
from checks.core.arrays import Array, rows
from checks.variational.cubature import Table, table_of
from closed_form import (
    Beta,
    Categorical,
    Dirichlet,
    Gamma,
    InverseGamma,
    InverseWishart,
    Law,
    MultivariateNormal,
    Normal,
    Wishart,
)

_SHAPES = 2.5, 6.0
"""A gamma factor with such a shape is wide, and yet its reciprocal has a mean and a variance."""
_MOST_STATISTICS = 300


def without_repetition(law: Law) -> Law:
    """Return a repeated distribution as a batch of its own family, whose parameters can be read."""
    if not isinstance(law, Repeated) or not type(law.law).__module__.startswith("closed_form"):
        return law
    inner = law.law
    if inner.batch_shape:
        places = (np.broadcast_to(i, law.batch_shape) for i in np.indices(inner.batch_shape))
        return inner[tuple(places)]  # type: ignore[no-any-return]
    params = {
        name: np.broadcast_to(value, law.batch_shape + value.shape)
        if isinstance(value, np.ndarray | np.number)
        else value
        for name, value in inner.params.items()
    }
    return type(inner)(**params) if params else law


def widened(law: Law, far: bool, rng: np.random.Generator) -> Law:
    """Return a wide member of the same family near this one, with no special parameters.

    The usual slips vanish as a factor narrows, and others at a mean of 0 or a diagonal covariance.
    With `far`, even a factor that is almost a point mass becomes wide.
    """

    def jitter(like: Any) -> Array:
        return np.asarray(rng.uniform(0.6, 1.6, np.shape(like)))

    def mixed(matrix: Array) -> Array:
        root = np.linalg.cholesky(matrix)
        root = root + root @ rng.normal(0, 0.3 / np.sqrt(root.shape[-1]), root.shape)
        return np.asarray(root @ root.mT)

    shape = rng.uniform(*_SHAPES, np.shape(getattr(law, "shape", 0)))
    match law:
        case Normal() | MultivariateNormal():
            floor = 0.3 * np.sqrt(np.mean(law.loc**2)) / law.std().mean()
            growth = max(1, floor) if far else 2
            mean = law.loc + growth * law.std() * rng.standard_normal(law.mean().shape) / 2
            if isinstance(law, Normal):
                return Normal(mean, growth * law.sd * jitter(law.sd))
            return MultivariateNormal(mean, growth**2 * mixed(law.cov()))
        case Gamma():
            return Gamma(shape, shape / law.shape * law.rate * jitter(law.rate))
        case InverseGamma():
            return InverseGamma(shape, shape / law.shape * law.scale * jitter(law.scale))
        case Beta():
            mean = law.mean()
            return Beta(1.2 + 4 * mean * jitter(mean), 1.2 + 4 * (1 - mean) * jitter(mean))
        case Dirichlet():
            return Dirichlet(jitter(law.alpha) * (0.5 + 2 * law.event_shape[0] * law.mean()))
        case Wishart() | InverseWishart():
            df = law.size + 1 + rng.uniform(*_SHAPES, law.df.shape)
            ratio = (law.df / df if isinstance(law, Wishart) else df / law.df)[..., None, None]
            return type(law)(df, ratio * mixed(law.scale))
    table = table_of(law)
    if (
        table
        and (isinstance(law, Categorical) or len(table.values) == 2)
        and not table.values[0].any()
    ):
        p = np.moveaxis(table.probabilities, 0, -1)
        p = p + rng.standard_exponential(p.shape) / p.shape[-1] * (far | (p > 0))
        return Categorical(p / p.sum(axis=-1, keepdims=True))
    return law


def conditional_widener(example: Law, rng: np.random.Generator) -> Callable[[Law], Law]:
    """Return a function that shifts and widens a conditional normal alike at all its conditions."""
    if not isinstance(example, Normal | MultivariateNormal):
        return lambda law: law
    shift = example.std() * rng.standard_normal(example.mean().shape) / 2
    growth = np.asarray(rng.uniform(1.5, 2.5))

    def widen(law: Any) -> Law:
        if isinstance(law, Normal):
            return Normal(law.loc + shift, growth * law.sd)
        return MultivariateNormal(law.loc + shift, law.spread.scaled(growth))

    return widen


def probe_values(law: Law | Table, count: int, rng: np.random.Generator) -> Array:
    """Return values like draws, but never on a bound and never so extreme that digits are lost."""
    match law:
        case Table():
            return law.chosen(rng.integers(len(law.values), size=(count, *law.batch_shape)))
        case Gamma():
            law = Gamma(law.shape + 2, law.rate * (law.shape + 2) / np.maximum(law.shape, 0.1))
        case InverseGamma():
            law = InverseGamma(law.shape + 2, law.scale * (law.shape + 2) / law.shape)
        case Beta():
            law = Beta(law.alpha + 1, law.beta + 1)
        case Dirichlet():
            law = Dirichlet(law.alpha + 1)
        case Wishart() | InverseWishart():
            law = type(law)(law.df + 2, law.spread)
    return np.asarray(law.rvs(count, rng=rng))


def statistic_count(law: Law) -> int | None:
    """Return the number of a family's sufficient statistics, or None if it cannot be fitted."""
    size = prod(law.event_shape)
    counts = {Normal: 2, Gamma: 2, InverseGamma: 2, Beta: 2, Dirichlet: size}
    counts |= {
        MultivariateNormal: size * (size + 3) // 2,
        Wishart: size + 1,
        InverseWishart: size + 1,
    }
    count = counts.get(type(law))
    return count if count and count <= _MOST_STATISTICS else None


@np.errstate(all="ignore")
def fitted(like: Law, x: Array, logp: Array, tolerance: float) -> Law | None:
    """Return the member of a family with this log density up to a constant, or None if none has."""
    if not np.isfinite(logp).all():
        return None
    statistics, build = _natural_form(like, x)
    centred = statistics - statistics.mean(axis=0)
    scale = centred.std(axis=0)
    natural = np.linalg.lstsq(centred / scale, logp - logp.mean())[0] / scale
    if np.ptp(centred @ natural - logp) > tolerance:
        return None
    try:
        return build(natural)
    except ValueError:  # The optimal factor is improper.
        return None


def _natural_form(like: Law, x: Array) -> tuple[Array, Callable[[Array], Law]]:
    """Return the sufficient statistics of the values, and the member with natural parameters."""
    match like:
        case Gamma():
            return np.c_[np.log(x), x], lambda eta: Gamma(eta[0] + 1, -eta[1])
        case InverseGamma():
            return np.c_[np.log(x), 1 / x], lambda eta: InverseGamma(-eta[0] - 1, -eta[1])
        case Beta():
            return np.c_[np.log(x), np.log1p(-x)], lambda eta: Beta(*(eta + 1))
        case Dirichlet():
            return np.log(x), lambda eta: Dirichlet(eta + 1)
    size = like.event_shape[0] if like.event_shape else 1
    lower = np.tril_indices(size)

    def inverse_of(coefficients: Array) -> Array:
        """Return A⁻¹, where the coefficients are those of a triangle of S in −tr(A S) / 2."""
        half = np.zeros((size, size))
        half[lower] = -coefficients
        inverse = np.linalg.inv(half + half.T)
        return np.asarray(inverse + inverse.T) / 2

    if isinstance(like, Wishart):
        statistics = np.c_[np.linalg.slogdet(x)[1], x[:, *lower]]
        return statistics, lambda eta: Wishart(2 * eta[0] + size + 1, inverse_of(eta[1:]))
    if isinstance(like, InverseWishart):
        statistics = np.c_[np.linalg.slogdet(x)[1], np.linalg.inv(x)[:, *lower]]
        return statistics, lambda eta: InverseWishart(
            -2 * eta[0] - size - 1, np.linalg.inv(inverse_of(eta[1:]))
        )
    centre = rows(x).mean(axis=0)
    deviations = rows(x) - centre

    def normal(eta: Array) -> Law:
        cov = inverse_of(eta[size:])
        mean = centre + cov @ eta[:size]
        return (
            MultivariateNormal(mean, cov) if like.event_shape else Normal(mean[0], cov[0, 0] ** 0.5)
        )

    return np.c_[deviations, deviations[:, lower[0]] * deviations[:, lower[1]]], normal
