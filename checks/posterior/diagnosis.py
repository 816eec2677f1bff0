"""What is wrong with a posterior that failed the identity check, and what the right one is.

Every number and hint is a claim too, so each is worked out from the model or left out.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from checks.claims.kernel import Kernel
from checks.conjugacy.conjugate import exact_posterior
from checks.core.arrays import Array, describe, label, take
from checks.core.evidence import Check
from checks.model.density import ConditionalDensity, Density
from checks.model.starts import NoFeasiblePoint
from checks.numerics.quadrature import Grid
from checks.posterior.difference import explain_difference
from checks.posterior.distance import ALIKE, distance_on, moments
from checks.posterior.formatting import format_law
from checks.posterior.joint import PosteriorCheck, claimed_density
from checks.posterior.precision import same_law
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.beta import Beta
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal

_NAMED = 3
"""Variables whose slips are spelt out."""
_DIGITS = {4: 3e-4, 3: 3e-3, 2: 0.05}
"""The digits to which moments may be quoted from a grid, and the most error for each."""
_STATISTICS: dict[type, Callable[[Array], list[Array]]] = {
    Normal: lambda x: [x, x**2],
    Gamma: lambda x: [np.log(x), x],
    InverseGamma: lambda x: [np.log(x), 1 / x],
    Beta: lambda x: [np.log(x), np.log1p(-x)],
}
"""Exponential families, and the statistics in which their log densities are linear."""


def diagnose(
    claim: Joint | Kernel | None,
    finding: PosteriorCheck,
    truth: ReferencePosterior,
    precision: float,
    subject: str,
) -> str:
    """Explain a mismatch in sentences. `subject` is what was claimed, as "the posterior"."""
    failure = next(check for check in finding.checks if check.passed is False)
    try:
        return _diagnosed(claim, finding, failure, truth, precision, subject)
    except NoFeasiblePoint:
        if finding.identity is None or not np.isfinite(finding.identity.logp).any():
            raise
    return sentence(failure.message)  # Only the claim has led to a point that the model allows.


def _diagnosed(
    claim: Joint | Kernel | None,
    finding: PosteriorCheck,
    failure: Check,
    truth: ReferencePosterior,
    precision: float,
    subject: str,
) -> str:
    if not isinstance(claim, Joint) or failure.name == "total mass":
        told = [failure.message, *_culprit(claim, finding, truth), *_the_truth(truth, subject)]
        return " ".join(map(sentence, told))
    support = f" {_of_support(failure.message)}" if failure.name == "support" else ""
    derived = truth.derived
    if derived is None:
        words, telling = _measured(claim, finding, truth, subject)
        if support:  # Name the element too, if the message has cut a long array short.
            told = _culprit(claim, finding, truth) if "..." in support else []
        else:
            told = [] if telling else _culprit(claim, finding, truth) or [failure.message]
        return " ".join([words + support, *map(sentence, told)])
    faults = []
    for name in claim.names:
        if pair := _counterparts(claim, name, truth):
            mine, right, given = pair
            if not same_law(mine, right, precision, truth.rng):
                whose = f"{name}{given}" if len(claim.names) > 1 else None
                faults.append(_fault(name, whose, mine, right, truth, subject))
    if not faults and not any(claim.parents.values()) and any(derived.joint.parents.values()):
        return (
            "Each marginal is right, but the variables are not independent, as a dict of laws "
            f"claims: {subject} is {format_law(derived.joint)}. Claim them with marginals=, "
            "or give a "
            "variable's law as a function of the others."
        )
    if not faults:
        return " ".join(map(sentence, [failure.message, *_the_truth(truth, subject)]))
    more = f" {len(faults) - _NAMED} more variables are wrong too." if faults[_NAMED:] else ""
    return " ".join(faults[:_NAMED]) + more + support


def sentence(words: str) -> str:
    """Give some words a capital and a full stop."""
    return words[0].upper() + words[1:].removesuffix(".") + "."


def _fault(
    name: str, whose: str | None, mine: Law, right: Law, truth: ReferencePosterior, subject: str
) -> str:
    """Describe one wrong law. If the two are too long to compare by eye, the slip comes first."""
    why, laws = (
        explain_difference(name, mine, right, truth),
        f"{format_law(mine)}; {subject} is {format_law(right)}",
    )
    if "[" in laws:
        return f"The claim for {whose or name} is wrong: {why}. You claimed {laws}."
    return f"{f'For {whose}, you' if whose else 'You'} claimed {laws}: {why}."


def _of_support(message: str) -> str:
    return f"The claim has the {message}." if message.startswith("wrong") else sentence(message)


def _the_truth(truth: ReferencePosterior, subject: str) -> list[str]:
    """State the true marginals, or that the posterior is improper, if either is known."""
    if truth.derived:
        laws = [f"{name} ~ {format_law(law)}" for name, law in truth.derived.items()]
        return [f"{subject} has {'; '.join(laws[: 2 * _NAMED])}"]
    return [truth.improper] if truth.improper else []


def _counterparts(
    claim: Joint, name: str, truth: ReferencePosterior
) -> tuple[Law, Law, str] | None:
    """Pair a factor of the claim with its true law, and name the values that both are given."""
    assert truth.derived is not None
    if not claim.parents[name]:
        return claim.marginal(name), truth.derived[name], ""
    point = truth.derived.joint.rvs(rng=0)
    parents = {parent: point[parent] for parent in claim.parents[name]}
    mine, given = claim.given(name, point), f" given {describe(parents)}"
    if set(truth.derived.joint.parents[name]) == set(parents):
        return mine, truth.derived.joint.given(name, point), given
    if name == claim.names[-1]:
        full = exact_posterior(ConditionalDensity(truth.density, [name], point), truth.rng)
        return (mine, full[name], given) if full else None
    return None


def _measured(
    claim: Joint, finding: PosteriorCheck, truth: ReferencePosterior, subject: str
) -> tuple[str, bool]:
    """Say by quadrature how far off the claim is, and whether those figures show the error."""
    single = len(claim.names) == 1
    claimed = claim.marginal(claim.names[0]) if single else claim
    start = f"You claimed {format_law(claimed)}"
    if truth.improper:
        return f"{start}, but {truth.improper}.", True
    facts: list[str] = []
    grid, shown = truth.rough_grid, []
    # A claim whose own draws are all impossible may not even have the posterior's dimension.
    if grid and finding.identity and (finding.identity.usable & finding.identity.typical).any():
        facts += filter(None, [distance_on(grid, claim, truth.density)])
    if grid and (digits := next((k for k, most in _DIGITS.items() if grid.error < most), 0)):
        roots = [name for name in claim.names if not claim.parents[name]][:_NAMED]
        shown = [moments(k, claim.marginal(k), grid.points[k], grid.weights, digits) for k in roots]
        facts += ["; ".join(shown)]
    if not (grid and facts):
        return f"{start}; that is not {subject}.", False
    outside = single and _outside_family(claim.names[0], type(claimed), grid, truth.density)
    fact = f"{subject} is not in that family" if outside else f"that is not {subject}"
    telling = any(not words.endswith(ALIKE) for words in shown)
    return f"{start}; {fact}: by {grid.method}, {', and '.join(facts)}.", telling


@np.errstate(all="ignore")
def _culprit(
    claim: Joint | Kernel | None, finding: PosteriorCheck, truth: ReferencePosterior
) -> list[str]:
    """Name the one element of many that accounts for the error at the failing probe, if any.

    It is found by halving the elements in which that probe differs from a typical one.
    """
    identity, density = finding.identity, truth.density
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
        whole = error(elements)
        while len(elements) > 1:
            halves = elements[: len(elements) // 2], elements[len(elements) // 2 :]
            elements = next(
                (half for half in halves if np.isclose(error(half), whole, 1e-3, 0)), []
            )
        for name, index in elements:
            moved = label(name, index), pair[name][0, *index], pair[name][1, *index]
            if np.isinf(whole):
                return [f"it is enough that {moved[0]} is {moved[2]:.8g}"]
            return [
                "as {} alone goes from {:.6g} to {:.6g}, ".format(*moved)
                + f"the claimed log density drifts from the model's by {abs(whole):.2g}"
            ]
    return []


@np.errstate(all="ignore")
def _outside_family(name: str, family: type, grid: Grid, density: Density) -> bool:
    """Whether the log density of one number is plainly not linear in the family's statistics."""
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
