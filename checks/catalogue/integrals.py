"""Quadrature rules that turn a distribution into masses at nodes, from its density alone.

These rules are kept apart from those of `closed_form`, whose results they check.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from checks.core.arrays import Array

_STEPS = np.linspace(-4.2, 4.2, 97)
"""The steps of the double-exponential rule. It reaches 1e±22 of a piece's size."""
_COUNTS = 200_000
_MATRIX_STEPS = np.linspace(-3, 3, 29)


@dataclass(frozen=True)
class Masses:
    """A distribution as masses at nodes. The first axis is over nodes, and the rest elements."""

    nodes: Array
    fine: Array
    coarse: Array
    """The masses by a rule with twice the step. Their gap from `fine` bounds the error."""
    rim: Array
    """True at the nodes that lie furthest out in an unbounded tail."""

    @np.errstate(all="ignore")
    def total(self, values: Array | float) -> tuple[Array, Array]:
        """Return the integral of `values` against the density, and a bound on its error."""
        fine, coarse = (np.where(w > 0, w * values, 0) for w in (self.fine, self.coarse))
        beyond = 100 * np.where(self.rim, abs(fine), 0).sum(axis=0)
        return fine.sum(axis=0), abs(fine.sum(axis=0) - coarse.sum(axis=0)) + beyond

    @np.errstate(all="ignore")
    def diverges(self, values: Array) -> Array:
        """Return whether an integral diverges, judged by its largest term lying furthest out."""
        terms = np.where(self.fine > 0, self.fine * values, 0)
        return np.asarray(np.where(self.rim, terms, 0).max(axis=0) >= terms.max(axis=0)) & (
            terms.any(axis=0)
        )


@np.errstate(all="ignore")
def scalar_masses(law: Any, cuts: Array) -> Masses:
    """Return a rule for a batch of scalar distributions. No panel crosses zero or a cut."""
    low, high = law.support()
    draws = np.sort(law.rvs(33, rng=0), axis=0)
    width = draws[-1] - draws[0]
    if law.discrete:
        first = np.maximum(low, draws[0] - 20 * (width + 10))
        length = min(np.max(np.minimum(high, draws[-1] + 20 * (width + 10)) - first) + 1, _COUNTS)
        nodes = np.add.outer(np.arange(length), first)
        mass = law.pdf(nodes)
        return Masses(nodes, mass, mass, (nodes == nodes[-1]) & (nodes < high))
    # The cut at zero is for an atom, or for a spike beside it.
    outer = np.stack([draws[0] - 1.5 * width, draws[-1] + 1.5 * width, np.zeros_like(width)])
    inner = np.concatenate([draws[::32], np.nan_to_num(cuts), outer])
    edges = np.sort(np.concatenate([low[None], np.clip(inner, low, high), high[None]]), axis=0)
    left, right = edges[:-1, None], edges[1:, None]
    t = _STEPS.reshape(-1, *[1] * np.ndim(low))
    stretch, slope = np.exp(np.pi / 2 * np.sinh(t)), np.pi / 2 * np.cosh(t) * (t[1] - t[0])
    share, span = 1 / (1 + np.maximum(stretch, 1 / stretch) ** 2), right - left
    out = np.where(width > 0, width, 1) * stretch
    tails = [np.isinf(left), np.isinf(right)]
    between = np.where(t < 0, left + span * share, right - span * share)
    nodes = np.select(tails, [right - out, left + out], between)
    weights = np.where(np.isinf(span), out, 2 * span * share * (1 - share)) * slope
    usable = (nodes != 0) & (low < nodes) & (nodes < high) & (weights > 0)
    density = law.pdf(np.where(usable, nodes, draws[16]))
    fine = np.where(usable & np.isfinite(density), weights * density, 0)
    even = (np.arange(len(t)) % 2 == 0).reshape(t.shape)
    parts = nodes, fine, 2 * even * fine, np.isinf(span) & (t == t[-1])
    return Masses(*(part.reshape(-1, *np.shape(low)) for part in parts))


@np.errstate(all="ignore")
def matrix_masses(law: Any) -> Masses:
    """Return a rule for a 2 × 2 covariance, over a variance, a slope and a residual variance."""
    draws = law.rvs(200, rng=0)
    first, slope = draws[:, 0, 0], draws[:, 0, 1] / draws[:, 0, 0]
    left = draws[:, 1, 1] - first * slope**2
    standard = (slope - np.median(slope)) / np.sqrt(left)
    axes, t = [], _MATRIX_STEPS
    for values in (np.log(first), standard, np.log(left)):
        lower, centre, upper = np.quantile(values, [0.1, 0.5, 0.9])
        scale = (upper - lower) * 0.8
        axes.append((centre + scale * np.sinh(t), scale * np.cosh(t) * (t[1] - t[0])))
    index = np.indices([len(t)] * 3).reshape(3, -1)
    radius = np.linalg.norm(t[index], axis=0)
    index, rim = index[:, radius <= t[-1]], radius[radius <= t[-1]] > t[-2]
    a, b, c = (nodes[i] for (nodes, _), i in zip(axes, index, strict=True))
    weights = [weights[i] for (_, weights), i in zip(axes, index, strict=True)]
    a, b, c = np.exp(a), np.median(slope) + b * np.exp(c / 2), np.exp(c)
    nodes = np.stack([a, a * b, a * b, c + a * b**2], axis=-1).reshape(-1, 2, 2)
    fine = np.nan_to_num(law.pdf(nodes) * np.prod(weights, axis=0) * a**2 * c**1.5, posinf=0)
    coarse = 8 * (index % 2 == 0).all(axis=0) * fine
    return Masses(nodes, *(part[:, None, None] for part in (fine, coarse, rim)))
