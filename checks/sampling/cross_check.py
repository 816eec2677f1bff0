"""Decide who is wrong when a sampler rejects a claim that could not be checked exactly.

The claim is convicted only if two samplers that are known to run different algorithms both reject
it, since one algorithm under two names would share any bias.
"""

from collections.abc import Callable

from checks.findings.finding import Finding
from checks.findings.samplers import BLAME_UNSETTLED, REJECTED_BY_TWO_SAMPLERS
from checks.samplers.algorithms import algorithms_of
from checks.sampling.sampler_test import SamplerTest

_CONTINUOUS = ("nutpie", "slice")
_DISCRETE = ("pymc", "gibbs")
"""The samplers that give second opinions. Those of each pair share no algorithm."""


def cross_check(first: SamplerTest, run: Callable[[str], SamplerTest]) -> Finding:
    """Return the finding that stands once other algorithms have tested the claim too."""
    name, rejection = first.task.name, first.findings[0]
    discrete = first.task.target.discrete
    used = algorithms_of(first.task.sampler, discrete)
    others = _DISCRETE if discrete else _CONTINUOUS
    others_unlike = [other for other in others if not used & algorithms_of(other, discrete)]
    # A sampler of unknown kind may be either of ours, so then both must reject.
    for other in others_unlike[:1] if used and others_unlike else others:
        second = run(other)
        if not second.findings:
            return rejection.reworded(
                f"{rejection.message}; the draws of {other} agree with the claim"
            )
        if not second.rejects:
            return BLAME_UNSETTLED(
                rejection.subject,
                first=name,
                second=other,
                detail=rejection.message,
                obstacle=second.findings[0].message,
            )
    return REJECTED_BY_TWO_SAMPLERS(
        rejection.subject, first=name, second=other, detail=rejection.message
    )
