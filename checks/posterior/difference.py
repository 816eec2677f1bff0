"""Explain why a claimed distribution is not the true one, where the true one has a formula."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from checks.claims.from_scipy import with_loc_for_scale
from checks.claims.laws import Repeated, element_law, shape_of
from checks.conjugacy.conjugate import exact_posterior
from checks.model.starts import NoFeasiblePoint
from checks.model.variables import data_of, truncated_data
from checks.posterior.common_errors import (
    Hint,
    alike,
    close,
    common_errors,
    parameters,
    worst_entry,
    wrong_parameters,
)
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
"""Families that have no distribution in common."""
_AS_SCALE = {"scale": "scale= before it", "rate": "scale=1 / rate"}
_EXPLAINED = 0.01
"""A slip explains an error if no more than this share of the error is left."""


class Diagnosis(NamedTuple):
    """What is wrong with a claim."""

    cause: str
    """A short name that tells this slip from another in a baseline."""
    words: str


def explain_difference(
    name: str,
    claimed: Law,
    true: Law,
    reference: ReferencePosterior,
    confirmed: Container[Hint] | None = None,
) -> Diagnosis:
    """Explain the difference, by the most specific slip that the numbers bear out.

    If `confirmed` is given, it holds the slips seen at other states, and no other is named.
    """
    hints = hints_of(name, claimed, true, reference)
    hints = [hint for hint in hints if confirmed is None or hint in confirmed]
    given, right = comparable(claimed, true)
    if whole := next((hint for hint in hints if not hint.parameter), None):
        return Diagnosis(whole.slip, whole.words)
    if is_same_family(given, right):
        cause, words = _by_parameter(given, right, hints)
        if cut := truncated_data(reference.density.model):
            words += f"; PyMC truncates the fractions in {cut[0]}, which it reads as whole numbers"
        return Diagnosis(cause, words)
    if (elements := _if_independent(given, right)) is not None:
        if alike(given, elements):
            words = "the marginals are right, but the elements are not independent"
            return Diagnosis("dependence", words)
        cause, words = _by_parameter(given, elements, hints)
        return Diagnosis(f"dependence; {cause}", f"the elements are not independent, and {words}")
    distinct = type(given) in _DISTINCT and type(right) in _DISTINCT
    facts = ["it is not in the claimed family"] if distinct else []
    facts += filter(None, [distance_between(claimed, right, reference.rng)])
    words = ", and ".join(facts) or "the two differ, though little where the mass is"
    return Diagnosis("family", words)


def hints_of(name: str, claimed: Law, true: Law, reference: ReferencePosterior) -> list[Hint]:
    """List every slip that would give the claimed distribution in place of the true one."""
    given, right = comparable(claimed, true)
    if is_same_family(given, right):
        model = reference.density.model
        data = data_of(model)
        sizes = {rv.name: len(data[rv.name]) for rv in model.observed_RVs if data[rv.name].ndim}
        return [*_omissions(name, given, right, reference), *common_errors(given, right, sizes)]
    if (elements := _if_independent(given, right)) is not None:
        return common_errors(given, elements, {})
    return [
        Hint("", f"{how} as location", f"SciPy took the {how} for a location: write {advice}")
        for meant, (how, advice) in zip(with_loc_for_scale(given), _AS_SCALE.items(), strict=False)
        if alike(meant, right)
    ]


def comparable(claimed: Law, true: Law) -> tuple[Law, Law]:
    """Return the two distributions in one family, if they differ only in how they are written."""
    given = claimed.law if isinstance(claimed, Repeated) else claimed
    if isinstance(given, MultivariateNormal) and isinstance(true, Normal):
        true = MultivariateNormal(true.mean(), true.var()[..., None] * np.eye(shape_of(true)[-1]))
    return given, true


def is_same_family(claimed: Law, true: Law) -> bool:
    """Return whether two distributions can be compared parameter by parameter."""
    return type(claimed) is type(true) and type(true).__module__.startswith("closed_form")


def _if_independent(claimed: Law, true: Law) -> Law | None:
    """Return the true marginals, if the claim takes dependent elements as independent ones."""
    elements = element_law(true) if true.event_shape else None
    return elements if type(claimed) is type(elements) else None


def _by_parameter(claimed: Law, true: Law, hints: list[Hint]) -> Diagnosis:
    """Give each wrong parameter its best hint, or else its true value."""
    causes, parts = [], []
    for name in wrong_parameters(claimed, true):
        hint = next((hint for hint in hints if hint.parameter == name), None)
        causes.append(f"{name}: {hint.slip}" if hint else name)
        parts.append(
            hint.words
            if hint
            else "{} should be {}, not {}".format(*worst_entry(name, claimed, true))
        )
    tiny = "their parameters agree to ten digits, but at this size the rest matters"
    return Diagnosis("; ".join(causes), "; ".join(parts) or tiny)


def _omissions(name: str, claimed: Law, true: Law, reference: ReferencePosterior) -> Iterator[Hint]:
    """Yield whether the claim leaves out the data or the prior, by deriving the model without."""
    density, wrong = reference.density, list(wrong_parameters(claimed, true))
    if name not in density.names or not wrong:
        return
    given, right = parameters(claimed), parameters(true)

    def law_under(terms: dict[str, Any]) -> Law | None:
        try:
            derived = exact_posterior(density.of_terms(terms), reference.rng)
        except NoFeasiblePoint:
            return None
        return derived[name] if derived and type(derived[name]) is type(true) else None

    def explains(key: str, values: Any) -> bool:
        # Being close is not enough, or a flat prior would explain any tiny error.
        left, error = (abs(given[key] - other).max() for other in (values, right[key]))
        return close(given[key], values) and bool(left <= _EXPLAINED * error)

    def is_claimed(law: Law | None) -> bool:
        return (
            law is not None
            and alike(claimed, law)
            and all(explains(k, parameters(law)[k]) for k in wrong)
        )

    prior = law_under(density.prior.terms)
    if is_claimed(prior):
        yield Hint("", "data left out", "that is the prior, with the data left out")
    if prior is not None and "mean" not in right:
        own, listed = parameters(prior), " and ".join(wrong)
        if all(explains(key, right[key] - own[key]) for key in wrong):
            words = f"the prior, {format_law(prior)}, is left out of {listed}"
            if all(np.all(abs(own[key] - 1) < 1e-9) for key in wrong):
                words = f"off by one in {listed}, as if the prior were left out"
            yield Hint("", f"prior left out of {listed}", words)
    # With no prior a variable has no bounds either, so keep them, as a term that is 0 or -inf.
    flat = {key: (term > -np.inf).log() for key, term in density.terms.items() if key == name}
    if is_claimed(law_under(density.terms | flat)):
        yield Hint("", "prior left out", "that is the likelihood alone, with the prior left out")
