"""Finite mixtures: density Σ wₖ fₖ(x).

The components are a list of distributions, which may be of different kinds, or one distribution
whose last batch axis runs over them, which is far quicker when there are many. The last axis of the
weights runs over the components too. Weights are kept as logs, so one of 1e-5000 still rules its
own tail.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import Array, choose, mend
from closed_form.distributions import searches
from closed_form.distributions.components import Components, WeightedComponents, members
from closed_form.distributions.law import Law
from closed_form.distributions.scalar import ScalarLaw
from closed_form.numerics.stirling import LOG_2PI, probit
from closed_form.numerics.weights import log_sum

_LIGHT, _DIGITS = -70.0, 37.0
"""Components lighter than exp(_LIGHT) are summed only where they can reach the last digit."""
_MANY = 200


def mix(components: Components, log_weights: ArrayLike, error: float = 0.0) -> VectorMixture:
    """Return a `Mixture` or a `VectorMixture`, as the components require."""
    first = components if isinstance(components, Law) else components[0]
    kind = VectorMixture if first.event_shape else Mixture
    return kind(components, log_weights=log_weights, error=error)


def _top(law: ScalarLaw) -> Array:
    """Return the mode or, where that would take a search, the median."""
    return law.median() if type(law)._mode is ScalarLaw._mode else law.mode()


def _own_peaks(law: ScalarLaw, most: int) -> Array:
    """Return a component as one peak, or as its own peaks if it is a mixture too."""
    if isinstance(law, Mixture):
        return law._peaks(most)
    low, high = law.interval(0.999)
    return np.stack([low, _top(law), high])[:, None]


class VectorMixture(WeightedComponents):
    """A mixture of distributions of vectors or matrices. `error` bounds that of the log weights."""

    def _of_elements(self, laws_of: Callable[[Any], Law]) -> Mixture:
        """Return the same mixture of each component's batch of scalar distributions."""
        if self._stacked:
            stack = laws_of(self.components)
            ndim = len(stack.batch_shape) - len(self.components.batch_shape)
            places = np.indices(stack.batch_shape, sparse=True)
            parts: Any = stack[tuple(np.moveaxis(place, -1 - ndim, -1) for place in places)]
        else:
            parts = [laws_of(law) for law in self.components]
            ndim = len(parts[0].batch_shape) - len(self.components[0].batch_shape)
        logs = np.expand_dims(self.log_weights, tuple(range(-1 - ndim, -1)))
        return Mixture(parts, log_weights=logs, error=self._weight_error)

    def marginals(self) -> Mixture:
        """Return the distributions of the elements."""
        return self._of_elements(lambda law: law.marginals())

    def diagonal(self) -> Mixture:
        """Return the distributions of the diagonal elements,
        for a mixture of distributions of covariance matrices.
        """
        return self._of_elements(lambda law: law.diagonal())


