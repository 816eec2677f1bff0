"""Read a variable's conditional distribution off the gradient of the model's log density.

A conjugate log density is linear in a few statistics, so its gradient at two or three points gives
the hyperparameters of every element at once. A fit is only a candidate: `derive` confirms it.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.model.density import ConditionalDensity
from closed_form.distributions.beta import Beta
from closed_form.distributions.dirichlet import Dirichlet
from closed_form.distributions.gamma import Gamma, InverseGamma
from closed_form.distributions.law import Law
from closed_form.distributions.positive import Pareto
from closed_form.distributions.wishart import InverseWishart, Wishart

_FAR = 1e30
"""A support that reaches this far is taken for unbounded."""
_ROUNDS = 3
"""How often a fit is repeated, each time from points that the last fit has placed better."""
_BOUNDS = 100
"""The most Pareto elements: the bound of each takes a search of its own."""
_SPAN = 8.0
"""How far apart the points of a line are, on the log or logit scale."""
_STRAIGHT = 1e-7
"""The relative distance from the line that its middle point may have."""


class Variable:
    """The density of one continuous variable, with the others held at a state."""

    def __init__(self, density: ConditionalDensity) -> None:
        self.density, (self.name,) = density, density.names
        self.value = np.asarray(density.space.state[self.name], dtype=float)

    def allows(self, *values: Array | float) -> Array:
        """Return whether the model has positive density at each of these values."""
        points = np.stack([np.broadcast_to(value, self.value.shape) for value in values])
        return np.asarray(self.density({self.name: points}) > -np.inf)

    def slope(self, values: Array) -> Array:
        """Return the gradient of the log density at each value."""
        return self.density.gradient({self.name: values})[self.name]

    @property
    def is_real(self) -> bool:
        """Whether the variable is unbounded in both directions."""
        # Not a constant, which could be symmetric, ordered or sum to zero by accident.
        signs = np.where(np.arange(self.value.size).reshape(self.value.shape) % 3, 1.0, -1.5)
        return bool(self.allows(_FAR * signs, -_FAR * signs).all())


def fit(variable: Variable) -> Law | None:
    """Return a bounded variable's distribution, or None if no family of its support fits."""
    x = variable.value
    candidates: list[Callable[[Variable], Law | None]] = []
    if (x > 0).all():
        tiny, huge, nearly_one = variable.allows(1 / _FAR, _FAR, 1 - 2.0**-50)
        if tiny and huge:
            candidates = [_gamma, _inverse_gamma]
        elif tiny and nearly_one and not variable.allows(1 + 1e-12):
            candidates = [_beta]
        elif huge and x.size <= _BOUNDS:
            candidates = [_pareto]
        elif x.ndim and np.allclose(x.sum(axis=-1), 1):
            candidates = [_dirichlet]
    if not candidates and x.ndim == 2 and np.array_equal(x, x.T):
        candidates = [_wishart, _inverse_wishart]
    for candidate in candidates:
        with suppress(ValueError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            if law := candidate(variable):
                return law
    return None


def _line(
    variable: Variable,
    value_at: Callable[[Array], Array],
    statistic: Callable[[Array], Array],
    highest: float = np.inf,
) -> tuple[Array, Array]:
    """Fit x ∂logp/∂x as a line in a statistic of x. The intercept is NaN if it is not straight."""
    centre = np.zeros(variable.value.shape)
    for _ in range(_ROUNDS):
        x = value_at(np.stack([centre - _SPAN, centre, centre + _SPAN]))
        u, h = statistic(x), x * variable.slope(x)
        slope = (h[2] - h[0]) / (u[2] - u[0])
        intercept = h[0] - slope * u[0]
        # Each is most exact from points either side of where the two balance.
        balance = np.log((1 + abs(intercept)) / abs(slope))
        centre = np.minimum(np.nan_to_num(balance, posinf=0, neginf=0), highest)
    miss = abs(intercept + slope * u[1] - h[1])
    straight = miss <= _STRAIGHT * (1 + abs(intercept) + abs(h[1]))
    return np.where(straight, intercept, np.nan), slope


def _gamma(variable: Variable) -> Law:
    """Fit a gamma distribution, for which x ∂logp/∂x = (shape − 1) − rate x."""
    intercept, slope = _line(variable, np.exp, lambda x: x)
    return Gamma(1 + intercept, -slope)


def _inverse_gamma(variable: Variable) -> Law:
    """Fit an inverse gamma distribution, for which x ∂logp/∂x = −(shape + 1) + scale / x."""
    intercept, slope = _line(variable, lambda t: np.exp(-t), np.reciprocal)
    return InverseGamma(-1 - intercept, slope)


def _beta(variable: Variable) -> Law:
    """Fit a beta distribution, for which x ∂logp/∂x = (α − 1) − (β − 1) x / (1 − x)."""
    intercept, slope = _line(variable, special.expit, lambda x: x / (1 - x), highest=24)
    return Beta(1 + intercept, 1 - slope)


def _pareto(variable: Variable) -> Law:
    """Fit a Pareto distribution: its scale is the edge of the support, its shape the slope."""
    scale = np.array([_lowest(variable, place) for place in range(variable.value.size)])
    x = 2 * scale.reshape(1, *variable.value.shape)
    return Pareto(-1 - (x * variable.slope(x))[0], x[0] / 2)


def _lowest(variable: Variable, place: int) -> float:
    """Return the least value that one element can take, to the last bit."""
    outside, inside = 1 / _FAR, float(variable.value.flat[place])
    points = np.tile(variable.value.ravel(), (65, 1))
    while np.nextafter(outside, np.inf) < inside:
        spaced = np.geomspace if inside > 2 * outside else np.linspace
        steps = points[:, place] = spaced(outside, inside, 65)
        first = max(1, int(variable.allows(*points.reshape(-1, *variable.value.shape)).argmax()))
        outside, inside = steps[first - 1], steps[first]
    return inside


def _dirichlet(variable: Variable) -> Law:
    """Fit a Dirichlet from x ∂logp/∂x = α − 1 + λx, where λ is a slope off the simplex."""
    alpha = np.ones(variable.value.shape)
    ratios = np.linspace(1, 3, alpha.shape[-1])
    for _ in range(_ROUNDS):
        x = np.stack([alpha, alpha * ratios])
        x /= x.sum(axis=-1, keepdims=True)
        h = x * variable.slope(x)
        # (h₀ − h₁) / x₀ = λ₀ − λ₁ x₁ / x₀: a line, through the two largest elements.
        pair = np.argsort(alpha, axis=-1)[..., -2:]
        u, v = (np.take_along_axis(a / x[0], pair, axis=-1) for a in (x[1], h[0] - h[1]))
        normal = v[..., :1] - u[..., :1] * np.diff(v) / np.diff(u)
        fitted = 1 + h[0] - normal * x[0]
        alpha = np.maximum(fitted, 1e-3)
    return Dirichlet(fitted)


def _wishart(variable: Variable) -> Law:
    """Fit a Wishart distribution, for which ∂logp/∂X = ((df − d − 1) X⁻¹ − scale⁻¹) / 2."""
    x, size = variable.value, len(variable.value)
    for _ in range(2):
        g = variable.slope(np.stack([x / 256, x * 256]))
        g = g + g.mT
        power = np.trace((g[0] - g[1]) @ x) / size / (256 - 1 / 256)
        scale = np.linalg.inv(power * np.linalg.inv(x) / 256 - g[1])
        law = Wishart(power + size + 1, (scale + scale.T) / 2)
        x = law.mean()
    return law


def _inverse_wishart(variable: Variable) -> Law:
    """Fit an inverse Wishart, for which X ∂logp/∂X X = (scale − (df + d + 1) X) / 2."""
    x, size = variable.value, len(variable.value)
    for _ in range(2):
        at = np.stack([x / 256, x * 256])
        g = variable.slope(at)
        h = at @ (g + g.mT) @ at
        power = np.trace(np.linalg.solve(x, h[0] - h[1])) / size / (256 - 1 / 256)
        scale = h[0] + power * at[0]
        law = InverseWishart(power - size - 1, (scale + scale.T) / 2)
        x = law.mode()
    return law
