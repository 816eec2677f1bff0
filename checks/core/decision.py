"""The one way to a verdict. `agree` is earned: every item of a checklist must have evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from checks.core.evidence import Check
from checks.findings import all_codes
from checks.findings.finding import Code, Finding, Verdict
from checks.findings.general import UNCHECKED

_ALL_PASS = "every deterministic check passes"
"""The reason of an `agree` whose items have nothing more particular to say."""


class Checklist:
    """What a check was asked to verify, and what has become of each item.

    A check lists its items before it does any work. Each then ends in evidence or in a finding.
    """

    def __init__(self, items: Iterable[str]) -> None:
        self.items = list(dict.fromkeys(items))
        self.evidence: dict[str, str] = {}
        self.findings: list[Finding] = []
        self.not_covered: list[str] = []

    def confirm(self, item: str, evidence: str = "") -> None:
        """Note that an item was verified. `evidence` goes into the reason of an `agree`."""
        if item not in self.items:
            raise KeyError(f"{item} is not on the checklist")
        self.evidence[item] = evidence

    def report(self, *findings: Finding) -> None:
        """Note findings, any of which rules out `agree`."""
        self.findings += findings

    def settle(self, item: str, findings: Iterable[Finding], evidence: str = "") -> None:
        """Report the findings of a test that was made, or confirm its item if it had none."""
        if found := list(findings):
            self.report(*found)
        else:
            self.confirm(item, evidence)

    def waive(self, item: str, limit: str) -> None:
        """Strike off an item that turns out not to apply. An `agree` will state the limit."""
        self.items.remove(item)
        self.not_covered.insert(0, limit)

    def exclude(self, *limits: str) -> None:
        """Say what an `agree` will not cover, as in "the claim holds up to a constant"."""
        self.not_covered += limits


@dataclass(frozen=True)
class Decision:
    """A verdict and its grounds. Only `decide` makes one."""

    verdict: Verdict
    reason: str
    findings: list[Finding]
    verified: list[str]
    not_covered: list[str]


def decide(checklist: Checklist) -> Decision:
    """Return the verdict of the gravest finding, or `agree` if every item has evidence.

    >>> checklist = Checklist(["the posterior", "the evidence"])
    >>> checklist.confirm("the posterior")
    >>> decide(checklist).reason
    'nothing was found wrong, but the evidence was not checked'
    """
    verified = [item for item in checklist.items if item in checklist.evidence]
    limits = list(dict.fromkeys(checklist.not_covered))
    left = [item for item in checklist.items or ["the input"] if item not in checklist.evidence]
    findings = list(dict.fromkeys(checklist.findings)) or list(map(UNCHECKED, left))
    if not findings:
        evidence = list(filter(None, checklist.evidence.values())) or [_ALL_PASS]
        reason = "; ".join(dict.fromkeys([*evidence, *limits]))
        return Decision(Verdict.AGREE, reason, [], verified, limits)
    findings.sort(key=lambda finding: -finding.verdict.severity)
    verdict = findings[0].verdict
    *first, last = dict.fromkeys(found.message for found in findings if found.verdict == verdict)
    reason = " ".join([*(f"{message.removesuffix('.')}." for message in first), last])
    return Decision(verdict, reason, findings, verified, [])


def decide_on(*findings: Finding) -> Decision:
    """Return the decision of a check that these findings stopped before it verified anything."""
    checklist = Checklist([])
    checklist.report(*findings)
    return decide(checklist)


def finding_of(check: Check, subject: str, wrong: Code, unknown: Code) -> Finding:
    """Turn a deterministic check that did not pass into a finding.

    The check's own code is used if it has one. Otherwise a failure gets the code `wrong`, and a
    check that could not be made gets `unknown`.
    """
    code = all_codes()[check.code] if check.code else wrong if check.passed is False else unknown
    return Finding(
        code=code.name,
        verdict=code.verdict,
        subject=subject,
        message=check.message,
        size=check.error if check.passed is False else None,
    )
