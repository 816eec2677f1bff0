"""The integral of a costly density, at few points."""

import numpy as np

from checks.numerics.sparse_quadrature import log_integral


def test_a_region_of_unknown_density_widens_the_error_and_does_not_use_up_the_budget():
    visited = []

    def logp(x):
        visited.append(x)
        return -(x[0] ** 2) / 2 if x[0] > -4 else np.nan

    value, error = log_integral(logp, np.array([[0.5]]))
    assert abs(value - np.log(2 * np.pi) / 2) < error < 0.5
    assert len(visited) < 500
