"""Clear a sampler that failed on simulated data, if the model's density differs from its draws."""

from typing import Any

import numpy as np

from checks.core.policy import Policy
from checks.distributions.check import fault_of_model
from checks.findings.finding import Finding, Verdict


def unless_model_at_fault(findings: list[Finding], model: Any, policy: Policy) -> list[Finding]:
    """Return the findings against a sampler, or in their place one against the model.

    No sampler can pass a test on data that the model's own density does not describe.
    """
    if not any(finding.verdict == Verdict.SAMPLER_MISMATCH for finding in findings):
        return findings
    fault = fault_of_model(model, np.random.default_rng(policy.seed))
    return [fault] if fault else findings
