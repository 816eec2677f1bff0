"""Pool the cases of a folder, whose draws may have been made from the same random numbers.

A run gives each case its own seed. A user's program often gives every case one seed, and then their
Monte Carlo errors are correlated, which would pass for a shared bias. So each case's draws are cut
into batches, and the standard errors are widened by as much as the batches vary together.
"""

import numpy as np
from scipy import special, stats

from checks.api.result import Result
from checks.core.arrays import Array
from checks.core.evidence import Estimate, Pooled
from checks.sampling.pooling import pool

_BATCHES = 40
_ELEMENTS = 20
"""The elements of each variable that are looked at. More would only repeat the same evidence."""
_SIGNIFICANT = 0.05
"""Errors are widened if independent cases would vary together as much with this probability."""


class FolderPool:
    """Takes each case's result while its draws are in memory, and keeps only what pooling needs."""

    def __init__(self) -> None:
        self._results: list[Result] = []
        self._batches: list[Array] = []

    def add(self, result: Result) -> None:
        """Take a case into account, if it agrees and has continuous variables."""
        if result and result.sampling and result.sampling.first and (trace := result.trace()):
            batches = _batch_means(list(trace.groups["posterior"].values()))
            self._batches.append(batches * result.sampling.first.weight)
            self._results.append(result.detached())

    def pooled(self, level: float) -> list[Pooled]:
        """Return the finding on the bias that the cases share, if there are enough of them."""
        if not self._results:
            return []
        factors = map(_widening, np.stack(self._batches, axis=1))
        widening = dict(zip(("location", "scale"), factors, strict=True))
        cases = []
        for number, result in enumerate(self._results):
            assert result.sampling and result.sampling.first
            first = result.sampling.first
            wider = {name: _widened(getattr(first, name), by) for name, by in widening.items()}
            sampling = result.sampling.model_copy(update={"first": first.model_copy(update=wider)})
            # `pool` counts the cases of one seed once, but this seed did not make the draws.
            cases.append(result.model_copy(update={"sampling": sampling, "seed": number}))
        return pool(cases, level)


def _batch_means(variables: list[Array]) -> Array:
    """Return the means of z and of z² in consecutive batches, where z are the ranks' scores."""
    columns = np.hstack([v.reshape(len(v) * v.shape[1], -1)[:, :_ELEMENTS] for v in variables])
    z = special.ndtri(stats.rankdata(columns, axis=0) / (len(columns) + 1))
    means = np.array([[b.mean(), np.mean(b**2)] for b in np.array_split(z, _BATCHES)]).T
    return np.asarray(means - means.mean(axis=1, keepdims=True))


def _widening(batches: Array) -> float:
    """Return the sd of the sum of (case, batch) values, over that of independent cases' sum."""
    ratio = batches.sum(axis=0).var() / batches.var(axis=1).sum()
    beyond_chance = special.chdtrc(_BATCHES - 1, (_BATCHES - 1) * ratio) < _SIGNIFICANT
    return float(np.sqrt(ratio)) if beyond_chance else 1.0


def _widened(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(value=estimate.value, error=factor * estimate.error)
