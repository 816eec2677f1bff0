"""Covariance matrices in two dimensions, written in scalars so that they compile quickly.

PyMC has no inverse Wishart, and its multivariate normal needs the gradient of a Cholesky factor.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform


class _LogCholesky(Transform):  # type: ignore[misc]
    """A transform of a covariance matrix to the log of one sd, a slope, and the log residual sd."""

    name = "log_cholesky"
    ndim_supp = 2

    def forward(self, cov: Any, *inputs: Any) -> Any:
        return pt.stack([pt.log(cov[0, 0]) / 2, cov[1, 0] / cov[0, 0], pt.log(_residual(cov)) / 2])

    def backward(self, free: Any, *inputs: Any) -> Any:
        first, slope = pt.exp(2 * free[0]), free[1]
        return (
            first * np.array([[1.0, 0], [0, 0]])
            + first * slope * np.array([[0.0, 1], [1, 0]])
            + (first * slope**2 + pt.exp(2 * free[2])) * np.array([[0.0, 0], [0, 1]])
        )

    def log_jac_det(self, free: Any, *inputs: Any) -> Any:
        return np.log(4) + 4 * free[0] + 2 * free[2]


def _residual(cov: Any) -> Any:
    """Return the second element's variance given the first, rounded as in a Cholesky factor.

    Whether a nearly singular matrix is inside the support depends on that rounding.
    """
    return cov[1, 1] - pt.square(cov[1, 0] / pt.sqrt(cov[0, 0]))


def _det(matrix: Any) -> Any:
    return matrix[0, 0] * _residual(matrix)


def inverse_wishart(name: str, df: Any, scale: Any) -> Any:
    """Declare and return a covariance matrix with the density of Gelman et al., appendix A."""
    cov = pm.Flat(name, shape=(2, 2), default_transform=_LogCholesky(), initval=np.eye(2))
    adjugate = scale[0, 0] * cov[1, 1] - 2 * scale[1, 0] * cov[1, 0] + scale[1, 1] * cov[0, 0]
    constant = df * np.log(2) + np.log(np.pi) / 2 + pt.gammaln(df / 2) + pt.gammaln((df - 1) / 2)
    kernel = -(df + 3) / 2 * pt.log(_det(cov)) - adjugate / _det(cov) / 2
    pm.Potential(f"{name}_density", df / 2 * pt.log(_det(scale)) - constant + kernel)
    return cov


def normal_logp(x: Any, mean: Any, cov: Any, divisor: Any = 1.0) -> Any:
    """Return the log density of rows x ~ Normal(mean, cov / divisor), element by element."""
    first, second, slope = x[..., 0] - mean[..., 0], x[..., 1] - mean[..., 1], cov[1, 0] / cov[0, 0]
    given = pm.Normal.dist(slope * first, pt.sqrt(_residual(cov) / divisor))
    return pm.logp(pm.Normal.dist(0, pt.sqrt(cov[0, 0] / divisor)), first) + pm.logp(given, second)
