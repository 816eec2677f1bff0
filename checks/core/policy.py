"""The settings that decide a verdict: the seed, level, resolution, budget and stopping rules."""

from numbers import Real
from typing import Any, Self

from checks.core.evidence import Schema

RUN_ALPHA = 1e-3
"""The chance of any false alarm in a whole run."""
FINEST, _USUAL, _COARSEST = 0.005, 0.1, 1.0
"""Resolutions: the least that can be asked for, the default, and the greatest."""


class Policy(Schema):
    """The defaults are for a sampler that can be run again. A record keeps it as `settings`."""

    seed: int = 0
    samplers: list[str] = []
    """Empty if each case used its own default."""
    chains: int = 4
    draws: int = 2000
    """The draws in each chain of the first run. Several coordinates get up to twice as many."""
    max_draws: int = 128_000
    """The most draws a chain in one call of a sampler, and the budget at the default resolution."""
    tune: int = 500
    resolution: float = _USUAL
    """`agree` needs this error, in sds of a mean or as a share of an sd, to have been visible."""
    case_alpha: float = 1e-6
    """The chance of a false alarm in one case."""
    datasets: int = 20
    """About how many simulated data sets a claim that is a function of the data is tried on."""
    screening_level: float = 0.01
    """The level at which a sampler's run looks wrong, and is retested."""
    looks: int = 4
    """The most runs of a sampler that are screened, each longer than the last."""
    retests: int = 2
    """The fresh runs that must all reject too before a sampler is convicted."""
    gross: float = 1e-10
    """A p-value that chance does not explain, even if a retest passes."""
    certain: float = 1e-20
    """A run may stop at any time at a p-value below this, which spends no level of note."""
    alpha_spending: tuple[float, ...] = (0.6, 0.25, 0.1, 0.05)
    """The share of the level for each test of a step. Most steps are settled by the first."""
    unmixed_share: float = 0.05
    """The share of a calibration's simulations whose chains may fail to mix."""

    @property
    def budget(self) -> int:
        """The most draws a chain that a run may take to reach the resolution, in all."""
        return max(self.draws, round(self.max_draws * max(1.0, _USUAL / self.resolution) ** 2))

    def at(self, resolution: float | None) -> Self:
        """Return a copy with the resolution that a user asked for, if any."""
        if resolution is None:
            return self
        if not (isinstance(resolution, Real) and FINEST <= resolution <= _COARSEST):
            raise ValueError(
                f"resolution must be from {FINEST:g} to {_COARSEST:g} (in sds of a mean, "
                f"or as a share of an sd), not {resolution!r}"
            )
        return self.but(resolution=float(resolution))

    def but(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. A change of None leaves its field as it is."""
        return self.model_copy(update={k: v for k, v in changes.items() if v is not None})


ONE_LOOK = Policy(resolution=0.25, case_alpha=RUN_ALPHA)
"""The policy for evidence that cannot be retested, such as draws that a user brings."""
