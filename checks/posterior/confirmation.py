"""Confirm a mismatch with PyTensor's own evaluation, so that our interpreter convicts nobody."""

import numpy as np

from checks.core.arrays import Array, Points, describe, take
from checks.core.evidence import Check
from checks.findings.formulas import UNCONFIRMED_MISMATCH
from checks.model.density import Density
from checks.numerics.identity import IdentityCheck

_POINTS = 3
_ROUNDING = 1e-5
"""PyTensor keeps some constants in float32, so it may differ from us by this much, relatively."""
_LEAST_ERROR = 1e-3
"""The error in a log density that is assumed for a failed check which measured none."""


@np.errstate(all="ignore")
def doubt_at_counterexample(density: Density, identity: IdentityCheck) -> Check | None:
    """Return an undecided check if, by PyTensor's values, the claim fits at its counterexample."""
    chosen = np.array([*np.flatnonzero(identity.central)[:_POINTS], identity.worst])
    points, ours, claimed = (
        take(identity.points, chosen),
        identity.logp[chosen],
        identity.logq[chosen],
    )
    theirs = density.by_pytensor(points)
    error = np.nan_to_num(np.ptp(ours - claimed), nan=np.inf, posinf=np.inf)
    return _doubt(points, ours, theirs) if np.ptp(theirs - claimed) < error / 2 else None


@np.errstate(all="ignore")
def doubt_at(density: Density, points: Points, evidence_error: float | None = None) -> Check | None:
    """Return an undecided check if PyTensor's density differs from ours at some typical points.

    A constant difference matters only to an evidence, and only if it is as large as its error.
    """
    points = take(points, slice(_POINTS))
    ours, theirs = density(points), density.by_pytensor(points)
    matters = np.ptp(theirs - ours) > _LEAST_ERROR
    if evidence_error is not None:
        matters = abs(theirs - ours).max() > evidence_error / 2
    return _doubt(points, ours, theirs) if matters else None


def _doubt(points: Points, ours: Array, theirs: Array) -> Check | None:
    """Describe the first point at which PyTensor has a finite value that is not ours, if any."""
    differs = np.isfinite(theirs) & (abs(theirs - ours) > _ROUNDING * (1 + abs(theirs)))
    if not differs.any():
        return None
    place = differs.argmax()
    finding = UNCONFIRMED_MISMATCH(
        "the model", where=describe(take(points, place)), ours=ours[place], theirs=theirs[place]
    )
    return Check(name="confirmation", passed=None, message=finding.message, code=finding.code)
