"""Answer a wrong claim in symbols. This loads SymPy, so only a check that has failed calls it."""

from collections.abc import Mapping, Sequence
from copy import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from checks.core.arrays import Points
from checks.core.decision import Checklist
from checks.core.evidence import Typeset
from checks.posterior.comparison import CheckedClaims
from closed_form.distributions.law import Law

if TYPE_CHECKING:
    from checks.symbolic.explanation import Explanation

_VARIABLES = 3
"""The most variables of a posterior for which a slip is sought."""


class SymbolicSlip(NamedTuple):
    """A slip in the model's own symbols, as a sentence and as two typeset formulas."""

    sentence: str
    pair: Typeset

    def entered(self, checklist: Checklist, checked: CheckedClaims) -> CheckedClaims:
        """Add the sentence to the last finding, and return the checks with the typeset pair."""
        last = checklist.findings.pop()
        checklist.report(last.reworded(f"{last.message} {self.sentence}"))
        return replace(checked, symbolic=[self.pair])


@np.errstate(all="ignore")
def conditional_slip(
    model: Any, name: str, trials: Sequence[tuple[Points, Points, Law]]
) -> SymbolicSlip | None:
    """Return the slip that gives the claim at every state and data set of the trials, if any."""
    from checks.symbolic.explanation import explain_conditional

    return _worded(name, explain_conditional(model, name, trials), len(trials))


@np.errstate(all="ignore")
def posterior_slip(
    model: Any, trials: Sequence[tuple[Points, Mapping[str, Law]]]
) -> SymbolicSlip | None:
    """Return the slip that gives some claimed marginal on every data set of the trials, if any."""
    from checks.symbolic.explanation import explain_posterior

    for name in list(trials[0][1])[:_VARIABLES]:
        own = [(data, laws[name]) for data, laws in trials if name in laws]
        if slip := _worded(name, explain_posterior(model, name, own), len(own)):
            return slip
    return None


def _worded(name: str, explanation: Explanation | None, trials: int) -> SymbolicSlip | None:
    """Word an explanation. One trial cannot tell it from another slip with the same numbers."""
    if explanation is None:
        return None
    opening = "In symbols," if trials > 1 else "That is what you get if"
    pair = Typeset(
        subject=f"the {explanation.parameter} of {name}",
        claimed_latex=explanation.claimed_latex,
        right_latex=explanation.right_latex,
        claimed_mathml=explanation.claimed_mathml,
        right_mathml=explanation.right_mathml,
    )
    return SymbolicSlip(f"{opening} {explanation.sentence}.", pair)
