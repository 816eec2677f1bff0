"""The size of an ensemble sampler's run."""

from typing import NamedTuple

from checks.samplers.target import Target

_FEWEST_WALKERS = 32


class Ensemble(NamedTuple):
    """The number of walkers, the steps of warm-up, and the thinning of an ensemble's run."""

    walkers: int
    warm_up: int
    thin: int


def ensemble_for(
    target: Target, draws: int, tune: int, chains: int, walkers: int | None
) -> Ensemble:
    """Return the size of a run that keeps as many values in all as `chains` chains would.

    Each walker takes `draws` steps. An ensemble forgets its start slowly, so its warm-up grows
    with the run.
    """
    walkers = walkers or max(_FEWEST_WALKERS, 4 * target.dim)
    return Ensemble(walkers, max(4 * tune, draws // 4), max(1, walkers // chains))
