"""Values of a distribution from standard normal scores, for quadrature and quasi-Monte Carlo."""

from functools import cache
from math import prod

import numpy as np
from scipy import special, stats

from checks.claims.laws import Repeated, shape_of
from checks.core.arrays import Array
from closed_form.distributions.beta import Beta
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import Normal
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.wishart import InverseWishart, Wishart
from closed_form.numerics.integrals import later

REPLICATES = 16
"""The independent copies of a quasi-random design, whose spread gives its error."""
_BITS = 30
_MOST_SOBOL = 256
"""In more dimensions than this, Sobol points are little better than random ones."""


def score_count(law: Law) -> int | None:
    """Return how many normal scores make one value, or None if `from_scores` cannot make one."""
    inner = law.law if isinstance(law, Repeated) else law
    if isinstance(law, ScalarLaw) or isinstance(inner, MultivariateNormal):
        return prod(shape_of(law))
    if isinstance(law, Dirichlet):
        return prod(law.batch_shape) * (law.event_shape[0] - 1)
    if isinstance(law, Wishart | InverseWishart):
        return prod(law.batch_shape) * law.size * (law.size + 1) // 2
    return None


def from_scores(law: Law, scores: Array) -> Array:
    """Return one value for each row of scores, such that normal scores give exact draws."""
    if isinstance(law, Dirichlet):
        sticks = from_scores(Beta(law.alpha[..., :-1], later(law.alpha)), scores)
        left = np.cumulative_prod(1 - sticks, axis=-1, include_initial=True)
        return np.asarray(left * np.concatenate([sticks, np.ones_like(sticks[..., :1])], axis=-1))
    if isinstance(law, InverseWishart):
        inverses = np.linalg.inv(from_scores(law.inverse(), scores))
        return np.asarray(inverses + inverses.mT) / 2
    if isinstance(law, Wishart):
        return _bartlett(law, scores.reshape(len(scores), *law.batch_shape, -1))
    z = scores.reshape(len(scores), *shape_of(law))
    inner = law.law if isinstance(law, Repeated) else law
    if isinstance(inner, MultivariateNormal):
        return np.asarray(inner.loc + inner.spread.colour(z))
    if isinstance(inner, Normal):
        return np.asarray(inner.loc + inner.sd * z)
    assert isinstance(law, ScalarLaw)
    tail = special.ndtr(-abs(z))
    return np.where(z < 0, law.ppf(tail), law.isf(tail))


def _bartlett(law: Wishart, scores: Array) -> Array:
    """Return Wishart matrices from Bartlett's triangle of normal and chi variables."""
    df = np.broadcast_to(law.df, law.batch_shape)[..., None] - np.arange(law.size)
    squares = from_scores(Gamma(df / 2, 0.5), scores[..., : law.size])
    triangle = np.sqrt(squares)[..., None] * np.eye(law.size)
    triangle[..., *np.tril_indices(law.size, -1)] = scores[..., law.size :]
    root = np.linalg.cholesky(law.scale) @ triangle
    return np.asarray(root @ root.mT)


def quasi_random_scores(size: int, dimension: int, rng: np.random.Generator) -> Array:
    """Return `REPLICATES` runs of `size` rows of scores, each a Sobol design with its own shift."""
    if not 0 < dimension <= _MOST_SOBOL:
        return rng.standard_normal((REPLICATES * size, dimension))
    shifts = rng.integers(2**_BITS, size=(REPLICATES, 1, dimension))
    uniform = ((_sobol(size, dimension) ^ shifts) + 0.5) / 2**_BITS
    return np.asarray(special.ndtri(uniform)).reshape(-1, dimension)


@cache
def _sobol(size: int, dimension: int) -> Array:
    points = stats.qmc.Sobol(dimension, scramble=False, bits=_BITS).random(size)
    return np.asarray(points * 2**_BITS).astype(np.int64)
