"""One simulation: the rank of the true values among the posterior's draws."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from math import prod

import numpy as np
from scipy import special

from checks.core.arrays import Array, Points, label, pool, rows, take
from checks.core.draws import Draws
from checks.core.policy import Policy
from checks.core.sample import Sample
from checks.interpreter.graph import BatchedInterpreter
from checks.model.density import Density
from checks.model.labels import element_labels
from checks.samplers.base import Sampler
from checks.samplers.output import run_sampler
from checks.samplers.target import Target
from checks.stats.stuck import stuck
from checks.stats.summary import bulk_and_tail_ess

LIKELIHOOD = "log likelihood"
MIN_ESS = 20
"""Below this, the estimate of the effective sample size cannot itself be trusted."""
_GROWTH = (1, 4, 16)
"""A run with too few effective draws is made again, this many times longer."""
_WATCHED = 4
"""The ESS is found for this many quantities that move slowest, in value and in spread."""
_SPACING = 2
"""Kept draws are this many autocorrelation times apart. At one, their correlation is still 0.14."""
_LONG = 5
"""A vector of this many elements is also ranked as a whole. The pairs of a shorter one suffice."""
_LEARNING = 0.2


@dataclass(frozen=True)
class Ranked:
    """The result of one simulation."""

    ranks: Array
    """For each quantity, uniform on (0, 1) if the draws are from the posterior."""
    centres: Array
    """Each quantity's median over the truth and the kept draws, which says nothing of its rank."""
    kept: int
    """The number of draws among which the truth was ranked."""
    mixed: bool
    diverged: bool
    route: str
    fallback: str
    draws: Points
    """All the draws, chain after chain."""


class RankedQuantities:
    """The test quantities: each element, two combinations of each vector, and the log likelihood.

    An error that is spread thinly over a long vector shows in its sum, or in the direction in which
    its draws vary most. That direction is learnt from earlier simulations.
    """

    def __init__(self, density: Density) -> None:
        self.density, space = density, density.space
        total = sum(density.terms[rv.name].sum() for rv in density.model.observed_RVs)
        self._likelihood = BatchedInterpreter(space.values, [total])
        # The sum of a constrained vector may be a constant, which only its rounding would rank.
        self._leading = {
            name: np.cos(np.arange(prod(shape)))
            for (name, shape), free in zip(space.shapes.items(), space.free_shapes, strict=True)
            if shape == free and prod(shape) >= _LONG
        }
        shapes = space.shapes.items()
        parts = "sum", "first principal component"
        others = [*(f"{part} of {name}" for name in self._leading for part in parts), LIKELIHOOD]
        self.keys = [label(name, at) for name, shape in shapes for at in np.ndindex(shape)] + others
        """The name of each quantity in `result.ranks`, where elements go by their positions."""
        named = (element_labels(density.model, name, shape) for name, shape in shapes)
        self.labels = [*chain(*named), *others]
        """The name of each quantity in messages, where elements go by the model's coordinates."""

    def __call__(self, points: Points) -> Array:
        """Return a row for each quantity and a column for each point."""
        values = [points[name] for name in self.density.names]
        (likelihood,) = self._likelihood(*values)
        # Impossible data rank below all else, and ArviZ needs finite values.
        likelihood = np.nan_to_num(likelihood, nan=-1e300, neginf=-1e300, posinf=1e300)
        combinations = [
            (rows(points[name]) * weights).sum(axis=1)
            for name, leading in self._leading.items()
            for weights in (1, leading / np.linalg.norm(leading))
        ]
        return np.vstack([*(rows(v).T for v in values), *combinations, likelihood], dtype=float)

    @np.errstate(all="ignore")
    def learn(self, draws: Points) -> None:
        """Turn each vector's direction towards that of these draws, by the power method."""
        for name, leading in self._leading.items():
            centred = rows(draws[name]) - rows(draws[name]).mean(axis=0)
            turned = centred.T @ (centred @ leading)
            turned = np.nan_to_num(turned / np.linalg.norm(turned))
            self._leading[name] = (1 - _LEARNING) * leading + _LEARNING * turned


def rank(
    quantities: RankedQuantities,
    true_point: Points,
    sampler: Sampler,
    in_region: Callable[[Points], Array],
    policy: Policy,
    rng: np.random.Generator,
) -> Ranked:
    """Sample the posterior, and rank each quantity's value at `true_point`, a batch of one.

    The truth is ranked among the draws that are `in_region`, since it was drawn from there.
    """
    target, truth = Target(quantities.density), quantities(true_point)
    space, lengths = target.density.space, {"tune": policy.tune, "chains": policy.chains}
    continuous = [name for name in space.names if name not in space.discrete]
    for growth in _GROWTH:
        seed = int(rng.integers(2**31))
        run = run_sampler(sampler, target, draws=policy.draws * growth, seed=seed, **lengths)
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
    thinned = np.linspace(values.shape[1] - 1, 0, max(1, int(ess / _SPACING)), False).astype(int)
    kept = values[:, thinned[in_region(take(points, thinned))]]
    below, ties = (kept < truth).sum(axis=1), (kept == truth).sum(axis=1)
    return Ranked(
        # Spreading each rank over its step breaks ties, and makes it uniform for any number kept.
        ranks=(below + (ties + 1) * rng.random(len(truth))) / (kept.shape[1] + 1),
        centres=np.median(np.hstack([truth, kept]), axis=1),
        kept=kept.shape[1],
        mixed=ess >= MIN_ESS,
        diverged=bool(run.divergences),
        route=run.route,
        fallback=target.fallback,
        draws=points,
    )


def _unweighted(run: Draws, rng: np.random.Generator) -> Points:
    """Return the pooled draws. Weighted ones are resampled in order, so the ESS sees repeats."""
    if run.log_weights is None:
        return pool(run.values)
    ends = special.softmax(run.log_weights, axis=1).cumsum()
    places = ends.searchsorted((np.arange(len(ends)) + rng.random()) / len(ends) * ends[-1])
    return take(pool(run.values), places)


@np.errstate(all="ignore")
def _slowest(values: Array) -> Array:
    """Return the most autocorrelated rows, since an ESS for each would cost more than sampling."""
    if len(values) <= 2 * _WATCHED:
        return values
    below_median = values < np.median(values, axis=1, keepdims=True)
    distance = abs(values - np.median(values, axis=1, keepdims=True))
    far = distance > np.median(distance, axis=1, keepdims=True)
    # A slow series seldom crosses its median. A constant one says nothing, and is put last.
    moves = [np.diff(side).mean(axis=1) / side.var(axis=1) for side in (below_median, far)]
    return values[np.unique(np.argsort(moves, axis=1)[:, :_WATCHED])]
