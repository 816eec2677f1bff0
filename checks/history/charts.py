"""A sampler's pooled bias and efficiency over the runs, as SVG images."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from checks.core.evidence import Pooled
from checks.core.text import one_line
from checks.history.timeline import History
from checks.report.efficiency import MEASURES

_BLUE, _RED = "#0072b2", "#b83c00"
"""The colours of the report's style sheet."""
_LABEL_LENGTH = 14
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A label may hold dollar signs.
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def charts(history: History, sampler: str) -> Iterator[tuple[str, str]]:
    """Yield the title and the data URL of each chart for which the records have numbers."""
    drawings: dict[str, Callable[[Axes], None]] = {}
    if any(pooled := history.pooled(sampler)):
        drawings["Pooled error of the sds, ± 2 standard errors"] = partial(_bias, pooled, "sd")
        drawings["Pooled error of the means, in sds"] = partial(_bias, pooled, "mean")
    for measure in MEASURES:
        if np.isfinite(values := history.efficiency(sampler, measure)).any():
            drawings[measure.name] = partial(_efficiency, values)
    for title, draw in drawings.items():
        yield title, _image(draw, history.labels)


def _bias(pooled: Sequence[Pooled | None], moment: str, axes: Axes) -> None:
    axes.axhline(0, color="black", linewidth=0.8)
    for rejects, colour, marker in ((False, _BLUE, "o"), (True, _RED, "X")):
        found = {n: getattr(p, moment) for n, p in enumerate(pooled) if p and p.rejects == rejects}
        values, bars = [e.value for e in found.values()], [2 * e.error for e in found.values()]
        axes.errorbar(list(found), values, bars, fmt=marker, color=colour, ms=4, elinewidth=0.8)
    if moment == "sd":
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _efficiency(values: Sequence[float], axes: Axes) -> None:
    axes.plot(values, "o-", color=_BLUE, ms=3, linewidth=1)
    axes.set_ylim(0, 1.1 * np.nanmax(values))


def _image(draw: Callable[[Axes], None], labels: Sequence[str]) -> str:
    def label(run: float, _: int) -> str:
        return one_line(labels[int(run)])[:_LABEL_LENGTH] if run in range(len(labels)) else ""

    svg = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        axes = (figure := Figure(figsize=(4, 2.4))).add_axes((0.17, 0.33, 0.8, 0.63))
        draw(axes)
        axes.set_xlim(-0.5, len(labels) - 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter(FuncFormatter(label))
        axes.tick_params("x", labelrotation=35, labelrotation_mode="xtick")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
