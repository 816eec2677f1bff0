"""Whether a failure is the one that a baseline already has, and no larger.

Each function compares one kind of evidence, old against new. It returns `ANOTHER` or `LARGER` if
the new is worse, and None if it is not.
"""

import math
import re
from collections.abc import Iterator

from checks.core.evidence import FitTest, Pooled, Row, Sampling
from checks.core.record import CaseResult, Verdict

ANOTHER, LARGER = "another failure", "a larger failure"
_STANDARD_ERRORS = 4
_SLACK = 1.1
"""Standard errors are rough where a sampler is wrong, so a size may grow by this factor on top."""
_CLEAR = 1e-12
"""A p-value so small that the baseline's run would have seen the same fault."""
_NOTABLE, _MANY = 1e-4, 3
_VARYING = re.compile(
    r" \(\S+, line \d+[^()]*\)|\S*[/\\]\S*|0x[0-9a-f]+|[-+]?\d[\d,.]*(e[-+]?\d+)?"
)
_ADDRESS = re.compile(r"0x[0-9a-f]+")
_SHARE = re.compile(r"(\d[\d,]*) of (?:the )?(\d[\d,]*)")
_FORMAT_1_SIZE = re.compile(r": (mean|sd) is ([\d.]+)(%| sd) too (high|low)")


def worsening(old: CaseResult, new: CaseResult, same_seed: bool) -> str | None:
    """How a case that has kept its failing verdict is worse, if it is."""
    if new.verdict == Verdict.FORMULA_MISMATCH and any(c.passed is False for c in new.checks):
        return _of_formula(old, new, same_seed)
    if new.verdict == Verdict.ERROR or old.sampling is None or new.sampling is None:
        return _of_words(old.reason, new.reason)
    if new.verdict == Verdict.INCONCLUSIVE:
        return _of_no_answer(old.sampling, new.sampling)
    if not (old.sampling.fits[-1].rejects and new.sampling.fits[-1].rejects):
        return _of_words(old.reason, new.reason)
    if not any(test.elements or test.size is not None for test in old.sampling.fits[-1].tests):
        return _of_format_1(old.reason, new.sampling.fits[-1].tests)
    return next(filter(None, _of_draws(old.sampling, new.sampling)), None)


def pooled_worsening(old: Pooled, new: Pooled) -> str | None:
    pairs = (old.mean, new.mean), (old.sd, new.sd)
    found = (_of_size(a.value, b.value, math.hypot(a.error, b.error)) for a, b in pairs)
    return next(filter(None, found), None)


def _of_size(old: float, new: float, error: float) -> str | None:
    """A size may shrink towards 0, but not grow or pass through it."""
    noise = _STANDARD_ERRORS * error
    if old * new < 0 and abs(new) > noise:
        return ANOTHER
    return LARGER if abs(new) > _SLACK * abs(old) + noise else None


def _of_words(old: str, new: str) -> str | None:
    """Two messages are the same if they differ only in numbers, paths and lines."""
    if _VARYING.sub("", old) != _VARYING.sub("", new):
        return ANOTHER
    shares = zip(_SHARE.findall(old), _SHARE.findall(new), strict=False)
    for then, now in shares:
        a, of_a, b, of_b = (max(1, int(n.replace(",", ""))) for n in (*then, *now))
        # Neighbouring draws fail together, so counts scatter more than Poisson's.
        error = 2 * math.hypot(a**0.5 / of_a, b**0.5 / of_b)
        if _of_size(a / of_a, b / of_b, error):
            return LARGER
    return None


def _of_formula(old: CaseResult, new: CaseResult, same_seed: bool) -> str | None:
    then = [check for check in old.checks if check.passed is False]
    if not then:
        return _of_words(old.reason, new.reason)
    for a, b in ((old.laws, new.laws), (old.truth, new.truth)):
        if a and _ADDRESS.sub("", str(a)) != _ADDRESS.sub("", str(b)):
            return ANOTHER
    for check in (check for check in new.checks if check.passed is False):
        alike = [known for known in then if known.name == check.name]
        if not alike:
            return ANOTHER
        sizes = [abs(known.error) for known in alike if known.error is not None]
        # Another seed probes at other points, where the same fault has another size.
        if sizes and check.error is not None:
            if abs(check.error) > max(sizes) * (1.01 if same_seed else 10):
                return LARGER
        elif all(_of_words(known.message, check.message) for known in alike):
            return ANOTHER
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
    """Compare the findings, and also the summary tables: a record keeps only a few findings."""
    known, found = old.fits[-1].tests, new.fits[-1].tests
    then = {row.name: errors for row in old.summary if (errors := _errors(row))}
    clear = [test for place, test in enumerate(found) if place == 0 or test.p_value < _CLEAR]
    named = {name for test in clear for name in test.elements}
    for row in new.summary:
        if row.marked or row.name in named:
            both = zip(then.get(row.name, []), _errors(row), strict=False)
            yield from (_of_size(a, b, math.hypot(of_a, of_b)) for (a, of_a), (b, of_b) in both)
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
    return _of_size(old.size, new.size, error)


def _errors(row: Row) -> list[tuple[float, float]]:
    """The errors of the mean, in sds, and of the sd, as a share, each with its standard error."""
    shift, stretch = row.errors
    if row.exact is None or math.isnan(shift):
        return []
    ess = max(1.0, min(row.ess_bulk, row.ess_tail))
    return [(shift, row.mcse_mean / row.exact.sd), (stretch, 2 * (1 + stretch) / ess**0.5)]


def _of_format_1(reason: str, tests: list[FitTest]) -> str | None:
    """A format-1 record has the size of its finding only in words."""
    same = [t for t in tests if any(f"{name}: " in reason for name in (t.quantity, *t.elements))]
    if not same:
        return ANOTHER
    if not (found := _FORMAT_1_SIZE.search(reason)):
        return None
    aspect, number, unit, side = found.groups()
    size = float(number) / (100 if unit == "%" else 1) * (1 if side == "high" else -1)
    test = next((test for test in same if test.finding.startswith(aspect)), None)
    if test is None:
        return ANOTHER
    return None if test.size is None else _of_size(size, test.size, 2 * (test.error or 0))
