"""Changes of efficiency between two runs that are more than noise."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from checks.core.record import BaselineChange, CaseResult, Difference, Kind, Record, Verdict

_STANDARD_ERRORS = 4
_FEWEST_CASES = 5
"""With fewer, the scatter of the cases is too uncertain to judge their mean by."""
_NOISE_SECONDS = 0.03
"""A difference in time that the clock's ticks and the start of a process can make by themselves."""


@dataclass(frozen=True)
class Measure:
    """Effective draws for each unit of some cost."""

    name: str
    cost: Callable[[Record, CaseResult], float | None]
    """The cost of a case's last run, if it is known."""
    one_case: float
    """The least factor that is shown for a single case."""
    all_cases: float
    """The least factor that is shown for a sampler's geometric mean."""
    timed: bool = False

    def of_sound(self, record: Record, case: CaseResult) -> float | None:
        """Return the measure, or None. The ESS of chains that do not agree measures nothing."""
        if case.verdict != Verdict.AGREE or case.sampling is None:
            return None
        ess, cost = case.sampling.fits[-1].ess, self.cost(record, case)
        return ess / cost if cost and cost > 0 and 0 < ess < math.inf else None

    def log_change(self, old: Record, new: Record, a: CaseResult, b: CaseResult) -> float | None:
        """Return the log of the factor by which the measure rose from `a` to `b`, or None."""
        before, after = self.of_sound(old, a), self.of_sound(new, b)
        if not (before and after):
            return None
        if not self.timed:
            return math.log(after / before)
        # Part of a run's time is fixed, so r times the draws may fairly take 1 to r times as long.
        growth, then, now = _draws(new, b) / _draws(old, a), self.cost(old, a), self.cost(new, b)
        assert then and now
        fair = min(max(now, then * min(1, growth)), then * max(1, growth))
        excess = math.log(now / fair) if abs(now - fair) > _NOISE_SECONDS else 0.0
        return math.log(after * now / (before * then * growth)) - excess


def _draws(_: Record, case: CaseResult) -> float:
    return case.sampling.fits[-1].chains * case.sampling.fits[-1].draws if case.sampling else 0


def _gradients(_: Record, case: CaseResult) -> float | None:
    return case.sampling.gradients if case.sampling else None


def _time(kind: str) -> Callable[[Record, CaseResult], float | None]:
    return lambda record, case: getattr(record.timings.get(case.key), kind, None)


MEASURES = (
    Measure("ESS a draw", _draws, 2, 1.1),
    Measure("ESS a gradient", _gradients, 2, 1.1),
    # A busy machine halves the speed by the clock, and changes processor time far less.
    Measure("ESS a CPU second", _time("cpu"), 2.5, 1.6, timed=True),
    Measure("ESS a second", _time("sampling"), 5, 2, timed=True),
)


type _Pairs = Sequence[tuple[CaseResult, CaseResult]]


def changes(old: Record, new: Record, pairs: _Pairs) -> Iterator[BaselineChange]:
    """Yield a change for each sampler that moved as a whole, and for each case that stands out."""
    alike: dict[tuple[str, str, str], list[BaselineChange]] = {}
    for change in _by_measure(old, new, pairs):
        alike.setdefault((change.kind, change.id, change.sampler), []).append(change)
    for found in alike.values():
        yield found[0].model_copy(update={"text": "; ".join(change.text for change in found)})


def failing_on_slower(difference: Difference) -> Difference:
    """Return the difference with each loss of efficiency counted as a regression."""
    if not difference.of_kind("slower"):
        return difference
    found = [
        change.model_copy(update={"kind": "regression", "text": f"slower: {change.text}"})
        if change.kind == "slower"
        else change
        for change in difference.changes
    ]
    return difference.model_copy(update={"changes": found, "exit_code": 1})


def _by_measure(old: Record, new: Record, pairs: _Pairs) -> Iterator[BaselineChange]:
    by_sampler: dict[str, list[tuple[CaseResult, CaseResult]]] = {}
    for a, b in pairs:
        by_sampler.setdefault(a.sampler, []).append((a, b))
    for sampler, own in by_sampler.items():
        for measure in MEASURES:
            logs = {
                a.id: log for a, b in own if (log := measure.log_change(old, new, a, b)) is not None
            }
            if shared := _shared_change(list(logs.values()), measure.all_cases):
                yield _change(measure, shared, sampler, scope=f" over {len(logs)} cases")
            for name, log in logs.items():
                if min(abs(log), abs(log - shared)) > math.log(measure.one_case):
                    yield _change(measure, log, sampler, name)


def _shared_change(logs: list[float], least: float) -> float:
    """Return the mean log ratio, or 0 if the scatter of the cases could explain it."""
    if len(logs) < _FEWEST_CASES or abs(mean := statistics.fmean(logs)) <= math.log(least):
        return 0.0
    error = statistics.stdev(logs) / math.sqrt(len(logs))
    return mean if abs(mean) > _STANDARD_ERRORS * error else 0.0


def _change(
    measure: Measure, log: float, sampler: str, id: str = "", scope: str = ""
) -> BaselineChange:
    factor = f"{'rose' if log > 0 else 'fell'} by a factor of {math.exp(abs(log)):.3g}"
    kind: Kind = "note" if log > 0 else "slower"
    return BaselineChange(kind=kind, id=id, sampler=sampler, text=f"{measure.name} {factor}{scope}")
