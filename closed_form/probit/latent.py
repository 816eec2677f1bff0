"""One unified skew-normal distribution, as a normal vector plus a linear
image of a truncated one.
"""

from functools import cached_property

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import Normal
from closed_form.distributions.spread import Spread
from closed_form.numerics.matrices import diagonal, squared_norm, triangle
from closed_form.probit.orthant import Orthant, as_log_error

_GRID = 256
_BLOCK_ERROR = 1e-3
"""The error to which correlated factors of the density are computed, point by point."""


class Latent:
    """β ~ Normal(mean, cov) given offset + skew β + ε > 0, where ε ~ Normal(0, noise)."""

    def __init__(self, mean: Array, cov: Array, skew: Array, offset: Array, noise: Array) -> None:
        tied = (noise != 0).sum(axis=-1) > 1
        used = tied | skew.any(axis=-1)  # the other rows are constant factors of the density
        self._skew, self._offset, self._tied = skew[used], offset[used], tied[used]
        self._noise = noise[np.ix_(used, used)]
        self._normal = MultivariateNormal(mean, Spread(np.linalg.cholesky(cov)))
        self.mean = mean
        factor, noise_factor = self._normal.spread.factor, np.linalg.cholesky(self._noise)
        loadings = self._skew @ factor
        self.orthant = Orthant(
            np.vstack([loadings.T, noise_factor.T]), -(self._offset + self._skew @ mean)
        )
        # Given Z = skew (β − mean) + ε, this is a linear regression with known noise.
        whitened = np.linalg.solve(noise_factor, loadings)
        inner = np.linalg.inv(triangle(np.eye(len(mean)), whitened))
        self._factor = factor @ inner
        response = np.linalg.solve(noise_factor, self.orthant.factor)
        self._gain = self._factor @ ((whitened @ inner).T @ response)

    @property
    def error(self) -> float:
        return self.orthant.error + _BLOCK_ERROR * bool(self._tied.any())

    def logpdf(self, beta: Array) -> Array:
        """Return the log density at each row."""
        finite = np.isfinite(beta).all(axis=-1)
        upper = self._offset + np.where(finite[:, None], beta, 0.0) @ self._skew.T
        alone = special.log_ndtr((upper / np.sqrt(diagonal(self._noise)))[:, ~self._tied])
        total = self._normal.logpdf(beta) + alone.sum(axis=-1) - self.orthant.log_probability
        if self._tied.any():
            root = np.linalg.cholesky(self._noise[np.ix_(self._tied, self._tied)]).T
            total += [_log_cdf(root, point) for point in upper[:, self._tied]]
        return total

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return exact draws, one a row."""
        noise = self._factor @ rng.standard_normal((len(self.mean), count))
        return self.mean + (self._gain @ self.orthant.draw(count, rng) + noise).T

    def given_points(self, X: Array) -> tuple[Array, Array]:
        """Return the mean of each element of Xβ given each of the orthant's
        points, and its variance.
        """
        means = (X @ self.mean)[:, None] + X @ self._gain @ self.orthant.points[0]
        return means, squared_norm(X @ self._factor)[:, None]

    @cached_property
    def moments(self) -> tuple[Array, Array, Array]:
        """The mean, its error, and the covariance."""
        means, _ = self.given_points(np.eye(len(self.mean)))
        mean, error = self.orthant.average(means)
        means -= mean[:, None]
        between = (means * self.orthant.weights) @ means.T
        return mean, error, self._factor @ self._factor.T + between

    @cached_property
    def marginals(self) -> Array:
        """Each element as a mixture of normal distributions on a grid:
        their means, sd and weights.
        """
        means, variance = self.given_points(np.eye(len(self.mean)))
        low = means.min(axis=-1, keepdims=True)
        step = np.maximum(np.ptp(means, axis=-1, keepdims=True), variance**0.5 / 100) / (_GRID - 2)
        weights, added = np.zeros((len(means), _GRID)), np.zeros(variance.shape)
        for j, row in enumerate(means):
            # A point is shared between its two nodes, which keeps the mean and adds variance.
            share, node = np.modf((row - low[j]) / step[j])
            for side, part in enumerate((1 - share, share)):
                weights[j] += np.bincount(
                    node.astype(int) + side, part * self.orthant.weights, _GRID
                )
            added[j] = step[j] ** 2 * ((share * (1 - share)) @ self.orthant.weights)
        sd = np.sqrt(np.maximum(variance - added, step**2))
        return np.stack(np.broadcast_arrays(low + step * np.arange(_GRID), sd, weights))

    @cached_property
    def marginal_error(self) -> float:
        """The largest error of an element's log density, at its mean and two sds either side."""
        (mean, _, cov), (nodes, width, weights) = self.moments, self.marginals
        means, variance = self.given_points(np.eye(len(self.mean)))
        given, sd, worst = Normal(means, np.sqrt(variance)), np.sqrt(diagonal(cov)), 0.0
        for z in (-2, 0, 2):
            x = (mean + z * sd)[:, None]
            density, error = self.orthant.average(given.pdf(x))
            gridded = np.vecdot(Normal(nodes, width).pdf(x), weights)
            # Beyond the edge of a skewed law there is too little density to have a useful log.
            bulk, error = gridded * sd > 0.01, error + abs(gridded - density)
            worst = max(worst, as_log_error(error[bulk] / gridded[bulk]).max(initial=0.0))
        return worst

    def chances(self, X: Array) -> Array:
        """Return P(y = 0) and P(y = 1) for each row x, where y ~ Bernoulli(Φ(x · β)),
        and the error of their logs.
        """
        results = [np.zeros((0, 3))]
        for start in range(0, len(X), 32):
            means, variance = self.given_points(X[start : start + 32])
            likely = (means @ self.orthant.weights > 0)[:, None]
            # The rarer outcome is the one whose probability needs its digits.
            scores = means * (np.where(likely, -1.0, 1.0) / np.sqrt(1 + variance))
            rare, error = self.orthant.average(special.ndtr(scores))
            pair = np.column_stack([1 - rare, rare])
            relative = error / np.maximum(pair.min(axis=-1), 1e-300) + (rare == 0)
            results.append(
                np.column_stack([np.where(likely, pair[:, ::-1], pair), as_log_error(relative)])
            )
        return np.vstack(results)


def _log_cdf(root: Array, upper: Array) -> float:
    for points in (256, 4096, 65536):
        orthant = Orthant(root, -upper, points)
        if orthant.error <= _BLOCK_ERROR:
            return orthant.log_probability
    raise ValueError(
        f"noise must tie together few enough rows for the density to reach an error of "
        f"{_BLOCK_ERROR}, but its {len(upper)} correlated rows give {orthant.error:.2g}"
    )
