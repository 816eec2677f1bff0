"""Say what is wrong with a posterior that failed the identity check, and what the right one is.

Every number and hint is a claim too, so each is worked out from the model or left out.
"""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from checks.claims.kernel import Kernel
from checks.claims.laws import shape_of
from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import Array, describe, take
from checks.core.evidence import Check
from checks.model.density import ConditionalDensity, Density
from checks.model.labels import element_name
from checks.model.starts import NoFeasiblePoint
from checks.numerics.quadrature import Grid
from checks.posterior.common_errors import Hint
from checks.posterior.comparison import CheckedClaims
from checks.posterior.contrast import contrast
from checks.posterior.difference import Diagnosis, explain_difference, hints_of
from checks.posterior.distance import distance_on, moments
from checks.posterior.formatting import format_law, sentence
from checks.posterior.joint import PosteriorCheck, claimed_density
from checks.posterior.precision import same_law
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.beta import Beta
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal

_NAMED = 3
"""The most variables whose slips are spelt out."""
_PRINTED = 6
"""The most elements of a variable that a message prints in full."""
_DIGITS = {4: 3e-4, 3: 3e-3, 2: 0.05}
"""The digits to which moments may be quoted from a grid, and the most error for each."""
_STATISTICS: dict[type, Callable[[Array], list[Array]]] = {
    Normal: lambda x: [x, x**2],
    Gamma: lambda x: [np.log(x), x],
    InverseGamma: lambda x: [np.log(x), 1 / x],
    Beta: lambda x: [np.log(x), np.log1p(-x)],
}
"""Exponential families, and the statistics in which their log densities are linear."""


def diagnose(checked: CheckedClaims, called: str, confirmed: Container[Hint] | None) -> Diagnosis:
    """Explain a wrong posterior in sentences, which refer to the true one as `called`.

    If `confirmed` is given, it holds the slips seen at other states, and no other is named.
    """
    outcome = checked.posterior
    failure = next(check for check in outcome.checks if check.passed is False)
    try:
        return _diagnosed(checked, failure, called, confirmed)
    except NoFeasiblePoint:
        if outcome.identity is None or not np.isfinite(outcome.identity.logp).any():
            raise
    # Only the claim has led to a point that the model allows.
    return Diagnosis("", sentence(failure.message))


def hints_for(checked: CheckedClaims) -> set[Hint]:
    """Return every slip that would give the claimed posterior. A right claim has none."""
    with suppress(NoFeasiblePoint):
        return {
            hint
            for name, claimed, true, _ in (_wrong_factors(checked) if checked.failed else ())
            for hint in hints_of(name, claimed, true, checked.reference)
        }
    return set()


def _diagnosed(
    checked: CheckedClaims, failure: Check, called: str, confirmed: Container[Hint] | None
) -> Diagnosis:
    claim, outcome, reference = checked.claims.posterior, checked.posterior, checked.reference
    if not isinstance(claim, Joint) or failure.name == "total mass":
        parts = [failure.message, *_culprit(claim, outcome, reference), *_stated(reference, called)]
        return Diagnosis("", " ".join(map(sentence, parts)))
    support = [failure.message] if failure.name == "support" else []
    if (derived := reference.derived) is None:
        words, shows_error = _measured(claim, outcome, reference, called)
        if support:  # Name the element too, if the message has cut a long array short.
            is_long = any(np.prod(s) > _PRINTED for s in reference.density.space.shapes.values())
            more = _culprit(claim, outcome, reference) if is_long else []
        else:
            more = [] if shows_error else _culprit(claim, outcome, reference) or [failure.message]
        return Diagnosis("", " ".join(map(sentence, [words, *support, *more])))
    factors = list(_wrong_factors(checked))
    if not factors and not any(claim.parents.values()) and any(derived.joint.parents.values()):
        return Diagnosis(
            "dependence",
            "Each marginal is right, but the variables are not independent, as a dict of "
            f"distributions claims: {called} is {format_law(derived.joint)}. Claim them with "
            "marginals=, or give a variable's distribution as a function of the others.",
        )
    if not factors:
        return Diagnosis(
            "", " ".join(map(sentence, [failure.message, *_stated(reference, called)]))
        )
    faults = [_fault(checked, factor, called, confirmed) for factor in factors[:_NAMED]]
    more = [f"{len(factors) - _NAMED} more variables are wrong too"] if factors[_NAMED:] else []
    return Diagnosis(
        "; ".join(fault.cause for fault in faults),
        " ".join(map(sentence, [*(fault.words for fault in faults), *more, *support])),
    )


