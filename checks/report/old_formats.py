"""Compare a failure with one in a baseline of format 1 or 2, which has sentences but no codes.

This is the only code that reads a message. The patterns match what those releases wrote, and so
never change. A failure is forgiven if its words are the same, or if they have today's code.
"""

import math
import re

from checks.core.evidence import FitTest
from checks.core.record import CaseResult
from checks.report.sizes import ANOTHER, LARGER, change_of_size

_VARYING = re.compile(
    r" \(\S+, line \d+[^()]*\)|\S*[/\\]\S*|0x[0-9a-f]+|[-+]?\d[\d,.]*(e[-+]?\d+)?"
)
_SHARE = re.compile(r"(\d[\d,]*) of (?:the )?(\d[\d,]*)")
_FORMAT_1_SIZE = re.compile(r": (mean|sd) is ([\d.]+)(%| sd) too (high|low)")
_CODES = {
    r"are rounded too coarsely": ("draws-rounded", ""),
    r"draws of (?P<subject>.+?) are NaN or infinite": ("impossible-draws", "not finite"),
    r"draws are outside the support": ("impossible-draws", "support"),
    r"is stuck: (?P<subject>.+?) never moves": ("chain-stuck", ""),
    r"are identical, so they were given one seed": ("chains-identical", ""),
    r"draws are too few for any test": ("too-few-draws", ""),
    r"^the draws of both .* reject the claim": ("rejected-by-two-samplers", ""),
    r"^the claim fails on its own exact draws": ("claim-inconsistent", ""),
    r"the step returned .* which the model rules out": ("step-leaves-support", ""),
    r"^the model is at odds with itself": ("model-inconsistent", ""),
    r"the sampler failed in .* simulation \d+: (?P<cause>\w+)": ("simulations-crashed", ""),
    r"the step raised at .*?: (?P<cause>[A-Z]\w+)": ("crashed", ""),
    r"^the process died": ("process-died", ""),
    r" was not run: |^pytest stopped with": ("not-run", ""),
    r"^timed out after": ("timed-out", ""),
}
"""For each of our own old sentences, today's code and the start of its cause."""


def change_from_words(old: CaseResult, new: CaseResult) -> str | None:
    """Return `ANOTHER` or `LARGER` if a failure is not the one that an old baseline describes."""
    # Today's reason may open with what was verified, and end with the old sentence.
    then, today = (_VARYING.sub("", case.reason) for case in (old, new))
    if today == then or today.endswith(f": {then}"):
        now = _shares(new.reason)
    elif _same_code(old, new):
        now = [(found.size, found.error or 0) for found in new.findings[:1] if found.size]
    elif _same_checks(old, new):
        return None
    else:
        return ANOTHER
    pairs = zip(_shares(old.reason), now, strict=False)
    grown = any(change_of_size(a, b, math.hypot(of_a, of_b)) for (a, of_a), (b, of_b) in pairs)
    return LARGER if grown else None


def has_wrong_conditional(old: CaseResult) -> bool:
    """Return whether an old result is that of a full conditional that was wrong at some state."""
    return bool(re.match(r"The conditional of .* is wrong\.", old.reason))


def _same_code(old: CaseResult, new: CaseResult) -> bool:
    for pattern, (code, cause) in _CODES.items():
        if new.findings and (match := re.search(pattern, old.reason)):
            found, named = new.findings[0], match.groupdict()
            same_subject = named.get("subject", found.subject) == found.subject
            same_cause = found.cause.startswith(named.get("cause", cause))
            return found.code == code and same_subject and same_cause
    return False


def _same_checks(old: CaseResult, new: CaseResult) -> bool:
    """Return whether the same deterministic checks did not pass, with no larger an error."""
    then = {(c.name, c.passed): c.error or math.inf for c in old.checks if not c.passed}
    now = {(c.name, c.passed): c.error or 0 for c in new.checks if not c.passed}
    return bool(now) and all(error <= 1.1 * then.get(key, -1) for key, error in now.items())


def _shares(reason: str) -> list[tuple[float, float]]:
    """Return each share of the form "12 of 1,000", with its standard error."""
    counts = [[max(1, int(n.replace(",", ""))) for n in pair] for pair in _SHARE.findall(reason)]
    # Neighbouring draws fail together, so counts scatter more than a Poisson count does.
    return [(part / whole, 2 * part**0.5 / whole) for part, whole in counts]


def change_from_format_1(reason: str, tests: list[FitTest]) -> str | None:
    """Compare rejected draws with a format-1 record, which has their error only in words."""
    same = [t for t in tests if any(f"{name}: " in reason for name in (t.quantity, *t.elements))]
    if not same:
        return ANOTHER
    if not (found := _FORMAT_1_SIZE.search(reason)):
        return None
    aspect, number, unit, side = found.groups()
    size = float(number) / (100 if unit == "%" else 1) * (1 if side == "high" else -1)
    aspect = {"mean": "location", "sd": "scale"}[aspect]
    test = next((test for test in same if test.aspect == aspect), None)
    if test is None:
        return ANOTHER
    return None if test.size is None else change_of_size(size, test.size, 2 * (test.error or 0))
