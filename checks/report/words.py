"""The sentences that the terminal, HTML, JUnit and Markdown reports share."""

import math
from collections import Counter

from checks.core.evidence import FitTest, GoodnessOfFitResult, Pooled
from checks.core.record import NO_SAMPLER, USAGE, CaseResult, Record, Verdict
from checks.core.text import counted
from checks.findings import all_codes
from checks.findings.formulas import WRONG_EVIDENCE, WRONG_PREDICTIVE, WRONG_REFERENCE_VALUE

MEANINGS = {
    Verdict.FORMULA_MISMATCH: "the formula is not this model's answer",
    Verdict.SAMPLER_MISMATCH: "the sampler or step does not follow the posterior",
    Verdict.DISAGREE: "two things that should match do not, and either may be wrong",
    Verdict.ERROR: "the case crashed or timed out",
    Verdict.INCONCLUSIVE: "the check could not settle it either way",
    Verdict.NOT_APPLICABLE: "unsupported or skipped: neither a pass nor a failure",
    Verdict.AGREE: "everything that was asked for passed, at the stated resolution",
}
"""What each verdict means, the worst first."""
_HARD = (
    "This case is built to defeat samplers, so failing it shows a limit and need not be a bug. If "
    "your models are like it, reparameterise them or try another --sampler. To keep it in CI, put "
    "it in a --baseline, which fails only if it gets worse."
)
_INEFFICIENT = 0.05
"""The ratio of effective draws to draws below which a report calls a sampler inefficient."""


def badness(verdict: Verdict) -> int:
    """Rank a verdict, from `agree` upwards. The three mismatches rank the same."""
    return len(MEANINGS) - max(2, list(MEANINGS).index(verdict))


def headline(record: Record) -> str:
    """Sum up the whole run in a few words that agree with its exit code."""
    if record.unfinished:
        waiting = sum(case.verdict.severity == 1 for case in record.cases)
        total = counted(len(record.cases), "check")
        return f"The run has not finished: no answer for {waiting:,} of {total}"
    left_out = sum(case.verdict == Verdict.NOT_APPLICABLE for case in record.cases)
    return _outcome(record) + (
        f"; {left_out:,} not checked" if 0 < left_out < len(record.cases) else ""
    )


def _outcome(record: Record) -> str:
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


def failures(record: Record) -> list[CaseResult]:
    """Return the cases that need attention, the worst first."""
    found = [case for case in record.cases if case.verdict.severity]
    return sorted(found, key=lambda case: -badness(case.verdict))


def title(case: CaseResult) -> str:
    """Name a case, with its sampler if it had one."""
    return case.id if case.sampler == NO_SAMPLER else f"{case.id} ({case.sampler})"


def pooled(found: Pooled) -> str:
    """Describe a sampler's bias over all its cases."""
    return f"{found.sampler}, over {counted(found.cases, 'agreeing case')}: {found.reason}"


def further_findings(case: CaseResult) -> list[FitTest]:
    """Return the rejecting tests to show besides the one that the reason describes.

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
    """Format the errors in a mean and in an sd that would have shown, or "–" if none would."""
    mean, sd = fit.resolution.mean, fit.resolution.sd
    if fit.unmixed:
        return "–", "–"
    return f"{mean:.2g}" if math.isfinite(mean) else "–", f"{sd:.1%}" if sd < 1 else "–"


def has_table(case: CaseResult) -> bool:
    """Return whether the case has a table of sampled and exact summaries."""
    return bool(case.sampling and case.sampling.summary)


def has_wrong_law(case: CaseResult) -> bool:
    """Return whether the claimed posterior is wrong, and not only a predictive or an evidence."""
    besides = {code.name for code in (WRONG_EVIDENCE, WRONG_PREDICTIVE, WRONG_REFERENCE_VALUE)}
    found = set(codes(case))
    return case.verdict == Verdict.FORMULA_MISMATCH and not (found and found <= besides)


def inefficiency(case: CaseResult) -> str:
    """Say how many draws each effective draw took, if a sampler agreed only by taking many."""
    fit = case.sampling.fits[-1] if case.sampling and has_table(case) else None
    if fit is None or case.verdict != Verdict.AGREE or not fit.ess > 0:
        return ""
    cost = fit.chains * fit.draws / fit.ess
    return f"{cost:,.0f} draws for each effective one" if cost > 1 / _INEFFICIENT else ""


def advice(case: CaseResult) -> str:
    """Say what to do next. It follows from the codes of the findings behind the verdict."""
    if case.hard and case.verdict in (Verdict.SAMPLER_MISMATCH, Verdict.INCONCLUSIVE):
        return _HARD
    if case.verdict.severity and not case.findings:
        return "This record was saved without codes. Run the case again to get advice for it."
    return " ".join(code.advice for name in codes(case) if (code := all_codes().get(name)))


def codes(case: CaseResult) -> list[str]:
    """Return the distinct codes of the findings that decided the verdict."""
    return list(dict.fromkeys(f.code for f in case.findings if f.verdict == case.verdict))
