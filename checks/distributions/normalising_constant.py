"""Estimate normalising constants where quadrature is impossible or too slow."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from checks.core.arrays import Array
from checks.core.evidence import Check
from checks.distributions.components import IndependentComponents
from checks.distributions.cumulative import CONSTANT
from checks.distributions.metropolis_kernel import MetropolisKernel

_DRAWS = 20_000
_ELEMENTS = 1_000_000
_CELLS = 128
_ERRORS = 6.0
"""The tolerance in standard errors. Two in a billion right constants lie further out."""
_LEAST_SHARED = 400
"""With fewer draws than this where the two densities overlap, the standard error is unreliable."""


@dataclass(frozen=True)
class Estimate:
    """An estimate of the log of a density's total mass, and the most that it could be off by."""

    log_mass: float
    tolerance: float

    def check(self, name: str) -> Check:
        """Return the check that the total mass is 1."""
        passed = abs(self.log_mass) <= self.tolerance
        margin = f"{np.expm1(self.tolerance):.1%}"
        message = (
            f"exp(logp) has a total mass of 1 to within {margin}, by simulation"
            if passed
            else f"exp(logp) of {name} has a total mass of exp({self.log_mass:.3f}), give or take "
            f"{margin}"
        )
        error = abs(self.log_mass)
        return Check(
            name=CONSTANT, passed=passed, message=message, error=error, tolerance=self.tolerance
        )


def estimate_constant(
    kernel: MetropolisKernel, rng: np.random.Generator, most: int = _DRAWS
) -> Estimate | None:
    """Estimate the first component's mass from draws of the right shape, or return None."""
    components = kernel.components
    draws = components.draw(min(most, _ELEMENTS // components.functions.size + 1), rng)
    if components.discrete:
        return _by_counting(components, draws)
    atom, coarse = components.singular(draws, components.logp(draws))
    if (
        kernel.on_a_surface
        or (atom | coarse)[:, 0].any()
        or len(components.pilot) < 4 * kernel.width
    ):
        return None
    return _by_bridge(kernel, draws, rng)


@np.errstate(all="ignore")
def rough_masses(components: IndependentComponents) -> Array:
    """Return every scalar component's mass to a few percent, on a grid that follows its draws."""
    marks = np.quantile(components.pilot[..., 0], np.linspace(0, 1, _CELLS), axis=0)
    span = marks[-1] - marks[0] + components.discrete
    if components.discrete:
        widths = np.ceil(3 * span / _CELLS)
        points = marks[0] - span + widths * np.arange(_CELLS)[:, None]
    else:
        reach = span * np.geomspace(1e-3, 10, _CELLS // 4)[:, None]
        edges = np.vstack([marks[0] - reach[::-1], marks, marks[-1] + reach])
        points, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0)
    masses: Array = (np.exp(components.logp(points[..., None])) * widths).sum(axis=0)
    return np.nan_to_num(masses, nan=1)


def _by_counting(components: IndependentComponents, draws: Array) -> Estimate | None:
    """Divide the mass that logp gives the pilot's values by the share of draws among them."""
    seen, first = np.unique(components.pilot[:, 0], axis=0, return_index=True)
    counts = Counter(map(tuple, draws[:, 0].tolist()))
    hits = sum(counts[value] for value in map(tuple, seen.tolist()))
    if hits < _LEAST_SHARED:
        return None
    share = hits / len(draws)
    log_mass = special.logsumexp(components.logp(components.pilot[first])[:, 0]) - np.log(share)
    return Estimate(float(log_mass), _ERRORS * (np.sqrt((1 - share) / hits) + 3 / hits))


@np.errstate(all="ignore")
def _by_bridge(kernel: MetropolisKernel, draws: Array, rng: np.random.Generator) -> Estimate | None:
    """Estimate the mass by bridge sampling to a normal distribution (Meng and Wong 1996)."""
    pilot = kernel.unconstrain(kernel.components.pilot)[:, 0]
    pilot = pilot[np.isfinite(pilot).all(axis=1)]
    distance = abs(pilot - np.median(pilot, axis=0))
    pilot = pilot[(distance <= 10 * np.quantile(distance, 0.75, axis=0)).all(axis=1)]
    try:
        root = np.linalg.cholesky(np.atleast_2d(np.cov(pilot.T)))
    except np.linalg.LinAlgError:
        return None
    normal = stats.multivariate_normal(pilot.mean(axis=0), stats.Covariance.from_cholesky(root))
    own = kernel.unconstrain(draws)
    other = own.copy()
    other[:, 0] = normal.rvs(len(own), random_state=rng).reshape(len(own), -1)
    at_own, at_other = (
        np.nan_to_num(kernel.density(free)[2][:, 0] - normal.logpdf(free[:, 0]), nan=-np.inf)
        for free in (own, other)
    )

    def terms(log_mass: float) -> tuple[Array, Array]:
        return special.expit(at_other - log_mass), special.expit(log_mass - at_own)

    centre = np.median(at_own)
    if not abs(centre) < 1e12:
        return None
    log_mass = optimize.bisect(lambda c: np.subtract(*terms(c)).sum(), centre - 1e6, centre + 1e6)
    a, b = terms(log_mass)
    if a.sum() < _LEAST_SHARED:
        return None
    slope = np.mean(a * (1 - a) + b * (1 - b))
    return Estimate(log_mass, _ERRORS * np.sqrt((a.var() + b.var()) / len(a)) / slope)
