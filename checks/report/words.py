"""The sentences that the terminal, HTML, JUnit and Markdown reports share."""

import math
import re
import shlex
from collections import Counter

from checks.core.evidence import FitTest, GoodnessOfFitResult, Pooled
from checks.core.record import NO_SAMPLER, USAGE, CaseResult, Record, Verdict
from checks.core.text import counted
from checks.findings import all_codes
from checks.findings.formulas import WRONG_EVIDENCE, WRONG_PREDICTIVE, WRONG_REFERENCE_VALUE

MEANINGS = {
    Verdict.FORMULA_MISMATCH: "the formula is not this model's answer",
    Verdict.SAMPLER_MISMATCH: "formula and model agree; the sampler's draws do not",
    Verdict.DISAGREE: "the draws do not follow the exact law",
    Verdict.ERROR: "the case crashed or timed out",
    Verdict.INCONCLUSIVE: "the draws could not settle it either way",
    Verdict.NOT_APPLICABLE: "this sampler cannot do this case: neither a pass nor a failure",
    Verdict.AGREE: "no test rejects, and an error of the stated resolution would have shown",
}
"""The worst verdict first."""
_INEFFICIENT = 0.05
"""Effective draws a draw, below which a report says so."""


def badness(verdict: Verdict) -> int:
    """Orders verdicts from `agree` up. The three mismatches are equally bad."""
    return len(MEANINGS) - max(2, list(MEANINGS).index(verdict))


def headline(record: Record) -> str:
    """The verdict of the whole run. It follows the exit code."""
    difference = record.difference
    if difference is not None:
        if difference.exit_code == USAGE:
            return "The baseline matches no case"
        if difference.regressions:
            return f"{counted(len(difference.regressions), 'regression')} against the baseline"
        if difference.exit_code == 0 and (known := difference.of_kind("known")):
            return f"No regression, and {counted(len(known), 'known failure')}"
    if record.biases and not any(case.verdict.severity == 2 for case in record.cases):
        return f"A bias across the cases, in {counted(len(record.biases), 'sampler')}"
    judged = [case.verdict for case in record.cases if case.verdict != Verdict.NOT_APPLICABLE]
    if not judged:
        return "Nothing was checked"
    severities, total = Counter(v.severity for v in judged), counted(len(judged), "check")
    if severities[2]:
        return f"Mismatch in {severities[2]:,} of {total}"
    if severities[1]:
        return f"No answer for {severities[1]:,} of {total}"
    return f"All {total} agree" if len(judged) > 1 else "The one check agrees"


def findings(record: Record) -> list[CaseResult]:
    """The cases that need attention, the worst first."""
    found = [case for case in record.cases if case.verdict.severity]
    return sorted(found, key=lambda case: -badness(case.verdict))


def title(case: CaseResult) -> str:
    return case.id if case.sampler == NO_SAMPLER else f"{case.id} ({case.sampler})"


def pooled(found: Pooled) -> str:
    return f"{found.sampler}, over {counted(found.cases, 'agreeing case')}: {found.reason}"


def further_findings(case: CaseResult) -> list[FitTest]:
    """The rejecting tests to show after the one in the reason.

    Those that a wrong mean or sd explains are left out: the same element's tails, and quantities
    that are computed from it.
    """
    if case.sampling is None or case.verdict.severity < 2:
        return []
    fit, found = case.sampling.fits[-1], []
    marked = {row.name for row in case.sampling.summary if row.marked}
    said = {test.quantity for test in fit.tests[:1]}
    for test in fit.tests[1:]:
        about_marked = test.elements and marked.issuperset(test.elements)
        derived = test.quantity not in marked and fit.tests[0].quantity in marked
        if test.p_value >= fit.level / max(1, fit.tests_made) or test == fit.empty_region:
            continue
        if marked and (derived or not about_marked):
            continue
        if test.quantity not in said or test.aspect in ("location", "scale"):
            found.append(test)
        said.add(test.quantity)
    return found


def resolution(fit: GoodnessOfFitResult) -> tuple[str, str]:
    """The errors in a mean, in sds, and in an sd that would have shown; "–" where none would."""
    mean, sd = fit.resolution.mean, fit.resolution.sd
    if fit.unmixed:
        return "–", "–"
    return f"{mean:.2g}" if math.isfinite(mean) else "–", f"{sd:.1%}" if sd < 1 else "–"


def has_table(case: CaseResult) -> bool:
    return bool(case.sampling and case.sampling.summary)


def has_wrong_law(case: CaseResult) -> bool:
    """Whether the fault is in the claimed law, and not only in a predictive or an evidence."""
    besides = {code.name for code in (WRONG_EVIDENCE, WRONG_PREDICTIVE, WRONG_REFERENCE_VALUE)}
    codes = {found.code for found in case.findings if found.verdict == case.verdict}
    return case.verdict == Verdict.FORMULA_MISMATCH and not (codes and codes <= besides)


def inefficiency(case: CaseResult) -> str:
    """Draws for each effective one, in words, if the sampler agreed only by taking very many."""
    fit = case.sampling.fits[-1] if case.sampling and has_table(case) else None
    if fit is None or case.verdict != Verdict.AGREE or not fit.ess > 0:
        return ""
    cost = fit.chains * fit.draws / fit.ess
    return f"{cost:,.0f} draws for each effective one" if cost > 1 / _INEFFICIENT else ""


def advice(case: CaseResult) -> str:
    """Say what to do next. It follows from the codes of the findings behind the verdict."""
    if case.hard and case.verdict in (Verdict.SAMPLER_MISMATCH, Verdict.INCONCLUSIVE):
        return (
            "This case is built to defeat samplers, so failing it shows a limit and need not be a "
            "bug. If your models are like it, reparameterise them or try another --sampler. "
            "To keep it in CI, put it in a --baseline, which fails only if it gets worse."
        )
    if case.verdict.severity and not case.findings:
        return "This record was saved without codes. Run the case again to get advice for it."
    names = dict.fromkeys(found.code for found in case.findings if found.verdict == case.verdict)
    return " ".join(code.advice for name in names if (code := all_codes().get(name)))


def command(record: Record, case: CaseResult) -> str:
    """The command, or else the Python call, that gives this one result again."""
    if case.command:
        return case.command
    samplers = [case.sampler]
    if case.sampler == NO_SAMPLER or (case.file and case.sampler not in record.settings.samplers):
        samplers = record.settings.samplers
    return _command(record, [case.file or case.id], samplers)


def pooled_command(record: Record, found: Pooled) -> str:
    named = [found.sampler] if record.settings.samplers else []
    return _command(record, record.request.patterns, named, suite=record.request.suite)


def _command(
    record: Record, patterns: list[str], samplers: list[str], suite: str | None = None
) -> str:
    request = record.request
    given = {"suite": suite, "resolution": request.resolution, "timeout": request.timeout}
    options = {"seed": record.settings.seed} | {k: v for k, v in given.items() if v is not None}
    if not all(map(_importable, samplers)):
        names = [repr(s) if _importable(s) else re.split("[:.]", s)[-1] for s in samplers]
        what = repr(patterns[0] if len(patterns) == 1 else patterns)
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"checks.run({what}, samplers=[{', '.join(names)}], {keywords})"
    pairs = [*(("sampler", sampler) for sampler in samplers), *options.items()]
    flags = [word for name, value in pairs for word in (f"--{name}", str(value))]
    return shlex.join(["closed-form", "verify", *patterns, *flags])


def _importable(sampler: str) -> bool:
    name = sampler.partition("(")[0]
    return not name.startswith("__main__:") and "<" not in name
