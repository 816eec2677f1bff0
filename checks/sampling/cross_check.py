"""Who is to blame when draws reject a claim that nothing else vouches for."""

from collections.abc import Callable
from dataclasses import replace

from checks.core.outcome import Outcome
from checks.core.record import Verdict

_HAMILTONIAN = ("nutpie", "nuts", "pymc", "numpyro", "blackjax")


def second_opinion(first: Outcome, discrete: bool, run: Callable[[str], Outcome]) -> Outcome:
    """Run an unlike sampler. If it too rejects the claim, the claim is wrong."""
    name = first.evidence["sampler"]
    if discrete:
        other = "metropolis" if name.startswith("pymc") else "pymc"
    else:
        other = "slice" if name.startswith(_HAMILTONIAN) else "nutpie"
    second = run(other)
    if second.verdict == Verdict.SAMPLER_MISMATCH:
        reason = f"the draws of both {name} and {other} reject the claim; {first.reason}"
        return replace(first, verdict=Verdict.FORMULA_MISMATCH, reason=reason)
    if second.verdict == Verdict.AGREE:
        return replace(first, reason=f"{first.reason}; the draws of {other} agree with the claim")
    reason = (
        f"the draws of {name} reject the claim ({first.reason}), but the fault may be either's, "
        f"and {other} could not settle it: {second.reason}"
    )
    return replace(first, verdict=Verdict.INCONCLUSIVE, reason=reason)
