"""A discrete distribution whose values are not whole numbers, such as a grid posterior."""

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, Shape, floats
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import probit

_PRINTED = 5e-6
"""A value that was saved with six digits is this close to its grid point, relatively."""
_OF_THE_GAP = 0.01
"""It must also be this much closer to that point than the next point is."""


class Grid(ScalarLaw):
    """A distribution with `masses` on sorted `points`."""

    discrete = True

    def __init__(self, points: Array, masses: Array, name: str) -> None:
        self._points, self._masses, self._name = points[masses > 0], masses[masses > 0], name
        self._below = np.append(0, np.cumsum(self._masses))
        self._above = np.append(np.cumsum(self._masses[::-1])[::-1], 0)
        gap = np.diff(self._points).min(initial=np.inf)
        # The second term allows for a point such as 0.1 + 0.2 − 0.3, which is not quite zero.
        slack = _PRINTED * abs(self._points) + 1e-12 * abs(self._points).max()
        self._slack = np.minimum(slack, _OF_THE_GAP * gap)
        super().__init__(())

    def _count(self, x: ArrayLike, side: int) -> Array:
        """Count the points below x (side −1) or up to it (side 1), allowing for rounding."""
        edges = self._points - side * self._slack
        return np.searchsorted(edges, floats(x), "right" if side > 0 else "left")

    @np.errstate(divide="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        first, end = self._count(x, -1), self._count(x, 1)
        mass = np.where(end > first, self._masses[end - 1], 0)
        return np.where(np.isnan(floats(x)), np.nan, np.log(mass))[()]

    @np.errstate(divide="ignore")
    def log_tails(self, x: ArrayLike) -> tuple[Array, Array]:
        count = self._count(x, 1)
        return np.log(self._below[count].clip(max=1)), np.log(self._above[count].clip(max=1))

    _logpdf, _log_tails = logpdf, log_tails

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        before = np.log([self._below[self._count(x, -1)], self._above[self._count(x, -1)]])
        return spread_scores(before, self.log_tails(x), rng)

    def _quantile(self, q: Array, upper: bool) -> Array:
        place = (
            np.searchsorted(-self._above[1:], -q) if upper else np.searchsorted(self._below[1:], q)
        )
        return self._points[place.clip(max=len(self._points) - 1)]

    def _support(self) -> tuple[Array, Array]:
        return self._points[0], self._points[-1]

    def _mean(self) -> Array:
        return self._masses @ self._points

    def _var(self) -> Array:
        return self._masses @ (self._points - self._mean()) ** 2

    def _mode(self) -> Array:
        return self._points[self._masses.argmax()]

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return rng.choice(self._points, shape, p=self._masses / self._masses.sum())

    def __repr__(self) -> str:
        return self._name


def spread_scores(before: Array, after: Array, rng: np.random.Generator) -> Array:
    """Return normal scores spread evenly over a jump of the CDF, from the log tails at its ends."""
    u = rng.random(np.shape(after[0]))
    below, above = (
        np.logaddexp(start + np.log(u), end + np.log1p(-u))
        for start, end in zip(before, after, strict=True)
    )
    return np.asarray(probit(below, above))[..., None]
