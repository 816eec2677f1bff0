"""What happened to each case and each sampler over a series of runs."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from checks.core.evidence import Pooled
from checks.core.record import NO_SAMPLER, CaseResult, Record, Verdict
from checks.report import efficiency


@dataclass(frozen=True)
class Turn:
    """A run in which a case went bad, failed in a new way, or was mended."""

    run: int
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Series:
    """One case under one sampler, or one sampler's pooled bias, over the runs."""

    name: str
    turns: list[Turn]
    """Empty if it was never bad. Otherwise the first is its first bad run."""
    verdicts: list[Verdict | None]
    """One for each run, or None where the run did not have it."""

    @classmethod
    def of(cls, name: str, results: Sequence[tuple[Verdict, str] | None]) -> Series:
        """Return the series of these verdicts, each of which comes with its reason."""
        turns, state = [], Verdict.AGREE
        for run, result in enumerate(results):
            # A case that was not sampled is no better and no worse than it was.
            if result and result[0] not in (state, Verdict.NOT_APPLICABLE):
                turns.append(Turn(run, *result))
                state = result[0]
        return cls(name, turns, [result[0] if result else None for result in results])

    @property
    def still_bad(self) -> bool:
        return bool(self.turns) and self.turns[-1].verdict != Verdict.AGREE

    @property
    def last_good(self) -> int | None:
        """The last run that agreed before the first bad one, if any did."""
        before = self.verdicts[: self.turns[0].run]
        return max((run for run, v in enumerate(before) if v == Verdict.AGREE), default=None)

    def spells(self) -> Iterator[tuple[Verdict | None, int, int]]:
        """Yield each stretch of equal verdicts, with its first run and its length."""
        for verdict, members in groupby(enumerate(self.verdicts), key=lambda pair: pair[1]):
            runs = [run for run, _ in members]
            yield verdict, runs[0], len(runs)


class History:
    """Records in order of time."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.labels = [record.label for record in records]
        self._runs = [{(case.id, case.sampler): case for case in r.cases} for r in records]
        keys = list(dict.fromkeys(key for run in self._runs for key in run))
        sampled = {id for id, sampler in keys if sampler != NO_SAMPLER}
        self._keys = [key for key in keys if key[1] != NO_SAMPLER or key[0] not in sampled]
        self.samplers = list(dict.fromkeys(name for _, name in self._keys if name != NO_SAMPLER))
        series = [*map(self._of_bias, self.samplers), *map(self._of_case, self._keys)]
        self.series = [one for one in series if any(one.verdicts)]
        self.bad = sorted(
            (one for one in self.series if one.turns),
            key=lambda one: (not one.still_bad, one.turns[0].run),
        )
        """Those that were ever bad: first those that still are, and then by their first bad run."""

    def story(self, series: Series) -> str:
        """Return a line that names the first bad run of a series, and each change since."""
        first, *later = series.turns
        parts = [f"first bad in {self.labels[first.run]} ({first.verdict})"]
        for turn in later:
            change = "mended" if turn.verdict == Verdict.AGREE else turn.verdict
            parts.append(f"{change} in {self.labels[turn.run]}")
        return "; ".join(parts)

    def pooled(self, sampler: str) -> list[Pooled | None]:
        """Return the sampler's pooled bias in each run, or None where nothing was pooled."""
        return [next((p for p in r.pooled if p.sampler == sampler), None) for r in self.records]

    def efficiency(self, sampler: str, measure: efficiency.Measure) -> list[float]:
        """Return the geometric mean of a measure over the sampler's cases, in each run, or NaN.

        Each case is taken relative to its own mean over the runs, so that the line does not jump
        when a case is added or fails.
        """
        by_run: list[list[float]] = [[] for _ in self.records]
        levels = []
        for key in (key for key in self._keys if key[1] == sampler):
            logs = {
                run: math.log(value)
                for run, cases in enumerate(self._runs)
                if key in cases and (value := measure.of_sound(self.records[run], cases[key]))
            }
            if logs:
                levels.append(statistics.fmean(logs.values()))
            for run, log in logs.items():
                by_run[run].append(log - levels[-1])
        return [
            math.exp(statistics.fmean(logs) + statistics.fmean(levels)) if logs else math.nan
            for logs in by_run
        ]

    def slowdowns(self) -> Iterator[str]:
        """Yield a line for each loss of efficiency, beyond noise, from one run to the next."""
        for (old, before), (new, after) in pairwise(zip(self.records, self._runs, strict=True)):
            pairs = [(before[key], case) for key, case in after.items() if key in before]
            for change in efficiency.changes(old, new, pairs):
                if change.kind == "slower":
                    yield f"slower in {new.label}: {change}"

    def _of_case(self, key: tuple[str, str]) -> Series:
        # A case whose formula is wrong is not sampled, and that result stands for every sampler's.
        cases: list[CaseResult | None] = [
            run.get(key) or run.get((key[0], NO_SAMPLER)) for run in self._runs
        ]
        name = key[0] if key[1] == NO_SAMPLER else f"{key[0]} ({key[1]})"
        return Series.of(name, [(case.verdict, case.reason) if case else None for case in cases])

    def _of_bias(self, sampler: str) -> Series:
        verdicts = {True: Verdict.SAMPLER_MISMATCH, False: Verdict.AGREE}
        found = [(verdicts[p.rejects], p.reason) if p else None for p in self.pooled(sampler)]
        return Series.of(f"pooled bias ({sampler})", found)
