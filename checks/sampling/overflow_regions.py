"""Parts of a posterior that a sampler cannot enter, because float64 fails there.

For Beta(11, 0.001) the gradient is NaN beyond logit 37. That hides 97% of the mass from NUTS, whose
chains then agree with each other perfectly.
"""

from typing import TYPE_CHECKING

import numpy as np

from checks.core.arrays import Array, Points, label, pool
from closed_form.distributions.joint import Joint

if TYPE_CHECKING:
    from checks.samplers.target import Target

_EXACT_DRAWS = 20_000
_BISECTIONS = 30
_FAR = 2000.0
_SCALES = {"logodds": "logit", "simplex": "log ratio"}


def unreachable_region(
    target: Target, joint: Joint, draws: Points, rng: np.random.Generator
) -> str | None:
    """Describe a region where the log density or its gradient fails and `draws` are missing."""
    if set(joint.names) != set(target.density.names):
        return None
    exact = target.unconstrain(joint.rvs(_EXACT_DRAWS, rng=rng))
    failing = _failing(target, exact)
    if not failing.any():
        return None
    sampled = target.unconstrain(pool(draws))
    entered = _failing(target, sampled[:: 1 + len(sampled) // _EXACT_DRAWS])
    # A sampler with arithmetic of its own may cross where this gradient fails.
    if failing.all() or entered.mean() >= failing.mean() / 2:
        return None
    inside = np.median(exact[~failing], axis=0)
    # A draw that has rounded onto a bound is infinitely far out, in a direction that may be lost.
    outside = np.nan_to_num(exact[failing.argmax()], nan=_FAR, posinf=_FAR, neginf=-_FAR)
    place = int(np.abs(outside - inside).argmax())
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if _fault(target, middle) else (middle, outside)
    return (
        f"{_fault(target, outside) or 'float64 overflows'} beyond "
        f"{_coordinates(target)[place]} = {outside[place]:.3g}, "
        f"where {100 * failing.mean():.2g}% of the exact mass lies"
    )


def _failing(target: Target, rows: Array) -> Array:
    """Return True at each row where the log density or its gradient is not finite."""
    logps, gradients = zip(*map(target.logp_and_grad, rows), strict=True)
    return np.asarray(~(np.isfinite(logps) & np.isfinite(gradients).all(axis=1)))


def _fault(target: Target, x: Array) -> str | None:
    logp, gradient = target.logp_and_grad(x)
    if not np.isfinite(logp):
        return f"the log density is {'NaN' if np.isnan(logp) else logp}"
    return None if np.isfinite(gradient).all() else "the gradient is NaN"


def _coordinates(target: Target) -> list[str]:
    model, names = target.model, []
    for rv, shape in zip(model.free_RVs, target.density.space.free_shapes, strict=True):
        scale = getattr(model.rvs_to_transforms[rv], "name", None)
        for index in np.ndindex(shape):
            element = label(rv.name, index)
            names.append(f"{_SCALES.get(scale, scale)} {element}" if scale else element)
    return names
