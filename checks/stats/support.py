"""The check for draws that need no test, because the claim rules them out."""

import numpy as np

from checks.claims.claim import Claim
from checks.core.arrays import Array, Points, chunks, count, describe, rows, take
from checks.findings.draws import IMPOSSIBLE_DRAWS
from checks.findings.finding import FindingError
from closed_form.distributions.law import Law


class BadDraws(FindingError):
    """Raised for draws that are NaN, or outside the support."""

    where: Array | None = None
    """True at the draws in question, if they are known."""


def _bad_draws(name: str, cause: str, where: Array, detail: str) -> BadDraws:
    bad, total = int(where.sum()), len(where)
    # Neighbouring draws fail together, so counts scatter more than a Poisson count does.
    share, error = bad / total, 2 * bad**0.5 / total
    raised = BadDraws(IMPOSSIBLE_DRAWS(name, cause=cause, size=share, error=error, detail=detail))
    raised.where = where
    return raised


@np.errstate(all="ignore")
def require_support(claim: Claim, points: Points) -> tuple[dict[str, Law], Array]:
    """Raise `BadDraws` if any draw is NaN or impossible.

    Returns the distribution that each variable was held to, and the joint's log density at each
    point.
    """
    total = count(points)
    for name, values in points.items():
        if not (np.isfinite(values.min()) and np.isfinite(values.max())):
            bad = (~np.isfinite(rows(values))).any(axis=1)
            detail = f"{bad.sum():,} of {total:,} draws of {name} are NaN or infinite"
            raise _bad_draws(name, "not finite", bad, detail)
    laws: dict[str, Law] = dict(claim.marginals)
    density, refusal = np.zeros(total), None
    outside = {name: np.zeros(total, dtype=bool) for name in points}
    for place, part in chunks(points):
        try:
            factors = {} if claim.joint is None else claim.joint.conditionals(part)
        except ValueError as error:  # An earlier variable is no valid parameter of a later law.
            factors, refusal = {}, error
        laws = {**claim.marginals, **factors}
        for name, law in laws.items():
            term = rows(np.asarray(law.logpdf(part[name]))).sum(axis=1)
            outside[name][place] = _outside(law, part[name], term)
            if name in factors:
                density[place] += term
    for name, mask in outside.items():
        if mask.any():
            first = describe(take({name: points[name]}, int(mask.argmax())))
            detail = f"{mask.sum():,} of {total:,} draws are outside the support, such as {first}"
            raise _bad_draws(name, "support", mask, detail)
    if refusal is not None:
        detail = f"some draws are outside the support: {refusal}"
        raise BadDraws(IMPOSSIBLE_DRAWS("the draws", cause="support", detail=detail)) from refusal
    return laws, density


def _outside(law: Law, values: Array, log_density: Array) -> Array:
    outside = np.isneginf(log_density)
    if outside.any() and not law.discrete:
        # A draw can round onto a bound, where the density may be zero.
        low, high = law.support()
        inside = rows((low <= values) & (values <= high)).all(axis=1)
        outside &= ~(inside & rows((values == low) | (values == high)).any(axis=1))
    return np.asarray(outside)
