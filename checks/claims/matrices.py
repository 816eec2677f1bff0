"""Normal and t distributions of a matrix, with one covariance for rows and one for columns."""

import numpy as np
from scipy import special

from closed_form.arrays import Array, Shape
from closed_form.distributions.multivariate import Centred, MultivariateT
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.spread import Spread
from closed_form.distributions.wishart import InverseWishart


class _Matrix(Centred):
    """The base of distributions of a matrix about `loc`, with a row and a column covariance."""

    rows: Spread
    columns: Spread

    def _white(self, x: Array) -> Array:
        """Standardise x by the row and column spreads."""
        return self.rows.inverse_factor @ (x - self.loc) @ self.columns.inverse_factor.mT

    def _log_volume(self) -> Array:
        """Return the log Jacobian of undoing `_white`."""
        return (
            self.columns.size * self.rows.log_det() + self.rows.size * self.columns.log_det()
        ) / 2

    def _sds(self) -> Array:
        return self.rows.sds()[..., :, None] * self.columns.sds()[..., None, :]


class MatrixNormal(_Matrix):
    """The matrix normal distribution, given by the Cholesky factors of its two covariances.

    The covariance of x[i, j] and x[k, l] is rowcov[i, k] × colcov[j, l].
    """

    def __init__(self, mean: Array, rows: Array, columns: Array) -> None:
        self.loc, self.rows, self.columns = mean, Spread(rows), Spread(columns)
        self.event_shape = mean.shape[-2:]
        batch = np.broadcast_shapes(mean.shape[:-2], rows.shape[:-2], columns.shape[:-2])
        super().__init__(batch, mean=mean, rowcov=self.rows, colcov=self.columns)

    def marginals(self) -> Normal:
        return Normal(self.loc, self._sds())

    def _logpdf(self, x: Array) -> Array:
        return Normal(0, 1).logpdf(self._white(x)).sum(axis=(-2, -1)) - self._log_volume()

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self._white(x).reshape(*x.shape[:-2], -1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        z = rng.standard_normal(shape + self.event_shape)
        return self.loc + self.rows.factor @ z @ self.columns.factor.mT


class MatrixT(_Matrix):
    """A matrix normal whose column covariance is inverse Wishart, as in `scipy.stats.matrix_t`.

    Its density is proportional to det(I + Z Zᵀ)^(−(df + m + n − 1) / 2), for Z whitened as above.
    """

    def __init__(self, df: float, mean: Array, rows: Array, columns: Array) -> None:
        self.df, self.loc, self.rows, self.columns = df, mean, Spread(rows), Spread(columns)
        self.event_shape = mean.shape
        super().__init__((), df=df, mean=mean, row_spread=self.rows, col_spread=self.columns)

    def marginals(self) -> StudentT:
        return StudentT(self.df, self.loc, self._sds() / np.sqrt(self.df))

    def _logpdf(self, x: Array) -> Array:
        (m, n), z = self.event_shape, self._white(x)
        halves = (self.df + np.arange(n)) / 2
        constant = (special.gammaln(halves + m / 2) - special.gammaln(halves)).sum()
        log_det = np.linalg.slogdet(np.eye(n) + z.mT @ z)[1]
        power = (self.df + m + n - 1) / 2
        return constant - m * n / 2 * np.log(np.pi) - self._log_volume() - power * log_det

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # Each whitened row is t given the earlier ones, which add to its df and to its scale.
        (m, n), z, scores = self.event_shape, self._white(x), []
        for row in range(m):
            earlier, df = z[..., :row, :], self.df + row
            scale = Spread(np.linalg.cholesky(np.eye(n) + earlier.mT @ earlier), df**-0.5)
            scores.append(MultivariateT(df, np.zeros(n), scale).normal_scores(z[..., row, :], rng))
        return np.concatenate(scores, axis=-1)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        cov = InverseWishart(self.df + self.columns.size - 1, self.columns).rvs(shape, rng=rng)
        return MatrixNormal(self.loc, self.rows.factor, np.linalg.cholesky(cov)).rvs(rng=rng)
