"""Compare a claim with the true conditional at one state of the other variables."""

from collections.abc import Container
from copy import replace
from dataclasses import dataclass

import numpy as np

from checks.conditionals.collapsed_check import check_collapsed, collapsed_pair, plot_collapsed
from checks.conditionals.conditioning import Conditioning
from checks.conditionals.elements import element_errors
from checks.conditionals.labels import wrong_label
from checks.conditionals.rounding import is_rounding
from checks.core.arrays import Array, Points, describe
from checks.core.evidence import Check
from checks.core.problem import Claims
from checks.model.density import ConditionalDensity
from checks.model.threads import one_thread
from checks.posterior.common_errors import Hint
from checks.posterior.comparison import CheckedClaims, check_claims
from checks.posterior.contrast import contrast
from checks.posterior.diagnosis import diagnose, hints_for
from checks.posterior.difference import Diagnosis, explain_difference, hints_of
from checks.posterior.formatting import sentence
from checks.posterior.joint import PosteriorCheck
from checks.posterior.outcome import Plotted
from checks.posterior.precision import SINGLE
from checks.posterior.reading import ClaimCheck, ReadClaims, read_claims
from checks.posterior.reference import ReferencePosterior
from closed_form.distributions.joint import Joint

_SHOWN = 4
"""The most variables of a state that a message gives."""
_UNSTABLE = Check(
    name="conditional", passed=None, message="the claim's own arithmetic loses its digits there"
)


@dataclass(frozen=True)
class AtState:
    """The comparison of a claim with the true conditional at one state."""

    conditioning: Conditioning
    state: Points
    data: Points
    read: frozenset[str]
    """The variables and data that the claim read."""
    checked: CheckedClaims | None = None
    """None if the variables to integrate out could not be integrated out here."""
    joint: ReferencePosterior | None = None
    """The distribution of the claimed and the integrated variables together, if there are any."""
    errors: Array | None = None
    """Each element's error, if the elements were compared one by one."""

    @property
    def failed(self) -> bool:
        return self.checked is not None and self.checked.failed

    @property
    def exact(self) -> bool:
        return self.checked is not None and self.checked.exact

    @property
    def where(self) -> str:
        """The part of the state that the claim read, in words."""
        given = self.conditioning.given
        shown = [name for name in given if name in self.read] or given
        more = " and so on" if len(shown) > _SHOWN else ""
        return describe({name: self.state[name] for name in shown[:_SHOWN]}) + more

    @one_thread()
    def hints(self) -> set[Hint]:
        """Return the slips that would give the claim at this state."""
        if not (self.checked and self.failed):
            return set()
        if self.joint is None:
            return hints_for(self.checked)
        pair = collapsed_pair(self.checked, self.joint)
        return set(hints_of(*pair, self.joint)) if pair else set()

    def explain(self, confirmed: Container[Hint] | None) -> str:
        """Say what is wrong and at which state, naming no slip but the `confirmed` ones."""
        return self.diagnosis(confirmed).words

    @one_thread()
    def diagnosis(self, confirmed: Container[Hint] | None) -> Diagnosis:
        """Return the cause of the failure, with the words of `explain`."""
        checked, joint = self.checked, self.joint
        assert checked is not None
        failure = next(check for check in checked.checks if check.passed is False)
        prior = self.conditioning.recast(self.conditioning.prior(self.state), self.state, None)
        if words := wrong_label(checked.claims, prior, self.errors):
            cause = "probabilities"
        elif joint is None:
            cause, words = diagnose(checked, "the full conditional", confirmed)
        elif pair := collapsed_pair(checked, joint):
            cause, why = explain_difference(*pair, joint, confirmed)
            words = f"{contrast(prior.model, *pair, 'the collapsed conditional')}: {why}"
        else:
            cause, words = "", failure.message
        state = f" The state was {self.where}." if self.where else ""
        return Diagnosis(cause or failure.name, sentence(words) + state)

    def plot(self) -> Plotted:
        """Pair a collapsed claim with exact draws."""
        return plot_collapsed(self.checked, self.joint) if self.checked and self.joint else []


def compare_at(
    conditioning: Conditioning,
    state: Points,
    data: Points,
    rng: np.random.Generator,
    far: bool = False,
) -> AtState:
    """Call the claim at one state, and check what it returns.

    At a `far` state a right formula may lose digits, so only a plain error counts.
    """
    values = conditioning.values(state, data)
    claim = conditioning.claim(values)
    at = AtState(conditioning, state, data, frozenset(values.read))
    claims = Claims(claim, precision=SINGLE if far else None)
    try:
        at = _collapsed(at, claims, rng) if conditioning.hidden else _full(at, claims, rng)
    except ValueError as error:
        if not at.where:
            raise
        raise ValueError(f"{error} (at {at.where})") from error
    at = replace(at, read=frozenset(values.read))  # A log density may read more as it runs.
    if at.checked and at.failed and is_rounding(conditioning, state, data, at.checked, far):
        return replace(at, checked=at.checked.withdrawn(_UNSTABLE))
    return at


def _full(at: AtState, written: Claims, rng: np.random.Generator) -> AtState:
    conditioning, errors = at.conditioning, None
    given = ConditionalDensity(conditioning.blanket, conditioning.free, at.state)
    density = conditioning.recast(given, at.state, written.posterior)
    claims = read_claims(density.model, density, written)
    if density is given and len(given.names) == 1 and isinstance(claims.posterior, Joint):
        law = claims.posterior.marginal(given.names[0])
        errors = element_errors(given, law, claims.precision, rng)
        if errors is not None and errors.max() <= 1:
            return replace(at, checked=_passed_by_element(claims, rng))
    return replace(at, checked=check_claims(claims, rng), errors=errors)


def _passed_by_element(claims: ReadClaims, rng: np.random.Generator) -> CheckedClaims:
    message = "each element is proportional to its own terms of prior × likelihood"
    check = Check(name="posterior", passed=True, message=message)
    results = [ClaimCheck("posterior", claims.density.names[0], check)]
    reference = ReferencePosterior(claims.density, rng)
    return CheckedClaims(claims, reference, PosteriorCheck([check]), results)


def _collapsed(at: AtState, written: Claims, rng: np.random.Generator) -> AtState:
    conditioning = at.conditioning
    if (collapsed := conditioning.collapsed(at.state, rng)) is None:
        return at
    density = conditioning.recast(collapsed, at.state, written.posterior)
    joint = ReferencePosterior(conditioning.joint(at.state), rng)
    return replace(at, checked=check_collapsed(density, written, joint), joint=joint)
