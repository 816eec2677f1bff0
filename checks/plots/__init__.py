"""Figures of draws against exact answers. Each `plot_` function takes an `ax` and returns it."""

from checks.plots.panels import plot_density, plot_ecdf, plot_panels

__all__ = ["plot_density", "plot_ecdf", "plot_panels"]
