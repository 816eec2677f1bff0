"""Check claims against draws: those that a user brings, or those of a sampler that we run."""

from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.samplers import Sampler
from checks.sampling.external_draws import judge_given


def judge(problem: Problem, policy: Policy, sampler: str | Sampler | None = None) -> Outcome:
    """Hold the claims to the given draws, or else to the model and then to a sampler's draws.

    With no `sampler` the model's default is used, and with `NO_SAMPLER` nothing is sampled.
    """
    if problem.draws is not None:
        return judge_given(problem, problem.draws, policy)
    from checks.sampling.modelled import judge_modelled  # This loads PyMC.

    return judge_modelled(problem, policy, sampler)
