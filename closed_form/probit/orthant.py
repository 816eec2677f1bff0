"""A normal vector above a bound: its probability, expectations and exact draws.

Draws come by rejection. The rest comes from importance weights at scrambled Sobol points with fixed
seeds, so it is deterministic, and the spread between the scrambles measures its error.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.numerics.matrices import diagonal, triangle
from closed_form.numerics.weights import log_sum
from closed_form.probit import proposals

SCRAMBLES = 16
_STANDARD_ERRORS = 6
"""The reported error. By Student's t on 15 df, it is exceeded about once in 40,000."""
_MAX_WORK = 2e9
"""The most truncated normals that one call for draws may be expected to need."""


@lru_cache(maxsize=64)
def _sobol(size: int, points: int, seed: int) -> Array:
    from scipy.stats import qmc

    return qmc.Sobol(size, rng=seed).random(points).T + 2.0**-31


class Orthant:
    """Z ~ Normal(0, rootᵀ root) given Z > `lower`. Sums use `points` points in each scramble."""

    def __init__(self, root: Array, lower: Array, points: int = 2048) -> None:
        self.size, self._points = len(lower), points if len(lower) else 1
        root = triangle(root)
        tau, nu, slack = proposals.sites(root.T, lower)
        order = proposals.tightest_first(root, slack)
        factor = triangle(root[:, order]).T
        self.factor = factor[np.argsort(order)]
        """Z is this matrix times the whitened vectors that `points` and `draw` give."""
        sd = diagonal(factor)
        unit, lower, slack = factor / sd[:, None], lower[order] / sd, slack[order] / sd
        self._tilted, self._log_bound = proposals.tilted(unit, lower, slack)
        self._guided = proposals.guided(unit, lower, tau[order] * sd**2, nu[order] * sd, slack)

    def _uniforms(self, points: int, seed: int) -> Array:
        sobol = _sobol if self.size * points <= 2**15 else _sobol.__wrapped__
        return np.log(sobol(max(self.size, 1), points, seed)[: self.size])

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """Whitened vectors, one a column, and their log weights, one scramble after another."""
        pilot = self._uniforms(min(self._points, 1024), SCRAMBLES)
        tilted, guided = (proposal(pilot)[1] for proposal in (self._tilted, self._guided))
        # A pilot can miss the rare, large weights of the guided proposal, so that must win clearly.
        steady = special.softmax(tilted).std() <= 2 * special.softmax(guided).std()
        near_bound = np.exp(tilted - self._log_bound).mean() > 0.5
        proposal = self._tilted if steady or near_bound else self._guided
        parts = [proposal(self._uniforms(self._points, seed)) for seed in range(SCRAMBLES)]
        return np.hstack([x for x, _ in parts]), np.hstack([logs for _, logs in parts])

    @cached_property
    def log_probability(self) -> float:
        return float(log_sum(self.points[1]) - np.log(len(self.points[1])))

    @cached_property
    def weights(self) -> Array:
        return special.softmax(self.points[1])

    @cached_property
    def error(self) -> float:
        """A bound on the error of `log_probability`."""
        return float(as_log_error(self._error_of(self.weights)))

    def _error_of(self, terms: Array) -> Array:
        sums = terms.reshape(*terms.shape[:-1], SCRAMBLES, -1).sum(axis=-1)
        return _STANDARD_ERRORS * np.sqrt(SCRAMBLES) * sums.std(axis=-1, ddof=1)

    def average(self, values: Array) -> tuple[Array, Array]:
        """Return the expectation of a function, given at `points` in the
        last axis, and its error.
        """
        mean = values @ self.weights
        return mean, self._error_of((values - mean[..., None]) * self.weights)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return exact, independent whitened vectors, one a column."""
        kept, found, tried = [np.zeros((self.size, 0))], 0, 0
        while found < count:
            batch = min(4096, 16 + 2 * (count - found) * (tried + 1) // (found + 1))
            x, log_weights = self._tilted(-rng.standard_exponential((self.size, batch)))
            kept.append(x[:, rng.standard_exponential(batch) > self._log_bound - log_weights])
            found, tried = found + kept[-1].shape[1], tried + batch
            if tried > 4000 and count * self.size > _MAX_WORK * self.acceptance:
                raise ValueError(
                    f"{count} exact draws would take too long: with these {self.size} observations "
                    f"only {self.acceptance:.1g} of proposals are accepted. Ask for fewer; means, "
                    "intervals and predictive probabilities need no draws"
                )
        return np.hstack(kept)[:, :count]

    @property
    def acceptance(self) -> float:
        """The share of proposals that `draw` accepts."""
        return float(np.exp(self.log_probability - self._log_bound))


def as_log_error(relative: Array) -> Array:
    """Return the error of a logarithm, from the relative error of its argument."""
    with np.errstate(divide="ignore"):
        return -np.log1p(-np.minimum(relative, 1.0))
