"""What the two checks on simulated data share: calibration, and the test of one step."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import progress
from checks.core.record import Verdict
from checks.distributions.check import fault_of_model

MARGIN = 1.05
"""A run that must grow is made this much longer than its resolution seems to need."""


def model_at_fault(problem: Problem, policy: Policy) -> tuple[Verdict, str] | None:
    """The verdict if the model's density differs from its own draws, which clears the sampler."""
    fault = fault_of_model(problem.model, np.random.default_rng(policy.seed))
    return (Verdict.DISAGREE, fault) if fault else None


def counting(words: str | None, total: int) -> AbstractContextManager[Callable[..., None]]:
    """Gives `advance(amount)`, which shows progress under `words`, or nothing if there are none."""
    return progress(words, total) if words else nullcontext(lambda amount=1: None)
