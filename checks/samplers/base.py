"""What every sampler takes and returns, and the ways in which one declines or fails a target."""

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from checks.samplers.target import Target

_POPULATIONS_A_CHAIN = 5


class Sampler(Protocol):
    """A function that draws from a target's posterior."""

    def __call__(self, target: Target, *, draws: int, tune: int, chains: int, seed: int) -> Any:
        """Return (chain, draw, dim) unconstrained draws, named ones, a DataTree or `Draws`."""


class NotApplicable(Exception):
    """Raised by a sampler that cannot do a target. The case neither passes nor fails."""


def require_continuous(target: Target, why: str = "it needs a gradient") -> None:
    """Raise `NotApplicable`, with the reason `why`, if the target has a discrete parameter."""
    if target.discrete:
        raise NotApplicable(f"{why}, and the model has a discrete parameter")


def populations_for(target: Target, draws: int, chains: int) -> tuple[int, int]:
    """Return the number of populations in an SMC run, and the number of particles in each.

    The particles of one population are dependent and have no order, so they are no chain. Many
    independent populations are run, and every standard error comes from the spread between them.
    """
    return chains * _POPULATIONS_A_CHAIN, max(draws // _POPULATIONS_A_CHAIN, 4 * target.dim)
