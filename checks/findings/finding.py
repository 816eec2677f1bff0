"""Verdicts, findings, and the codes that define each kind of finding."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    """The base of every value in a record: immutable, and refusing fields that it does not know."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings", extra="forbid")


class Verdict(StrEnum):
    """The outcome of a check. Each member equals its string, such as "agree"."""

    AGREE = "agree"
    FORMULA_MISMATCH = "formula_mismatch"
    SAMPLER_MISMATCH = "sampler_mismatch"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"
    NOT_APPLICABLE = "not_applicable"

    @property
    def severity(self) -> int:
        """0 if nothing is wrong, 1 if there is no answer, and 2 for a mismatch."""
        if self in (Verdict.AGREE, Verdict.NOT_APPLICABLE):
            return 0
        return 1 if self in (Verdict.INCONCLUSIVE, Verdict.ERROR) else 2


class Finding(Schema):
    """One thing that keeps a check from agreeing. Programs should read `code`, not `message`."""

    code: str
    """The kind of finding, such as "wrong-posterior". A code keeps its meaning between releases."""
    verdict: Verdict
    """The verdict that this finding forces, unless another is graver."""
    subject: str
    """The variable, element or step that it is about, in the user's own names."""
    message: str
    """What was found, in words that may change between releases."""
    cause: str = ""
    """What tells it from others of its code, such as "scale" or the type of an exception."""
    size: float | None = None
    """The estimated size of the error, in the units that the code's description gives."""
    error: float | None = None
    """The standard error of `size`."""

    def reworded(self, message: str) -> Self:
        """Return the same finding with a fuller message."""
        return self.model_copy(update={"message": message})


@dataclass(frozen=True)
class Code:
    """One kind of finding: its stable name, its verdict, its wording, and what to do about it."""

    name: str
    verdict: Verdict
    meaning: str
    advice: str
    wording: str = "{detail}"
    """A template for the message. `detail` stands for the description of a measurement."""

    def __call__(
        self,
        subject: str,
        *,
        cause: str = "",
        size: float | None = None,
        error: float | None = None,
        **facts: Any,
    ) -> Finding:
        """Make a finding of this kind, with `facts` filled into its wording."""
        return Finding(
            code=self.name,
            verdict=self.verdict,
            subject=subject,
            message=self.wording.format(subject=subject, size=size, **facts),
            cause=cause,
            size=size,
            error=error,
        )


@dataclass(frozen=True)
class ExperimentCodes:
    """The codes with which one kind of sampling experiment reports its statistical test."""

    rejected: Code
    too_short: Code
    unmixed: Code
    unit: str
    """What the experiment counts, in the plural, such as "draws"."""


class FindingError(Exception):
    """Raised where a finding makes it pointless to go on with a check."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return self.finding.message
