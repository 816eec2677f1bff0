"""Test exact draws in a sampler's place. A test that they fail too is not the sampler's fault."""

from collections.abc import Callable

import numpy as np

from checks.claims.claim import Claim
from checks.core.arrays import Points, split
from checks.core.fit_findings import describe_rejection
from checks.findings.draws import DRAWS_ROUNDED
from checks.findings.finding import Finding
from checks.stats.goodness_of_fit import GoodnessOfFitTest
from checks.stats.rounding import Rounding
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


def blame_rounding(
    claim: Claim,
    rounding: Rounding,
    rejected: bool,
    size: int,
    level: float,
    resolution: float,
    rng: np.random.Generator,
) -> Finding | None:
    """Return a finding if lost digits explain a rejection, or hide errors as large as `resolution`.

    A rejection is explained if `size` exact draws, rounded in the same way, are rejected too.
    """
    if not rounding.grids:
        return None
    if rejected:
        too_coarse = bool(rejection_of_exact_draws(claim, size, rng, level, rounding.imitate))
    else:
        too_coarse = rounding.blur() > resolution
    return DRAWS_ROUNDED(", ".join(rounding.grids)) if too_coarse else None
