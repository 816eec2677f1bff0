"""Test exact draws in a sampler's place. A test that they fail too is not the sampler's fault."""

from collections.abc import Callable

import numpy as np

from checks.claims.claim import Claim
from checks.core.arrays import Points, split
from checks.core.fit_findings import describe_rejection
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.stuck import MIN_DRAWS, StuckChains
from checks.stats.support import BadDraws

_CHAINS = 4


def rejection_of_exact_draws(
    claim: Claim,
    size: int,
    rng: np.random.Generator,
    level: float,
    treat: Callable[[Points], Points] = dict,
) -> str | None:
    """Describe how `size` exact draws fail once `treat` is applied, or return None if they pass."""
    exact = claim.drawable.rvs(_CHAINS * max(size // _CHAINS, MIN_DRAWS), rng=rng)
    try:
        fit = GoodnessOfFitTest(claim, split(treat(exact), _CHAINS), rng).fit(level)
    except (BadDraws, StuckChains) as error:
        return str(error)
    return describe_rejection(fit) if fit.rejects else None
