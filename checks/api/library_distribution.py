"""`checks.verify_distribution`, for a distribution that is not PyMC's."""

from typing import Any

from checks.api.arguments import policy_of
from checks.api.result import Result
from checks.core.outcome import Outcome
from checks.core.policy import RUN_ALPHA, Policy
from checks.core.problem import Description, Problem
from checks.expectations.adapters import read_distribution
from checks.expectations.guard import guarded
from checks.expectations.self_consistency import judge_library_distribution

_SCALAR_RESOLUTION, _VECTOR_RESOLUTION = 0.05, 0.2
"""A vector has no CDF, so each of its draws costs a dozen evaluations of the density."""


def verify_library_distribution(
    given: Any, resolution: float | None, seed: int | None, progress: bool
) -> Result:
    """Hold the draws, moments, entropy, mode and quantiles of a distribution to its density."""
    try:
        distribution = read_distribution(given)
    except ValueError:
        raise
    except Exception as error:  # Reading it calls the user's own density and sampler.
        outcome = Outcome.of_crash("the distribution", error)
        return Result.of(Problem("distribution"), policy_of(Policy(), seed=seed), outcome)
    if 0 in distribution.batch_shape + distribution.event_shape:
        raise ValueError(f"a draw of {distribution.name} has no elements")
    usual = _VECTOR_RESOLUTION if distribution.event_shape else _SCALAR_RESOLUTION
    default = Policy(resolution=usual, case_alpha=RUN_ALPHA)
    policy = policy_of(default, seed=seed, resolution=resolution)
    description = Description(model=distribution.name)
    problem = Problem("distribution", model=distribution, description=description)
    judge = guarded(judge_library_distribution, "the distribution")
    return Result.judging(problem, policy, judge, progress)
