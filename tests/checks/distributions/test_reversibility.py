"""The level and the resolution of the test of a reversible walk are what it says."""

import numpy as np
import pytest

from checks.distributions.reversibility import ReversibilityTest


def fit_of(rng, width, level, shift=0.0, sd=1.0, count=3000):
    """One step of an autoregression that is reversible for the standard normal."""

    def with_logp(x):
        return np.column_stack([x, -(x**2).sum(axis=1) / 2])

    pilot, start = rng.normal(shift, sd, (2, count, width))
    test = ReversibilityTest(
        "x", [f"x[{i}]" for i in range(width)], with_logp(pilot), np.isnan(pilot)
    )
    test.add(with_logp(start), with_logp(0.6 * start + 0.8 * rng.normal(size=start.shape)))
    return test.fit(level)


def test_false_alarms_are_within_the_level():
    rng = np.random.default_rng(0)
    assert np.mean([fit_of(rng, 2, 0.1, count=300).rejects for _ in range(200)]) <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 20])
def test_an_error_of_the_stated_size_shows_and_a_third_of_it_does_not(width):
    rng = np.random.default_rng(1)
    reach = fit_of(rng, width, 1e-3).resolution

    def power(**error):
        return np.mean([fit_of(rng, width, 1e-3, **error).rejects for _ in range(20)])

    assert power(shift=reach.mean) >= 0.65
    assert power(sd=1 + reach.sd) >= 0.6
    assert power(shift=reach.mean / 3) <= 0.25
