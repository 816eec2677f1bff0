"""One look for every figure.

The colours are from Okabe and Ito's palette for colour-blind readers. No figure rests on colour
alone: the exact answer is always a black line, and other lines differ in their dashes.
"""

import io
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

EXACT = "#000000"
DRAWS = "#56B4E9"
ESTIMATE = "#0072B2"
WRONG = "#D55E00"
BAND = "#D9D9D9"
SERIES = ((ESTIMATE, "-"), (WRONG, "--"), ("#009E73", "-."), ("#CC79A7", ":"))
"""Colours and dashes. Beside an exact curve, which is solid, the first is left out."""
LINE = 2.2


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    """`ax`, or a new one, with these axis labels."""
    ax = ax or plt.subplots(figsize=(5, 3.2), layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Jupyter shows only pyplot's figures, unless one has this method."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def figure(columns: int = 1, rows: int = 1, **options: Any) -> tuple[Figure, Any]:
    """Like `plt.subplots`, at a size whose text reads from the back of a room.

    pyplot does not keep the figure, so it need not be closed, and threads do not share it.
    """
    size = (7.5 if columns > 1 else 6.5, 3.1 if rows == 1 else 2.1 * rows)
    made = _Figure(size, layout="constrained")
    return made, made.subplots(rows, columns, **options)
