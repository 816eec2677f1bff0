"""What every check returns: a verdict that prints, plots, asserts, and hands its draws to ArviZ."""

import textwrap
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jinja2 import Template
from pydantic import PrivateAttr

from checks.core import record
from checks.core.decision import decide_on
from checks.core.draws import Trace
from checks.core.evidence import Panel, Row
from checks.core.outcome import Outcome
from checks.core.policy import Policy
from checks.core.problem import Problem
from checks.core.progress import listener
from checks.core.record import NO_SAMPLER, CaseResult, Verdict
from checks.core.running import keeps_going, record_result
from checks.core.text import printable
from checks.findings.finding import Finding
from checks.interpreter.errors import GraphError
from checks.model.threads import warning_filters_kept

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 100
_ROWS = 12
_MARKS = {True: "passed", False: "FAILED", None: "unknown"}
_COLOURS = ("#1a7f37", "#9a6700", "#cf222e")
_HEADINGS = ("", "exact mean", "sampled mean", "exact sd", "sampled sd", "ESS", "R-hat")
_HTML = """\
<div><p><strong style="color: {{ colour }}">{{ verdict }}</strong>: {{ reason }}</p>
{% for table, side in ((checks, "left"), (summary, "right")) if table %}<table>
{% for row in table %}<tr>{% for cell in row %}\
<td style="text-align: {{ side }}">{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>{% endfor %}{% for note in notes %}<p>{{ note }}</p>{% endfor %}</div>"""


