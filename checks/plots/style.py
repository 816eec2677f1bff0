"""One look for every figure.

The colours are from Okabe and Ito's palette for colour-blind readers. No figure rests on colour
alone: the exact answer is always a black line, and other lines differ in their dashes.
"""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

EXACT = "#000000"
DRAWS = "#56B4E9"
ESTIMATE = "#0072B2"
WRONG = "#D55E00"
BAND = "#D9D9D9"
SERIES = ((ESTIMATE, "-"), (WRONG, "--"), ("#009E73", "-."), ("#CC79A7", ":"))
"""Colour and dashes of the first, second, ... line that is not the exact answer."""
LINE = 2.2


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    """`ax`, or a new one, with these axis labels."""
    ax = ax or plt.subplots(figsize=(5, 3.2), layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
