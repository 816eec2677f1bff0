"""The input of a check. Each public function and each catalogue case builds a `Problem`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from checks.core.evidence import Check

if TYPE_CHECKING:
    from checks.core.arrays import Array
    from checks.core.portable import PortableCase
    from checks.core.sample import Sample


@dataclass(frozen=True)
class Claims:
    """What is claimed, as it was written: distributions, or functions that give them."""

    posterior: Any = None
    marginals: Any = None
    predictive: Any = None
    log_evidence: Any = None
    precision: float | None = None
    """The relative rounding error that a right claim may carry. None leaves it to the numbers."""
    evidence_error: float = 0.0
    """The error of `log_evidence` that the formula itself reports."""

    @property
    def parts(self) -> dict[str, Any]:
        """The claims that were made, by kind."""
        kinds = ("posterior", "marginals", "predictive", "log_evidence")
        return {kind: getattr(self, kind) for kind in kinds if getattr(self, kind) is not None}


@dataclass(frozen=True)
class Forecast:
    """A predictive claim from a formula that can also be updated on the new observation."""

    law: Any
    dist: Any
    """PyMC's `.dist()` of one new observation, given the model's variables."""
    after: Callable[[Array], Any]
    """Maps a new observation to the joint posterior that includes it."""


@dataclass(frozen=True)
class Description:
    """What a record says of a problem. Each field is one of `CaseResult`."""

    model: str = ""
    source: str = ""
    formula: str = ""
    prior: str = ""
    data: str = ""
    exact: Mapping[str, list[float]] = field(default_factory=dict)
    hard: bool = False


@dataclass(frozen=True)
class Problem[Model = Any]:
    """Claims, and a model or given draws to hold them to."""

    id: str
    claims: Claims = Claims()
    model: Model | None = None
    """Each check's signature says which kinds of model it takes.

    A `Density` can stand for its PyMC model, and keeps its compiled code between problems.
    """
    draws: Sample | None = None
    description: Description = field(default_factory=Description)
    checks: Sequence[Check] = ()
    """Checks that need no model and are already made, as against published figures."""
    portable: Callable[[], PortableCase] | None = None
    """Makes the case as a program in another language takes it. Only built-in cases have one."""
