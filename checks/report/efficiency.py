"""Changes of efficiency between two runs that are more than noise."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from checks.core.record import BaselineChange, CaseResult, Kind, Record, Verdict

_STANDARD_ERRORS = 4
_FEWEST_CASES = 5


@dataclass(frozen=True)
class _Measure:
    name: str
    of: Callable[[Record, CaseResult], float | None]
    one_case: float
    """The least factor that is shown for a single case."""
    all_cases: float
    """The least factor that is shown for a sampler's geometric mean."""


def _ess_per_draw(_: Record, case: CaseResult) -> float | None:
    fit = case.sampling.fits[-1] if case.sampling else None
    return fit.ess / (fit.chains * fit.draws) if fit and fit.chains * fit.draws else None


def _ess_per_gradient(_: Record, case: CaseResult) -> float | None:
    return case.sampling.ess_per_gradient if case.sampling else None


_MEASURES = (
    _Measure("ESS a draw", _ess_per_draw, 2, 1.1),
    _Measure("ESS a gradient", _ess_per_gradient, 2, 1.1),
    _Measure("ESS a second", Record.ess_per_second, 5, 2),  # A busy machine halves it.
)


type _Pairs = Sequence[tuple[CaseResult, CaseResult]]


def changes(old: Record, new: Record, pairs: _Pairs) -> Iterator[BaselineChange]:
    """A change for each sampler that moved as a whole, and for each case that stands out."""
    alike: dict[tuple[str, str, str], list[BaselineChange]] = {}
    for change in _by_measure(old, new, pairs):
        alike.setdefault((change.kind, change.id, change.sampler), []).append(change)
    for found in alike.values():
        yield found[0].model_copy(update={"text": "; ".join(change.text for change in found)})


def _by_measure(old: Record, new: Record, pairs: _Pairs) -> Iterator[BaselineChange]:
    # The ESS of chains that did not mix, or that are wrong, measures nothing.
    sound = [(a, b) for a, b in pairs if a.verdict == b.verdict == Verdict.AGREE]
    for sampler in dict.fromkeys(case.sampler for case, _ in sound):
        for measure in _MEASURES:
            logs = {}
            for a, b in (pair for pair in sound if pair[0].sampler == sampler):
                before, after = measure.of(old, a) or 0, measure.of(new, b) or 0
                if 0 < before < math.inf and 0 < after < math.inf:
                    logs[a.id] = math.log(after / before)
            if shared := _shared_change(list(logs.values()), measure.all_cases):
                yield _change(measure, shared, sampler, scope=f" over {len(logs)} cases")
            for name, log in logs.items():
                if min(abs(log), abs(log - shared)) > math.log(measure.one_case):
                    yield _change(measure, log, sampler, name)


def _shared_change(logs: list[float], least: float) -> float:
    """The mean log ratio, or 0 if the scatter of the cases could explain it."""
    if len(logs) < _FEWEST_CASES:
        return 0.0
    mean, error = statistics.fmean(logs), statistics.stdev(logs) / math.sqrt(len(logs))
    return mean if abs(mean) > max(math.log(least), _STANDARD_ERRORS * error) else 0.0


def _change(
    measure: _Measure, log: float, sampler: str, id: str = "", scope: str = ""
) -> BaselineChange:
    factor = f"{'rose' if log > 0 else 'fell'} by a factor of {math.exp(abs(log)):.3g}"
    kind: Kind = "note" if log > 0 else "slower"
    return BaselineChange(kind=kind, id=id, sampler=sampler, text=f"{measure.name} {factor}{scope}")
