"""Interpolated scores are the exact ones, wherever a law is awkward."""

import numpy as np
import pytest

import closed_form as cf
from checks.stats.interpolation import ScoreTable


@pytest.mark.parametrize(
    "law",
    [
        cf.Gamma([0.05, 3, 1e9], 1e-6),
        cf.StudentT(0.7, 1e8, 1),
        cf.Beta(2, 0.4),
        cf.VonMises(3.1, 2),
        cf.Mixture(cf.Normal([-30, 0, 0.5], [1, 1, 1e-3]), weights=[0.2, 0.7, 0.1]),
    ],
)
def test_a_table_gives_the_exact_scores(law):
    rng = np.random.default_rng(0)
    first, later = law.rvs(4000, rng=rng), law.rvs(20_000, rng=rng)
    exact = law.normal_scores(later, rng).reshape(len(later), -1)
    np.testing.assert_allclose(ScoreTable(law, first, rng)(later), exact, atol=2e-4)


def test_values_on_a_bound_are_still_spread():
    law, rng = cf.Beta(11, 0.01), np.random.default_rng(1)
    x = law.rvs(8000, rng=rng)
    z = ScoreTable(law, x, rng)(x)
    assert (x == 1).mean() > 0.5 and len(np.unique(z)) > 7900
    assert z.std() == pytest.approx(1, abs=0.05)
