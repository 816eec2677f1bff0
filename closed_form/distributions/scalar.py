"""Distributions of one number.

A subclass validates its parameters, passes them on as `super().__init__(name=array, ...)` (or
`super().__init__(batch_shape)` if it has none to show), sets `discrete` if its values are
integers, and supplies six methods::

    _support()          (low, high)
    _logpdf(x)          the log density or log mass
    _log_tails(x)       (log P(X <= x), log P(X > x)); `log_tails_from` gives both from one
    _mean(), _var()
    _rvs(shape, rng)    draws of that shape, which already ends in `batch_shape`

They run with floating-point warnings off. `x` is finite, within the support (ends included),
whole if the distribution is discrete, and broadcasts against the batch. Everything else follows.
Override `_quantile` or `_mode` where there is a formula. A distribution of angles sets `circular`
and gives the turn centred on its mode as its support.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, choose, every, floats, mend
from closed_form.constraints import PROBABILITY
from closed_form.distributions import searches
from closed_form.distributions.law import Law
from closed_form.distributions.shortest import shortest_interval
from closed_form.numerics.stirling import probit

# Draws within this relative distance of an end of the support, or beyond these magnitudes, have
# lost their digits to rounding, so all that is known of them is that they lie there.
_SATURATED, _TINY, _HUGE = 2.0**-44, 1e-300, 1e300


class ScalarLaw(Law):
    """A distribution of one real number or one integer."""

    circular: bool = False
    one_peak: bool = False
    """The density's slope changes sign at most once, which allows a quicker `hdi`."""

    @abstractmethod
    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        """Return log P(X <= x) and log P(X > x)."""

    def _quantile(self, q: Array, upper: bool) -> Array:
        """Return the point with mass `q` above it if `upper`, else below it, for 0 < q <= 1/2."""
        return searches.quantile(self, q, upper)

    def _or_search(self, x: Array, right: Array, q: Array, upper: bool) -> Array:
        """Return the quantiles `x` where they are `right`, and elsewhere a search from them."""

        def search(x: Array, q: Array, *params: Array) -> Array:
            law: Any = type(self)
            return searches.quantile(law(*params), q, upper, x)

        return mend(x, right, search, x, q, *self.params.values())

    def _mode(self) -> Array:
        return searches.mode(self)

    def _peaks(self, most: int) -> Array:
        """Return up to `most` peaks that a grid might miss,
        as an array of shape (3, peaks) + batch.

        The first axis holds where each starts, tops and ends. Only mixtures have any.
        """
        return np.empty((3, 0, *self.batch_shape))

    def _wrap(self, x: Array) -> Array:
        if not self.circular:
            return x
        low, high = self._support()
        return choose((x >= low) & (x <= high), x, low + (x - low) % (2 * np.pi))

    def logpdf(self, x: ArrayLike) -> Array:
        """Return the log density, or log mass of a discrete distribution:
        -inf outside the support.
        """
        given = self._ordered(x)
        with np.errstate(all="ignore"):
            low, high = self._support()
            x = self._wrap(given)
            inside = (x >= low) & (x <= high) & np.isfinite(x)
            if self.discrete:
                inside = inside & (x == np.floor(x))
            if every(inside):
                return self._batched(self._logpdf(x))
            density = self._logpdf(choose(inside, x, np.clip(1.0, low, high)))
            return self._batched(choose(inside, density, choose(np.isnan(given), np.nan, -np.inf)))

    def _batched(self, value: Array) -> Array:
        value = floats(value)
        if not self.batch_shape or value.shape == self.batch_shape:
            return value
        return value + np.zeros(self.batch_shape)

    def log_tails(self, x: ArrayLike) -> tuple[Array, Array]:
        """Return `logcdf` and `logsf` in one pass."""
        x = np.floor(self._ordered(x)) if self.discrete else self._ordered(x)
        if self.discrete and not self.batch_shape and x.size > 100:  # counts repeat
            values, places = np.unique(x, return_inverse=True)
            below, above = self._bounded_tails(values)
            return below[places], above[places]
        return self._bounded_tails(x)

    def _bounded_tails(self, x: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            low, high = self._support()
            under, over = (x < low) if self.discrete else (x <= low), x >= high
            inside = ~(under | over | np.isnan(x))
            if every(inside):
                below, above = self._log_tails(x)
            else:
                below, above = self._log_tails(choose(inside, x, np.clip(1.0, low, high)))
                below = np.select([inside, under, over], [below, -np.inf, 0.0], np.nan)
                above = np.select([inside, under, over], [above, 0.0, -np.inf], np.nan)
            return self._batched(np.minimum(below, 0.0)), self._batched(np.minimum(above, 0.0))

    def logcdf(self, x: ArrayLike) -> Array:
        """Return log P(X <= x)."""
        return self.log_tails(x)[0]

    def logsf(self, x: ArrayLike) -> Array:
        """Return log P(X > x)."""
        return self.log_tails(x)[1]

    def cdf(self, x: ArrayLike) -> Array:
        """Return P(X <= x)."""
        return np.exp(self.logcdf(x))

    def sf(self, x: ArrayLike) -> Array:
        """Return P(X > x)."""
        return np.exp(self.logsf(x))

    def _invert(self, q: Array, upper: bool) -> Array:
        with np.errstate(all="ignore"):
            near, far = (q > 0) & (q <= 0.5), (q > 0.5) & (q < 1)
            if every(near):
                return self._batched(self._quantile(q, upper))
            low, high = self._support()
            result = choose(q == int(upper), low, choose(q == 1 - upper, high, np.nan))
            if not every(~near):
                result = choose(near, self._quantile(choose(near, q, 0.25), upper), result)
            if not every(~far):
                other = choose(far, 1 - q, 0.25)
                if self.discrete:  # q came rounded to the spacing of numbers near 1
                    other = other + (-(2.0**-54) if upper else 2.0**-54)
                result = choose(far, self._quantile(other, not upper), result)
            return self._batched(result)

    def ppf(self, q: ArrayLike) -> Array:
        """Return the smallest x in the support with P(X <= x) >= q; NaN unless 0 <= q <= 1."""
        return self._invert(self._ordered(q, "q"), upper=False)

    def isf(self, q: ArrayLike) -> Array:
        """Return the smallest x in the support with P(X > x) <= q; NaN unless 0 <= q <= 1."""
        return self._invert(self._ordered(q, "q"), upper=True)

    def marginals(self) -> Self:
        """Return the distribution itself: it has one element."""
        return self

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Array, Array]:
        """Return the equal-tailed interval."""
        tail = (1 - PROBABILITY.check("confidence", confidence)) / 2
        return self._invert(tail, upper=False), self._invert(tail, upper=True)

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """Return the shortest interval that holds `mass`.

        It starts at the pole of a J or U shape.
        """
        outside = 1 - float(PROBABILITY.check("mass", mass))
        if outside == 0:
            return self.support()
        if outside == 1:
            return self.mode(), self.mode()
        with np.errstate(all="ignore"):
            return shortest_interval(self, outside)

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        x = self._wrap(x)
        low, high = self._support()
        if self.discrete:
            spread = (x == np.floor(x)) & (x >= low) & (x <= high)
            start, stop = x - 1, x
        else:
            first = choose(low > -np.inf, low + np.maximum(abs(low) * _SATURATED, _TINY), -_HUGE)
            last = choose(high < np.inf, high - np.maximum(abs(high) * _SATURATED, _TINY), _HUGE)
            bottom, top = (x >= low) & (x < first), (x <= high) & (x > last)
            spread = bottom | top
            start, stop = choose(top, last, low), choose(bottom, first, choose(top, high, x))
        below, above = self.log_tails(stop)
        if spread.any():
            u = rng.random(x.shape)
            before, after = self.log_tails(start)
            log_u, log_rest = np.log(u), np.log1p(-u)
            below = choose(spread, np.logaddexp(before + log_u, below + log_rest), below)
            above = choose(spread, np.logaddexp(after + log_u, above + log_rest), above)
        return np.asarray(probit(below, above))[..., None]
