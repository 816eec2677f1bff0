"""How far an estimate is from the exact value, and how often a test says so."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter
from numpy.typing import ArrayLike

from checks.plots.chains import chains_of
from checks.plots.curves import plot_curves, scalar_law
from checks.plots.style import ESTIMATE, EXACT, LINE, WRONG, labelled, legend

_FEWEST = 20


def plot_error(draws: ArrayLike, law: Any, ax: Axes | None = None, *, name: str) -> Axes:
    """Draw the true error of the running mean, beside ArviZ's MCSE and the line sd / √ESS.

    The MCSE at n draws knows only those draws. The line uses the exact sd and the whole run's ESS.
    """
    chains, exact = chains_of(draws), scalar_law(law, name)
    length = chains.shape[1]
    if length < 2 * _FEWEST or not np.isfinite(exact.std()):
        raise ValueError(
            f"it takes {2 * _FEWEST} draws a chain and a finite sd, not {length} and {exact.std()}"
        )
    n = np.arange(1, length + 1)
    error = np.abs(np.cumsum(chains.mean(axis=0)) / n - exact.mean())
    some = np.geomspace(_FEWEST, length, 16).round().astype(int)
    mcse = [array_stats.mcse(chains[:, :count], method="mean") for count in some]
    line = exact.std() / np.sqrt(array_stats.ess(chains, method="mean") * some / length)
    ax = labelled(ax, "draws", f"error in the mean of {name}")
    ax.loglog(n[_FEWEST - 1 :], error[_FEWEST - 1 :], color=ESTIMATE, label="true error")
    ax.loglog(some, mcse, "o--", color=WRONG, linewidth=LINE, label="MCSE")
    ax.loglog(some, line, color=EXACT, linewidth=LINE, label="exact sd / √ESS")
    ax.set_ylim(line[-1] / 20, 1.5 * np.nanmax([line[0], *mcse, *error[_FEWEST - 1 :]]))
    ax.xaxis.set_minor_locator(NullLocator() if length >= 1000 else ax.xaxis.get_minor_locator())
    legend(ax)
    return ax


def plot_false_alarms(p_values: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """Draw how often each test rejects a right answer, at each level.

    A valid one keeps to the line.
    """
    levels, promise = np.linspace(0, 0.2, 101), "what the level promises"
    rates = {
        label: (np.reshape(values, (-1, 1)) < levels).mean(axis=0)
        for label, values in p_values.items()
    }
    curves = rates | {promise: levels}
    ax = plot_curves(
        levels, curves, ax, xlabel="level of the test", ylabel="false alarms", exact=promise
    )
    ax.set(xlim=(0, levels[-1]), ylim=(0, 1), xticks=levels[::25])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax
