"""The unified skew-normal distribution, and the outcomes that it predicts through a probit link."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, take
from closed_form.constraints import BINARY, REAL
from closed_form.distributions.categorical import Categorical
from closed_form.distributions.law import Law
from closed_form.distributions.mixture import Mixture
from closed_form.distributions.normal import Normal
from closed_form.multivariate.projected import ProjectedLaw
from closed_form.numerics.matrices import (
    POSITIVE_DEFINITE,
    diagonal,
    require_size,
    stacked,
    times,
)
from closed_form.probit.latent import Latent

MAX_ROWS = 500
"""The most rows of `skew`. Each observation adds one, and a dimension to every integral."""


def require_few(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(
            f"exact probit regression handles up to {MAX_ROWS} observations, since each adds a "
            f"dimension to its integrals, but there are {rows}: use a sampler"
        )


class UnifiedSkewNormal(Law):
    """Density proportional to φ(x; mean, cov) Φ(offset + skew x; noise).

    Φ(·; noise) is the distribution function of Normal(0, noise). By default `offset` is 0 and
    `noise` is the identity. Draws are exact; all else rests on a deterministic quadrature.
    """

    param_ndim = {"mean": 1, "cov": 2, "skew": 2, "offset": 1, "noise": 2}  # noqa: RUF012

    def __init__(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        skew: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        noise: ArrayLike | None = None,
    ) -> None:
        centre, spread = REAL.vector.check("mean", mean), POSITIVE_DEFINITE.check("cov", cov)
        size = spread.shape[-1]
        rows = np.zeros((0, size)) if skew is None else REAL.matrix.check("skew", skew)
        count = rows.shape[-2]
        require_few(count)
        shifts = np.zeros(count) if offset is None else REAL.vector.check("offset", offset)
        default = noise is None or np.size(noise) == count == 0
        errors = np.eye(count) if default else POSITIVE_DEFINITE.check("noise", np.asarray(noise))
        require_size("mean", centre, size, "cov")
        require_size("skew", rows, size, "cov")
        require_size("offset", shifts, count, "the rows of skew")
        require_size("noise", errors, count, "the rows of skew")
        self.event_shape = (size,)
        super().__init__(mean=centre, cov=spread, skew=rows, offset=shifts, noise=errors)

    @cached_property
    def _members(self) -> tuple[list[Latent], Array]:
        """The distinct distributions of the batch, and which of them each member is."""
        seen: dict[bytes, int] = {}
        distinct: list[Latent] = []
        which = np.zeros(self.batch_shape, int)
        for index in np.ndindex(self.batch_shape):
            values = [
                take(v, self.batch_shape, self.param_ndim[k], index) for k, v in self.params.items()
            ]
            which[index] = seen.setdefault(b"".join(v.tobytes() for v in values), len(seen))
            if len(seen) > len(distinct):
                distinct.append(Latent(*values))
        return distinct, which

    def _each(self, quantity: Callable[[Latent], Array]) -> Array:
        distinct, which = self._members
        return np.stack(np.broadcast_arrays(*map(quantity, distinct)))[which]

    def _rowwise(self, function: Callable[[Latent, Array], Array], x: Array, event: Shape) -> Array:
        """Return `function` of each member and the vectors of `x` that fall to it."""
        distinct, which = self._members
        shape = np.broadcast_shapes(x.shape[:-1], self.batch_shape)
        x, result = np.broadcast_to(x, shape + x.shape[-1:]), np.empty(shape + event)
        for k, member in enumerate(distinct):
            own = np.broadcast_to(which == k, shape)
            result[own] = function(member, x[own])
        return result

    @property
    def error(self) -> float:  # type: ignore[override]
        """A bound on the absolute error of `logpdf`."""
        return float(self._each(lambda member: member.error).max())

    def log_selection(self) -> tuple[Array, Array]:
        """Return log P(offset + skew x + ε > 0), without rows that ignore x; and its error."""
        orthants = self._each(lambda m: np.array([m.orthant.log_probability, m.orthant.error]))
        return orthants[..., 0][()], orthants[..., 1][()]

    def cov(self) -> Array:
        """Return the covariance matrix."""
        return self._each(lambda member: member.moments[2])

    def mean_error(self) -> Array:
        """Return a bound on the error of each element of `mean()`."""
        return self._each(lambda member: member.moments[1])

    def marginals(self) -> Mixture:
        """Return each element as a weighted sum of normal distributions.

        Its `error` holds in the bulk.
        """
        nodes, sd, weights = np.moveaxis(self._each(lambda member: member.marginals), -3, 0)
        error = float(self._each(lambda member: member.marginal_error).max())
        return Mixture(Normal(nodes, sd), weights, error=error)

    def _logpdf(self, x: Array) -> Array:
        return self._rowwise(Latent.logpdf, x, ())

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        slots = np.zeros((*shape, 0))
        return self._rowwise(lambda member, x: member.draw(len(x), rng), slots, self.event_shape)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError("the conditionals of a unified skew-normal law need quadrature")

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return self._each(lambda member: member.moments[0])

    def _var(self) -> Array:
        return diagonal(self.cov())

    def selected(self, rows: Array) -> dict[str, Array]:
        """Return the parameters once the density is multiplied by Φ(row · x) for each of `rows`."""
        offset, noise = self.params["offset"], self.params["noise"]
        old, new = offset.shape[-1], rows.shape[-2]
        require_few(old + new)
        wider = np.tile(np.eye(old + new), (*noise.shape[:-2], 1, 1))
        wider[..., :old, :old] = noise
        return self.params | {
            "skew": stacked([self.params["skew"], rows], -2),
            "offset": np.concatenate([offset, np.zeros((*offset.shape[:-1], new))], -1),
            "noise": wider,
        }

    def log_mean_likelihood(self, rows: Array, count: Array) -> tuple[Array, Array]:
        """Return log E ∏ Φ(row · x) and its error.

        Rows of zeros pad `rows` beyond the first `count`.
        """
        before, after = (
            self.log_selection(),
            UnifiedSkewNormal(**self.selected(rows)).log_selection(),
        )
        halves = count - rows.any(axis=-1).sum(axis=-1)
        return after[0] - before[0] - halves * np.log(2), after[1] + before[1]

    def outcome(self, X: Array) -> ProbitOutcome:
        """Return the distribution of y ~ Bernoulli(Φ(X · x));
        the leading axes of `X` broadcast with the batch.
        """
        table = self._rowwise(Latent.chances, X, (3,))
        return ProbitOutcome(table[..., :2], table[..., 2])


class ProbitOutcome(Categorical):
    """A distribution of 0 or 1 from quadrature.

    `errors` bounds the error of each distribution's log masses.
    """

    def __init__(self, p: ArrayLike, errors: ArrayLike) -> None:
        super().__init__(p)
        self.errors = self.params["errors"] = np.asarray(errors)
        self.error = float(self.errors.max(initial=0.0))


class ProbitOutcomes(ProjectedLaw[UnifiedSkewNormal]):
    """The joint distribution of the outcomes at the rows of `X`, which share their coefficients."""

    discrete = True

    @cached_property
    def _marginals(self) -> ProbitOutcome:
        X = np.broadcast_to(self.X, self.batch_shape + self.X.shape[-2:])
        each = self.source.outcome(np.moveaxis(X, -2, 0))
        return ProbitOutcome(np.moveaxis(each.p, 0, -2), np.moveaxis(each.errors, 0, -1))

    def marginals(self) -> ProbitOutcome:
        """Return each outcome's own distribution."""
        return self._marginals

    def _logpdf(self, x: Array) -> Array:
        """Return the log mass.

        It is an integral for each `x`, so `error` is the worst of those yet computed.
        """
        rows = np.where(x == 1, 1.0, -1.0)[..., None] * self.X
        value, error = self.source.log_mean_likelihood(rows, x.shape[-1])
        self.error = max(self.error, float(error.max()))
        return np.where(BINARY.test(x).all(axis=-1), value, -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        index = times(self.X, self.source._rvs(shape, rng))
        return (index > rng.standard_normal(index.shape)).astype(np.int64)

    def _support(self) -> tuple[Array, Array]:
        return 0.0, 1.0

    def _mean(self) -> Array:
        return self._marginals.mean()

    def _var(self) -> Array:
        return self._marginals.var()
