"""A chain against the exact answer. Draws are one chain, or (chain, draw)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from checks.core.arrays import Array
from checks.core.evidence import Panel
from checks.plots.curves import Span, scalar_law, span_of
from checks.plots.panels import plot_density
from checks.plots.style import BAND, ESTIMATE, EXACT, SERIES, WRONG, colour_of, labelled, legend
from closed_form.distributions.joint import Joint
from closed_form.distributions.scalar import ScalarLaw

_BINS, _CURVE, _MESH = 40, 300, 90
_CONTOURS = (0.99, 0.9, 0.5)
_STRAY = 0.004
"""The share of the draws on one side that is too small to widen a frame for."""


def chains_of(draws: ArrayLike) -> Array:
    chains = np.atleast_2d(np.asarray(draws, dtype=float))
    if chains.ndim != 2 or not chains.size:
        raise ValueError(f"draws must be one chain or (chain, draw), not shape {np.shape(draws)}")
    return chains


def plot_draws(
    draws: ArrayLike,
    law: Any,
    ax: Axes | None = None,
    *,
    name: str,
    span: Span | None = None,
    label: str = "draws",
) -> Axes:
    """Draw a histogram under the exact density, as in the reports.

    The frame is the distribution's, widened to where the draws are. A note counts any that are left
    outside.
    """
    values, exact = chains_of(draws), scalar_law(law, name)
    low, high = span or _frame(values, exact)
    near = np.clip(span_of(exact), low, high)
    # In a frame much wider than the distribution, more bins keep the distribution's shape.
    bins = int(np.clip(_BINS * (high - low) / (np.ptp(near) or np.inf), _BINS, 3 * _BINS))
    if exact.discrete:
        width = max(1, (high - low) // bins)
        edges = np.arange(low, high + 1 + width, width) - 0.5
        grid, density = (edges[1:] + edges[:-1]) / 2, np.diff(exact.cdf(edges)) / width
    else:
        edges = np.linspace(low, high, bins + 1)
        wide, fine = np.linspace(low, high, _CURVE), np.linspace(near[0], near[1], _CURVE)
        grid = np.union1d(wide, fine)[1:-1]
        density = exact.pdf(grid)
    counts = np.histogram(values, edges)[0]
    heights = counts / values.size / np.diff(edges)
    panel = Panel(
        name=name,
        predictive=False,
        discrete=exact.discrete,
        edges=edges.tolist(),
        heights=heights.tolist(),
        grid=grid.tolist(),
        exact=density.tolist(),
        probabilities=[],
        ecdf_difference=[],
        band=[],
    )
    ax = plot_density(panel, ax, label=label)
    # The distribution's height is taken over bins, since a pole would flatten everything else.
    peak = np.max(np.diff(exact.cdf(edges)) / np.diff(edges))
    ax.set_ylim(0, max(1.5 * peak, 1.15 * heights.max()) or None)
    if outside := values.size - counts.sum():
        note = f"{outside:,} of {values.size:,} off the chart"
        ax.text(1, 1, note, transform=ax.transAxes, ha="right", va="top", fontsize="small")
    return ax


def _frame(values: Array, law: ScalarLaw) -> Span:
    """Return the distribution's range, widened on a side where clearly more draws lie than the
    distribution puts there."""
    low, high = span_of(law)
    finite = values[np.isfinite(values)]
    if finite.size and np.mean(finite < low) > 2 * law.cdf(low - law.discrete) + _STRAY:
        low = float(np.quantile(finite, _STRAY / 2, method="lower"))
    if finite.size and np.mean(finite > high) > 2 * law.sf(high) + _STRAY:
        high = float(np.quantile(finite, 1 - _STRAY / 2, method="higher"))
    return (np.floor(low), np.ceil(high)) if law.discrete else (low, high)


def plot_trace(draws: ArrayLike, law: Any, ax: Axes | None = None, *, name: str) -> Axes:
    """Draw each chain's trace, over the exact median and 95% interval."""
    exact, ax = scalar_law(law, name), labelled(ax, "draw", name)
    ax.axhspan(*map(float, exact.interval(0.95)), color=BAND, label="exact 95%")
    for index, chain in enumerate(chains_of(draws)):
        ax.plot(np.arange(1, len(chain) + 1), chain, color=SERIES[index % len(SERIES)][0], lw=1)
    ax.axhline(float(exact.median()), color=EXACT, label="exact median")
    legend(ax)
    return ax


def plot_path(
    draws: Mapping[str, ArrayLike],
    law: Any,
    ax: Axes | None = None,
    *,
    joined: bool = True,
    label: str = "draws",
) -> Axes:
    """Draw the first chain's path over the exact 50%, 90% and 99% contours.

    `draws` names two variables. `law` is their `Joint`, or the distribution of a vector of the two.
    Without `joined`, the draws are shown as a cloud.
    """
    if len(draws) != 2:
        raise ValueError(f"a path takes two variables, not {[*draws]}")
    names, path = [*draws], np.stack([chains_of(values)[0] for values in draws.values()])

    def logpdf(pairs: Array) -> Any:
        named = dict(zip(names, pairs, strict=True))
        return law.logpdf(named if isinstance(law, Joint) else np.moveaxis(pairs, 0, -1))

    exact = law.rvs(20_000, rng=0)
    exact = np.stack([exact[name] for name in names]) if isinstance(law, Joint) else exact.T
    low, high = np.quantile(exact, [2e-4, 1 - 2e-4], axis=1)
    mesh = np.stack(np.meshgrid(*np.linspace(low, high, _MESH).T))
    levels = np.quantile(logpdf(exact), 1 - np.array(_CONTOURS))
    ax = labelled(ax, *names)
    ax.contour(*mesh, logpdf(mesh), levels, colors=EXACT, linestyles="solid", linewidths=1.2)
    colour = colour_of(label, ESTIMATE)
    ax.plot(*path, "o-" if joined else "o", color=colour, lw=0.8, ms=3, alpha=0.8, label=label)
    if joined:
        ax.plot(*path[:, 0], "s", color=WRONG, markersize=7, label="first")
    legend(ax)
    return ax


def save_convergence_gif(
    draws: ArrayLike, law: Any, path: str | Path, *, name: str, frames: int = 40, fps: int = 8
) -> Path:
    """Save an animation of the draws piling up under the exact density, and return its path."""
    chains, path = chains_of(draws), Path(path)
    if path.suffix.lower() != ".gif" or frames < 2:
        raise ValueError(f"it takes a .gif path and 2 frames or more, not {path} and {frames}")
    length = chains.shape[1]
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
    try:
        frame = plot_trace(chains, law, left, name=name).axis()
        writer = PillowWriter(fps=fps)
        writer.setup(figure, path, dpi=110)
        # The first frame is drawn for the layout alone, so that later ones do not jump.
        span = _frame(chains, scalar_law(law, name))
        plot_draws(chains, law, right, name=name, span=span).set_title("draws")
        height = 1.3 * right.get_ylim()[1]
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for count in np.unique(np.geomspace(min(5, length), length, frames).round().astype(int)):
            left.clear()
            right.clear()
            plot_trace(chains[:, :count], law, left, name=name).axis(frame)
            plot_draws(chains[:, :count], law, right, name=name, span=span)
            right.set(title=f"{count:,} draws", ylim=(0, height))
            writer.grab_frame()
        writer.finish()
    finally:
        plt.close(figure)
    return path
