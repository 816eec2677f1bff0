"""How large an ensemble is, and how long it runs."""

from typing import NamedTuple

from checks.samplers.target import Target

_FEWEST_WALKERS = 32


class Ensemble(NamedTuple):
    walkers: int
    warm_up: int
    thin: int


def ensemble_for(
    target: Target, draws: int, tune: int, chains: int, walkers: int | None
) -> Ensemble:
    """Each walker takes `draws` steps, thinned to as many values in all as `chains` would give.

    An ensemble forgets its start slowly, so its warm-up grows with the run.
    """
    walkers = walkers or max(_FEWEST_WALKERS, 4 * target.dim)
    return Ensemble(walkers, max(4 * tune, draws // 4), max(1, walkers // chains))
