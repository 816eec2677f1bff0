"""Draws that stay right at tiny shapes and huge rates."""

import numpy as np

from closed_form.arrays import Array, Shape


def log_gamma_draws(a: Array, shape: Shape, rng: np.random.Generator) -> Array:
    """Return logs of Gamma(a, 1) draws, which at a = 0.001 would underflow half the time."""
    return np.log(rng.standard_gamma(a + 1, shape)) - rng.standard_exponential(shape) / a


def poisson_draws(log_rate: Array, rng: np.random.Generator) -> Array:
    """Return Poisson counts: integers or, if any is beyond the reach of int64, floats."""
    rate = np.exp(log_rate)
    huge = rate > 1e18  # the Poisson noise there is a billionth of the rate
    counts = rng.poisson(np.where(huge, 0, rate))
    return np.where(huge, rate, counts) if huge.any() else counts