class Result(CaseResult):
    """The verdict of one check, and the evidence for it.

    `verdict` equals a string, such as "agree" or "formula_mismatch". `reason` says why, and for a
    wrong formula, what the right one is. `findings` says the same with stable codes, for programs,
    and is empty for "agree". `checks` are the deterministic checks.
    """

    _trace: Callable[[], Trace] | None = PrivateAttr(None)
    _panels: Callable[[], Sequence[Panel]] = PrivateAttr(tuple)
    _folder: Path | None = PrivateAttr(None)
    _idata: Any = PrivateAttr(None)

    @classmethod
    def judging(
        cls,
        problem: Problem,
        policy: Policy,
        judge: Callable[[Problem, Policy], Outcome],
        progress: bool = True,
    ) -> Self:
        """Run one check, and return its result. Every public function ends here."""
        if not isinstance(progress, bool):
            raise ValueError(f"progress must be True or False, not {progress!r}")
        shown = nullcontext() if progress else listener.set(lambda words, share: None)
        with shown, warning_filters_kept():
            try:
                outcome = judge(problem, policy)
            except GraphError as error:
                outcome = Outcome.of_crash("the model", error.__cause__ or error, str(error))
        return cls.of(problem, policy, outcome)

    @classmethod
    def of(cls, problem: Problem, policy: Policy, outcome: Outcome) -> Self:
        """Return the result of a judged problem, and tell any run that is collecting checks."""
        described = {key: value for key, value in asdict(problem.description).items() if value}
        result = cls(
            id=problem.id,
            **vars(outcome.decision),
            seed=policy.seed,
            **{"sampler": NO_SAMPLER, **outcome.evidence, **described},
        )
        result._trace, result._panels = outcome.trace, outcome.panels
        record_result(result, outcome.cpu_seconds)
        return result

    @classmethod
    def stopped_by(
        cls, finding: Finding, id: str = "", sampler: str = NO_SAMPLER, **fields: Any
    ) -> Self:
        """Return the result of a case that a finding stopped before it verified anything."""
        return cls(id=id, sampler=sampler, **vars(decide_on(finding)), **fields)

    @property
    def case(self) -> CaseResult:
        """All of the evidence, as it stands in a record."""
        return CaseResult.model_construct(self.model_fields_set, **dict(self))

    @property
    def idata(self) -> Any:
        """The last run as a DataTree: its draws, the sampler's statistics, and predictions."""
        if self._idata is None:
            if self._trace is not None:
                self._idata = self._trace().datatree()
            elif self.draws_file and self._folder is not None:
                import xarray

                self._idata = xarray.load_datatree(
                    self._folder / self.draws_file, engine="h5netcdf"
                )
            elif self.sampling is not None:
                raise ValueError(
                    f"the draws of {self.id} were not kept: a record's folder has only those of "
                    "failing cases. checks.run keeps them all in memory"
                )
            else:
                raise ValueError(f"there are no draws, since nothing was sampled: {self.reason}")
        return self._idata

    def summary(self) -> Any:
        """Return `az.summary` of the draws, with the exact mean, sd and quantiles beside it."""
        from checks.stats.table import beside_exact

        return beside_exact(self.idata, self.sampling.summary if self.sampling else [])

    def assert_agrees(self) -> None:
        """Raise `AssertionError` unless the verdict is `agree`. `inconclusive` fails too."""
        __tracebackhide__ = True
        # Under `closed-form verify` the record holds the verdict, and later checks must still run.
        if not self and not keeps_going():
            raise AssertionError(str(self))

    def plot(self) -> Figure:
        """Plot draws from the model under each claimed density, and how their CDFs differ."""
        from checks.plots import plot_panels

        sampled = self.sampling.panels if self.sampling else []
        curve = "claimed" if self.verdict == Verdict.FORMULA_MISMATCH else "exact"
        return plot_panels(sampled or self.panels or self._panels(), curve=curve)

    def detached(self, keep_draws: bool = False) -> Result:
        """Return a copy that no longer needs the model, to pass to another process.

        A failure always keeps its draws, and a mismatch its plots.
        """
        copy = Result.model_construct(self.model_fields_set, **dict(self))
        if self.verdict.severity == 2 and self.sampling is None:
            copy = copy.model_copy(update={"panels": list(self._panels())})
        if self._trace is not None and (keep_draws or self.verdict.severity):
            copy._trace = partial(Trace, **vars(self._trace()))
        return copy

    def trace(self) -> Trace | None:
        """Return the draws that are held in memory, as plain arrays."""
        return self._trace() if self._trace else None

    def located(self, folder: Path) -> Self:
        """Return a copy that looks for its `draws_file` in this folder."""
        copy = self.model_copy()
        copy._folder = folder.resolve()
        return copy

    def __bool__(self) -> bool:
        """Return whether the verdict is `agree`, so that `assert result` fails on a mismatch."""
        return self.verdict == Verdict.AGREE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CaseResult) and dict(self) == dict(other)

    def __repr__(self) -> str:
        lines = [textwrap.fill(f"{self.verdict}: {self.reason}", _WIDTH, subsequent_indent="  ")]
        for mark, name, message in self._check_table():
            start = f"  {mark:<8}{name}: "
            lines.append(textwrap.fill(start + message, _WIDTH, subsequent_indent=" " * 10))
        if table := self._short_table():
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            lines.append("")
            lines += ["  " + "  ".join(map(str.rjust, row, widths, strict=True)) for row in table]
        lines += [
            textwrap.fill(f"  {note}", _WIDTH, subsequent_indent="  ") for note in self._notes()
        ]
        return printable("\n".join(lines))

    __str__ = __repr__

    def _repr_html_(self) -> str:
        template: Template = Template(_HTML, autoescape=True)
        return template.render(
            colour=_COLOURS[self.verdict.severity],
            verdict=self.verdict,
            reason=self.reason,
            checks=self._check_table(),
            summary=self._short_table(),
            notes=self._notes(),
        )

    def _check_table(self) -> list[tuple[str, str, str]]:
        table = [
            (_MARKS[c.passed], c.name, "see above" if c.message == self.reason else c.message)
            for c in self.checks
        ]
        if self.route or self.fallback:
            table.append(("", "sampled by", "; ".join(filter(None, (self.route, self.fallback)))))
        return table

    def _table(self) -> list[Sequence[str]]:
        """Return the headings, and then a row for each element."""
        rows = self.sampling.summary if self.sampling else []
        return [_HEADINGS, *map(_cells, rows)] if rows else []

    def _notes(self) -> list[str]:
        """Return the remarks on the rows that are shown, such as why an sd is no guide."""
        rows = self.sampling.summary[:_ROWS] if self.sampling else []
        return [f"{row.name}: {row.note}" for row in rows if row.note]

    def _short_table(self) -> list[Sequence[str]]:
        table = self._table()
        if (more := len(table) - 1 - _ROWS) > 0:
            return [*table[: 1 + _ROWS], [f"and {more} more", *[""] * (len(table[0]) - 1)]]
        return table


class Record(record.Record):
    """A run: its settings and versions, and one `Result` for each case and sampler."""

    cases: list[Result]  # type: ignore[assignment]

    @classmethod
    def parse(cls, content: bytes, path: str | Path) -> Self:
        loaded = super().parse(content, path)
        cases = [result.located(Path(path).parent) for result in loaded.cases]
        return loaded.model_copy(update={"cases": cases})


def _cells(row: Row) -> list[str]:
    mean, sd = (f"{row.exact.mean:.6g}", f"{row.exact.sd:.4g}") if row.exact else ("", "")
    sampled = row.sampled
    mixing = f"{min(row.ess_bulk, row.ess_tail):,.0f}", f"{row.r_hat:.3f}"
    return [
        f"{row.name} ✕" if row.marked else row.name,
        mean,
        f"{sampled.mean:.6g}",
        sd,
        f"{sampled.sd:.4g}",
        *mixing,
    ]
