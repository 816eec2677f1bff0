"""A normal vector above a bound: its probability, expectations and exact draws.

Minimax exponential tilting (Botev 2017, "The normal law under linear restrictions"). The elements
are proposed one at a time from shifted, truncated normals, with the shifts that make the largest
importance weight least. That bound gives exact draws by rejection, and the weights, averaged over
scrambled Sobol points with fixed seeds, give the probability and its error.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from closed_form.arrays import Array
from closed_form.distributions.mixture import log_sum
from closed_form.numerics.matrices import diagonal, triangle

SCRAMBLES = 16
_STANDARD_ERRORS = 6
"""The reported error. By Student's t on 15 df, it is exceeded about once in 40,000."""
_MAX_WORK = 3e9
"""The most truncated normals that one call for draws may be expected to need."""


def _mills(u: Array) -> tuple[Array, Array]:
    """The mean of a standard normal above u, and its variance."""
    mean = np.sqrt(2 / np.pi) / special.erfcx(u / np.sqrt(2))
    far = 1 / np.maximum(u, 1) ** 2
    return mean, np.where(u > 100, far * (1 - far * (6 - 50 * far)), 1 - mean * (mean - u))


def _hardest_first(cov: Array, lower: Array) -> Array:
    """Genz's order: next comes the element least likely to pass, given the earlier ones' means."""
    size = len(lower)
    factor, variance, gap = np.zeros((size, size)), diagonal(cov).copy(), lower.copy()
    floor, order = 1e-14 * variance, np.zeros(size, int)
    for k in range(size):
        sd = np.sqrt(np.maximum(variance, floor))
        bounds = gap / sd
        bounds[order[:k]] = -np.inf
        j = order[k] = np.argmax(bounds)
        factor[:, k] = (cov[:, j] - factor[:, :k] @ factor[j, :k]) / sd[j]
        variance -= factor[:, k] ** 2
        gap -= factor[:, k] * _mills(bounds[j])[0]
    return order


def _saddle(unit: Array, lower: Array) -> Array:
    """Each proposal's mean above its shift at the saddle point, by damped Newton steps."""
    coupling = unit @ unit.T - np.eye(len(lower))
    u = np.zeros(len(lower))
    mean, variance = _mills(u)
    for _ in range(500):
        residual = coupling @ mean + u - lower
        jacobian = coupling * (1 - variance) + np.eye(len(u))
        step = np.linalg.solve(jacobian, -residual)
        if (abs(step) <= 1e-7 * (1 + abs(u))).all():
            return _mills(u + step)[0]
        for shrink in 0.5 ** np.arange(40):
            mean, variance = _mills(u + shrink * step)
            if np.linalg.norm(coupling @ mean + u + shrink * step - lower) < np.linalg.norm(
                residual
            ):
                break
        u = u + shrink * step
    raise ValueError(
        "the prior is too vague for these predictors' scale for the probit integrals to be "
        "computed: standardise the predictors, or narrow the prior"
    )


@lru_cache(maxsize=64)
def _sobol(size: int, points: int, seed: int) -> Array:
    from scipy.stats import qmc

    return qmc.Sobol(size, rng=seed).random(points).T + 2.0**-31


class Orthant:
    """Z ~ Normal(0, rootᵀ root) given Z > `lower`. Sums use `points` points in each scramble."""

    def __init__(self, root: Array, lower: Array, points: int = 2048) -> None:
        self.size, self._points = len(lower), points if len(lower) else 1
        order = _hardest_first(root.T @ root, lower)
        factor = triangle(root[:, order]).T
        self._unit, self._lower = (
            factor / diagonal(factor)[:, None],
            lower[order] / diagonal(factor),
        )
        self.factor = factor[np.argsort(order)]
        """Z is this matrix times the whitened vectors that `points` and `draw` give."""
        means = _saddle(self._unit, self._lower)
        x = self._unit.T @ means
        self._shift = x - means
        bounds = self._lower - self._shift - (self._unit @ x - x)
        self._log_bound = (special.log_ndtr(-bounds) + self._shift * (self._shift / 2 - x)).sum()

    def _propose(self, log_u: Array) -> tuple[Array, Array]:
        """Proposals, one a column, from logs of uniform numbers; and their log weights."""
        x, log_weights = np.empty(log_u.shape), np.zeros(log_u.shape[1])
        for k, shift in enumerate(self._shift):
            log_mass = special.log_ndtr(self._unit[k, :k] @ x[:k] + (shift - self._lower[k]))
            x[k] = shift - special.ndtri_exp(log_mass + log_u[k])
            log_weights += log_mass + shift * (shift / 2 - x[k])
        return x, log_weights

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """Whitened vectors, one a column, and their log weights, one scramble after another."""
        sobol = _sobol if self.size * self._points <= 2**15 else _sobol.__wrapped__
        parts = [
            self._propose(np.log(sobol(max(self.size, 1), self._points, seed)[: self.size]))
            for seed in range(SCRAMBLES)
        ]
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
        """The expectation of a function, given at `points` in the last axis, and its error."""
        mean = values @ self.weights
        return mean, self._error_of((values - mean[..., None]) * self.weights)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Exact, independent whitened vectors, one a column."""
        kept, found, tried = [np.zeros((self.size, 0))], 0, 0
        while found < count:
            batch = min(4096, 16 + 2 * (count - found) * (tried + 1) // (found + 1))
            x, log_weights = self._propose(-rng.standard_exponential((self.size, batch)))
            kept.append(x[:, rng.standard_exponential(batch) > self._log_bound - log_weights])
            found, tried = found + kept[-1].shape[1], tried + batch
            if tried > 30_000 and count * self.size > _MAX_WORK * self.acceptance:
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
    """The error of a logarithm, from the relative error of its argument."""
    with np.errstate(divide="ignore"):
        return -np.log1p(-np.minimum(relative, 1.0))
