"""The jointly normal part of a posterior, and how its spread depends on the other variables."""

from collections.abc import Callable
from math import prod

import numpy as np
from scipy import linalg

from checks.claims.laws import Reshaped
from checks.core.arrays import Array, Points, rows
from checks.model.density import ConditionalDensity
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal, MultivariateT
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.spread import Spread

MAX_CORRELATED = 2000
"""The most correlated normal elements: their covariance is held as a dense matrix."""
_FAR = 2.0**130
"""So far out that the gradient of a quadratic is all curvature, to the last bit."""
_NEWTON_STEPS = 4
"""One step reaches the mode of a quadratic, and the others remove its rounding error."""


class Gaussian:
    """The real variables as one normal vector, mean + factor × z. A misfit raises `LinAlgError`."""

    def __init__(self, density: ConditionalDensity) -> None:
        self.density, self.shapes = density, density.space.shapes
        ends = np.cumsum([prod(shape) for shape in self.shapes.values()])
        self.places = {
            name: slice(int(end) - prod(shape), int(end))
            for (name, shape), end in zip(self.shapes.items(), ends, strict=True)
        }
        self.size = int(ends[-1])
        self.factor = self._factor()
        """The covariance's lower triangular factor, or the sds of independent elements."""
        self.mean, dense = np.zeros(self.size), self.factor.ndim == 2
        for _ in range(_NEWTON_STEPS):
            slope = self._slope(self.mean[None], density)[0]
            sds = slope @ self.factor if dense else slope * self.factor
            self.mean += self.factor @ sds if dense else self.factor * sds
        # On a quadratic the first step arrives, and the others only polish.
        if not (np.isfinite(self.mean).all() and (abs(sds) < 1).all()):
            raise np.linalg.LinAlgError("the log density is not a concave quadratic")

    def points(self, flat: Array) -> Points:
        """Return flat vectors as values of the named variables."""
        return {
            name: flat[..., place].reshape(flat.shape[:-1] + self.shapes[name])
            for name, place in self.places.items()
        }

    def log_curvature_ratio(self, state: Points) -> Array:
        """Return the log of each element's curvature at `state` over that at the fitted state."""
        direction = np.random.default_rng(0).uniform(1, 2, (1, self.size))
        moved = ConditionalDensity(self.density, self.density.names, state)
        before, after = (self._slope(_FAR * direction, at)[0] for at in (self.density, moved))
        return np.asarray(np.log(after / before))

    @property
    def matrix(self) -> Array:
        """The covariance's factor as a matrix, also if the elements are independent."""
        return np.diag(self.factor) if self.factor.ndim == 1 else self.factor

    @property
    def sds(self) -> Array:
        """The marginal sd of each element."""
        return self.factor if self.factor.ndim == 1 else np.linalg.norm(self.factor, axis=1)

    def regression(self, name: str) -> tuple[Callable[[Points], Array], list[str]]:
        """Return a variable's flat mean as a function of earlier variables, and their names."""
        place, slopes = self.places[name], {}
        if self.factor.ndim == 2 and place.start:
            earlier = self.factor[: place.start, : place.start]
            weights = linalg.solve_triangular(
                earlier, self.factor[place, : place.start].T, trans="T", lower=True
            )
            slopes = {other: weights[at] for other, at in self.places.items() if weights[at].any()}

        def mean(given: Points) -> Array:
            total = self.mean[place]
            for other, weight in slopes.items():
                lead = np.shape(given[other])[: np.ndim(given[other]) - len(self.shapes[other])]
                offset = np.reshape(given[other], (*lead, -1)) - self.mean[self.places[other]]
                total = total + offset @ weight
            return total

        return mean, list(slopes)

    def conditional(
        self, name: str, scales: list[str], sds: Callable[[Points], Array]
    ) -> tuple[Law | Callable[..., Law], list[str]]:
        """Return one variable's distribution given earlier variables, and their names.

        `sds` gives the factor by which the variables in `scales` widen each element.
        """
        place, shape = self.places[name], self.shapes[name]
        own = self.factor[place] if self.factor.ndim == 1 else self.factor[place, place]
        mean, earlier = self.regression(name)

        def law(**given: Array) -> Law:
            return _normal(mean(given), own, sds(given) if scales else np.ones(1), shape)

        return (law if scales or earlier else law()), [*scales, *earlier]

    def marginal(self, name: str, sds: Array, df: Array, shared: bool) -> Law:
        """Return a variable's marginal distribution: normal, or Student's t if `df` is finite.

        The t is multivariate if its elements have a `shared` scale, and otherwise elementwise.
        """
        place, shape = self.places[name], self.shapes[name]
        mean, own = self.mean[place], self.factor[place]
        own = triangular(own) if own.ndim == 2 else own
        if np.isinf(df).all():
            return _normal(mean, own, sds, shape)
        if shared and mean.size > 1 and len(shape) == 1:
            return MultivariateT(
                df[0], mean, Spread(np.diag(own) if own.ndim == 1 else own, sds[0])
            )
        spread = sds * (own if own.ndim == 1 else np.linalg.norm(own, axis=1))
        return StudentT(*(part.reshape(shape) for part in (df, mean, spread)))

    def _slope(self, flat: Array, density: ConditionalDensity) -> Array:
        slopes = density.gradient(self.points(flat))
        return np.concatenate([rows(slopes[name]) for name in self.places], axis=1)

    def _factor(self) -> Array:
        """Fit the covariance's factor from gradients far out, which show only the curvature."""

        def curvature(directions: Array) -> Array:
            return -self._slope(_FAR * directions, self.density) / _FAR

        directions = np.random.default_rng(0).uniform(1, 2, (2, self.size))
        first, second = curvature(directions) / directions
        if np.allclose(first, second, rtol=1e-13, atol=0):
            return np.asarray(first**-0.5)
        if self.size > MAX_CORRELATED:
            raise np.linalg.LinAlgError("too many correlated elements")
        factor = np.eye(self.size)
        for _ in range(2):  # The second pass, nearly white, restores what the first one lost.
            precision = curvature(factor.T) @ factor
            upper = upper_cholesky((precision + precision.T) / 2)
            factor = linalg.solve_triangular(upper, factor.T, check_finite=False).T
        return factor


def triangular(factor: Array) -> Array:
    """Return the Cholesky factor of factor @ factor.T, without forming that product."""
    lower = np.linalg.qr(factor.T, mode="r").T
    return np.asarray(lower * np.sign(np.diag(lower)))


def upper_cholesky(matrix: Array) -> Array:
    """Return the upper triangular U with U @ U.T equal to the matrix."""
    return np.linalg.cholesky(matrix[..., ::-1, ::-1])[..., ::-1, ::-1]


def _normal(mean: Array, factor: Array, sds: Array, shape: tuple[int, ...]) -> Law:
    """Return a normal of this shape from a flat `mean` and `sds`, under any leading axes."""
    if factor.ndim == 1 or not np.tril(factor, -1).any():
        spread = sds * (factor if factor.ndim == 1 else np.diag(factor))
        return Normal(*(part.reshape(part.shape[:-1] + shape) for part in (mean, spread)))
    alike = (sds == sds[..., :1]).all()
    law = MultivariateNormal(
        mean, Spread(factor, sds[..., 0]) if alike else Spread(sds[..., None] * factor)
    )
    return law if len(shape) == 1 else Reshaped(law, shape)
