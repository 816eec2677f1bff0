"""What the zero-inflated binomial families have in common.

A site with detections is occupied, and updates the beta priors as usual. A site with none in K
visits contributes 1 − ψ + ψ(1 − p)^K. Multiplying those factors out gives one term for each
number j of such sites that are occupied and each total m of their visits.
"""

from abc import abstractmethod
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from closed_form.arrays import Array, padded
from closed_form.base.model import ConjugateModel, hyperparameter
from closed_form.constraints import COUNT, POSITIVE, require
from closed_form.core.observations import Observations
from closed_form.distributions.beta import Beta
from closed_form.distributions.counts import BetaBinomial
from closed_form.distributions.mixture import Mixture
from closed_form.numerics.integrals import log_beta_ratio, log_binomial_evidence
from closed_form.numerics.stirling import log_rising
from closed_form.numerics.weights import log_sum
from closed_form.priors import require_within

MAX_TERMS = 1_000_000
MAX_VISITS = 10_000
"""At a site with no detections."""


class Terms(NamedTuple):
    """Along a last axis: j, m, and the log of the number of ways to choose such sites."""

    occupied: Array
    visits: Array
    log_ways: Array


@lru_cache(maxsize=8)
def _expand(empty: tuple[float, ...]) -> Array:
    """Expand the likelihood into terms, returned as three rows.

    A cell of the table is indexed by j and by the visits beyond the fewest.
    """
    visits = np.flatnonzero(empty) + 1
    fewest = visits[0] if visits.size else 0
    unit = max(np.gcd.reduce(visits - fewest), 1)
    table = np.zeros((1, 1))
    for k in visits:
        n, extra, (height, width) = int(empty[k - 1]), (k - fewest) // unit, table.shape
        i = np.arange(n + 1.0)
        ways = log_rising(n - i + 1, i) - log_rising(np.float64(1), i)
        if k == fewest:
            table = ways[:, None]
            continue
        before, table = table, np.full((height + n, width + n * extra), -np.inf)
        for j, log_ways in enumerate(ways):
            cells = table[j : j + height, j * extra : j * extra + width]
            np.logaddexp(cells, before + log_ways, out=cells)
    rows, columns = np.nonzero(table > -np.inf)
    return np.stack([rows, rows * fewest + columns * unit, table[rows, columns]])


def merged(keys: Array, log_weights: Array) -> tuple[Array, Array]:
    """Return the distinct keys, and the total log weight of each along a last axis."""
    values, places = np.unique(keys, return_inverse=True)
    if keys.ndim == 1 and np.array_equal(values, keys):
        return values, log_weights
    batch = log_weights.shape[:-1]
    cells = np.arange(np.prod(batch, dtype=int)).reshape(*batch, 1) * len(values) + places
    totals = np.full((*batch, len(values)), -np.inf)
    np.logaddexp.at(totals.reshape(-1), cells.ravel(), log_weights.ravel())
    return values, totals


