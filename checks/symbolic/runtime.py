"""The functions that generated NumPy code may call. A sweep includes those that it uses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
from scipy import linalg, special

type Arrays = Sequence[Any]
type Kernel = Callable[[Any], Any]
type Step = Callable[..., Any]


def sum_by(values: Any, labels: Arrays, wanted: Arrays) -> Any:
    """Return the sums of the values whose labels equal each of the wanted combinations."""
    sizes = [max(np.max(a), np.max(b)) + 1 for a, b in zip(labels, wanted, strict=True)]
    rank = max(map(np.ndim, labels))
    shape = np.broadcast_shapes(np.shape(values)[:rank], *map(np.shape, labels))
    sums = np.zeros((*sizes, *np.shape(values)[rank:]))
    np.add.at(sums, tuple(np.broadcast_to(label, shape) for label in labels), values)
    return sums[tuple(wanted)]


def sum_below(values: Any, keys: Any, limits: Any, strictly: bool) -> Any:
    """Return, for each limit, the sum of the values whose keys are below it."""
    order = np.argsort(keys, kind="stable")
    sums = np.cumsum(np.append(0.0, np.broadcast_to(values, keys.shape)[order]))
    return sums[np.searchsorted(keys[order], limits, "left" if strictly else "right")]


def log_sum(weights: Arrays, exponents: Arrays, axes: Any = ()) -> Any:
    """Return log Σ weight × exp(exponent), over the lists and these axes, without underflow."""
    both = np.stack(np.broadcast_arrays(*weights, *exponents), axis=-1)
    return special.logsumexp(both[..., len(weights) :], (*axes, -1), both[..., : len(weights)])


def log_i0(x: Any) -> Any:
    """Return the logarithm of the Bessel function I₀, without overflow."""
    return np.log(special.i0e(x)) + np.abs(x)


def draw_normal(rng: Any, precision: Any, shift: Any) -> Any:
    """Draw normal vectors whose covariance is precision⁻¹ and whose mean is precision⁻¹ shift."""
    lower = np.linalg.cholesky(precision)
    white = np.linalg.solve(lower, shift[..., None]) + rng.standard_normal((*shift.shape, 1))
    return np.linalg.solve(lower.mT, white)[..., 0]


def draw_banded_normal(rng: Any, bands: Any, shift: Any) -> Any:
    """Draw a normal vector as `draw_normal` does, from the upper diagonals of its precision."""
    upper = linalg.cholesky_banded(bands)
    noise = linalg.solve_banded((0, len(bands) - 1), upper, rng.standard_normal(len(shift)))
    return linalg.cho_solve_banded((upper, False), shift) + noise


def draw_truncated_normal(
    rng: Any, mean: Any, sd: Any, lower: Any, upper: Any, size: Any = None
) -> Any:
    """Draw by the inverse CDF, from the side on which the tail keeps its digits."""
    low, high = (lower - mean) / sd, (upper - mean) / sd
    sign = np.where(low > 0, -1, 1)
    u = rng.random(size)
    tails = np.log(u) + special.log_ndtr(sign * low), np.log1p(-u) + special.log_ndtr(sign * high)
    return mean + sd * sign * special.ndtri_exp(np.logaddexp(*tails))


def draw_gig(rng: Any, p: Any, a: Any, b: Any, size: Any = None) -> Any:
    """Draw from the generalised inverse Gaussian. With p = 1/2 its reciprocal is a Wald draw."""
    if np.all(p == 0.5):
        return 1 / rng.wald(np.sqrt(a / b), a, size)
    return np.sqrt(b / a) * scipy.stats.geninvgauss.rvs(
        p, np.sqrt(a * b), size=size, random_state=rng
    )


def draw_dirichlet(rng: Any, alpha: Any) -> Any:
    """Draw a Dirichlet vector for each row, in logs so that small concentrations do not fail."""
    logs = np.log(rng.gamma(alpha + 1)) + np.log(rng.random(alpha.shape)) / alpha
    return np.maximum(special.softmax(logs, axis=-1), np.finfo(float).tiny)


def draw_wishart(rng: Any, df: Any, inverse_scale: Any) -> Any:
    """Draw a Wishart matrix for each inverse scale, by Bartlett's decomposition."""
    *batch, size, _ = inverse_scale.shape
    squares = rng.chisquare(np.expand_dims(df, -1) - np.arange(size), (*batch, size))
    bartlett = np.tril(rng.standard_normal(inverse_scale.shape), -1)
    bartlett += np.sqrt(squares)[..., None] * np.eye(size)
    factor = np.linalg.solve(np.linalg.cholesky(inverse_scale).mT, bartlett)
    return factor @ factor.mT


