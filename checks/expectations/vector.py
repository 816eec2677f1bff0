"""Expectations under a distribution of a vector or a matrix."""

from functools import cached_property
from itertools import islice

import numpy as np
from scipy import special

from checks.core.arrays import Array, label
from checks.core.evidence import Panel
from checks.expectations.adapters import Distribution
from checks.expectations.averages import Average, Function
from checks.expectations.scores import REPLICATES, from_scores, quasi_random_scores, score_count
from checks.stats.means import Spectrum
from checks.stats.panels import ELEMENTS, ranked_panel
from closed_form.distributions.law import Law

_DRAWS, _NUMBERS = 4096, 2**22
"""The most draws in a replicate, and the most numbers in all of them."""
_NODES, _PICTURED = 20_000, 2**15
_MOST_ORDER = 40
"""Gauss-Hermite nodes of this order already reach a probability of 1e-30."""
_ROUNDING = 1e-9


class VectorMeasure:
    """Averages by Gauss-Hermite quadrature where that converges, and otherwise over draws.

    `law` is the same distribution as one of ours, if there is one, from which nodes can be made.
    """

    def __init__(
        self, distribution: Distribution, rng: np.random.Generator, law: Law | None = None
    ) -> None:
        self.distribution, self._rng = distribution, rng
        self._dimension = score_count(law) if law is not None else None
        self._law = law if self._dimension else None

    def logpdf(self, x: Array) -> Array:
        """Return the log density of each value, with the members of a batch taken together."""
        return np.asarray(self.distribution.logpdf(x)).reshape(len(x), -1).sum(axis=1)

    @np.errstate(all="ignore")
    def average(self, function: Function) -> Average:
        """Return the expectation of a function, by the more accurate of the two methods."""
        method = "quasi-Monte Carlo" if self._law else "Monte Carlo"
        sampled = average_of_draws(function(self.draws), method)
        if not self._rules:
            return sampled
        coarse, fine = (np.tensordot(w, function(x), 1) for x, w in self._rules)
        error = 10 * abs(fine - coarse)
        # Two rules can agree by missing the same jump, so the draws must agree with them too.
        agrees = abs(fine - sampled.value) <= 3 * sampled.error + _ROUNDING * sampled.size
        if np.all(agrees & (error <= np.maximum(sampled.error / 100, _ROUNDING * sampled.size))):
            return Average(fine, error, sampled.size, "quadrature")
        return sampled

    def panels(self, name: str, rng: np.random.Generator) -> list[Panel]:
        """Return pictures of the first few elements."""
        return panels_of_draws(name, self.draws, self.draws, rng)

    @cached_property
    def draws(self) -> Array:
        """`REPLICATES` independent runs of draws, end to end."""
        shape = self.distribution.batch_shape + self.distribution.event_shape
        size = 2 ** int(np.log2(np.clip(_NUMBERS / REPLICATES / np.prod(shape), 16, _DRAWS)))
        if self._law and self._dimension:
            return from_scores(self._law, quasi_random_scores(size, self._dimension, self._rng))
        if self.distribution.draw is None:
            raise ValueError(f"{self.distribution.name} is not a scalar, so it needs draws")
        return self.distribution.draw(REPLICATES * size, self._rng)

    @cached_property
    def _rules(self) -> list[tuple[Array, Array]]:
        """The nodes and weights of two product rules, or none if there would be too many nodes."""
        if not self._law or not self._dimension or self._law.discrete:
            return []
        order = min(_MOST_ORDER, int(_NODES ** (1 / self._dimension)))
        rules = []
        for count in (order - 1 - order // 10 * 2, order) if order > 2 else ():
            nodes, weights = special.roots_hermitenorm(count)
            places = np.indices((count,) * self._dimension).reshape(self._dimension, -1).T
            weights = (weights / weights.sum())[places].prod(axis=1)
            kept = weights > 1e-22
            rules.append((from_scores(self._law, nodes[places[kept]]), weights[kept]))
        return rules


def average_of_draws(values: Array, method: str, runs: int = REPLICATES) -> Average:
    """Return the mean of values that come in independent runs of equal length, end to end.

    The error is infinite if a few values hold most of the sum, as they do under a heavy tail. It
    is never less than what an event too rare to have been drawn could add.
    """
    values = np.asarray(values, dtype=float)
    means = values.reshape(runs, -1, *values.shape[1:]).mean(axis=1)
    found = Average.of_replicates(means, abs(values).mean(axis=0), method)
    deviations = abs(values - np.median(values, axis=0))
    largest = deviations.max(axis=0)
    unseen = np.where(np.ptp(values) == 0, 20 / len(values), 2 * largest / len(values))
    error = np.where(largest > deviations.sum(axis=0) / 20, np.inf, found.error + unseen)
    return Average(
        found.value, np.where(np.isfinite(found.value), error, np.inf), found.size, method
    )


def panels_of_draws(name: str, draws: Array, exact: Array, rng: np.random.Generator) -> list[Panel]:
    """Return pictures of a few elements of some draws, under the density of many exact ones."""
    runs = rng.permutation(draws)[: min(len(draws), _PICTURED) // REPLICATES * REPLICATES]
    runs = runs.reshape(REPLICATES, -1, *draws.shape[1:])
    varying = (index for index in np.ndindex(draws.shape[1:]) if np.ptp(exact[:, *index]) > 1e-12)
    return [
        ranked_panel(label(name, index), runs[:, :, *index], exact[:, *index], Spectrum(0), rng)
        for index in islice(varying, ELEMENTS)
    ]
