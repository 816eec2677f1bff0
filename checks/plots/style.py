"""One look for every figure.

The colours are from Okabe and Ito's palette for colour-blind readers. No figure rests on colour
alone: the exact answer is always a black line, and other lines differ in their dashes.
"""

import io
from collections.abc import Iterable
from itertools import accumulate, cycle
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

EXACT = "#000000"
DRAWS = "#56B4E9"
ESTIMATE = "#0072B2"
WRONG = "#D55E00"
BAND = "#D9D9D9"
LINE = 2.2

type Style = tuple[str, Any]
"""A colour and its dashes."""

SERIES: tuple[Style, ...] = (
    (ESTIMATE, "--"),
    (WRONG, "-."),
    ("#009E73", ":"),
    ("#CC79A7", (0, (5, 1, 1, 1, 1, 1))),
)
_METHODS = {"laplace": SERIES[1], "advi": SERIES[2]}
"""Approximations, which keep their style from one figure to the next."""
_BELOW = 34
"""Points from the axes down to a legend, which clears the ticks and the label."""


def styles_of(labels: Iterable[str]) -> dict[str, Style]:
    """Return a style for each label: a method's own, and otherwise the remaining ones in turn."""
    own = {label: _METHODS.get(str(label).lower()) for label in labels}
    rest = cycle(style for style in SERIES if style not in own.values())
    return {label: style or next(rest) for label, style in own.items()}


def colour_of(label: str, default: str) -> str:
    style = _METHODS.get(label.lower())
    return style[0] if style else default


def legend(ax: Axes) -> None:
    """Put a legend under the axes, where it can hide no data, in as many columns as fit."""
    labels = ax.get_legend_handles_labels()[1]
    figure = ax.get_figure(root=True)
    assert figure is not None
    room = 72 * figure.get_figwidth() * ax.get_position().width
    ax.legend(
        frameon=False,
        ncols=_columns(labels, room),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, figure, y=-_BELOW, units="points"),
        borderaxespad=0,
        columnspacing=1,
    )


def share_legend(figure: Figure) -> Figure:
    """Replace the legends of a figure's axes by one under them all, and return the figure."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
        if own := ax.get_legend():
            own.remove()
    columns = _columns(entries, 72 * figure.get_figwidth())
    figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        columnspacing=1,
    )
    return figure


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    """Return `ax`, or a new one, with these axis labels."""
    ax = ax or plt.subplots(figsize=(5, 3.5), layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _columns(labels: Iterable[str], points: float) -> int:
    """Return about how many entries of a legend fit side by side."""
    widths = sorted((38 + 5 * len(label) for label in labels), reverse=True)
    return max(1, sum(total <= points for total in accumulate(widths)))


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Return the figure as a PNG. Without this method, Jupyter shows only pyplot's figures."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def figure(columns: int = 1, rows: int = 1, **options: Any) -> tuple[Figure, Any]:
    """Make a figure as `plt.subplots` does, at a size whose text reads from the back of a room.

    pyplot does not keep the figure, so it need not be closed, and threads do not share it.
    """
    size = (7.5 if columns > 1 else 6.5, 3.4 if rows == 1 else 2.1 * rows)
    made = _Figure(size, layout="constrained")
    return made, made.subplots(rows, columns, **options)
