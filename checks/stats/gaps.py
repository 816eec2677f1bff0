"""Tests for regions of the exact distribution that hold no draw.

Among n independent draws, a region of mass g stays empty with probability (1 − g)ⁿ. A chain visits
a region in clusters, so n is taken to be the draws over an autocorrelation time, which is more than
the mean size of a cluster. Each p-value is a union bound over the regions that could be empty.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from checks.claims.claim import Claim
from checks.core.arrays import Array, Points, rows
from checks.core.evidence import FitTest
from checks.core.sample import DEFAULT_NAMES, ElementNames

CELLS = 8192
"""The exact distribution is cut into this many cells of equal mass."""
_SCALES = (64, 256, 1024, 4096)
_PARTS = 3
"""The level is split between the two ends, the interior, and scattered cells."""
_EXACT_DRAWS = 4000


@dataclass(frozen=True)
class Gap:
    """A region that holds no draw, with the p-value of its being empty."""

    p_value: float
    mass: float
    start: float | None
    """The mass below it. None for many small gaps."""


def widest_gap(visited: Array, inner: float, outer: float) -> Gap:
    """Return the least likely empty region, given the effective draws in the bulk and tails."""
    held = np.flatnonzero(visited)
    lower, upper = held[0] / CELLS, 1 - (held[-1] + 1) / CELLS
    end = max(lower, upper)
    found = [Gap(2 * (1 - end) ** outer, end, 0.0 if lower >= upper else 1 - upper)]
    if len(held) > 1:
        place = int(np.diff(held).argmax())
        mass = (held[place + 1] - held[place] - 1) / CELLS
        found.append(Gap(min(inner, CELLS) * (1 - mass) ** inner, mass, (held[place] + 1) / CELLS))
    cells = np.array(_SCALES)
    filled = np.array([visited.reshape(size, -1).any(axis=1).sum() for size in _SCALES])
    ways = -np.log1p(cells) - special.betaln(filled + 1, cells - filled + 1)
    logs = ways + outer * np.log(filled / cells)
    scattered = Gap(
        len(cells) * np.exp(min(logs.min(), 0)), 1 - (filled / cells)[logs.argmin()], None
    )
    worst = min(found, key=lambda gap: gap.p_value)
    if scattered.p_value < worst.p_value:
        # One wide gap is the plainer account, if it is most of what is empty.
        plain = worst if 2 * worst.mass > scattered.mass else scattered
        worst = Gap(scattered.p_value, plain.mass, plain.start)
    return Gap(min(1.0, _PARTS * float(worst.p_value)), float(worst.mass), worst.start)


def detectable_gap(inner: Array, outer: Array, level: float) -> float:
    """Return the mass of the smallest region whose emptiness would reject, wherever it lay."""
    ends = np.log(2 * _PARTS / level) / outer
    inside = np.log(np.minimum(inner, CELLS) * _PARTS / level) / inner
    return float(min(1.0, np.maximum(ends, inside).max() + 2 / CELLS))


def lattices(
    claim: Claim,
    points: Points,
    ess: float,
    rng: np.random.Generator,
    names: ElementNames = DEFAULT_NAMES,
) -> Iterator[FitTest]:
    """Yield a test for each discrete variable whose draws are all multiples of a step apart."""
    for name, values in points.items():
        flat = rows(values)
        steps = np.gcd.reduce((flat - flat[0]).astype(np.int64), axis=0)
        if (steps <= 1).all():
            continue
        exact = rows(claim.drawable.rvs(_EXACT_DRAWS, rng=rng)[name])
        place = int(steps.argmax())
        step, element = (
            int(steps[place]),
            names(name, map(int, np.unravel_index(place, values.shape[1:]))),
        )
        share = np.mean((exact[:, place] - flat[0, place]) % step == 0)
        most = min(1.0, share + 5 * np.sqrt((share + 5 / _EXACT_DRAWS) / _EXACT_DRAWS))
        yield FitTest(
            quantity=element,
            aspect="gaps",
            p_value=min(1.0, len(steps) * step * most ** (ess / 2)),
            finding=f"all draws are a multiple of {step} apart, "
            f"so {1 - share:.0%} of the mass is never drawn",
            elements=[element],
            size=1 - share,
        )
