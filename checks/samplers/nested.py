"""What the nested samplers share: the targets that they can do, and the size of a run."""

from checks.samplers.base import NotApplicable, require_continuous
from checks.samplers.target import Target

_DRAWS_A_POINT = 12
"""The draws asked for per live point. The first run then has about dynesty's 500 points."""


def require_likelihood(target: Target) -> None:
    """Raise `NotApplicable` unless the target is continuous and has a likelihood."""
    require_continuous(target, "it cannot order the ties of a discrete likelihood")
    if not target.model.observed_RVs and not target.model.potentials:
        raise NotApplicable("it climbs the likelihood, and the model has none")


def live_points(draws: int, chains: int) -> int:
    """Return the number of live points for a run that is asked for this many draws."""
    return chains * draws // _DRAWS_A_POINT
