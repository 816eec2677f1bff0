"""The CDF of a scalar distribution that has only a density and draws, by summing or integrating."""

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.law import Law

_DRAWS = 48
"""Draws show where the mass is, and are the inner knots of the quadrature."""
_OUTWARDS = 4.0 ** np.arange(-2, 14)
"""The knots beyond the draws, in multiples of their range."""
_STEPS = np.linspace(-3, 3, 31)
_NODES = special.expit(np.pi * np.sinh(_STEPS))
_WEIGHTS = np.cosh(_STEPS) * _NODES * _NODES[::-1]
_WEIGHTS /= _WEIGHTS.sum()
"""The tanh-sinh rule on (0, 1). Its nodes crowd at both ends, where a pole or a peak may lie."""
_JUMP = 1e-3
"""A larger change in the log density between neighbouring floats marks a point mass."""
_MOST_TERMS = 2**22
_MISSING = 1e-4
"""With more of the mass than this unaccounted for, the CDF is not used."""


class NumericalCDF:
    """Both tails of each element, from the mass between sorted knots and the mass on them."""

    @np.errstate(all="ignore")
    def __init__(self, law: Law) -> None:
        self._law = law
        draws = np.asarray(law.rvs(_DRAWS, rng=0), dtype=float)
        self._knots = knots = _whole_numbers(law, draws) if law.discrete else _knots(law, draws)
        on, none = self._point_masses(knots), np.zeros_like(knots[:1])
        between = np.zeros_like(on[1:]) if law.discrete else self._mass(knots[:-1], knots[1:])
        self._up_to = np.cumsum(on + np.concatenate([none, between]), axis=0)
        self._from = np.cumsum((on + np.concatenate([between, none]))[::-1], axis=0)[::-1]
        if not (abs(self._up_to[-1] - 1) < _MISSING).all():
            raise NotImplementedError(f"{law!r} has no CDF, and its density gives none")

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Return log P(X <= x) and log P(X > x)."""
        knots, batch = self._knots, self._law.batch_shape
        shape = np.broadcast_shapes(np.shape(x), batch)
        x = np.broadcast_to(x, shape).reshape(-1, *batch)
        passed = np.empty(x.shape, dtype=int)
        for index in np.ndindex(batch):
            passed[:, *index] = np.searchsorted(knots[:, *index], x[:, *index], side="right")
        last, following = (passed - 1).clip(0), passed.clip(max=len(knots) - 1)
        below = np.take_along_axis(self._up_to, last, axis=0)
        above = np.take_along_axis(self._from, following, axis=0)
        if not self._law.discrete:
            x = x.clip(knots[0], knots[-1])
            below = below + self._mass(np.take_along_axis(knots, last, axis=0), x)
            above = above + self._mass(x, np.take_along_axis(knots, following, axis=0))
        below, above = np.where(passed > 0, below, 0), np.where(passed < len(knots), above, 0)
        total = below + above
        return np.log(below / total).reshape(shape), np.log(above / total).reshape(shape)

    def _mass(self, start: Array, end: Array) -> Array:
        """Integrate the density from each start to its end, leaving out both."""
        total = np.zeros(start.shape)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            x = start + node * (end - start)
            inside = np.clip(x, np.nextafter(start, end), np.nextafter(end, start))
            total += weight * np.nan_to_num(self._law.pdf(inside), posinf=0)
        return np.asarray(total * (end - start))

    def _point_masses(self, knots: Array) -> Array:
        """Return the probability of each knot. A repeated knot counts once."""
        logp = self._law.logpdf(knots)
        has_mass = np.isfinite(logp) & (np.diff(knots, axis=0, prepend=-np.inf) > 0)
        for side in () if self._law.discrete else (-np.inf, np.inf):
            has_mass &= ~(abs(self._law.logpdf(np.nextafter(knots, side)) - logp) < _JUMP)
        return np.where(has_mass, np.exp(logp), 0)


def _knots(law: Law, draws: Array) -> Array:
    """Return the sorted knots of a continuous distribution. Zero is one, for a hurdle there."""
    least, most = draws.min(axis=0), draws.max(axis=0)
    reach = np.multiply.outer(_OUTWARDS, most - least + (most == least))
    knots = np.concatenate([least - reach, draws, most + reach, np.zeros_like(draws[:1])])
    return np.sort(knots.clip(*law.support()), axis=0)


def _whole_numbers(law: Law, draws: Array) -> Array:
    """Return consecutive whole numbers for each element, reaching far beyond its draws."""
    span = np.ptp(draws, axis=0).max() + 1
    margin = min(200 + 20 * span, _MOST_TERMS // draws[0].size // 4)
    if span > margin:
        raise NotImplementedError(f"{law!r} has no CDF, and too many values to sum")
    return np.add.outer(np.arange(-margin, span + margin), draws.min(axis=0))
