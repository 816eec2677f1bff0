"""One simulation: the rank of the true values among the posterior's draws."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from checks.core.arrays import Array, Points, label, pool, rows, take
from checks.core.draws import Draws
from checks.core.sample import Sample
from checks.interpreter.graph import BatchedInterpreter
from checks.model.density import Density
from checks.samplers.base import Sampler
from checks.samplers.output import run_sampler
from checks.samplers.target import Target
from checks.stats.stuck import stuck
from checks.stats.summary import bulk_and_tail_ess

LIKELIHOOD = "log likelihood"
MIN_ESS = 20
_GROWTH = (1, 4, 16)
"""A run with too few effective draws is made again, this many times longer."""
_WATCHED = 4
"""The ESS is found for this many quantities that move slowest, in value and in spread."""
_SPACING = 2
"""Kept draws are this many autocorrelation times apart. At one, their correlation is still 0.14."""


@dataclass(frozen=True)
class Ranked:
    ranks: Array
    """For each quantity, uniform on (0, 1) if the draws are from the posterior."""
    kept: int
    """The draws left after thinning."""
    mixed: bool
    diverged: bool
    route: str
    fallback: str
    draws: Points
    """All of them, chain after chain."""


class RankedQuantities:
    """Each element of each parameter, and the log likelihood of the data that `density` holds."""

    def __init__(self, density: Density) -> None:
        self.density, space = density, density.space
        total = sum(density.terms[rv.name].sum() for rv in density.model.observed_RVs)
        self._likelihood = BatchedInterpreter(space.values, [total])
        elements = [(name, at) for name, shape in space.shapes.items() for at in np.ndindex(shape)]
        self.labels = [*(label(*element) for element in elements), LIKELIHOOD]

    def __call__(self, points: Points) -> Array:
        """One row a label, one column a point."""
        values = [points[name] for name in self.density.names]
        (likelihood,) = self._likelihood(*values)
        # Impossible data rank below all else, and ArviZ needs finite values.
        likelihood = np.nan_to_num(likelihood, nan=-1e300, neginf=-1e300, posinf=1e300)
        return np.vstack([*(rows(value).T for value in values), likelihood], dtype=float)


def rank(
    quantities: RankedQuantities,
    true_point: Points,
    sampler: Sampler,
    rng: np.random.Generator,
    *,
    chains: int,
    tune: int,
    draws: int,
) -> Ranked:
    """Sample the posterior, and rank each quantity's value at `true_point`, a batch of one."""
    target, truth = Target(quantities.density), quantities(true_point)[:, 0]
    space = target.density.space
    continuous = [name for name in space.names if name not in space.discrete]
    for growth in _GROWTH:
        seed = int(rng.integers(2**31))
        run = run_sampler(
            sampler, target, draws=draws * growth, tune=tune, chains=chains, seed=seed
        )
        points = _unweighted(run, rng)
        values = quantities(points)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise ValueError(f"some draws of {quantities.labels[finite.argmin()]} are not finite")
        series = _slowest(values).reshape(-1, *run.values[space.names[0]].shape[:2])
        ess = np.nanmin([values.shape[1], *np.ravel([bulk_and_tail_ess(x) for x in series])])
        if stuck(Sample.of_chains(run.values), continuous):
            ess = 1
        if ess >= MIN_ESS:
            break
    count = max(1, int(ess / _SPACING))
    kept = values[:, np.linspace(values.shape[1] - 1, 0, count, endpoint=False).astype(int)]
    below, ties = (kept < truth[:, None]).sum(axis=1), (kept == truth[:, None]).sum(axis=1)
    # Spreading each rank over its step breaks ties, and makes it uniform for any number kept.
    ranks = (below + (ties + 1) * rng.random(len(truth))) / (count + 1)
    mixed, diverged = ess >= MIN_ESS, bool(run.divergences)
    return Ranked(ranks, count, mixed, diverged, run.route, target.fallback, points)


def _unweighted(run: Draws, rng: np.random.Generator) -> Points:
    """The pooled draws. Weighted ones are resampled in their order, so the ESS sees the repeats."""
    if run.log_weights is None:
        return pool(run.values)
    ends = special.softmax(run.log_weights, axis=1).cumsum()
    places = ends.searchsorted((np.arange(len(ends)) + rng.random()) / len(ends) * ends[-1])
    return take(pool(run.values), places)


@np.errstate(all="ignore")
def _slowest(values: Array) -> Array:
    """The rows with the highest autocorrelation: an ESS for each would cost more than sampling."""
    if len(values) <= 2 * _WATCHED:
        return values
    below_median = values < np.median(values, axis=1, keepdims=True)
    distance = abs(values - np.median(values, axis=1, keepdims=True))
    far = distance > np.median(distance, axis=1, keepdims=True)
    # A slow series seldom crosses its median. A constant one says nothing, and is put last.
    moves = [np.diff(side).mean(axis=1) / side.var(axis=1) for side in (below_median, far)]
    return values[np.unique(np.argsort(moves, axis=1)[:, :_WATCHED])]
