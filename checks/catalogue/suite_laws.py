"""Exact distributions that only the sampler suite needs, in the forms of PyMC's variables."""

import numpy as np
from scipy import linalg, special

from closed_form import Beta, Categorical, Law, Normal, ScalarLaw
from closed_form.arrays import Array, Shape

_ROUNDING = 1e-9


class _Constrained(Law):
    """A single distribution on a constrained space, whose moments are not needed."""

    def __init__(self, event_shape: Shape) -> None:
        self.event_shape = event_shape
        super().__init__(())

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return np.nan

    _var = _mean


class SortedNormals(_Constrained):
    """Independent standard normals, in increasing order."""

    def __init__(self, size: int) -> None:
        super().__init__((size,))

    def _logpdf(self, x: Array) -> Array:
        density = Normal(0, 1).logpdf(x).sum(axis=-1) + special.gammaln(x.shape[-1] + 1)
        return np.where((np.diff(x) >= 0).all(axis=-1), density, -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return np.sort(rng.standard_normal(shape + self.event_shape))

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # Each is the least of those that remain, all of which lie above the one before.
        above = np.diff(special.log_ndtr(-x), prepend=0)
        return -special.ndtri_exp(np.arange(x.shape[-1], 0, -1) * above)


class ZeroSumNormal(_Constrained):
    """Independent normals, given that they sum to zero. The density is on that plane."""

    def __init__(self, size: int, sd: float) -> None:
        super().__init__((size,))
        self._basis, self._free = linalg.helmert(size), Normal(0, sd)

    def _logpdf(self, x: Array) -> Array:
        density = self._free.logpdf(x @ self._basis.T).sum(axis=-1)
        return np.where(abs(x.sum(axis=-1)) < _ROUNDING, density, -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._free.rvs((*shape, len(self._basis)), rng) @ self._basis

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return x @ self._basis.T / self._free.sd


class CorrelationFactor(_Constrained):
    """The Cholesky factor of an LKJ correlation matrix, by the elements below its diagonal.

    Its partial correlations are independent, and those of column j are 2 Beta(b, b) − 1 with
    b = η + (size − 2 − j) / 2 (Lewandowski, Kurowicka and Joe 2009).
    """

    def __init__(self, size: int, eta: float) -> None:
        super().__init__((size, size))
        self._below = np.tril_indices(size, -1)
        b = eta + (size - 2 - self._below[1]) / 2
        self._halves = Beta(b, b)

    def _lengths(self, x: Array) -> tuple[Array, Array]:
        """Return the length that a row has left, before and after each of its free elements."""
        left = np.sqrt(np.cumsum(x[..., ::-1] ** 2, axis=-1))[..., ::-1]
        return left[..., *self._below], left[..., 1:][..., *self._below]

    def _logpdf(self, x: Array) -> Array:
        b, (before, after) = self._halves.alpha, self._lengths(x)
        # (after / before)² is 1 − r², and keeps its digits as the partial correlation r nears ±1.
        partial = 2 * (b - 1) * np.log(after / before) - special.betaln(0.5, b)
        density = (partial - np.log(before)).sum(axis=-1)
        rows = (abs((x**2).sum(axis=-1) - 1) < _ROUNDING) & (np.linalg.diagonal(x) > 0)
        return np.where((rows & ~np.triu(x, 1).any(axis=-1)).all(axis=-1), density, -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        partial = np.tile(np.eye(self.event_shape[0]), (*shape, 1, 1))
        partial[..., *self._below] = 2 * self._halves.rvs(shape, rng) - 1
        left = np.cumulative_prod(1 - partial[..., :-1] ** 2, axis=-1, include_initial=True)
        return partial * np.sqrt(left)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        partial = x[..., *self._below] / self._lengths(x)[0]
        return self._halves.normal_scores((1 + partial) / 2, rng)[..., 0]


class CovarianceFactor(_Constrained):
    """The Cholesky factor of a covariance with LKJ correlations and independent sds, packed."""

    def __init__(self, size: int, eta: float, sd: ScalarLaw) -> None:
        super().__init__((size * (size + 1) // 2,))
        self._size, self._lower = size, np.tril_indices(size)
        self._correlation, self._sd = CorrelationFactor(size, eta), sd

    def _parts(self, x: Array) -> tuple[Array, Array]:
        """Return the sds, and the factor of the correlation matrix."""
        factor = np.zeros((*x.shape[:-1], self._size, self._size))
        factor[..., *self._lower] = x
        sds = np.linalg.norm(factor, axis=-1)
        return sds, factor / sds[..., None]

    def _logpdf(self, x: Array) -> Array:
        sds, unit = self._parts(x)
        # Row i is a length and a direction in i + 1 dimensions.
        polar = np.log(abs(np.linalg.diagonal(unit))) - np.arange(self._size) * np.log(sds)
        return self._correlation.logpdf(unit) + (self._sd.logpdf(sds) + polar).sum(axis=-1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        sds = self._sd.rvs((*shape, self._size, 1), rng)
        return (sds * self._correlation.rvs(shape, rng))[..., *self._lower]

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        sds, unit = self._parts(x)
        scores = self._sd.normal_scores(sds, rng)[..., 0]
        return np.concatenate([scores, self._correlation.normal_scores(unit, rng)], axis=-1)


class Ising(_Constrained):
    """A square lattice of zeros and ones with free edges, by a table of all its states."""

    discrete = True

    def __init__(self, side: int, coupling: float, field: float) -> None:
        super().__init__((side, side))
        self._states = np.array(list(np.ndindex((2,) * side**2)))
        sites = np.array(list(np.ndindex(side, side)))
        neighbours = np.triu(abs(sites[:, None] - sites).sum(axis=-1) == 1)
        spins = 2 * self._states - 1
        energy = coupling * ((spins @ neighbours) * spins).sum(axis=1) + field * spins.sum(axis=1)
        self._table = Categorical(special.softmax(energy))

    def _number(self, x: Array) -> Array:
        """Return a state's row in the table, which has the sites as its binary digits."""
        digits = x.reshape(*x.shape[:-2], -1)
        return digits @ 2.0 ** np.arange(digits.shape[-1])[::-1]

    def _logpdf(self, x: Array) -> Array:
        binary = np.isin(x, (0, 1)).all(axis=(-2, -1))
        return np.where(binary, self._table.logpdf(self._number(x)), -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._states[self._table.rvs(shape, rng)].reshape(shape + self.event_shape)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        number, sites, scores = self._number(x).astype(int), self._states.shape[1], []
        for site in range(sites):
            pairs = self._table.p.reshape(2**site, 2, -1).sum(axis=-1)
            earlier, own = np.divmod(number >> (sites - 1 - site), 2)
            given = Categorical((pairs / pairs.sum(axis=1, keepdims=True))[earlier])
            scores.append(given.normal_scores(own, rng))
        return np.concatenate(scores, axis=-1)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def _mean(self) -> Array:
        return (self._table.p @ self._states).reshape(self.event_shape)

    def _var(self) -> Array:
        return self._mean() * (1 - self._mean())
