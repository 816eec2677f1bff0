"""What judging a problem gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from checks.core.draws import Trace
from checks.core.evidence import Panel
from checks.core.record import Verdict


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    """Other fields of the `CaseResult`, such as `sampler`, `checks` and `sampling`."""
    seconds: float | None = None
    """Spent in the sampler on the last run."""
    trace: Callable[[], Trace] | None = None
    """Makes the draws of the last run into ArviZ's groups, when they are asked for."""
    panels: Callable[[], Sequence[Panel]] = tuple
    """Makes pictures, when they are asked for and no run has any."""
