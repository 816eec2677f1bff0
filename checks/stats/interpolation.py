"""Normal scores of many draws from those of a few, for a CDF that is a sum or an integral."""

import numpy as np
from scipy import interpolate, special

from checks.core.arrays import Array, rows
from closed_form.distributions.law import Law
from closed_form.distributions.normal import Normal

_KNOTS, _FEWEST_DRAWS = 100, 2000
_REACH = 3.2
"""The knots are order statistics, evenly spaced in their normal scores out to here."""
_TOLERANCE = 1e-5


def worth_interpolating(law: Law, values: Array) -> bool:
    """Return whether a table saves time, as for many continuous scalars that are not normal."""
    plain = not (law.discrete or law.event_shape or isinstance(law, Normal))
    return plain and len(values) >= _FEWEST_DRAWS


class ScoreTable:
    """A cubic spline of each element's score, with every interval checked at its middle.

    A draw beyond the knots, or in an interval that fails the check, gets its exact score.
    """

    def __init__(self, law: Law, values: Array, rng: np.random.Generator) -> None:
        self._law, self._rng = law, rng
        ranks = special.ndtr(np.linspace(-_REACH, _REACH, _KNOTS)) * len(values)
        knots = np.sort(values, axis=0)[np.unique(ranks.astype(int))].astype(float)
        middles = (knots[1:] + knots[:-1]) / 2
        at_knots, at_middles = np.split(self._exact(np.concatenate([knots, middles])), [len(knots)])
        self._splines = [
            _Spline(*columns)
            for columns in zip(
                rows(knots).T, at_knots.T, rows(middles).T, at_middles.T, strict=True
            )
        ]

    def __call__(self, values: Array) -> Array:
        """Return the normal scores of draws, as a (point, element) array."""
        z = np.array([spline(x) for spline, x in zip(self._splines, rows(values).T, strict=True)]).T
        if len(rest := np.flatnonzero(np.isnan(z).any(axis=1))):
            z[rest] = self._exact(values[rest])
        return z

    def _exact(self, values: Array) -> Array:
        return rows(self._law.normal_scores(values, self._rng))


class _Spline:
    """One element's scores by interpolation, with NaN in any interval that fails its check."""

    @np.errstate(all="ignore")
    def __init__(self, knots: Array, scores: Array, middles: Array, expected: Array) -> None:
        # A value that is drawn many times may be a bound, whose score is spread at random.
        apart = np.diff(knots) > 1e-9 * abs(middles) + 1e-100
        used = np.flatnonzero(np.append(apart, True) & np.append(True, apart) & np.isfinite(scores))
        self._spline = None
        if len(used) >= 4 and np.ptp(knots) < 1e100:
            self._spline = interpolate.CubicSpline(knots[used], scores[used], extrapolate=False)
            near = abs(self._spline(middles[used[:-1]]) - expected[used[:-1]]) <= _TOLERANCE
            self._spline.c[:, ~(near & (np.diff(used) == 1))] = np.nan

    def __call__(self, x: Array) -> Array:
        return np.full(len(x), np.nan) if self._spline is None else np.asarray(self._spline(x))
