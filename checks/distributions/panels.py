"""The plot of one element of a distribution: its draws beside what the density says of it."""

from collections.abc import Collection

import numpy as np
from scipy import special

from checks.core.arrays import Array, rows
from checks.core.evidence import Panel
from checks.distributions.consistency import DistributionEvidence
from checks.distributions.cumulative import Integral

_ELEMENTS, _LEAST_DRAWS, _MOST_DRAWS = 100_000, 200, 20_000
_BINS = 40
_PASSES = 10
"""Runs of the Metropolis kernel, which take wrong draws most of the way to the density."""


def panel_of(
    evidence: DistributionEvidence, failed: Collection[str], rng: np.random.Generator
) -> Panel:
    """Return the panel of the element that is most at fault. `failed` names the failed checks.

    The density of one element of a vector has no formula, so a Metropolis kernel estimates it.
    """
    components = evidence.components
    cost = components.functions.size * min(components.width, _PASSES)
    size = int(np.clip(_ELEMENTS // cost, _LEAST_DRAWS, _MOST_DRAWS))
    values, (index, integral) = components.draw(size, rng), _element(evidence)
    draws = rows(values)[:, index]
    if integral is not None:
        edges, grid = _bins(draws, components.discrete)
        marks, density = integral.marks, np.exp(integral.element.logp(grid))
        exact = integral.mass.at(marks)[1] / integral.mass.total
        if "logcdf" in failed:  # The ECDF is then drawn against the part that is wrong.
            exact = np.exp(integral.element.cumulative("logcdf", marks))
    else:
        logp = components.logp(values)
        for _ in range(_PASSES if evidence.draws_differ else 1):
            values, logp = evidence.kernel(values, logp, rng)
        moved = rows(values)[np.isfinite(logp[:, index // components.width]), index]
        edges, _ = _bins(np.append(draws, moved), components.discrete)
        grid, density = (edges[1:] + edges[:-1]) / 2, _heights(moved, edges)
        marks = np.quantile(draws, np.linspace(0.02, 0.98, 25), method="nearest")
        exact = (moved <= marks[:, None]).sum(axis=1) / max(1, len(moved))
    exact = np.nan_to_num(exact).clip(0, 1)
    # An estimated CDF adds as much variance as the draws' own.
    variance = exact * (1 - exact) / size * (2 if integral is None else 1)
    return Panel(
        name=components.labels[index],
        predictive=False,
        discrete=components.discrete,
        edges=edges.tolist(),
        heights=_heights(draws, edges).tolist(),
        grid=grid.tolist(),
        exact=np.nan_to_num(density, posinf=0).tolist(),
        probabilities=exact.tolist(),
        ecdf_difference=((draws <= marks[:, None]).mean(axis=1) - exact).tolist(),
        band=(-special.ndtri(0.025 / len(exact)) * np.sqrt(variance)).tolist(),
    )


def _element(evidence: DistributionEvidence) -> tuple[int, Integral | None]:
    """Return the flat index of the element to plot, and its integral if one was taken."""
    labels, usable = evidence.components.labels, [i for i in evidence.integrals if i.is_proper]
    wrong = [one for one in usable if not all(check.passed for check in one.checks())]
    named = evidence.fit.tests[0].quantity if evidence.fit and evidence.fit.rejects else None
    if not wrong and named in labels:
        index = labels.index(named)
        return index, next((one for one in usable if one.element.index == index), None)
    first = next(iter(wrong or usable), None)
    return (first.element.index if first else 0), first


def _bins(values: Array, discrete: bool) -> tuple[Array, Array]:
    """Return the edges of a histogram, and the points at which to draw the density."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite if len(finite) else 0, [0.005, 0.98], method="nearest")
    if discrete:
        step = (high - low) // _BINS + 1
        grid = np.arange(low, high + step, step)
        return np.append(grid, grid[-1] + step) - step // 2 - 0.5, grid
    margin = 0.0 if high - low > 1e-12 * abs(high) else max(0.5, 1e-6 * abs(high))
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    return edges, np.linspace(edges[0], edges[-1], 202)[1:-1]


def _heights(values: Array, edges: Array) -> Array:
    return np.asarray(np.histogram(values, edges)[0] / max(1, len(values)) / np.diff(edges))
