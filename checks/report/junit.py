"""Write junit.xml, with a suite for each sampler and a test for each case (junit-10.xsd)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from checks.core.record import NO_SAMPLER, USAGE, CaseResult, Record, Verdict
from checks.core.text import printable
from checks.findings.samplers import POOLED_BIAS
from checks.report import commands, words


@dataclass(frozen=True)
class _Test:
    suite: str
    name: str
    outcome: str | None
    """The element that says how it did not pass."""
    kind: str
    message: str
    details: Sequence[str] = ()
    seconds: float = 0.0


def render(record: Record) -> str:
    """Return the run as JUnit XML."""
    tests = [*(_of_case(record, case) for case in record.cases), *_of_run(record)]
    root = Element("testsuites", _totals(tests), name="closed-form")
    for name in dict.fromkeys(test.suite for test in tests):
        members = [test for test in tests if test.suite == name]
        skipped = str(sum(test.outcome == "skipped" for test in members))
        totals = _totals(members) | {"skipped": skipped}
        suite = _add(root, "testsuite", name=name, timestamp=record.created, **totals)
        properties = _add(suite, "properties")
        for key, value in {"seed": str(record.settings.seed), **record.versions}.items():
            _add(properties, "property", name=key, value=value)
        for test in members:
            seconds = f"{test.seconds:.3f}"
            node = _add(suite, "testcase", classname=name, name=test.name, time=seconds)
            about = {"type": test.kind, "message": test.message} if test.outcome else {}
            text = "\n\n".join(filter(None, (f"{test.kind}: {test.message}", *test.details)))
            _add(node, test.outcome or "system-out", **about).text = printable(text)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _of_case(record: Record, case: CaseResult) -> _Test:
    """Make a case into a test. An inconclusive one is an error, as a skip would show green."""
    outcome = (None, "error", "failure")[case.verdict.severity]
    timing = record.timings.get(case.key)
    return _Test(
        "not sampled" if case.sampler == NO_SAMPLER else case.sampler,
        case.id,
        "skipped" if case.verdict == Verdict.NOT_APPLICABLE else outcome,
        case.verdict,
        case.reason,
        (words.advice(case), case.traceback, commands.command(record, case)),
        timing.total if timing else 0.0,
    )


def _of_run(record: Record) -> Iterator[_Test]:
    """Yield tests for the pooled findings, and for regressions that no case's own test shows."""
    for found in record.pooled:
        outcome, kind = ("failure", Verdict.SAMPLER_MISMATCH) if found.rejects else (None, "agree")
        details = [POOLED_BIAS.advice * found.rejects, commands.pooled_command(record, found)]
        yield _Test(found.sampler, "pooled", outcome, kind, words.pooled(found), details)
    if record.difference is None:
        return
    if record.difference.exit_code == USAGE:
        yield _Test("baseline", "baseline", "error", "error", words.headline(record))
    failing = {case.id for case in words.failures(record)}
    unshown: dict[str, list[str]] = {}
    for change in record.difference.regressions:
        if change.id and change.id not in failing:
            unshown.setdefault(change.id, []).append(str(change))
    for name, (first, *rest) in unshown.items():
        yield _Test("baseline", name, "failure", "regression", first, rest)


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {name: printable(text) for name, text in attributes.items()})


def _totals(tests: Sequence[_Test]) -> dict[str, str]:
    outcomes = [test.outcome for test in tests]
    return {
        "tests": str(len(tests)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "time": f"{sum(test.seconds for test in tests):.3f}",
    }