class _Factor(NamedTuple):
    """One variable's claimed and true distributions, given the same values of its parents."""

    name: str
    claimed: Law
    true: Law
    given: str = ""


def _wrong_factors(checked: CheckedClaims) -> Iterator[_Factor]:
    """Yield each factor of the claim that differs from its counterpart in the derived posterior."""
    claim, reference = checked.claims.posterior, checked.reference
    if isinstance(claim, Joint) and reference.derived:
        for factor in filter(None, (_factor(claim, name, reference) for name in claim.names)):
            if not same_law(factor.claimed, factor.true, checked.claims.precision, reference.rng):
                yield factor


def _fault(
    checked: CheckedClaims, factor: _Factor, called: str, confirmed: Container[Hint] | None
) -> Diagnosis:
    """Describe one wrong factor. For an array, the slip comes before the numbers."""
    claim, reference, (name, claimed, true, given) = (
        checked.claims.posterior,
        checked.reference,
        factor,
    )
    assert isinstance(claim, Joint)
    if given and (elsewhere := _factor(claim, name, reference, seed=1)):
        hints = hints_of(name, elsewhere.claimed, elsewhere.true, reference)
        confirmed = [hint for hint in hints if confirmed is None or hint in confirmed]
    cause, why = explain_difference(name, claimed, true, reference, confirmed)
    both = contrast(reference.density.model, name, claimed, true, called)
    several = len(claim.names) > 1
    if np.prod(shape_of(true)) > 1:
        named = several or not reference.density.conditional  # A conditional's finding names it.
        opening = f"the claim for {name}{given} is wrong:" if named else "in your claim,"
        words = f"{opening} {why}. {sentence(both)}"
    else:
        words = f"for {name}{given}, {both}: {why}" if several else f"{both}: {why}"
    return Diagnosis(f"{name}: {cause}" if several else cause, words)


def _stated(reference: ReferencePosterior, called: str) -> list[str]:
    """State the true marginals, or that the posterior is improper, if either is known."""
    if reference.derived:
        laws = [f"{name} ~ {format_law(law)}" for name, law in reference.derived.items()]
        return [f"{called} has {'; '.join(laws[: 2 * _NAMED])}"]
    return [reference.improper] if reference.improper else []


def _factor(
    claim: Joint, name: str, reference: ReferencePosterior, seed: int = 0
) -> _Factor | None:
    """Pair a factor of the claim with its true distribution, at a posterior draw of its parents."""
    assert reference.derived is not None
    if not claim.parents[name]:
        return _Factor(name, claim.marginal(name), reference.derived[name])
    joint = reference.derived.joint
    point = joint.rvs(rng=seed)
    parents = {parent: point[parent] for parent in claim.parents[name]}
    claimed, given = claim.given(name, point), f" given {describe(parents)}"
    if set(joint.parents[name]) == set(parents):
        return _Factor(name, claimed, joint.given(name, point), given)
    if name == claim.names[-1]:
        full = exact_posterior(ConditionalDensity(reference.density, [name], point), reference.rng)
        return _Factor(name, claimed, full[name], given) if full else None
    return None


