"""A catalogue case through the pipeline, in this process."""

from checks.api.result import Result
from checks.catalogue import seed_for
from checks.catalogue.problems import family_problem
from checks.core.policy import Policy
from checks.core.problem import Description
from checks.samplers.target import Target
from checks.sampling.pipeline import judge


def examined(entry, sampler, policy=None, prior=None):
    """`prior` stands in for the case's own formula."""
    if prior is None:
        problem = entry.problem()
    else:
        problem = family_problem(entry.id, entry.case, entry.twin, prior, Description())
    policy = policy or Policy()
    policy = policy.but(seed=seed_for(entry.id, policy.seed))
    return Result.of(problem, policy, judge(problem, policy, sampler))


def target_of(entry):
    return Target(entry.problem().model)