def draw_category(rng: Any, log_weights: Any) -> Any:
    """Draw a position along the last axis, with probability proportional to exp(log_weights)."""
    possible = np.where(np.isnan(log_weights), -np.inf, log_weights)
    return np.argmax(possible + rng.gumbel(size=possible.shape), axis=-1)


def slice_step(rng: Any, log_kernel: Kernel, x: Any, positive: bool = False) -> Any:
    """Update independent elements by slice sampling (Neal 2003), on the log scale if positive."""
    if positive:
        return np.exp(slice_step(rng, lambda t: log_kernel(np.exp(t)) + t, np.log(x)))
    shape = np.shape(x)
    level = log_kernel(x) - rng.exponential(size=shape)
    width = np.exp(rng.normal(0, 2, shape))  # A random width suits any scale, with no tuning.
    left = x - width * rng.random(shape)
    ends, steps = [left, left + width], rng.integers(16, size=shape)
    for side, (sign, budget) in enumerate([(-1, steps), (1, 15 - steps)]):
        while np.any(grow := (budget > 0) & (log_kernel(ends[side]) > level)):
            ends[side], budget = ends[side] + sign * width * grow, (budget - 1) * grow
    done = ~np.isfinite(level)
    while not np.all(done):
        new = ends[0] + (ends[1] - ends[0]) * rng.random(shape)
        accepted = ~done & ((log_kernel(new) > level) | (new == x))
        ends = [np.where(new < x, new, ends[0]), np.where(new < x, ends[1], new)]
        x, done = np.where(accepted, new, x), done | accepted
    return x


def integer_step(rng: Any, log_kernel: Kernel, x: Any, lowest: Any) -> Any:
    """Update independent whole numbers by Metropolis steps of random lengths."""
    for scale in (1, 3, 10, 100):
        new = x + rng.choice([-1, 1], np.shape(x)) * rng.geometric(0.5 / scale, np.shape(x))
        new = np.where(new >= lowest, new, x)
        x = np.where(log_kernel(new) - log_kernel(x) > -rng.exponential(size=np.shape(x)), new, x)
    return x


def each_element(step: Step, rng: Any, log_kernel: Any, x: Any, *options: Any) -> Any:
    """Apply a step to one element at a time, given the kernel of the whole array."""
    x = np.array(x)
    for place in np.ndindex(x.shape):

        def of_element(value: Any, place: Any = place) -> Any:
            changed = x.copy()
            changed[place] = value
            return log_kernel(changed)

        x[place] = step(rng, of_element, x[place], *options)
    return x


def simplex_step(rng: Any, log_kernel: Kernel, x: Any) -> Any:
    """Update vectors of proportions by slice sampling how two of them share their sum."""
    x = np.array(x)
    for *row, first in np.ndindex(x.shape):
        pair = (*row, [first, (first + 1) % x.shape[-1]])

        def shared(odds: Any, pair: Any = pair) -> Any:
            changed = x.copy()
            changed[pair] = x[pair].sum() * np.array([odds, 1]) / (1 + odds)
            return changed

        def of_odds(odds: Any, shared: Any = shared) -> Any:
            return log_kernel(shared(odds)) - 2 * np.log1p(odds)

        x[:] = shared(slice_step(rng, of_odds, x[pair][0] / x[pair][1], positive=True))
    return x


def matrix_step(rng: Any, log_kernel: Kernel, x: Any) -> Any:
    """Update positive definite matrices by slice sampling along one symmetric entry at a time."""
    for *batch, a, b in np.ndindex(x.shape):
        direction = np.zeros(x.shape)
        direction[*batch, a, b] = direction[*batch, b, a] = 1

        def along(t: Any, x: Any = x, direction: Any = direction) -> Any:
            moved = x + t * direction
            return log_kernel(moved) if np.linalg.eigvalsh(moved).min() > 0 else -np.inf

        x = x + direction * slice_step(rng, along, 0.0) if a <= b else x
    return x
