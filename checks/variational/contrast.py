"""A claimed factor beside the expected log density, at a few points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy import special

from checks.core.arrays import Array, Points, label, rows, take
from checks.variational.cubature import table_of
from checks.variational.estimate import NOTHING, Estimate
from checks.variational.factors import Factor
from checks.variational.families import fitted, probe_values, statistic_count
from checks.variational.integrator import Integrator
from checks.variational.slips import Slip
from checks.variational.terms import Term, mixtures
from closed_form import Categorical, Law

TOLERANCE = 1e-6
"""The error in a log density or a probability that is put down to rounding in the user's code."""
PROBES = 8


@dataclass(frozen=True)
class Gap:
    """The largest error of a claim, and how large an error could have passed."""

    size: float
    tolerance: float
    resolution: float
    exact: bool

    @property
    def wrong(self) -> bool:
        """Whether the error is more than can be explained."""
        return self.size > self.tolerance


@np.errstate(all="ignore")
def gap_of(claimed: Array, optimal: Estimate, discrete: bool) -> tuple[Gap, int]:
    """Compare log densities up to a constant, and return the gap and the column where it is worst.

    Rows are points, or if `discrete` all the values, which are then compared as probabilities.
    """
    anchor = optimal.mean.argmax(axis=0)[None] if discrete else np.zeros((1, claimed.shape[1]), int)
    values = optimal.values - np.take_along_axis(optimal.values, anchor[None], axis=1)
    error = optimal.error + np.take_along_axis(optimal.error, anchor, axis=0)
    relative = Estimate(values, error)
    bound = relative.bound
    if discrete:
        right = special.softmax(relative.mean, axis=0)
        gaps = abs(np.exp(claimed) - right)
        bound = right * np.expm1(np.minimum(bound + (right * bound).sum(axis=0), 50))
    else:
        gaps = abs(claimed - claimed[0] - relative.mean)
        bound = bound + TOLERANCE * 1e-2 * abs(relative.mean)
    gaps, bound = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf), TOLERANCE + bound
    bound = np.nan_to_num(bound, nan=TOLERANCE, posinf=TOLERANCE)
    worst = np.unravel_index(np.argmax(gaps / bound), gaps.shape)
    gap = Gap(float(gaps[worst]), float(bound[worst]), float(bound.max()), optimal.exact)
    return gap, int(worst[1])


@dataclass(frozen=True)
class Contrast:
    """Points at which a claimed factor is compared with the expected log density."""

    integrator: Integrator
    terms: Sequence[Term]
    others: Sequence[Factor]
    """The factors that the expectation is over."""
    claim: Factor
    points: Points
    variable: str | None = None
    member: int | None = None
    """With `variable`, the one member of a batch that differs between the points."""
    coupled: bool = False
    """Whether the other members follow their own factor, which is then the last of `others`."""

    def optimal(self, slip: Slip | None = None) -> Estimate:
        """Return E[log p] at each point, with a slip made in it if one is given."""
        total = NOTHING
        for term in self.terms:
            slipped = slip is not None and term.name in slip.terms
            found = (
                self._expected(term, slip.at_mean) if slip and slipped and slip.at_mean else None
            )
            found = found or self._right[term.name]
            multiple = slip.multiple if slip and slipped else 1
            total = total + found * multiple if multiple else total
        return total

    def gap(self, slip: Slip | None = None) -> Gap:
        """Return how far the claim is from the optimal factor, or from what a slip makes of it."""
        optimal, claimed = self.optimal(slip), self.claimed[:, None]
        values = np.broadcast_to(optimal.values, (len(optimal.values), len(claimed)))
        optimal = Estimate(values[..., None], np.broadcast_to(optimal.error, len(claimed))[:, None])
        return gap_of(claimed, optimal, self._lists_values)[0]

    @cached_property
    def claimed(self) -> Array:
        """The claimed log density at each point, or the member's log probability of each value."""
        if self._lists_values and self.variable:
            return self.claim.log_densities(self.variable, self.points)[:, self.member or 0]
        return self.claim.logpdf(self.points)

    @cached_property
    def law(self) -> Any:
        """The claimed distribution of the variable's whole batch."""
        return self.claim.law(self.variable or self.claim.names[0], take(self.points, 0))

    @property
    def index(self) -> tuple[int, ...]:
        """The place of the member in its batch."""
        return tuple(map(int, np.unravel_index(self.member or 0, self.law.batch_shape)))

    @property
    def subject(self) -> str:
        """The name of the member."""
        return label(self.variable or self.claim.title, self.index)

    def at_member(self, variable: str, member: int, size: int = PROBES) -> Contrast:
        """Return a contrast in which only one member of one variable differs between points."""
        base = take(self.points, 0)
        law = self.claim.law(variable, base)
        table = table_of(law) if len(self.claim.names) == 1 else None
        values = table.values if table else probe_values(law, size, self.integrator.rng)
        mask = (np.arange(prod(law.batch_shape)) == member)[None]
        mixed = np.concatenate([mixtures(base[variable], value, mask) for value in values])
        points = {name: np.repeat(x[None], len(mixed), axis=0) for name, x in base.items()}
        return replace(self, points=points | {variable: mixed}, variable=variable, member=member)

    def laws(self) -> tuple[Law, Law | None] | None:
        """Return the member's claimed distribution, and the optimal one if that is in its family.

        Return None if the family is not one that can be fitted.
        """
        if self.variable is None:
            return None
        if self._lists_values:
            if rows(self.points[self.variable])[0, self.member or 0]:
                return None
            logs = self.claimed, self.optimal().mean
            claimed, optimal = (Categorical(special.softmax(each)) for each in logs)
            return (claimed, optimal) if np.isfinite(logs[1].max()) else None
        if not type(self.law).__module__.startswith("closed_form"):
            return None
        own = self.law[self.index] if self.index else self.law
        if not (needed := statistic_count(own)):
            return None
        many = self.at_member(self.variable, self.member or 0, 2 * needed + PROBES)
        each = many.points[self.variable].reshape(len(many.claimed), -1, *own.event_shape)
        x = each[:, self.member or 0]
        logp = own.logpdf(x) - many.claimed + many.optimal().mean
        return own, fitted(own, x, logp, 10 * many.gap().resolution)

    @property
    def _lists_values(self) -> bool:
        alone = self.variable is not None and len(self.claim.names) == 1
        return alone and table_of(self.law) is not None

    @cached_property
    def _right(self) -> dict[str, Estimate]:
        return {term.name: self._expected(term, frozenset()) for term in self.terms}

    def _expected(self, term: Term, at_mean: frozenset[str]) -> Estimate:
        member = (self.member or 0, prod(self.law.batch_shape)) if self.coupled else None
        return self.integrator.expectation(
            term, self.others, self.points, member=member, at_mean=at_mean
        ).summed()
