"""Single draws that convict a sampler, though they are too few to move any rank."""

import numpy as np

from checks.core.arrays import Points, count, describe, take
from checks.findings.finding import Finding
from checks.findings.steps import SAMPLER_LEAVES_SUPPORT
from checks.model.outliers import far_out
from checks.model.simulation import Simulator
from checks.model.support import impossible_values, is_moderate
from checks.sbc.ranks import Ranked

_ISOLATED = 8
"""A draw is examined if its log density is this many times further down than is usual."""


@np.errstate(all="ignore")
def stray_draw(
    simulator: Simulator, case: Points, ranked: Ranked, simulation: int, rng: np.random.Generator
) -> Finding | None:
    """Return a finding if a draw is impossible, or far from the others of a run that has mixed.

    If no draw is in the truth's region, the last one is compared with the truth instead.
    """
    if not (is_moderate(simulator, case) & np.isfinite(simulator.log_terms(case))).all():
        return None
    draws = with_data_of(case, ranked.draws)
    logp = simulator.log_terms(draws).sum(axis=1)
    if (suspect := np.flatnonzero(~np.isfinite(logp) | simulator.outside(draws))).size:
        truths = take(case, np.zeros_like(suspect))
        if found := impossible_values(simulator, truths, take(draws, suspect), may_overflow=True):
            _, values = found
            end = describe(values)
            return SAMPLER_LEAVES_SUPPORT(", ".join(values), simulation=simulation, end=end)
    if not ranked.mixed:
        return None
    source = f"in simulation {simulation} the sampler"
    if not ranked.kept:
        return far_out(simulator, take(draws, [-1]), case, source, rng)
    order = np.argsort(np.where(np.isfinite(logp), logp, np.inf))
    lowest, low, middle = order[[0, len(order) // 4, len(order) // 2]]
    if not logp[low] - logp[lowest] > _ISOLATED * (1 + logp[middle] - logp[low]):
        return None
    return far_out(simulator, take(draws, [lowest]), take(draws, [middle]), source, rng)


def with_data_of(case: Points, draws: Points) -> Points:
    """Return a batch of cases that have these draws as parameters, and one case's data."""
    return {n: np.broadcast_to(v, (count(draws), *v.shape[1:])) for n, v in case.items()} | draws
