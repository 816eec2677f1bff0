"""Why a claimed law is not the true one, where the true one has a formula."""

from typing import Any

import numpy as np

from checks.claims.from_scipy import with_loc_for_scale
from checks.claims.laws import Repeated, element_law, shape_of
from checks.conjugacy.conjugate import exact_posterior
from checks.model.starts import NoFeasiblePoint
from checks.model.variables import data_of, truncated_data
from checks.posterior.common_errors import alike, close, common_errors, parameters
from checks.posterior.distance import distance_between
from checks.posterior.formatting import format_law
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.beta import Beta
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.multivariate import MultivariateNormal
from closed_form.distributions.normal import Normal, StudentT
from closed_form.distributions.positive import Pareto

_DISTINCT = (Normal, Gamma, InverseGamma, Beta, StudentT, Pareto)
"""Families that share no law."""
_AS_SCALE = {"scale": "scale= before it", "rate": "scale=1 / rate"}


def explain_difference(name: str, claimed: Law, true: Law, truth: ReferencePosterior) -> str:
    """Explain the difference, by the most specific cause that the numbers bear out."""
    mine = claimed.law if isinstance(claimed, Repeated) else claimed
    if isinstance(mine, MultivariateNormal) and isinstance(true, Normal):
        true = MultivariateNormal(true.mean(), true.var()[..., None] * np.eye(shape_of(true)[-1]))
    if type(mine) is type(true) and type(true).__module__.startswith("closed_form"):
        model = truth.density.model
        data = data_of(model)
        sizes = {rv.name: len(data[rv.name]) for rv in model.observed_RVs if data[rv.name].ndim}
        why = _forgotten(name, mine, true, truth) or common_errors(mine, true, sizes)
        if cut := truncated_data(model):
            why += f"; PyMC truncates the fractions in {cut[0]}, which it reads as whole numbers"
        return why
    for meant, how in zip(with_loc_for_scale(mine), _AS_SCALE, strict=False):
        if alike(meant, true):
            return f"SciPy took the {how} for a location: write {_AS_SCALE[how]}"
    elements = element_law(true)
    if true.event_shape and elements is not None and type(mine) is type(elements):
        if alike(mine, elements):
            return "the marginals are right, but the elements are not independent"
        return f"the elements are not independent, and {common_errors(mine, elements, {})}"
    distinct = type(mine) in _DISTINCT and type(true) in _DISTINCT
    facts = ["it is not in the claimed family"] if distinct else []
    facts += filter(None, [distance_between(claimed, true, truth.rng)])
    return ", and ".join(facts) or "the two differ, though little where the mass is"


def _forgotten(name: str, claimed: Law, true: Law, truth: ReferencePosterior) -> str | None:
    """Say whether the claim leaves out the data or the prior, by deriving the model without it."""
    density = truth.density
    if name not in density.names or alike(claimed, true):
        return None  # A flat prior or no data would otherwise explain any tiny difference.

    def law_under(terms: dict[str, Any]) -> Law | None:
        try:
            derived = exact_posterior(density.of_terms(terms), truth.rng)
        except NoFeasiblePoint:
            return None
        return derived[name] if derived else None

    prior = law_under(density.prior.terms)
    if alike(claimed, prior):
        return "that is the prior, with the data left out"
    mine, right = parameters(claimed), parameters(true)
    if prior is not None and type(prior) is type(true) and "mean" not in right:
        wrong = [key for key in right if not close(mine[key], right[key])]
        lacking = [key for key in wrong if close(mine[key] + parameters(prior)[key], right[key])]
        if wrong and lacking == wrong:
            if all(np.all(abs(parameters(prior)[key] - 1) < 1e-9) for key in wrong):
                return f"off by one in {' and '.join(wrong)}, as if the prior were left out"
            return f"the prior, {format_law(prior)}, is left out of {' and '.join(wrong)}"
    # With no prior a variable has no bounds either, so keep them, as a term that is 0 or -inf.
    flat = {key: (term > -np.inf).log() for key, term in density.terms.items() if key == name}
    if alike(claimed, law_under(density.terms | flat)):
        return "that is the likelihood alone, with the prior left out"
    return None
