"""The normal distribution with a singular covariance, as in the posterior of a `ZeroSumNormal`."""

import numpy as np

from closed_form.arrays import Array, Shape
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import Normal

_NULL = 1e-13
"""Eigenvalues of a correlation matrix this small, relative to the largest, are rounded zeros."""


def normal_law(mean: Array, cov: Array) -> Law:
    """Return the multivariate normal distribution, whether or not it is singular."""
    sds = np.sqrt(np.diag(cov))
    sds = sds + (sds == 0)
    values = np.linalg.eigvalsh(cov / np.outer(sds, sds))
    rank = int((values > _NULL * values[-1]).sum())
    return SingularNormal(mean, cov, rank) if 0 < rank < len(cov) else MultivariateNormal(mean, cov)


class SingularNormal(Law):
    """A normal distribution on a subspace, with a density there as in SciPy and PyMC."""

    def __init__(self, mean: Array, cov: Array, rank: int) -> None:
        values, vectors = np.linalg.eigh(cov)
        self._axes, self._along = vectors[:, -rank:], Normal(0, np.sqrt(values[-rank:]))
        self.loc, self.event_shape = mean, mean.shape
        super().__init__((), mean=mean, cov=cov)

    def cov(self) -> Array:
        """Return the covariance matrix."""
        return self.params["cov"]

    def _logpdf(self, x: Array) -> Array:
        inside = (x - self.loc) @ self._axes
        off = abs(x - self.loc - inside @ self._axes.T).max(axis=-1)
        scale = abs(x).max(axis=-1) + abs(self.loc).max() + self._along.std().max()
        return np.where(off <= 1e-8 * scale, self._along.logpdf(inside).sum(axis=-1), -np.inf)

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self.loc + self._along.rvs(shape, rng=rng) @ self._axes.T

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        return (x - self.loc) @ self._axes / self._along.std()

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return self.loc

    def _var(self) -> Array:
        return np.diag(self.cov())

    def marginals(self) -> Normal:
        if not self._var().all():
            raise NotImplementedError("an element of this normal distribution is constant")
        return Normal(self.loc, np.sqrt(self._var()))
