"""SciPy's distributions of vectors and matrices, as our own where we have the family."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from checks.claims.matrices import MatrixNormal, MatrixT
from checks.claims.singular import normal_law
from closed_form.arrays import Array, Shape
from closed_form.distributions.dirichlet import Dirichlet, DirichletMultinomial
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.wishart import InverseWishart, Wishart

_root = np.linalg.cholesky
_near = partial(np.allclose, atol=1e-4)
"""Compares loosely enough for draws that were saved with six digits."""
_OURS: dict[str, Callable[[Any], Law]] = {
    "multivariate_normal": lambda d: (normal_law if d.allow_singular else MultivariateNormal)(
        d.mean, d.cov
    ),
    "multivariate_t": lambda d: (
        MultivariateNormal(d.loc, d.shape)
        if d.df == np.inf
        else MultivariateT(d.df, d.loc, d.shape)
    ),
    "matrix_normal": lambda d: MatrixNormal(d.mean, _root(d.rowcov), _root(d.colcov)),
    "matrix_t": lambda d: MatrixT(d.df, d.mean, _root(d.row_spread), _root(d.col_spread)),
    "dirichlet": lambda d: Dirichlet(d.alpha),
    "dirichlet_multinomial": lambda d: DirichletMultinomial(d.n, d.alpha),
    "wishart": lambda d: Wishart(d.df, d.scale),
    "invwishart": lambda d: InverseWishart(d.df, d.scale),
}
# In one dimension, SciPy draws plain numbers.
_OF_ONE_ELEMENT: dict[str, Callable[[Any], Law]] = {
    "multivariate_normal": lambda d: Normal(d.mean.item(), np.sqrt(d.cov.item())),
    "multivariate_t": lambda d: StudentT(d.df, d.loc.item(), np.sqrt(d.shape.item())),
    "wishart": lambda d: Gamma(d.df / 2, 0.5 / d.scale.item()),
    "invwishart": lambda d: InverseGamma(d.df / 2, d.scale.item() / 2),
}
# SciPy gives these no density. Each is taken as constant on the set that its test describes.
_SUPPORTS: dict[str, Callable[[Any, Array], bool]] = {
    "uniform_direction": lambda _, x: _near(x @ x, 1),
    "ortho_group": lambda _, x: _near(x @ x.T, np.eye(len(x))),
    "special_ortho_group": lambda _, x: _near(x @ x.T, np.eye(len(x))) and np.linalg.det(x) > 0,
    "random_correlation": lambda d, x: (
        _near(x, x.T) and _near(x.diagonal(), 1) and _near(np.linalg.eigvalsh(x), np.sort(d.eigs))
    ),
}


def vector_law(claim: Any) -> Law:
    """Return a frozen multivariate distribution as our own of that family, or else wrap it."""
    kind = type(claim).__name__
    if not kind.endswith("_frozen"):
        raise ValueError(f"{kind} is not a distribution with its parameters set")
    name = kind.removesuffix("_frozen")
    if name in _OF_ONE_ELEMENT and claim.dim == 1:
        return _OF_ONE_ELEMENT[name](claim)
    return _OURS.get(name, _Vector)(claim)


class _Vector(Law):
    """Any other distribution of a vector or a matrix, which has draws but no CDF."""

    def __init__(self, claim: Any) -> None:
        self.claim, self.discrete = claim, hasattr(claim, "logpmf")
        self._density = getattr(claim, "logpmf" if self.discrete else "logpdf", None)
        self.user_written = not (self._density and type(claim).__module__.startswith("scipy."))
        if self._density is None and repr(self) not in _SUPPORTS:
            raise ValueError(f"{self!r} has no density")
        draws = claim.rvs(size=2, random_state=0)
        if isinstance(draws, tuple):
            raise ValueError(
                f"{self!r} is a distribution of two variables: write it as a closed_form.Joint"
            )
        self.event_shape = draws.shape[1:]
        super().__init__(())

    def _logpdf(self, x: Array) -> Array:
        lead = x.shape[: x.ndim - len(self.event_shape)]
        return np.reshape([self._at(value) for value in x.reshape(-1, *self.event_shape)], lead)

    def _at(self, value: Array) -> float:
        """Return the log density of one value, or -inf outside the support."""
        if self._density is None:
            return 0.0 if _SUPPORTS[repr(self)](self.claim, value) else -np.inf
        if self.discrete and (value != value.astype(np.int64)).any():
            return -np.inf
        try:
            return float(self._density(value.astype(np.int64) if self.discrete else value))
        except ValueError:  # SciPy's answer to a point outside the support.
            return -np.inf

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        draws = self.claim.rvs(size=int(np.prod(shape)), random_state=rng)
        return np.reshape(draws, shape + self.event_shape)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError(f"{self!r} has no CDF")

    def _support(self) -> tuple[Array, Array]:
        return -np.inf, np.inf

    def _mean(self) -> Array:
        return np.nan

    _var = _mean

    def __repr__(self) -> str:
        return type(self.claim).__name__.removesuffix("_frozen")
