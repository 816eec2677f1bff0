"""The exact posterior of many independent variables, in time that grows in line with their number.

The numerical search differentiates the whole model for each variable. In symbols, each variable
needs only its own terms.
"""

import numpy as np

from checks.claims.laws import independent
from checks.conjugacy.candidate import Candidate
from checks.core.arrays import Array
from checks.symbolic import families
from checks.symbolic.confirmation import confirmed
from checks.symbolic.evaluation import Values
from checks.symbolic.joint import LogJoint
from checks.symbolic.marginals import Marginal
from checks.symbolic.reference import Reference
from checks.symbolic.shrinking import Cut
from closed_form.distributions.law import Law

_CONJUGATE = (
    *(families.BETA, families.GAMMA, families.INVERSE_GAMMA, families.PARETO),
    *(families.DIRICHLET, families.WISHART, families.NORMAL, families.MULTIVARIATE_NORMAL),
)
"""The families that the numerical search knows too, so that the answer does not depend on size."""


def independent_posterior(joint: LogJoint) -> tuple[Candidate, float] | None:
    """Return the posterior and the log evidence, or None unless each is conjugate alone."""
    if any(len(joint.reads(term) & joint.variables.keys()) > 1 for term in joint.terms.values()):
        return None
    found = [Marginal(joint).derive(name) for name in joint.variables]
    if not all(one.fit and one.fit.family in _CONJUGATE for one in found):
        return None
    fits = [one.fit for one in confirmed(joint, found, kernels=False) if one.fit]
    if len(fits) < len(found):
        return None
    laws = {fit.variable.name: fit.law(Values.of(joint, {})) for fit in fits}
    point = {name: _centre(law) for name, law in laws.items()}
    logp = Reference(joint, Cut(), np.random.default_rng(0)).log_density(joint.terms, point)
    logq = sum(float(np.sum(law.logpdf(point[name]))) for name, law in laws.items())
    return (Candidate(independent(laws), laws), logp - logq) if np.isfinite(logp - logq) else None


def _centre(law: Law) -> Array:
    mean = np.asarray(law.mean())
    return mean if np.isfinite(mean).all() else np.asarray(law.median())