class OccupancyModel(ConjugateModel):
    """`empty[k]` is the number of sites seen so far with no detection in k + 1 visits."""

    alpha: Array = hyperparameter(POSITIVE)
    beta: Array = hyperparameter(POSITIVE)
    empty: Array = hyperparameter(COUNT.vector, default=())

    @abstractmethod
    def _log_occupancy(self, occupied: Array, vacant: Array) -> Array:
        """Return log E[ψ^occupied (1 − ψ)^vacant] without the empty sites, along a last axis."""

    def _detected(self, sites: Array) -> dict[str, Array]:
        """Return the changes to the distribution of ψ from this many sites known to be occupied."""
        return {}

    def _with(self, **changes: Any) -> Self:
        if "empty" in changes:  # Trailing zeros would make equal models differ.
            empty = changes["empty"]
            used = np.flatnonzero(np.any(empty, axis=tuple(range(empty.ndim - 1))))
            changes["empty"] = empty[..., : used.max(initial=-1) + 1]
        return super()._with(**changes)

    def _validate(self) -> None:
        super()._validate()
        visits, seen = np.arange(self.empty.shape[-1]), self.empty > 0
        fewest = np.where(seen, visits, MAX_VISITS).min(-1, keepdims=True, initial=MAX_VISITS)
        extra = seen * (visits - fewest)
        unit = np.maximum(np.gcd.reduce(extra, axis=-1), 1)
        terms = (self.empty.sum(axis=-1) + 1) * ((self.empty * extra).sum(axis=-1) / unit + 1)
        if np.max(terms, initial=0) > MAX_TERMS:
            raise ValueError(
                f"the posterior must have at most {MAX_TERMS:,} terms, but the sites with no "
                f"detections give it {np.max(terms):,.0f}: unequal trials multiply their number"
            )

    @cached_property
    def _terms(self) -> Terms:
        if self.empty.ndim == 1:
            return Terms(*_expand(tuple(self.empty)))
        batch = self.empty.shape[:-1]
        rows = self.empty.reshape(int(np.prod(batch)), self.empty.shape[-1])
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        parts = [_expand(tuple(row)) for row in distinct]
        padded = np.zeros((3, len(parts), max((part.shape[1] for part in parts), default=1)))
        padded[2] = -np.inf
        for place, part in enumerate(parts):
            padded[:, place, : part.shape[1]] = part
        return Terms(*padded[:, places.reshape(batch)])

    @property
    def _vacant(self) -> Array:
        return self.empty.sum(axis=-1, keepdims=True) - self._terms.occupied

    @cached_property
    def _log_unseen(self) -> Array:
        """The log chance that no detection is made, by term, given p's beta factor alone."""
        alpha, beta = self.alpha[..., None], self.beta[..., None]
        return self._terms.log_ways + log_beta_ratio(alpha, beta, 0.0, self._terms.visits)

    @cached_property
    def _log_weights(self) -> Array:
        return self._log_unseen + self._log_occupancy(self._terms.occupied, self._vacant)

    def _detection(self) -> Mixture:
        visits, logs = merged(self._terms.visits, self._log_weights)
        return Mixture(Beta(self.alpha[..., None], self.beta[..., None] + visits), log_weights=logs)

    def _data(self, successes: ArrayLike, trials: ArrayLike, by: ArrayLike | None) -> Observations:
        data = self._read(by, successes=(successes, COUNT), trials=(trials, COUNT))
        y, n = data.columns
        require_within(y, n)
        rule = f"at most {MAX_VISITS:,} at a site with no detections"
        require((y > 0) | (n <= MAX_VISITS), "trials", n, rule)
        return data

    def _after(self, data: Observations) -> Self:
        y, n = data.columns
        visits = np.where(y == 0, n, 0).astype(int)
        found = data.sum((y > 0) * 1.0)
        cells = np.arange(np.size(found)).reshape(np.shape(found))
        width = visits.max(initial=0) + 1
        counts = np.bincount((data.each(cells) * width + visits).ravel(), None, cells.size * width)
        empty = counts.reshape(*cells.shape, width)[..., 1:]
        return self._add(data.sum(y), data.sum((n - y) * (y > 0)), found, empty)

    def _add(self, hits: Array, misses: Array, sites: Array, empty: Array) -> Self:
        width = max(empty.shape[-1], self.empty.shape[-1])
        old, new = padded(self.empty, width), padded(empty, width)
        changes = {"alpha": self.alpha + hits, "beta": self.beta + misses, "empty": old + new}
        posterior = self._with(**changes, **self._detected(sites))
        posterior._validate()
        return posterior

    def update(
        self, successes: ArrayLike, trials: ArrayLike, *, by: ArrayLike | None = None
    ) -> Self:
        """Return the posterior after `successes` detections in `trials` visits to each site."""
        data = self._data(successes, trials, by)
        return self._after(data).labelled(data.labels)

    def update_from_summary(
        self, sites: ArrayLike, detected: ArrayLike, successes: ArrayLike, trials: ArrayLike
    ) -> Self:
        """Return the posterior after `trials` visits to each of `sites`, elementwise.

        `detected` of the sites had any detection, and there were `successes` detections in all.
        """
        counts = {"sites": sites, "detected": detected, "successes": successes, "trials": trials}
        n, found, y, k = self._totals(**{name: (value, COUNT) for name, value in counts.items()})
        require(found <= n, "detected", found, "at most sites", sites=n)
        rule = "between detected and detected × trials"
        require((y >= found) & (y <= found * k), "successes", y, rule, detected=found, trials=k)
        require(k <= MAX_VISITS, "trials", k, f"at most {MAX_VISITS:,}")
        empty = (n - found)[..., None] * (k[..., None] == np.arange(1, np.max(k, initial=0) + 1))
        return self._add(y, found * k - y, found, empty)

    def log_evidence(
        self, successes: ArrayLike, trials: ArrayLike, *, by: ArrayLike | None = None
    ) -> Array:
        """Return log p(successes), binomial coefficients included."""
        data = self._data(successes, trials, by)
        y, n = data.columns
        n, sites = n * (y > 0), data.sum((y > 0) * 1.0)
        detections = log_binomial_evidence(self.alpha, self.beta, data, y, n)
        occupied = self._log_occupancy(sites[..., None], np.zeros(1))[..., 0]
        unseen = log_sum(self._after(data)._log_weights) - log_sum(self._log_weights)
        return detections + occupied + unseen

    def predictive(self, trials: ArrayLike) -> Mixture:
        """Return the distribution of the detections in `trials` visits to a new site."""
        terms, n = self._terms, COUNT.check("trials", trials)
        vacant, occupied = (
            self._log_unseen + self._log_occupancy(terms.occupied + j, self._vacant + 1 - j)
            for j in (0, 1)
        )
        visits, logs = merged(terms.visits, occupied)
        counts = BetaBinomial(n[..., None], self.alpha[..., None], self.beta[..., None] + visits)
        return Mixture(
            [BetaBinomial(0, 1, 1), Mixture(counts, log_weights=logs)],
            log_weights=np.stack([log_sum(vacant), log_sum(occupied)], axis=-1),
        )