def _measured(
    claim: Joint, outcome: PosteriorCheck, reference: ReferencePosterior, called: str
) -> tuple[str, bool]:
    """Say by quadrature how far off the claim is, and whether those figures show the error."""
    single = len(claim.names) == 1
    claimed = claim.marginal(claim.names[0]) if single else claim
    start = f"You claimed {format_law(claimed)}"
    if reference.improper:
        return f"{start}, but {reference.improper}.", True
    facts: list[str] = []
    grid, shown = reference.rough_grid, []
    # A claim whose own draws are all impossible may not even have the posterior's dimension.
    if grid and outcome.identity and (outcome.identity.usable & outcome.identity.typical).any():
        facts += filter(None, [distance_on(grid, claim, reference.density)])
    if grid and (digits := next((k for k, most in _DIGITS.items() if grid.error < most), 0)):
        roots = [name for name in claim.names if not claim.parents[name]][:_NAMED]
        shown = [moments(k, claim.marginal(k), grid.points[k], grid.weights, digits) for k in roots]
        facts += ["; ".join(described.words for described in shown)]
    if not (grid and facts):
        return f"{start}; that is not {called}.", False
    outside = single and _outside_family(claim.names[0], type(claimed), grid, reference.density)
    fact = f"{called} is not in that family" if outside else f"that is not {called}"
    shows_error = not all(described.as_claimed for described in shown)
    return f"{start}; {fact}: by {grid.method}, {', and '.join(facts)}.", shows_error


@np.errstate(all="ignore")
def _culprit(
    claim: Joint | Kernel | None, outcome: PosteriorCheck, reference: ReferencePosterior
) -> list[str]:
    """Name one element of many that gives an error on its own, if that is found.

    It is found by halving the elements in which the failing probe differs from a typical one.
    """
    identity, density = outcome.identity, reference.density
    if claim is None or identity is None or identity.worst is None or density.space.dim < 2:
        return []
    pair = take(identity.points, [identity.central.argmax(), identity.worst])
    elements = [(k, index) for k, values in pair.items() for index in np.ndindex(values.shape[1:])]

    def error(chosen: list[tuple[str, tuple[int, ...]]]) -> float:
        points = take(pair, [0, 0])
        for name, index in chosen:
            points[name][1, *index] = pair[name][1, *index]
        return float(np.diff(density(points) - claimed_density(claim, density)(points))[0])

    with suppress(ValueError):
        least = abs(whole := error(elements)) / len(elements) / 2
        while len(elements) > 1:
            halves = elements[: len(elements) // 2], elements[len(elements) // 2 :]
            errors = np.nan_to_num([error(half) for half in halves], posinf=np.inf, neginf=-np.inf)
            elements, whole = halves[abs(errors).argmax()], errors[abs(errors).argmax()]
        for name, index in elements if abs(whole) >= least else ():
            moved = (
                element_name(density.model, name, index),
                pair[name][0, *index],
                pair[name][1, *index],
            )
            if np.isinf(whole):
                return [f"it is enough that {moved[0]} is {moved[2]:.8g}"]
            return [
                "as {} alone goes from {:.6g} to {:.6g}, ".format(*moved)
                + f"the claimed log density drifts from the model's by {abs(whole):.2g}"
            ]
    return []


@np.errstate(all="ignore")
def _outside_family(name: str, family: type, grid: Grid, density: Density) -> bool:
    """Return whether a scalar's log density is plainly not linear in the family's statistics."""
    x = grid.points[name][grid.weights > 1e-9]
    if family not in _STATISTICS or x.ndim > 1:
        return False
    statistics = np.column_stack(_STATISTICS[family](x - x.mean() if family is Normal else x))
    if not np.isfinite(statistics).all():
        return True
    logp = density({name: x})
    centred = (statistics - statistics.mean(axis=0)) / statistics.std(axis=0)
    axes = np.linalg.qr(centred).Q
    residual = logp - logp.mean() - axes @ (axes.T @ (logp - logp.mean()))
    return bool(abs(residual).max() > 1e-3)
