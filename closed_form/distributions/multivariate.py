"""The multivariate normal distribution and the multivariate t."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, common_shape, take
from closed_form.constraints import POSITIVE, REAL
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.spread import Spread
from closed_form.numerics.matrices import per_matrix, require_size, squared_norm
from closed_form.numerics.sampling import log_gamma_draws
from closed_form.numerics.stirling import LOG_2PI, log_rising


class SpreadLaw(Law):
    """A distribution with a matrix parameter, held as a `Spread`."""

    def __init__(self, **params: Any) -> None:
        shapes = {
            name: value.batch_shape
            if isinstance(value, Spread)
            else value.shape[: value.ndim - self.param_ndim.get(name, 0)]
            for name, value in params.items()
        }
        super().__init__(common_shape(shapes), **params)

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            return super().__getitem__(index)
        parts: dict[str, Any] = {
            name: value.part(self.batch_shape, index)
            if isinstance(value, Spread)
            else take(value, self.batch_shape, self.param_ndim.get(name, 0), index)
            for name, value in self.params.items()
        }
        return type(self)(**parts)


class Centred(Law):
    """A distribution on all the reals that is symmetric about `loc`,
    with the moments of its marginals.
    """

    loc: Array

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return self.marginals().mean()

    def _var(self) -> Array:
        return self.marginals().var()

    def _mode(self) -> Array:
        return self.loc


class _Elliptical(Centred, SpreadLaw):
    param_ndim = {"mean": 1, "loc": 1}  # noqa: RUF012
    spread: Spread

    def _distance(self, x: Array) -> Array:
        """Return the squared Mahalanobis distance."""
        return np.where(
            np.isinf(x).any(axis=-1), np.inf, squared_norm(self.spread.whiten(x - self.loc))
        )


class MultivariateNormal(_Elliptical):
    """Density exp(−(x − mean)ᵀ cov⁻¹ (x − mean) / 2) / √det(2π cov).

    >>> MultivariateNormal([0, 1], [[4, 1], [1, 1]]).marginals()
    Normal(mean=[0, 1], sd=[2, 1])
    """

    def __init__(self, mean: ArrayLike, cov: ArrayLike | Spread) -> None:
        self.loc, self.spread = REAL.vector.check("mean", mean), Spread.of("cov", cov)
        require_size("mean", self.loc, self.spread.size, "cov")
        self.event_shape = (self.spread.size,)
        super().__init__(mean=self.loc, cov=self.spread)

    def cov(self) -> Array:
        """Return the covariance matrix."""
        return self.spread.matrix()

    def marginals(self) -> Normal:
        """Return the normal distribution of each element."""
        return Normal(self.loc, self.spread.sds())

    def difference(self, first: int, second: int) -> Normal:
        """Return the distribution of one element minus another."""
        gap = self.loc[..., first] - self.loc[..., second]
        return Normal(gap, self.spread.difference_sd(first, second))

    def _logpdf(self, x: Array) -> Array:
        return -(self._distance(x) + self.spread.log_det() + self.spread.size * LOG_2PI) / 2

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return self.spread.whiten(x - self.loc)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.loc + self.spread.colour(rng.standard_normal(shape + self.event_shape))


class MultivariateT(_Elliptical):
    """Density proportional to (1 + (x − loc)ᵀ scale⁻¹ (x − loc) / df)^(−(df + d) / 2)."""

    def __init__(self, df: ArrayLike, loc: ArrayLike, scale: ArrayLike | Spread) -> None:
        self.df = POSITIVE.check("df", df)
        self.loc, self.spread = REAL.vector.check("loc", loc), Spread.of("scale", scale)
        require_size("loc", self.loc, self.spread.size, "scale")
        self.event_shape = (self.spread.size,)
        super().__init__(df=self.df, loc=self.loc, scale=self.spread)

    @property
    def scale(self) -> Array:
        """The scale matrix."""
        return self.spread.matrix()

    def cov(self) -> Array:
        """Return the covariance matrix, which is finite only if df > 2."""
        with np.errstate(invalid="ignore"):
            return self.scale * per_matrix(StudentT(self.df).var())

    def marginals(self) -> StudentT:
        """Return the Student's t distribution of each element."""
        return StudentT(self.df[..., None], self.loc, self.spread.sds())

    def difference(self, first: int, second: int) -> StudentT:
        """Return the distribution of one element minus another."""
        gap = self.loc[..., first] - self.loc[..., second]
        return StudentT(self.df, gap, self.spread.difference_sd(first, second))

    def _logpdf(self, x: Array) -> Array:
        df, d = self.df, self.spread.size
        constant = log_rising(df / 2, d / 2) - (d * np.log(np.pi * df) + self.spread.log_det()) / 2
        return constant - (df + d) / 2 * np.log1p(self._distance(x) / df)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # Each whitened element is t given the earlier ones, which add to its df and its scale.
        z, df = self.spread.whiten(x - self.loc), self.df[..., None]
        earlier = np.cumulative_sum(z[..., :-1] ** 2, axis=-1, include_initial=True)
        step = df + np.arange(self.spread.size)
        return StudentT(step).normal_scores(z * np.sqrt(step / (df + earlier)), rng)[..., 0]

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        log_precision = log_gamma_draws(self.df / 2, shape, rng) - np.log(self.df / 2)
        deviation = self.spread.colour(rng.standard_normal(shape + self.event_shape))
        return self.loc + deviation * np.exp(-log_precision / 2)[..., None]
