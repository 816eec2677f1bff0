"""Tell the rounding error of a right formula at an extreme state from a slip."""

import numpy as np

from checks.claims.kernel import Kernel
from checks.claims.laws import log_density
from checks.claims.reader import Variables, read_posterior
from checks.conditionals.conditioning import Conditioning
from checks.core.arrays import Points, stack, take
from checks.interpreter.graph import nudged
from checks.model.density import ConditionalDensity, Density
from checks.model.near_mode import is_transformed
from checks.posterior.comparison import CheckedClaims
from closed_form.distributions.joint import Joint

_NUDGES, _MARGIN = 3, 30
"""An error is put down to rounding if it is under this many times what a few nudges show."""
_EXTREME = 8.0
"""A scale this far from 1, in logs, can lose eight digits in a sum with another as far from 1."""
_MOVES, _MOVE = 12, 0.5
"""Rounding errors at this many states, this far apart in logs, share a sign once in 2,000 times."""


@np.errstate(all="ignore")
def is_rounding(
    conditioning: Conditioning, state: Points, data: Points, checked: CheckedClaims, far: bool
) -> bool:
    """Return whether the claim's own arithmetic explains its failure at this state.

    At a `far` state it does if a log density has overflowed at any point. Anywhere, it does if the
    error comes from a cancellation, or from a small term that is lost in a sum.
    """
    identity, rng = checked.posterior.identity, checked.reference.rng
    if identity is None or identity.worst is None:
        return False
    is_kernel = isinstance(checked.claims.posterior, Kernel)
    if far and is_kernel and (np.isfinite(identity.logp) & ~np.isfinite(identity.logq)).any():
        return True
    chosen = np.array([identity.central.argmax(), identity.worst])
    points, error = take(identity.points, chosen), np.ptp(identity.residual[chosen])
    if not np.isfinite(error):
        return False
    try:
        for _ in range(_NUDGES):
            moved = {name: nudged(np.asarray(value), rng) for name, value in state.items()}
            claim = _read(
                conditioning.claim(conditioning.values(moved, data)), checked.claims.density
            )
            logq = claim(points) if isinstance(claim, Kernel) else log_density(claim, points)
            if _MARGIN * np.ptp(logq - identity.logq[chosen]) > error:
                return True
    except ValueError:
        return True
    return not (is_kernel or conditioning.hidden) and _changes_sign(conditioning, state, data, rng)


def _changes_sign(
    conditioning: Conditioning, state: Points, data: Points, rng: np.random.Generator
) -> bool:
    """Return whether the error takes both signs as the state's extreme scales move a little.

    That of 1 − B does, for a shrinkage factor B near 1. That of a clamp or a wrong term does not.
    """
    full, errors = conditioning.full, []
    row = full.space.unconstrain(stack([state]))[0]
    extreme = np.zeros(len(row), dtype=bool)
    for name in conditioning.given:
        places = full.space.columns[name]
        extreme[places] = is_transformed(full, name) & (abs(row[places]) > _EXTREME)
    for _ in range(_MOVES if extreme.any() else 0):
        moved = take(
            full.space.constrain((row + extreme * _MOVE * rng.normal(size=len(row)))[None]), 0
        )
        try:
            written = conditioning.claim(conditioning.values(moved, data))
            given = ConditionalDensity(conditioning.blanket, conditioning.free, moved)
            density = conditioning.recast(given, moved, written)
            claim = _read(written, density)
        except ValueError:
            continue
        if isinstance(claim, Joint):
            points = claim.rvs(2, rng=0)  # The same quantiles at every state.
            errors.append(np.diff(density(points) - log_density(claim, points))[0])
    signed = np.nan_to_num([0.0, *errors], posinf=0, neginf=0)
    return bool(min(signed.max(), -signed.min()) > abs(signed).max() / 100)


def _read(claim: object, density: Density) -> Joint | Kernel:
    return read_posterior(claim, Variables.of(density.space))
