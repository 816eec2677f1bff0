"""Decide whether a failure is the one that a baseline already has, and is no larger.

Each function compares one kind of evidence, old against new. It returns `ANOTHER` or `LARGER` if
the new is worse, and None if it is not.
"""

import math
import re
from collections.abc import Iterator

from checks.core.evidence import FitTest, Pooled, Row, Sampling
from checks.core.record import CaseResult
from checks.findings.draws import TOO_FEW_DRAWS
from checks.findings.finding import Finding, Verdict
from checks.findings.formulas import WRONG_CONDITIONAL
from checks.findings.samplers import CLAIM_INCONSISTENT, REJECTED_BY_TWO_SAMPLERS
from checks.report.old_formats import change_from_format_1, change_from_words, has_wrong_conditional
from checks.report.sizes import ANOTHER, LARGER, change_of_size

_CLEAR = 1e-12
"""A p-value so small that the baseline's run would have seen the same fault."""
_NOTABLE, _MANY = 1e-4, 3
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_SUBJECT_BY_CHANCE = {code.name for code in (REJECTED_BY_TWO_SAMPLERS, CLAIM_INCONSISTENT)}
"""Findings that name whichever quantity happened to be the furthest off."""


def worsening(old: CaseResult, new: CaseResult, same_points: bool) -> str | None:
    """Return how a case that has kept its failing verdict has got worse, or None if it has not.

    `same_points` says that both runs tried a formula at the same points.
    """
    if new.verdict == Verdict.FORMULA_MISMATCH and any(c.passed is False for c in new.checks):
        return _of_formula(old, new, same_points)
    if new.verdict == Verdict.ERROR or old.sampling is None or new.sampling is None:
        return _of_findings(old, new)
    if new.verdict == Verdict.INCONCLUSIVE:
        codes = {found.code for found in new.findings} - {found.code for found in old.findings}
        if old.findings and codes - {TOO_FEW_DRAWS.name}:  # Mixed but short is no worse than any.
            return ANOTHER
        return _of_no_answer(old.sampling, new.sampling)
    if not (old.sampling.fits[-1].rejects and new.sampling.fits[-1].rejects):
        return _of_findings(old, new)
    if old.findings and {f.code for f in new.findings} - {f.code for f in old.findings}:
        return ANOTHER
    sized = any(test.elements or test.size is not None for test in old.sampling.fits[-1].tests)
    if not (old.findings or sized):
        return change_from_format_1(old.reason, new.sampling.fits[-1].tests)
    return next(filter(None, _of_draws(old.sampling, new.sampling)), None)


def pooled_worsening(old: Pooled, new: Pooled) -> str | None:
    """Return how a pooled bias has got worse, or None if it has not."""
    pairs = (old.mean, new.mean), (old.sd, new.sd)
    found = (change_of_size(a.value, b.value, math.hypot(a.error, b.error)) for a, b in pairs)
    return next(filter(None, found), None)


def _of_findings(old: CaseResult, new: CaseResult) -> str | None:
    """Compare failures by the code, subject, cause and size of each finding."""
    if not old.findings:
        return change_from_words(old, new)
    for found in new.findings:
        alike = [known for known in old.findings if _identity(known) == _identity(found)]
        if not alike:
            return ANOTHER
        if all(changes := [_of_finding(known, found) for known in alike]):
            return changes[0]
    return None


def _identity(finding: Finding) -> tuple[str, str, str]:
    """Return what must be equal for two findings to be one failure."""
    by_chance = finding.code in _SUBJECT_BY_CHANCE
    return finding.code, "" if by_chance else finding.subject, finding.cause


def _of_finding(old: Finding, new: Finding) -> str | None:
    if old.size is None or new.size is None:
        return None
    return change_of_size(old.size, new.size, math.hypot(old.error or 0, new.error or 0))


def _of_formula(old: CaseResult, new: CaseResult, same_points: bool) -> str | None:
    then = [check for check in old.checks if check.passed is False]
    if not then:
        return _of_findings(old, new)
    if old.findings and not set(map(_identity, new.findings)) <= set(map(_identity, old.findings)):
        return ANOTHER
    conditional = any(found.code == WRONG_CONDITIONAL.name for found in new.findings)
    if conditional and not same_points and old.laws.keys() == new.laws.keys():
        # Its distributions and its error are those of whichever state was tried.
        return None if old.findings or has_wrong_conditional(old) else ANOTHER
    for a, b in ((old.laws, new.laws), (old.truth, new.truth)):
        if a and _ADDRESS.sub("", str(a)) != _ADDRESS.sub("", str(b)):
            return ANOTHER
    for check in (check for check in new.checks if check.passed is False):
        alike = [known for known in then if known.name == check.name]
        if not alike:
            return ANOTHER
        sizes = [abs(known.error) for known in alike if known.error is not None]
        # Another seed or release probes at other points, where the same fault has another size.
        if sizes and abs(check.error or 0) > max(sizes) * (1.01 if same_points else 10):
            return LARGER
    return None


def _of_no_answer(old: Sampling, new: Sampling) -> str | None:
    then, now = old.fits[-1], new.fits[-1]
    if now.unmixed:
        if not then.unmixed:
            return ANOTHER
        return LARGER if 10 * now.ess < then.ess else None
    if then.unmixed:
        return None
    if now.p_value < _CLEAR and not then.rejects:
        return ANOTHER
    return LARGER if now.reached > 2 * then.reached else None


def _of_draws(old: Sampling, new: Sampling) -> Iterator[str | None]:
    """Compare the rejecting tests, and the summary tables too, as a record keeps few tests."""
    known, found = old.fits[-1].tests, new.fits[-1].tests
    then = {row.name: errors for row in old.summary if (errors := _errors(row))}
    clear = [test for place, test in enumerate(found) if place == 0 or test.p_value < _CLEAR]
    named = {name for test in clear for name in test.elements}
    for row in new.summary:
        if row.marked or row.name in named:
            both = zip(then.get(row.name, []), _errors(row), strict=False)
            yield from (
                change_of_size(a, b, math.hypot(of_a, of_b)) for (a, of_a), (b, of_b) in both
            )
    for test in clear:
        alike = [other for other in known if other.aspect == test.aspect]
        same = [other for other in alike if other.quantity == test.quantity]
        if not same and test.aspect in ("location", "scale") and test.quantity in then:
            continue
        # Of many elements that share a fault, chance decides which are listed.
        shared = [other for other in alike if other.p_value < _NOTABLE]
        if same := same or (shared if len({other.quantity for other in shared}) >= _MANY else []):
            growths = [_of_test(other, test) for other in same]
            yield growths[0] if all(growths) else None
        elif test is found[0] or any(other.p_value > _NOTABLE for other in known):
            yield ANOTHER  # The baseline would have listed it.


def _of_test(old: FitTest, new: FitTest) -> str | None:
    if old.size is None or new.size is None:
        return None
    # A gap or an extreme draw has no standard error.
    error = math.hypot(old.error or abs(old.size) / 8, new.error or 0)
    return change_of_size(old.size, new.size, error)


def _errors(row: Row) -> list[tuple[float, float]]:
    """Return the error of the mean (in sds) and of the sd (a share), with standard errors."""
    shift, stretch = row.errors
    if row.exact is None or math.isnan(shift):
        return []
    ess = max(1.0, min(row.ess_bulk, row.ess_tail))
    return [(shift, row.mcse_mean / row.exact.sd), (stretch, 2 * (1 + stretch) / ess**0.5)]
