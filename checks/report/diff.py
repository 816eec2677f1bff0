"""Find what changed between two records, and whether that is a regression."""

import math
from collections.abc import Iterator

from checks.core.record import (
    NO_SAMPLER,
    USAGE,
    BaselineChange,
    CaseResult,
    Difference,
    Kind,
    Record,
    Verdict,
    exit_code,
)
from checks.core.text import counted
from checks.report import efficiency
from checks.report.regression_matching import pooled_worsening, worsening

_TOLERANCE = 1e-9
"""How far an exact value may move: in sds for a mean, relative for an sd, else absolute."""
_ROUNDING = 1e-12
"""A further relative allowance, since another processor or BLAS changes the last digits."""
_NEAR_MISS = 1.3


def diff(old: Record, new: Record) -> Difference:
    """Compare a run with its baseline.

    A changed exact value, a vanished case and any failure that `old` lacks are regressions.
    A failure that `old` has is forgiven only if it is the same one, and no larger.
    """
    pairs = _pairs(old, new)
    kept, known = {a.key for a, _ in pairs}, {b.key for _, b in pairs}
    added = [case for case in new.cases if case.key not in known]
    verdicts = [change for a, b in pairs if (change := _of_verdict(a, b, old, new))]
    # A formula that has gone wrong is one regression, however many of its values moved.
    broken = {b.id for a, b in pairs if a.verdict != b.verdict == Verdict.FORMULA_MISMATCH}
    changes = [
        *_of_pooled(old, new),
        *verdicts,
        *(c for a, b in pairs if b.id not in broken for c in _changed_values(a, b)),
        *(_about(case, "regression", "vanished") for case in old.cases if case.key not in kept),
        *efficiency.changes(old, new, pairs),
        *_changed("version", old.versions, new.versions),
        *_changed("setting", dict(old.settings), dict(new.settings)),
    ]
    for case in added:
        reason = f": {case.reason}" if case.verdict.severity else ""
        kind: Kind = "regression" if case.verdict.severity == 2 else "note"
        changes.append(_about(case, kind, f"new case: {case.verdict}{reason}"))
    # Cases that are as they were pass, unless the run checked nothing at all.
    held = [Verdict.AGREE for _, b in pairs if b.verdict != Verdict.NOT_APPLICABLE]
    code = exit_code([*held, *(case.verdict for case in added)])
    if any(change.kind == "regression" for change in changes):
        code = 1
    return Difference(
        compared=len(known),
        changes=list(dict.fromkeys(changes)),  # A formula's changes repeat under each sampler.
        exit_code=code if old.cases else USAGE,
    )


def _pairs(old: Record, new: Record) -> list[tuple[CaseResult, CaseResult]]:
    """Pair the old and new results of each case. One with no sampler pairs with any sampler."""
    before: dict[str, dict[str, CaseResult]] = {}
    for case in old.cases:
        before.setdefault(case.id, {})[case.sampler] = case
    by_default, pairs = not old.settings.samplers and not new.settings.samplers, []
    keys = {case.key for case in new.cases}
    for case in new.cases:
        earlier = before.get(case.id, {})
        pairs += [
            (known, case)
            for sampler, known in earlier.items()
            if sampler == case.sampler
            or (known.key not in keys and (by_default or NO_SAMPLER in (sampler, case.sampler)))
        ]
    return pairs


def _about(case: CaseResult, kind: Kind, text: str) -> BaselineChange:
    sampler = "" if case.sampler == NO_SAMPLER else case.sampler
    return BaselineChange(kind=kind, id=case.id, sampler=sampler, text=text)


def _of_verdict(a: CaseResult, b: CaseResult, old: Record, new: Record) -> BaselineChange | None:
    """Return the change in the verdict of a case, which was `a` in `old` and is `b` in `new`."""
    moved = f"{a.verdict} → {b.verdict}: {b.reason}"
    if _near_miss(a, b, new.settings.resolution):
        return _about(b, "note", f"within noise: {moved}")
    if a.verdict != b.verdict:
        if b.verdict == Verdict.AGREE:
            return _about(b, "note", f"improved: {moved}")
        return _about(b, "regression", moved)
    if not b.verdict.severity:
        return None
    then, now = ((run.settings.seed, run.versions.get("closed-form")) for run in (old, new))
    if worse := worsening(a, b, same_points=then == now):
        text = f"{worse}: {b.reason.removesuffix('.')}. The baseline has: {a.reason}"
        return _about(b, "regression", text)
    return _about(b, "known", f"{b.verdict}: {b.reason}")


def _of_pooled(old: Record, new: Record) -> Iterator[BaselineChange]:
    before = {found.sampler: found for found in old.pooled if found.rejects}
    for found in new.pooled:
        known, text = before.get(found.sampler), f"pooled over its cases: {found.reason}"
        if not found.rejects:
            if known:
                yield BaselineChange(kind="note", sampler=found.sampler, text=f"now passes: {text}")
        elif known is None:
            yield BaselineChange(kind="regression", sampler=found.sampler, text=text)
        elif worse := pooled_worsening(known, found):
            text = f"{worse}: {text}. The baseline has: {known.reason}"
            yield BaselineChange(kind="regression", sampler=found.sampler, text=text)
        else:
            yield BaselineChange(kind="known", sampler=found.sampler, text=text)


def _near_miss(old: CaseResult, new: CaseResult, goal: float) -> bool:
    """Return whether a case that needed its whole budget to agree now just fails to, by chance."""
    if (old.verdict, new.verdict) != (Verdict.AGREE, Verdict.INCONCLUSIVE):
        return False
    if old.sampling is None or new.sampling is None:
        return False
    then, now = old.sampling.fits[-1], new.sampling.fits[-1]
    sound = not now.unmixed and not any(fit.rejects for fit in new.sampling.fits)
    as_long = then.draws * _NEAR_MISS >= now.draws
    return sound and as_long and goal < now.reached <= _NEAR_MISS * then.reached


def _changed_values(old: CaseResult, new: CaseResult) -> Iterator[BaselineChange]:
    if new.verdict == Verdict.ERROR and not new.exact:
        return
    for name, before in old.exact.items():
        after = new.exact.get(name, [])
        if len(after) != len(before):
            text = f"exact {name} had {counted(len(before), 'value')}, now {len(after)}"
            yield BaselineChange(kind="regression", id=old.id, text=text)
            continue
        sds = old.exact.get(name.removesuffix(".mean") + ".sd", [])
        for index, (a, b) in enumerate(zip(before, after, strict=True)):
            scale = 1.0 if name == "log_evidence" else abs(a)
            if index < len(sds) and math.isfinite(sds[index]):
                scale = sds[index]
            if not _same(a, b, scale):
                element = f"{name}[{index}]" if len(before) > 1 else name
                text = f"exact {element} changed from {a:.14g} to {b:.14g}"
                yield BaselineChange(kind="regression", id=old.id, text=text)
                break


def _same(a: float, b: float, scale: float) -> bool:
    if not (math.isfinite(a) and math.isfinite(b)):
        return repr(a) == repr(b)
    return abs(a - b) <= _TOLERANCE * scale + _ROUNDING * abs(a)


def _changed[T](kind: str, old: dict[str, T], new: dict[str, T]) -> Iterator[BaselineChange]:
    for name in old | new:
        if old.get(name) != new.get(name):
            text = f"{kind} {name}: {old.get(name, 'absent')} → {new.get(name, 'absent')}"
            yield BaselineChange(kind="note", text=text)
