"""What all mixtures share: components, their weights, and sums over them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from closed_form.arrays import BLOCK, Array, Shape, common_shape, take
from closed_form.distributions.law import Law
from closed_form.numerics.stirling import probit
from closed_form.numerics.weights import draw_labels, log_sum, normalised

type Components = Law | Sequence[Law]


def members(stack: Law, labels: Array) -> Law:
    """Select the component that each label names, from a distribution whose last
    batch axis runs over them.
    """
    return stack[(*np.indices(stack.batch_shape[:-1], sparse=True), labels)]


class WeightedComponents(Law):
    """The density, draws and moments of a mixture, whatever the shape of its values."""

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
        """Return `quantity(law, *x)`, which has `ndim` axes of its own,
        with a last axis of components.
        """
        if self._stacked:
            spread = (np.expand_dims(value, -1 - len(self.event_shape)) for value in x)
            return np.moveaxis(quantity(self.components, *spread), -1 - ndim, -1)
        return np.stack(np.broadcast_arrays(*(quantity(law, *x) for law in self.components)), -1)

    def _in_blocks(self, function: Callable[[Array], Array], x: Array) -> Array:
        """Return `function(x)`, a few values at a time so that values × components stays small."""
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
        """Return log P(component | x) along a new last axis;
        the log weights where x is impossible.
        """
        with np.errstate(all="ignore"):
            terms = np.minimum(self._in_blocks(self._terms, self._values(x)), 1e300)
            total = log_sum(terms)[..., None]
            return np.where(np.isfinite(total), terms - total, self.log_weights)

    def _chosen(self, labels: Array, quantity: Callable[[Law], Array]) -> Array:
        """Return `quantity` of the component that each label names."""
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
        """Return a quantity of each element and component,
        and log weights that broadcast against it.
        """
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
    """Return the weighted mean, in which an infinite value counts however light it is."""
    return np.where(np.isfinite(values), np.exp(log_weights) * values, values).sum(axis=-1)
