"""What a check hands back: its decision, and the evidence that goes into the record."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from checks.core.crashes import explain, traceback_of
from checks.core.decision import Decision, decide_on
from checks.core.draws import Trace
from checks.core.evidence import Check, Panel, Sampling, Typeset
from checks.findings.finding import Finding, Verdict
from checks.findings.general import CRASHED


class Evidence(TypedDict, total=False):
    """The fields of `CaseResult` that a check may fill. They are described there."""

    sampler: str
    route: str
    fallback: str
    traceback: str
    checks: list[Check]
    sampling: Sampling | None
    formula: str
    laws: dict[str, str]
    truth: str
    symbolic: list[Typeset]


@dataclass(frozen=True)
class Outcome:
    """A decision with its evidence. `Result.of` turns it into what a user sees."""

    decision: Decision
    evidence: Evidence = field(default_factory=Evidence)
    seconds: float | None = None
    """The time that the sampler's last run took."""
    cpu_seconds: float | None = None
    trace: Callable[[], Trace] | None = None
    """Makes the draws of the last run into ArviZ's groups, when they are asked for."""
    panels: Callable[[], Sequence[Panel]] = tuple
    """Makes the data for plots, when they are asked for and no run has any."""

    @classmethod
    def of_crash(cls, subject: str, error: BaseException, message: str = "") -> Outcome:
        """Return the outcome of a check that an exception has stopped."""
        finding = crash_finding(subject, error)
        finding = finding.reworded(message or finding.message)
        return cls(decide_on(finding), {"traceback": traceback_of(error)})

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def reason(self) -> str:
        return self.decision.reason


def crash_finding(subject: str, error: BaseException) -> Finding:
    """Describe an exception as a finding."""
    return CRASHED(subject, cause=crash_cause(error), detail=explain(error))


def crash_cause(error: BaseException) -> str:
    """Identify an exception by its type and the statement that raised it, but not by its text."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" in {frames[-1].name}: {frames[-1].line}" if frames else ""
    return type(error).__name__ + place
