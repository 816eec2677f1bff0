"""Normalise the log density of one scalar, for a comparison that has no model."""

from collections.abc import Callable

import numpy as np
from scipy import integrate, special

from checks.claims.kernel import Kernel
from checks.core.arrays import Points
from closed_form.arrays import Array, Shape
from closed_form.distributions.axis import Axis
from closed_form.distributions.scalar import ScalarLaw
from closed_form.distributions.tabulated import MAX_VALUES, TabulatedCounts

_NODES, _REACH = 8001, 16.0
"""The size and half-width of a grid that is even in sinh⁻¹ of the distance from the median."""
_NEGLIGIBLE = 1e-6
_IMPROPER = "the log density of {} does not fall away: return -inf where it should be zero"

type _Function = Callable[[Array], Array]


def normalised(kernel: Kernel, points: Points) -> ScalarLaw:
    """Normalise the log density of one scalar, by summing or integrating it.

    The draws say only where to start looking, and whether the mass is on whole numbers.
    """
    (name, values), *others = points.items()
    if others or values.ndim > 1:
        raise ValueError(
            "with no model, a log density can be normalised only for one scalar: give "
            "distributions, or give checks.verify the model and the sampler"
        )
    some = np.sort(values[np.isfinite(values)][:: 1 + len(values) // 200]).astype(float)

    def log_density(x: Array) -> Array:
        # A kernel's first point must be one that it can be called at.
        logs = kernel({name: np.concatenate([some[len(some) // 2 :][:1], x])})[1:]
        return np.where(logs < np.inf, logs, -np.inf)

    inside = some[log_density(some) > -np.inf] if len(some) else some
    if not len(inside):
        raise ValueError(f"the log density of {name} is not finite at any of the draws")
    if (some == np.round(some)).all():
        return _counts(name, log_density, inside)
    ends = (_end(log_density, inside[len(inside) // 2], side) for side in (-1, 1))
    return _Gridded(name, log_density, Axis(*ends), inside)


def _counts(name: str, log_density: _Function, inside: Array) -> ScalarLaw:
    """Tabulate a distribution of whole numbers, widening the range until its ends are empty."""
    margin = 50 + inside[-1] - inside[0]
    while (size := inside[-1] - inside[0] + 2 * margin) < MAX_VALUES:
        values = inside[0] - margin + np.arange(size)
        logs = special.log_softmax(log_density(values))
        if max(logs[0], logs[-1]) < np.log(_NEGLIGIBLE / size):
            break
        margin *= 4
    else:
        raise ValueError(f"{_IMPROPER.format(name)}. It is summed over {MAX_VALUES:,} values")
    axis = Axis(*values[logs > -np.inf][[0, -1]])
    return TabulatedCounts(lambda k, _: logs[(k - values[0]).astype(int)], [np.zeros(())], axis, 0)


def _end(log_density: _Function, centre: float, side: int) -> float:
    """Find where the support ends on one side: by a geometric scan, and then by bisection."""
    tried = centre + side * (abs(centre) or 1) * np.concatenate(
        [[0], 2 ** np.arange(-40, 60, 0.25)]
    )
    last = np.flatnonzero(log_density(tried) > -np.inf)[-1]
    if last == len(tried) - 1:
        return side * np.inf
    inner, outer = tried[last : last + 2]
    for _ in range(100):
        middle = (inner + outer) / 2
        inner, outer = (
            (middle, outer) if log_density(np.array([middle]))[0] > -np.inf else (inner, middle)
        )
    return float(outer)


class _Gridded(ScalarLaw):
    """A continuous distribution that is interpolated between the nodes of the trapezoid rule."""

    @np.errstate(all="ignore")
    def __init__(self, name: str, log_density: _Function, axis: Axis, inside: Array) -> None:
        self._name, self._axis = name, axis
        lower, centre, upper = np.quantile(axis.free(inside), [0.25, 0.5, 0.75], method="nearest")
        self._u = centre + (upper - lower or 1) * np.sinh(np.linspace(-_REACH, _REACH, _NODES))
        self._x = axis.natural(self._u)
        logs = log_density(self._x) + axis.log_slope(self._u)
        logs[(self._x <= axis.low) | (self._x >= axis.high)] = -np.inf
        self._logs = logs - logs.max() - np.log(np.trapezoid(np.exp(logs - logs.max()), self._u))
        self._weights = np.exp(self._logs) * np.gradient(self._u)
        if not self._weights[[0, -1]].max() < _NEGLIGIBLE:
            raise ValueError(_IMPROPER.format(name))
        self._below, self._above = (
            abs(
                integrate.cumulative_trapezoid(np.exp(self._logs[::way]), self._u[::way], initial=0)
            )[::way]
            for way in (1, -1)
        )
        super().__init__(())

    def _support(self) -> tuple[Array, Array]:
        return self._axis.low, self._axis.high

    def _logpdf(self, x: Array) -> Array:
        u = self._axis.free(x)
        return np.interp(u, self._u, np.fmax(self._logs, -1e300)) - self._axis.log_slope(u)

    def _log_tails(self, x: Array) -> tuple[Array, Array]:
        u = self._axis.free(x)
        below, above = (np.interp(u, self._u, mass) for mass in (self._below, self._above))
        return np.log(below), np.log(above)

    def _quantile(self, q: Array, upper: bool) -> Array:
        mass, u = (self._above[::-1], self._u[::-1]) if upper else (self._below, self._u)
        return self._axis.natural(np.interp(q, mass, u))

    def _mean(self) -> Array:
        return self._weights @ np.where(self._weights > 0, self._x, 0)

    def _var(self) -> Array:
        return self._weights @ np.where(self._weights > 0, self._x - self._mean(), 0) ** 2

    def _rvs(self, shape: Shape, rng: np.random.Generator) -> Array:
        return self._quantile(rng.random(shape), upper=False)

    def __repr__(self) -> str:
        return f"the normalised density of {self._name}"
