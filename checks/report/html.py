"""Write report.html, which works offline. Its text is static, and a script draws the charts."""

import base64
import hashlib
import json
import math
from collections.abc import Iterable, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from checks.core.evidence import Moments, Panel, Row, Sampling
from checks.core.record import GIVEN, NO_SAMPLER, BaselineChange, CaseResult, Record
from checks.core.text import counted, printable
from checks.findings.samplers import POOLED_BIAS
from checks.report import commands, markup, words

_STEPS = 254
"""A chart's values are stored as one byte each, which is finer than its pixels."""
_MISSING = 255
_TABLE_ROWS = 20
_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__, "page"),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(record: Record) -> str:
    """Return the report of a run as a page of HTML."""
    cases: dict[str, dict[str, CaseResult]] = {}
    for case in record.cases:
        cases.setdefault(case.id, {})[case.sampler] = case
    changes: dict[str, list[BaselineChange]] = {}
    for change in record.difference.changes if record.difference else ():
        changes.setdefault(change.id, []).append(change)
    samplers = list(dict.fromkeys(c.sampler for c in record.cases if c.sampler != NO_SAMPLER))
    # Where no case has two results, a column for each sampler would be mostly empty.
    columns = samplers if len(cases) < len(record.cases) else []
    if asked := [name for name in record.settings.samplers if name in columns]:
        columns = asked
    concern = {id: _concern(results.values(), changes.get(id, [])) for id, results in cases.items()}
    script = _ENVIRONMENT.get_template("script.js").render()
    return _ENVIRONMENT.get_template("report.html").render(
        record=record,
        difference=record.difference,
        changes=changes,
        samplers=samplers,
        columns=columns,
        cases=dict(sorted(cases.items(), key=lambda item: concern[item[0]], reverse=True)),
        failing={case.id for case in words.failures(record)},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        words=words,
        commands=commands,
        markup=markup,
        POOLED_BIAS=POOLED_BIAS,
        counted=counted,
        GIVEN=GIVEN,
        NO_SAMPLER=NO_SAMPLER,
        chart=_chart,
        figures=_figures,
        number=_number,
        shown_rows=_shown_rows,
    )


def _concern(
    results: Iterable[CaseResult], changes: Sequence[BaselineChange]
) -> tuple[bool, int, bool]:
    """Return a key that ranks regressions first, then failures, then losses of efficiency."""
    kinds = {change.kind for change in changes}
    worst = max(words.badness(case.verdict) if case.verdict.severity else 0 for case in results)
    return "regression" in kinds, worst, "slower" in kinds


def _chart(panel: Panel) -> str:
    """Encode a panel for the page's script, which takes its grids to be evenly spaced."""
    top = _largest([*panel.heights, *panel.exact])
    reach = _largest([*panel.band, *panel.ecdf_difference])
    ranges = map(_ends, (panel.edges, panel.grid, panel.probabilities))
    density = _bytes(panel.heights, 0, top), _bytes(panel.exact, 0, top)
    ecdf = _bytes(panel.ecdf_difference, -reach, reach), _bytes(panel.band, 0, reach)
    chart = [printable(panel.name), panel.discrete, *ranges, top, reach, *density, *ecdf]
    chart.append([value for value in panel.outside if math.isfinite(value)])
    return json.dumps(chart, separators=(",", ":"))


def _ends(values: Sequence[float]) -> list[float]:
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    return [finite[0], finite[-1]]


def _largest(values: Iterable[float]) -> float:
    return max((abs(value) for value in values if math.isfinite(value)), default=0.0) or 1.0


def _bytes(values: Iterable[float], low: float, high: float) -> str:
    """Encode each value as one byte on the scale from `low` to `high`, in base 64."""
    levels = (
        round((value - low) / (high - low) * _STEPS) if low <= value <= high else _MISSING
        for value in values
    )
    return base64.b64encode(bytes(levels)).decode()


def _figures(moments: Moments | None, row: Row) -> list[str]:
    """Format the mean, sd and quantiles, with digits enough for a hundredth of the spread."""
    if moments is None:
        return [""] * len(Moments.model_fields)
    spread = row.sampled.q95 - row.sampled.q05

    def digits(value: float) -> int:
        ratio = abs(value) / spread if spread > 0 else 0.0
        return min(15, max(4, 4 + int(math.log10(ratio)))) if 0 < ratio < math.inf else 4

    return ["–" if math.isnan(value) else f"{value:.{digits(value)}g}" for _, value in moments]


def _number(value: float, spec: str) -> str:
    return format(value, spec) if math.isfinite(value) else "–"


def _shown_rows(sampling: Sampling) -> list[Row]:
    """Return all the rows of a short table, or the faulty and furthest rows of a long one."""
    rows = sampling.summary
    if len(rows) <= _TABLE_ROWS:
        return rows
    named = [name for test in sampling.fits[-1].tests[:1] for name in test.elements]

    def concern(row: Row) -> tuple[bool, bool, float]:
        sizes = [abs(error) for error in row.errors if not math.isnan(error)]
        mixing = row.r_hat if sampling.fits[-1].unmixed and row.r_hat > 0 else None
        return row.marked and row.name in named, row.marked, mixing or max(sizes, default=0.0)

    return sorted(rows, key=concern, reverse=True)[:_TABLE_ROWS]
