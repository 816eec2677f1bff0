"""The panels of a result: draws under the exact distribution, and the ECDF difference."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from checks.core.evidence import Panel
from checks.plots.style import (
    BAND,
    DRAWS,
    ESTIMATE,
    EXACT,
    LINE,
    WRONG,
    colour_of,
    labelled,
    legend,
)


def plot_density(
    panel: Panel, ax: Axes | None = None, *, label: str = "draws", curve: str = "exact"
) -> Axes:
    """Draw a histogram of the draws under the density, which the legend calls `curve`."""
    ax = labelled(ax, panel.name, "probability" if panel.discrete else "density")
    ax.stairs(panel.heights, panel.edges, fill=True, color=colour_of(label, DRAWS), label=label)
    line = {"linestyle": "", "marker": "o"} if panel.discrete else {"linewidth": LINE}
    ax.plot(panel.grid, panel.exact, color=EXACT, markersize=4, label=curve, **line)
    if panel.outside:
        low, high = panel.edges[0], panel.edges[-1]
        at = np.clip(panel.outside, low - (high - low) / 10, high + (high - low) / 10)
        ax.plot(at, 0 * at, "x", color=WRONG, clip_on=False, label="outside the support")
    ax.set_ylim(bottom=0)
    legend(ax)
    return ax


def plot_ecdf(panel: Panel, ax: Axes | None = None, *, curve: str = "exact") -> Axes:
    """Draw the ECDF less the exact CDF, in a 95% band that allows for autocorrelation."""
    ax = labelled(ax, f"{curve} CDF of {panel.name}", f"ECDF − {curve} CDF")
    at, band = [0, *panel.probabilities, 1], np.pad(panel.band, 1)
    ax.fill_between(at, -band, band, color=BAND, linewidth=0, label="95% band")
    ax.axhline(0, color=EXACT, linewidth=1)
    ax.plot(at, np.pad(panel.ecdf_difference, 1), color=ESTIMATE, linewidth=LINE, label="draws")
    reach = np.nanmax(np.abs([*band, *panel.ecdf_difference]))
    ax.set(xlim=(0, 1), ylim=(-1.15 * reach, 1.15 * reach))
    legend(ax)
    return ax


def plot_panels(panels: Sequence[Panel], *, curve: str = "exact") -> Figure:
    """Return a figure with one row a panel: its density, and its ECDF difference."""
    if not panels:
        raise ValueError("there is nothing to plot: no draws were compared with an exact law")
    figure, axes = plt.subplots(
        len(panels), 2, figsize=(9, 3.1 * len(panels)), layout="constrained", squeeze=False
    )
    for panel, (left, right) in zip(panels, axes, strict=True):
        plot_density(panel, left, curve=curve)
        plot_ecdf(panel, right, curve=curve)
    return figure