class Mixture(VectorMixture, ScalarLaw):
    """A mixture of distributions of one number. `error` bounds that of the log weights.

    >>> from closed_form.distributions.normal import Normal
    >>> law = Mixture(Normal([0, 10], 1), weights=[0.25, 0.75])
    >>> print(law.mean().round(4), law.cdf(5).round(4))
    7.5 0.25
    """

    _normal_scores = ScalarLaw._normal_scores

    def marginals(self) -> Self:
        """Return the distribution itself: it has one element."""
        return self

    @np.errstate(all="ignore")
    def _peaks(self, most: int) -> Array:
        """Return the peaks of the components that rise highest, allowing for their weights."""
        if self._stacked:
            logs = np.broadcast_to(self.log_weights, self.batch_shape + self.log_weights.shape[-1:])
            heights = logs + self.components.logpdf(_top(self.components))
            tallest = np.moveaxis(np.argsort(-heights, axis=-1)[..., :most], -1, 0)
            table = _own_peaks(members(self.components, tallest).marginals(), most)
            return self._wrap(table.reshape(3, table.shape[1] * len(tallest), *self.batch_shape))
        tables = [_own_peaks(part, most) for part in self.components]
        tables = [np.moveaxis(table, (0, 1), (-2, -1)) for table in tables]
        full = [np.broadcast_to(table, self.batch_shape + table.shape[-2:]) for table in tables]
        return self._wrap(np.moveaxis(np.concatenate(full, axis=-1), (-2, -1), (0, 1)))

    def _summed_tails(self, x: Array) -> Array:
        tails = self._each(lambda law, x: np.stack(self._tails_of(law, x), -1), x, ndim=1)
        return log_sum(tails + self.log_weights[..., None, :])

    def _tails_of(self, law: ScalarLaw, x: Array) -> tuple[Array, Array]:
        if not self.circular:
            return law.log_tails(x)
        # Each component counts from its own antipode, and the mixture from the heaviest one's.
        cut = np.expand_dims(self._support()[0], (-1,) * self._stacked)
        cut, x = law._wrap(cut), law._wrap(x)
        (start, rest), (below, above) = np.exp(law.log_tails(cut)), np.exp(law.log_tails(x))
        between = abs(choose(start < 0.5, below - start, above - rest))
        passed = x >= cut
        below, above = choose(passed, between, rest + below), choose(passed, above + start, between)
        return np.log(below), np.log(above)

    @cached_property
    def _heavy(self) -> tuple[Mixture, float]:
        """This mixture without its light components, if that saves much, and the log tail or
        density above which they do not reach the last digit.
        """
        stack, count = self.components, self.log_weights.shape[-1]
        if not self._stacked or self.circular or count < _MANY:
            return self, -np.inf
        # The most that a component can add to a tail or a density. A mode by search costs too much.
        most = self.log_weights
        if not self.discrete:
            searched = type(stack)._mode is ScalarLaw._mode
            most = most + (np.inf if searched else np.maximum(stack.logpdf(stack.mode()), 0))
        most = np.fmax(most, -np.inf).reshape(-1, count).max(axis=0)
        if (keep := most > _LIGHT).mean() > 0.5:
            return self, -np.inf
        heavy = Mixture(stack[..., keep], log_weights=self.log_weights[..., keep])
        heavy.__dict__["_heavy"] = heavy, -np.inf
        return heavy, float(log_sum(most[~keep])) + _DIGITS

    def _summed(self, total: Callable[[Mixture, Array], Array], x: Array) -> Array:
        """Return `total(self, x)`, which has a last axis,
        from the heavy components where they suffice.
        """
        heavy, floor = self._heavy
        values = np.array(heavy._in_blocks(partial(total, heavy), x))
        if (short := values.min(axis=-1) < floor).any():
            if self.batch_shape:
                return self._in_blocks(partial(total, self), x)
            values[short] = self._in_blocks(partial(total, self), np.asarray(x)[short])
        return values

    def _logpdf(self, x: Array) -> Array:
        return self._summed(lambda law, x: log_sum(law._terms(x))[..., None], x)[..., 0]

    def _quantile(self, q: Array, upper: bool) -> Array:
        if self.batch_shape or self.log_weights.size < _MANY or np.size(q) < 2:
            return super()._quantile(q, upper)
        # A search of all together would go on summing for the finished ones until the last ends.
        levels, places = np.unique(q, return_inverse=True)
        found = [searches.quantile(self, levels[-1], upper)]
        for level in levels[-2::-1]:
            found.append(searches.quantile(self, level, upper, guess=found[-1]))
        return np.array(found[::-1])[places]

    def hdi(self, mass: float = 0.95) -> tuple[Array, Array]:
        """Return the shortest interval that holds `mass`.

        Between separate modes it spans the gap.
        """
        if self.discrete or self.log_weights.shape[-1] < _MANY or not mass < 1 - 1e-6:
            return super().hdi(mass)
        heavy = self._heavy[0]
        return ScalarLaw.hdi(_Shallow(heavy.components, log_weights=heavy.log_weights), mass)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        tails = self._summed(Mixture._summed_tails, x)
        below, above = tails[..., 0], tails[..., 1]
        # The log of a tail near 1 has digits only when it comes from the other tail.
        below = mend(below, below <= above, lambda other: np.log1p(-np.exp(other)), above)
        return below, mend(above, above <= below, lambda other: np.log1p(-np.exp(other)), below)

    def _support(self) -> tuple[Array, Array]:
        if not self.circular:
            return self._ends
        centres, logs = np.broadcast_arrays(*self._elementwise(lambda law: law.mode(), 0.0))
        centre = np.take_along_axis(centres, logs.argmax(axis=-1)[..., None], -1)[..., 0]
        return centre - np.pi, centre + np.pi

    def _on_turn(self, function: Callable[[Array], Array]) -> Array:
        """Return the mean of a function of the angle, by Gauss-Legendre between
        components' quantiles.
        """
        batch = (1,) * len(self.batch_shape)
        levels = special.ndtr(np.arange(-8.0, 9.0)).reshape(-1, *batch)
        cuts = self._wrap(np.moveaxis(self._each(lambda law, q: law.ppf(q), levels), -1, 0))
        cuts = cuts.reshape(-1, *cuts.shape[2:]) + np.zeros(self.batch_shape)
        cuts = np.sort(np.concatenate([cuts, np.linspace(*self.support(), 9)]), axis=0)
        nodes, weights = (v.reshape(-1, 1, *batch) for v in np.polynomial.legendre.leggauss(16))
        half = np.diff(cuts, axis=0) / 2
        x = cuts[:-1] + half * (1 + nodes)
        return (weights * half * self.pdf(x) * function(x)).sum(axis=(0, 1))

    def _mean(self) -> Array:
        return self._on_turn(lambda x: x) if self.circular else super()._mean()

    def _var(self) -> Array:
        return self._on_turn(lambda x: (x - self._mean()) ** 2) if self.circular else super()._var()


class _Shallow(Mixture):
    """For the search of an interval, which asks for many neighbouring quantiles.

    Each starts from the nearest one found so far. Tails that cannot move the interval are cut.
    """

    @cached_property
    def _found(self) -> list[tuple[Array, Array, Array]]:
        """Normal score, quantile, and the slope of the quantile in the score."""
        return [self._newton(self._mean())]

    def _newton(self, x: Array) -> tuple[Array, Array, Array]:
        z = probit(*self.log_tails(x))
        return z, x, np.exp(-(z * z + LOG_2PI) / 2 - self.logpdf(x))

    def _solve(self, q: Array, upper: bool) -> Array:
        target = special.ndtri(q) * (1 - 2 * upper)
        z, x, slope = min(self._found, key=lambda known: abs(known[0] - target))
        for _ in range(5):
            x = x + (target - z) * slope
            if abs(target - z) < 1e-8 or not np.isfinite(x):
                break
            z, _, slope = self._newton(x)
        if not (abs(target - z) < 1e-8 and np.isfinite(x)):
            x = searches.quantile(self, q, upper)
        self._found.append((target, x, slope))
        return x

    def _quantile(self, q: Array, upper: bool) -> Array:
        q = np.maximum(q, 1e-14)
        if self.batch_shape:
            return super()._quantile(q, upper)
        levels, places = np.unique(q, return_inverse=True)
        return np.array([self._solve(level, upper) for level in levels[::-1]])[::-1][places]
