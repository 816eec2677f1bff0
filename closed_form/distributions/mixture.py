"""Finite mixtures: density Σ wₖ fₖ(x).

The components are a list of laws, which may be of different kinds, or one law whose last batch
axis runs over them, which is far quicker when there are many. The last axis of the weights runs
over the components too. Weights are kept as logs, so one of 1e-5000 still rules its own tail.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import BLOCK, Array, Shape, choose, common_shape, floats, mend, take
from closed_form.constraints import NON_NEGATIVE, require
from closed_form.distributions import searches
from closed_form.distributions.law import Law
from closed_form.distributions.scalar import ScalarLaw, probit

type Components = Law | Sequence[Law]

_LIGHT, _DIGITS = -70.0, 37.0
"""Components lighter than exp(_LIGHT) are summed only where they can reach the last digit."""
_MANY = 200


def log_sum(logs: Array) -> Array:
    """log Σ exp over the last axis: SciPy's `logsumexp` at a fifth of the cost."""
    top = np.max(logs, axis=-1, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(all="ignore"):
        return np.log(np.exp(logs - top).sum(axis=-1)) + top[..., 0]


def normalised(weights: ArrayLike | None, log_weights: ArrayLike | None, count: int) -> Array:
    """Log weights that sum to 1 along the last axis, from either form. The default is equal."""
    if log_weights is None:
        name = "weights"
        given = NON_NEGATIVE.vector.check(name, np.ones(count) if weights is None else weights)
        with np.errstate(divide="ignore"):
            logs = np.log(given)
    elif weights is None:
        name, given = "log_weights", np.atleast_1d(floats(log_weights))
        logs = given
    else:
        raise ValueError("give weights or log_weights, not both")
    if logs.shape[-1] != count:
        raise ValueError(
            f"{name} must have one value for each of the {count} components, "
            f"but it has {logs.shape[-1]}"
        )
    top = logs.max(axis=-1, keepdims=True)
    require(np.isfinite(top[..., 0]), name, given, "finite, and give some component weight")
    return (logs - top) - log_sum(logs - top)[..., None]


def draw_labels(log_weights: Array, shape: Shape, rng: np.random.Generator) -> Array:
    """The component that each of `shape` draws comes from."""
    total = np.cumsum(np.exp(log_weights), axis=-1)
    u = rng.random(shape) * total[..., -1]
    if total.ndim == 1:
        return np.searchsorted(total, u, side="right")
    return (total <= u[..., None]).sum(axis=-1)


def members(stack: Law, labels: Array) -> Law:
    """From a law whose last batch axis runs over components, the one that each label names."""
    return stack[(*np.indices(stack.batch_shape[:-1], sparse=True), labels)]


def mix(components: Components, log_weights: ArrayLike, error: float = 0.0) -> "VectorMixture":
    """A `Mixture` or a `VectorMixture`, as the components require."""
    first = components if isinstance(components, Law) else components[0]
    kind = VectorMixture if first.event_shape else Mixture
    return kind(components, log_weights=log_weights, error=error)


class VectorMixture(Law):
    """A mixture of laws of vectors or matrices. `error` bounds that of the log weights."""

    def __init__(
        self,
        components: Components,
        weights: ArrayLike | None = None,
        *,
        log_weights: ArrayLike | None = None,
        error: float = 0.0,
    ) -> None:
        if isinstance(components, Law):
            if not components.batch_shape:
                raise ValueError(f"components must be a list or a batch, but it is {components!r}")
            laws, count = [components], components.batch_shape[-1]
            batches = {"components": components.batch_shape[:-1]}
        else:
            laws = components = list(components)
            count = len(laws)
            batches = {f"components[{k}]": law.batch_shape for k, law in enumerate(laws)}
        if len({(law.event_shape, law.discrete) for law in laws}) != 1:
            raise ValueError(
                "components must be one or more laws with the same event shape, "
                f"all discrete or all continuous, but they are {laws}"
            )
        self.components: Any = components
        self.log_weights = normalised(weights, log_weights, count)
        self.event_shape, self.discrete = laws[0].event_shape, laws[0].discrete
        self.circular = getattr(laws[0], "circular", False)
        self._weight_error = error
        self.error = error + max(law.error for law in laws)
        self._stacked = isinstance(components, Law)
        batch = common_shape({**batches, "weights": self.log_weights.shape[:-1]})
        super().__init__(batch, components=components, weights=self.weights)

    @cached_property
    def weights(self) -> Array:
        """The probability of each component."""
        return np.exp(self.log_weights)

    def _each(self, quantity: Callable[..., Array], *x: Array, ndim: int = 0) -> Array:
        """`quantity(law, *x)`, which has `ndim` axes of its own, with a last axis of components."""
        if self._stacked:
            spread = (np.expand_dims(value, -1 - len(self.event_shape)) for value in x)
            return np.moveaxis(quantity(self.components, *spread), -1 - ndim, -1)
        return np.stack(np.broadcast_arrays(*(quantity(law, *x) for law in self.components)), -1)

    def _in_blocks(self, function: Callable[[Array], Array], x: Array) -> Array:
        """`function(x)`, a few values at a time so that values × components stays small."""
        lead = np.ndim(x) - len(self.event_shape) - len(self.batch_shape)
        if lead <= 0 or not np.size(x):
            return function(x)
        rows, places = x.reshape(-1, *x.shape[lead:]), slice(None)
        if self.discrete and rows.ndim == 1:
            rows, places = np.unique(rows, return_inverse=True)  # type: ignore[assignment]
        width = self.log_weights.shape[-1] if self._stacked else 1
        step = max(1, 2 * BLOCK // (width * int(np.prod(self.batch_shape))))
        parts = [function(rows[start : start + step]) for start in range(0, len(rows), step)]
        return np.concatenate(parts)[places].reshape(x.shape[:lead] + parts[0].shape[1:])

    def _terms(self, x: Array) -> Array:
        densities = self._each(lambda law, x: law.logpdf(x), x)
        return np.where(self.log_weights > -np.inf, self.log_weights + densities, -np.inf)

    def _logpdf(self, x: Array) -> Array:
        return self._in_blocks(lambda x: log_sum(self._terms(x)), x)

    def log_responsibilities(self, x: ArrayLike) -> Array:
        """log P(component | x) along a new last axis; the log weights where x is impossible."""
        with np.errstate(all="ignore"):
            terms = np.minimum(self._in_blocks(self._terms, self._values(x)), 1e300)
            total = log_sum(terms)[..., None]
            return np.where(np.isfinite(total), terms - total, self.log_weights)

    def _chosen(self, labels: Array, quantity: Callable[[Law], Array]) -> Array:
        """`quantity` of the component that each label names."""
        if self._stacked:
            return quantity(members(self.components, labels))
        options = np.stack([quantity(law) for law in self.components])
        index = np.reshape(labels, np.shape(labels) + (1,) * (options.ndim - 1 - np.ndim(labels)))
        return np.take_along_axis(options, index[None], axis=0)[0]

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        labels = draw_labels(self.log_weights, shape, rng)
        return self._chosen(labels, lambda law: law._rvs(shape, rng))

    def _normal_scores(self, x: Array, rng: np.random.Generator) -> Array:
        # Draw the component given x and take its scores. Those alone would be blind to wrong
        # weights, so the first score is placed within that component's share of the unit interval.
        chances = self.log_responsibilities(x)
        labels = draw_labels(chances, chances.shape[:-1], rng)
        scores = np.array(self._chosen(labels, lambda law: law.normal_scores(x, rng)))
        order = np.arange(chances.shape[-1]) - np.expand_dims(labels, -1)
        before, own, after = (
            log_sum(np.where(part, self.log_weights, -np.inf))
            for part in (order < 0, order == 0, order > 0)
        )
        below = np.logaddexp(before, own + special.log_ndtr(scores[..., 0]))
        above = np.logaddexp(after, own + special.log_ndtr(-scores[..., 0]))
        scores[..., 0] = probit(below, above)
        return scores

    def _elementwise(self, quantity: Callable[[Law], Array], absent: float) -> tuple[Array, Array]:
        """A quantity of each element and component, and log weights that broadcast against it."""
        ndim = len(self.event_shape)
        logs = np.expand_dims(self.log_weights, tuple(range(-1 - ndim, -1)))
        return np.where(logs > -np.inf, self._each(quantity, ndim=ndim), absent), logs

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        lows, _ = self._elementwise(lambda law: law.support()[0], np.inf)
        highs, _ = self._elementwise(lambda law: law.support()[1], -np.inf)
        return lows.min(axis=-1), highs.max(axis=-1)

    def _support(self) -> tuple[Array, Array]:
        return self._ends

    def _mean(self) -> Array:
        return _average(*self._elementwise(lambda law: law.mean(), 0.0))

    def _var(self) -> Array:
        means, logs = self._elementwise(lambda law: law.mean(), 0.0)
        within, _ = self._elementwise(lambda law: law.var(), 0.0)
        between = (means - np.expand_dims(_average(means, logs), -1)) ** 2
        return _average(within + np.where(np.isfinite(between), between, 0.0), logs)

    def _of_elements(self, laws_of: Callable[[Any], Law]) -> "Mixture":
        """The same mixture of each component's batch of scalar laws."""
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

    def marginals(self) -> "Mixture":
        """The laws of the elements."""
        return self._of_elements(lambda law: law.marginals())

    def diagonal(self) -> "Mixture":
        """The laws of the diagonal elements, for a mixture of laws of covariance matrices."""
        return self._of_elements(lambda law: law.diagonal())

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            raise IndexError(f"{self!r} is one law, not a batch; see components for its parts")
        extra = int(self._stacked)

        def part(law: Law) -> Law:
            places = np.indices(law.batch_shape, sparse=True)
            chosen = tuple(take(place, self.batch_shape, extra, index) for place in places)
            return law[chosen] if len(places) > extra else law

        parts = part(self.components) if self._stacked else [part(law) for law in self.components]
        logs = take(self.log_weights, self.batch_shape, 1, index)
        return type(self)(parts, log_weights=logs, error=self._weight_error)


def _average(values: Array, log_weights: Array) -> Array:
    """The weighted mean, in which an infinite value counts however light it is."""
    return np.where(np.isfinite(values), np.exp(log_weights) * values, values).sum(axis=-1)


class Mixture(VectorMixture, ScalarLaw):
    """A mixture of laws of one number. `error` bounds that of the log weights.

    >>> from closed_form.distributions.normal import Normal
    >>> law = Mixture(Normal([0, 10], 1), weights=[0.25, 0.75])
    >>> print(law.mean(), law.cdf(5).round(4))
    7.5 0.25
    """

    _normal_scores = ScalarLaw._normal_scores

    def marginals(self) -> Self:
        """The law itself: it has one element."""
        return self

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
    def _heavy(self) -> tuple["Mixture", float]:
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

    def _summed(self, total: Callable[["Mixture", Array], Array], x: Array) -> Array:
        """`total(self, x)`, which has a last axis, from the heavy components where they suffice."""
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
        """The shortest interval that holds `mass`. Between separate modes it spans the gap."""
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
        """The mean of a function of the angle, by Gauss-Legendre between components' quantiles."""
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
    """For the search of an interval, which need not pay for tails that cannot move it."""

    def _quantile(self, q: Array, upper: bool) -> Array:
        return super()._quantile(np.maximum(q, 1e-14), upper)
