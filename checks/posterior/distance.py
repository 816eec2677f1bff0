"""Say how far a claim is from the true distribution, with only the figures that are known."""

from typing import Any, NamedTuple

import numpy as np

from checks.claims.factors import calls_the_user
from checks.claims.laws import log_density, shape_of
from checks.core.arrays import Array, label, take
from checks.model.density import Density
from checks.numerics.quadrature import Grid
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_VALUES = 40_000
_NODES = 200
"""Where a user's function may have to be called for each node, only this many are drawn."""


class Moments(NamedTuple):
    """A description of one element's true location and spread."""

    words: str
    as_claimed: bool = False
    """True if the claim has the same figures, so that they do not show its error."""


def distance_between(claimed: Law, true: Law, rng: np.random.Generator) -> str | None:
    """Word the total variation distance, or return None if draws cannot measure it."""
    if claimed.discrete != true.discrete:
        return _distance(1.0, 0.0)
    size = int(np.clip(_VALUES // np.prod(shape_of(true)), 100, 4000 if true.event_shape else None))
    x = true.rvs(size, rng=rng)
    with np.errstate(all="ignore"):
        centre, right = (law.logpdf(x).reshape(size, -1).sum(axis=1) for law in (claimed, true))
        return _of_draws(_shortfall(centre - right))


@np.errstate(all="ignore")
def distance_on(grid: Grid, claim: Joint, density: Density) -> str | None:
    """Word the total variation distance on a grid, or return None if the grid is too coarse."""
    points = grid.points
    if drawn := calls_the_user(claim) and len(grid.weights) > _NODES:
        levels = (np.arange(_NODES) + 0.5) / _NODES
        points = take(points, np.searchsorted(np.cumsum(grid.weights), levels))
    try:
        shortfall = _shortfall(log_density(claim, points) - density(points) + grid.log_total)
    except ValueError:  # The claim has no distribution at some far node.
        return None
    if drawn:
        return _of_draws(shortfall, grid.error)
    unknown = np.isnan(shortfall)
    mean, error = grid.mean(np.where(unknown, 0, shortfall))
    return _distance(mean, error + grid.error + grid.weights[unknown].sum())


@np.errstate(all="ignore")
def moments(
    name: str, claimed: Law, values: Array, weights: Array | None = None, digits: int = 4
) -> Moments:
    """Describe the mean and sd of the element where the claim is furthest from weighted values.

    For an angle it is the mean direction, and for tails too heavy for an sd, the quartiles.
    """
    digits = min(digits, 3) if weights is None else digits
    about = "about " if digits < 4 else ""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean, sd = _mean_and_sd(values, shares)
    centre, spread = (np.broadcast_to(v, mean.shape) for v in (claimed.mean(), claimed.std()))
    off = np.nan_to_num((abs(centre - mean) + abs(spread - sd)) / sd)
    at = np.unravel_index(off.argmax(), off.shape)
    element, x = label(name, map(int, at) if off.size > 1 else ()), values[:, *at]
    if getattr(claimed, "circular", False):
        direction = np.angle(shares @ np.exp(1j * x))
        return Moments(f"{element} has a mean direction of {about}{direction:.{digits}g}")
    # Moments are quoted only if the most extreme values are not what makes them.
    trimmed, allowed = (2 / len(x), 0.1) if weights is None else (1e-5, 0.01)
    low, *quartiles, high = np.quantile(
        x, [trimmed, 0.25, 0.5, 0.75, 1 - trimmed], weights=shares, method="inverted_cdf"
    )
    if not abs(_mean_and_sd(np.clip(x, low, high), shares)[1] - sd[at]) <= allowed * sd[at]:
        shown = [_to_digits_of(quartiles[2] - quartiles[0], q, 2) for q in quartiles]
        return Moments(f"{element} has quartiles of about {', '.join(shown)}")
    true = [_to_digits_of(sd[at], value[at], digits) for value in (mean, sd)]
    own = [_to_digits_of(spread[at], value[at], 4) for value in (centre, spread)]
    words = f"{element} has mean {about}{true[0]} and sd {true[1]}"
    if np.isnan(centre[at]):
        return Moments(words)
    if own == true:
        return Moments(f"{words}, as in the claim", as_claimed=True)
    return Moments(f"{words}, where the claim has {own[0]} and {own[1]}")


def _mean_and_sd(values: Array, shares: Array) -> tuple[Array, Array]:
    mean = np.tensordot(shares, values, 1)
    return mean, np.sqrt(np.tensordot(shares, (values - mean) ** 2, 1))


def _to_digits_of(sd: Any, value: Any, digits: int) -> str:
    """Print a number to the digits that matter beside `sd`: 1e-17 as 0, and 1000.25 whole."""
    if not (np.isfinite(value) and 0 < sd < np.inf):
        return f"{value:.{digits}g}"
    if abs(value) < sd * 10.0**-digits:
        return "0"
    return f"{value:.{digits + max(0, int(np.log10(abs(value) / sd)) - 1)}g}"


def _shortfall(log_ratio: Array) -> Array:
    """Return max(0, 1 − claimed / true), whose true mean is the total variation distance."""
    return np.asarray(-np.expm1(np.minimum(log_ratio, 0)))


def _of_draws(shortfall: Array, error: float = 0.0) -> str | None:
    """Word the distance, given the shortfall at draws of the true distribution."""
    if np.isnan(shortfall).mean() > 0.01:
        return None
    standard_error = np.nanstd(shortfall) / np.sqrt(len(shortfall))
    return _distance(float(np.nanmean(shortfall)), error + 2 * standard_error)


def _distance(value: float, error: float) -> str | None:
    """Word a distance with the digits that its error leaves, or return None if it leaves none."""
    if not (value > 1e-12 and error < value / 4):
        return None
    figure = f"{value:.2g}" if error < value / 30 else f"roughly {value:.1g}"
    return f"the total variation distance between the two is {figure}"
